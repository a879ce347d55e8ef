"""Work grows no faster than the job."""

import os
import resource

import pytest
from support import SANITIZED, flip_byte, make_tree

BYTES_READ = ["sh", "-c", '"$@"; status=$?; grep rchar /proc/$$/io >&2; exit $status', "sh"]
SIZE = 4_000_000


def times_read(result):
    return int(result.errors.split()[-1]) / SIZE


@pytest.mark.skipif(not os.path.exists("/proc/self/io"), reason="this kernel does not count reads")
def test_a_tree_is_read_once_however_many_keys_a_bundle_has(tool):
    tree = make_tree(tool.folder / "tree", {"large": bytes(SIZE), "small": b"1"})
    tool.run("keygen", "-o", "many", "--count", "8")
    job = ["tree", "--bundle", "all.fsig"]
    tool.sign(*job, keys=["many"])
    assert 1 < times_read(tool.sign(*job, prefix=BYTES_READ)) < 1.9
    flip_byte(tree / "small")
    assert 1 < times_read(tool.verify(*job, keys=["many"], prefix=BYTES_READ, expect=1)) < 1.9


@pytest.mark.skipif(SANITIZED, reason="a sanitizer's own work swamps the program's")
def test_one_missing_file_costs_little_among_many_folder_operands(tool):
    folders = [f"tree/{number:05}" for number in range(40_000)]  # with fewer, a square hides in the noise
    make_tree(tool.folder, {f"{folder}/f": b"" for folder in folders})
    tool.run("sign", "-k", "a.key", "tree", "--bundle", "all.fsig")

    def processor_seconds(expect):
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        tool.run("verify", "-p", "a.pub", "--root", "tree", "--bundle", "all.fsig", *folders, expect=expect)
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before

    whole = processor_seconds(0)
    (tool.folder / folders[-1] / "f").unlink()
    assert processor_seconds(1) < 3 * whole
