"""The program does what a model of its manual says, on seeded random cases."""

import re
import shutil
import subprocess
import sys

from support import BINARY, SOURCE, shell

COMPARE = [sys.executable, SOURCE / "tests/model/compare.py"]
LISTS = ["release", "packages", "repomd", "conda", "oci"]
FEATURES = {f"{kind}/{option}" for kind in LISTS for option in ("checksums", "manifest")}
FEATURES |= {"InRelease", "by-hash", "flat", "bag", "not-named", "absent", "follow-links"}


def test_the_program_agrees_with_the_model():
    output = shell(*COMPARE, "600", "600", BINARY)
    exits = {status: int(count) for status, count in re.findall(r"verify exit (\d): (\d+)", output)}
    assert exits["0"] > 120 and exits["1"] > 120 and exits["2"] > 20, output
    met = set(re.findall(r"([\w/-]+) \d+", output.partition("met: ")[2]))
    assert met >= FEATURES, FEATURES - met


def test_a_program_that_checks_nothing_disagrees():
    done = subprocess.run([*COMPARE, "0", "20", shutil.which("true")], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "WRONG EXIT 0" in done.stdout and "LOST SIGNATURE" in done.stdout
