"""The library as a guest: what it exports, starts, prints and leaves behind."""

import inspect
import os
import re
import shutil
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import falcongpu
import pytest
from support import BINARY, FIXTURES, SOURCE, check_python_installation, shell

LIBRARY = BINARY.with_name("libfalcongpu.so")
DECLARED = set(re.findall(r"\b(falcongpu_\w+)\(", (SOURCE / "core/api/falcongpu.h").read_text()))


def run_python(script, cwd=None, **variables):
    start = f"import falcongpu, os, sys, threading\nkey = falcongpu.SecretKey.load({str(FIXTURES / 'keys/a.key')!r})\n"
    command = [sys.executable, "-W", "ignore", "-c", start + textwrap.dedent(script)]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=120, check=False, cwd=cwd, env=os.environ | variables
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_it_exports_its_header_and_nothing_else():
    symbols = [line.split()[-1] for line in shell("nm", "--dynamic", "--defined-only", LIBRARY).splitlines()]
    assert {name for name in symbols if name != "FALCONGPU_1"} == {f"{name}@@FALCONGPU_1" for name in DECLARED}
    assert "[libfalcongpu.so.1]" in shell("readelf", "--dynamic", LIBRARY)


def test_everything_is_documented():
    page = (SOURCE / "man/falcongpu.3").read_text()
    assert {name for name in DECLARED | set(falcongpu.__all__) if name not in page} == set()
    for name in falcongpu.__all__:
        thing = getattr(falcongpu, name)
        methods = [each for word, each in inspect.getmembers(thing, inspect.isfunction) if not word.startswith("_")]
        assert all(each.__doc__ for each in [thing, *methods]), name
    assert (Path(falcongpu.__file__).parent / "py.typed").exists()


def test_lone_calls_and_small_batches_leave_the_process_alone(tree):
    script = """
        def state():
            signals = [line for line in open("/proc/self/status") if line.startswith(("SigBlk", "SigIgn", "SigCgt"))]
            return signals, set(os.popen("env"))
        threading.Thread().start()  # the C library takes a signal for itself
        before = state()
        key.public_key.verify(b"m", key.sign(b"m"))
        falcongpu.SecretKey.generate()
        assert key.public_key.verify_many([b"m"] * 50, key.sign_many([b"m"] * 50)).all()
        falcongpu.sign_files("tree", [key])
        assert state() == before
    """
    log = tree.parent / "loader"
    assert run_python(script, cwd=tree.parent, LD_DEBUG="libs", LD_DEBUG_OUTPUT=str(log)) == ""
    searched = "".join(path.read_text() for path in tree.parent.glob("loader*"))
    assert "libfalcongpu" in searched
    assert "libcuda" not in searched


def test_auto_moves_a_flood_to_the_gpu_and_a_child_back_to_the_cpu(gpu_trouble):
    if gpu_trouble:
        pytest.skip(gpu_trouble)
    script = """
        engine, flood = falcongpu.Engine(threads=2), [b"m"] * 2000
        print(*{key.sign_many(flood, engine).backend: 0 for _ in range(40)}, key.sign_many([b"m"], engine).backend)
        sys.stdout.flush()
        if os.fork() == 0:
            print(key.sign_many(flood, engine).backend, key.sign_many(flood, "gpu").backend)
            sys.exit()
        assert os.wait()[1] == 0
        print(key.sign_many(flood, engine).backend)
    """
    assert run_python(script).split() == ["cpu", "gpu", "cpu", "cpu", "cpu", "gpu"]


def test_without_a_gpu_only_demanding_one_fails():
    script = """
        print(key.sign_many([b"m"] * 20000, falcongpu.Engine(threads=1)).backend)
        try:
            key.sign_many([b"m"], "gpu")
        except falcongpu.GpuError as error:
            print(error)
    """
    assert run_python(script, CUDA_VISIBLE_DEVICES="").startswith("cpu\nno GPU is usable")


def test_a_pool_of_forked_workers_shares_no_randomness():
    script = """
        import multiprocessing
        def nonce(_):
            return key.sign(b"m")[1:41]
        first = nonce(0)
        with multiprocessing.get_context("fork").Pool(4, maxtasksperchild=1) as pool:
            print(len({first, *pool.map(nonce, range(12), 1), nonce(0)}))
    """
    assert run_python(script) == "14\n"


def test_a_job_can_be_cancelled_while_a_fork_waits_for_it(tmp_path):
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(1 << 40)
    script = """
        begun, ticks = threading.Event(), iter(range(5))
        def job():
            try:
                falcongpu.sign_files("huge", [key], progress=lambda now: (begun.set(), next(ticks)))
            except StopIteration:
                print("cancelled")
        threading.Thread(target=job).start()
        begun.wait()
        if os.fork() == 0:
            os._exit(0)
    """
    assert run_python(script, cwd=tmp_path) == "cancelled\n"


def test_exiting_stops_the_work_of_other_threads(tmp_path, backend):
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(1 << 40)
    script = f"""
        begun = threading.Event()
        def flood():
            while True:
                key.sign_many([b"m"] * 5000, {backend!r})
        def job():
            falcongpu.sign_files("huge", [key], "all.fsig", progress=lambda now: now.bytes_done and begun.set())
        key.sign_many([b"m"], {backend!r})
        for work in (flood, job):
            threading.Thread(target=work, daemon=True).start()
        begun.wait()
    """
    run_python(script, cwd=tmp_path)
    assert not [path for path in tmp_path.iterdir() if path.suffix not in (".key", ".pub") and path.name != "huge"]


def test_calls_release_the_gil(key):
    """With the interpreter's own switching off, the other thread can run only while a call has let go."""
    interval, ran, go = sys.getswitchinterval(), [], threading.Event()
    rows, engine = memoryview(bytes(5000)).cast("B", (5000, 1)), falcongpu.Engine("cpu", threads=1)
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    other.start()
    sys.setswitchinterval(1000)
    try:
        go.set()
        key.sign_many(rows, engine)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_the_wheel_works_alone_outside_the_checkout(tmp_path, tree):
    [wheel] = (BINARY.parent / "dist").glob("falcongpu-*-py3-none-manylinux*.whl")
    shell(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    shell(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", shutil.copy(wheel, tmp_path))
    check_python_installation(tmp_path / "venv", tree)
    needed = shell("ldd", *(tmp_path / "venv").rglob("libfalcongpu.so"))
    assert re.search(r"libcrypto\S* => \S*/venv/", needed)
    assert "cuda" not in needed
    verdict = " ".join(shell(Path(sys.executable).with_name("auditwheel"), "show", wheel).split())
    assert 'consistent with the following platform tag: "manylinux' in verdict
