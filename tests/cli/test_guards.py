"""The guards of the key and of the verdicts, against a stuck generator, lost copies and a GPU that cannot start."""

import base64
import json
import re
import resource

import pytest
from pqcrypto.sign import falcon_512
from seam import FAULTY, in_turn, needs_seam, run_faulty
from support import SANITIZED, Tool, make_tree, raw_key_pairs, require_program, shell, write_lines

STUCK_GENERATOR = """
#include <string.h>
int RAND_priv_bytes_ex(void* library, unsigned char* out, size_t size, unsigned strength) {
  memset(out, 7, size);
  return 1;
}
"""
needs_cuda_seam = pytest.mark.skipif(
    not FAULTY.exists() or b"built without CUDA" in FAULTY.read_bytes(), reason="this build has no seam around CUDA"
)
FULL_BATCH = 1 << 16  # of records of 1,000 bytes, on a GPU with one thread


def b64(content):
    return base64.b64encode(content).decode()


@pytest.mark.skipif(SANITIZED, reason="a sanitizer must be the first library loaded")
def test_with_a_stuck_generator_equal_files_never_get_two_signatures_of_one_point(each):
    require_program("cc")
    (each.folder / "stuck.c").write_text(STUCK_GENERATOR)
    shell("cc", "-shared", "-fPIC", "stuck.c", "-o", "stuck.so", cwd=each.folder)
    stuck = {"LD_PRELOAD": str(each.folder / "stuck.so")}
    tree = make_tree(each.folder / "tree", {str(i): b"same" for i in range(40)})
    signatures = []
    for threads in "13":
        each.sign(tree, "--raw", "--force", "--threads", threads, env=stuck)
        signatures += [path.read_bytes() for path in tree.glob("*.falcon")]
    write_lines(each.folder / "records", [{"message": b64(b"same")}] * 40)
    answers = each.run("sign", "-k", "a.key", "--records", "records", "--threads", "1", env=stuck).output
    signatures += [base64.b64decode(json.loads(line)["sig"]) for line in answers.splitlines()]
    assert len(signatures) == 120
    assert len(set(signatures)) == len({signature[1:41] for signature in signatures})
    assert len(set(signatures)) < 50  # so the generator was stuck


def job_worth_a_gpu(tool):
    """It is judged by its size, and most of that is blank."""
    (tool.folder / "records").write_text('{"message":""}\n' + (" " * 999 + "\n") * 2000)
    return ["sign", "-k", "a.key", "--records", "records", "--threads", "1", "--report", "report.json"]


def report_of(tool):
    return json.loads((tool.folder / "report.json").read_text())


@needs_cuda_seam
@pytest.mark.parametrize(("backend", "status"), [("auto", 0), ("gpu", 2)])
def test_a_driver_that_is_too_old_is_named_with_both_versions(tool, backend, status):
    result = run_faulty(Tool(tool.folder, backend), "driver:11040", *job_worth_a_gpu(tool))
    assert (result.struck, result.exit) == (True, status)
    assert re.search(r"driver is too old: it supports CUDA 11\.4, and this build uses CUDA 1\d\.\d", result.errors)
    assert backend == "gpu" or report_of(tool)["backend"] == "cpu"


@needs_cuda_seam
def test_without_a_driver_auto_says_nothing_and_gpu_says_so(tool):
    result = run_faulty(Tool(tool.folder, "auto"), "driver:0", *job_worth_a_gpu(tool))
    assert (result.struck, result.exit, report_of(tool)["warnings"]) == (True, 0, [])
    result = run_faulty(Tool(tool.folder, "gpu"), "driver:0", *job_worth_a_gpu(tool))
    assert (result.exit, "there is no NVIDIA driver" in result.errors) == (2, True)


@needs_cuda_seam
def test_auto_goes_on_if_the_thread_that_starts_cuda_cannot_start(tool):
    def leave_no_room_for_a_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (4 << 30, resource.RLIM_INFINITY))
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    job = job_worth_a_gpu(tool)
    result = run_faulty(Tool(tool.folder, "auto"), "driver:0", *job, preexec_fn=leave_no_room_for_a_stack)
    assert (result.exit, result.struck) == (0, True), result.errors
    assert json.loads(result.output)["status"] == "signed"


@needs_seam
@pytest.mark.parametrize("each", ["gpu"], indirect=True)
@pytest.mark.parametrize("kind", ["drop", "stale"])
def test_after_a_lost_copy_or_clearing_no_forgery_gets_an_earlier_verdict(each, tmp_path_factory, kind):
    """One slot takes all four batches. A full one goes in one copy, and a short one in two."""
    [(secret, _)] = raw_key_pairs(each.folder / "a.key")
    signature = b64(falcon_512.sign(secret, b"good"))
    good, evil = (
        json.dumps({"id": text, "message": b64(text.encode()), "sig": signature}).ljust(999) + "\n"
        for text in ("good", "evil")
    )
    records = tmp_path_factory.mktemp("large") / "records"
    records.write_text(good * FULL_BATCH + evil * FULL_BATCH + good * FULL_BATCH + evil * 100)
    stopped_after = set()

    def attempt(tool, fault):
        result = run_faulty(tool, fault, "verify", "-p", "a.pub", "--records", records, "--threads", "1")
        assert result.output.count('"evil","status":"valid"') == 0, fault
        if result.exit == 1:
            assert kind == "stale" or not result.struck, fault  # new memory may need no clearing
            assert result.output.count('"good","status":"valid"') == 2 * FULL_BATCH, fault
        else:
            assert (result.struck, result.exit) == (True, 2), (fault, result.errors)
            if "part of a batch was lost" in result.errors:
                stopped_after.add(result.output.count("\n"))
        return result.struck

    in_turn(each, kind, attempt)
    records.unlink()
    assert stopped_after >= {FULL_BATCH, 3 * FULL_BATCH}
