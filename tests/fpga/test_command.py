"""--backend fpga, in a program that was built with the simulated block."""

import re
import shutil

import pytest
from support import BINARY, SOURCE, Tool, flip_byte, make_tree, shell, snapshot

FILES = {f"file{number}": bytes([number]) * 100 for number in range(3)}


@pytest.fixture
def fpga(tool):
    return Tool(tool.folder, "fpga")


@pytest.fixture
def faulty(tool):
    make_tree(tool.folder / "tree", FILES)
    return Tool(tool.folder, "fpga", BINARY.parent / "falcongpu_faulty_fpga")


def test_a_real_folder_is_signed_with_a_new_key_and_verified(tool, fpga):
    folder = shutil.copytree(SOURCE / "kernels/fpga/rtl", tool.folder / "rtl")
    count = len(snapshot(folder))
    fpga.run("keygen", "-o", "new")
    signed = fpga.sign("rtl", keys=["new"])
    assert (signed.report["backend"], signed.counts) == ("fpga", {"signed": count})
    for each in (tool, fpga):
        verified = each.verify("rtl", keys=["new"])
        assert (verified.report["backend"], verified.counts) == (each.backend, {"valid": count})
    flip_byte(folder / "fft.sv")
    assert list(fpga.verify("rtl", keys=["new"], expect=1).failures) == ["fft.sv"]


def test_threads_share_the_block_for_a_bundle_with_both_degrees(tool, fpga, tree):
    arguments = ["--threads", "3", "--bundle", "all.fsig", tree]
    fpga.sign("--hash", "fsverity-sha256", *arguments, keys="ab")
    for key in "ab":
        assert tool.verify(*arguments, keys=key).statuses == fpga.verify(*arguments, keys=key).statuses


def test_a_forgery_is_a_rejection_and_no_fault(tool, fpga):
    image = make_tree(tool.folder, {"image": b"firmware"}) / "image"
    fpga.sign("--raw", image)
    flip_byte(image)
    assert fpga.verify("--raw", image, expect=1).counts == {"invalid": 1}


def test_the_build_names_the_back_end_and_bench_refuses_it(tool):
    assert tool.run("--version").output.endswith(", fpga\n")
    assert "takes auto|cpu|gpu, not" in tool.run("bench", "--backend", "fpga", expect=2).errors


def test_the_offloaded_copy_shares_no_code_that_uses_the_block():
    objects = sorted((BINARY.parent / "kernels/fpga/CMakeFiles/falcongpu_offloaded.dir").rglob("*.o"))
    sections = shell("objdump", "--reloc", *objects).split("RELOCATION RECORDS FOR ")
    users = {section.partition(":")[0] for section in sections if "BlockScope" in section}
    assert users
    assert {name for name in users if "_Z" in name and "ffloaded" not in name} == set()


# The self-test takes 37 permutations and two transforms each way, so later numbers strike in the job itself.
SIGN = ("sign", "-k", "a.key", "--threads", "1", "tree")
VERIFY = ("verify", "-p", "a.pub", "--threads", "1", "tree")
KEYGEN = ("keygen", "-o", "new")
ANY_CHECK = "gave a wrong|signing stopped"


@pytest.mark.parametrize(
    ("job", "fault", "cause"),
    [
        (SIGN, "absent permute 1", "no FPGA is usable"),
        (SIGN, "wrong_answer permute 1", ANY_CHECK),
        (SIGN, "hang forward 4", "hangs"),
        (SIGN, "lost_write permute 60", "on the bus"),
        (SIGN, "lost_write wipe 4", "on the bus"),
        (SIGN, "changed_read inverse 4", "on the bus"),
        (SIGN, "wrong_answer permute 38", ANY_CHECK),
        (SIGN, "wrong_answer forward 4", ANY_CHECK),
        (SIGN, "wrong_ever_after permute 70", ANY_CHECK),
        (SIGN, "last_bit_ever_after inverse 3", "wrong transform"),
        (VERIFY, "absent permute 1", "no FPGA is usable"),
        (VERIFY, "hang permute 60", "hangs"),
        (VERIFY, "changed_read permute 60", "on the bus"),
        (VERIFY, "wrong_answer permute 38", "look bad"),
        (KEYGEN, "hang permute 200", "hangs"),
        (KEYGEN, "wrong_ever_after permute 200", "wrong permutation"),
    ],
    ids=lambda value: value[0] if isinstance(value, tuple) else value,
)
def test_a_faulty_block_gives_exit_2_and_releases_nothing(tool, faulty, job, fault, cause):
    if job is VERIFY:
        tool.sign("tree")
    before = snapshot(tool.folder)
    run = faulty.run if job is KEYGEN else faulty.reported
    result = run(*job, env={"FALCONGPU_FPGA_FAULT": fault}, expect=2)
    assert re.search(cause, result.errors), result.errors
    assert snapshot(tool.folder) == before
    assert job is KEYGEN or not {"signed", "valid", "invalid"} & set(result.counts)


def test_a_fault_that_never_strikes_does_no_harm(faulty):
    assert faulty.sign("tree", env={"FALCONGPU_FPGA_FAULT": "hang forward 99"}).counts == {"signed": len(FILES)}
