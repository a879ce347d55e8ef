"""Runs the program, and reads its formats without its help."""

import base64
import contextlib
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from pqcrypto.sign import falcon_512, falcon_1024

SOURCE = Path(__file__).resolve().parents[1]
FIXTURES = SOURCE / "tests/fixtures"
BINARY = Path(os.environ.get("FALCONGPU", SOURCE / "build/falcongpu")).resolve()
SANITIZED = any(mark in BINARY.read_bytes() for mark in (b"__asan_init", b"__tsan_init"))
FILES = {"VERSION": b"1.0\n", "boot/app.bin": bytes(range(256)) * 20, "boot/old/empty": b"", "boot.txt": b"notes\n"}
LIBRARIES = {"falcon-512": falcon_512, "falcon-1024": falcon_1024}
# Root reads any file unless it gives up the right to.
WITHOUT_PRIVILEGE = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []
# A small process of its own starts the program, since a child's peak counts what it inherited.
MEASURE = """
import os, sys
_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)
print(usage.ru_maxrss)
sys.exit(status > 0)
"""


@dataclass
class Result:
    exit: int
    output: str
    errors: str
    report: dict | None = None

    @property
    def statuses(self):
        return {name_in(entry): entry["status"] for entry in self.report["files"]}

    @property
    def failures(self):
        return {
            name: status for name, status in self.statuses.items() if status not in ("signed", "unchanged", "valid")
        }

    @property
    def counts(self):
        return self.report["counts"]


class Tool:
    def __init__(self, folder, backend=None, binary=BINARY):
        self.binary = binary
        self.folder = folder
        self.backend = backend

    def command(self, verb, *arguments):
        chosen = ["--backend", self.backend] if self.backend and verb in ("keygen", "sign", "verify") else []
        return [str(self.binary), verb, *chosen, *map(os.fspath, arguments)]

    def run(self, verb, *arguments, expect=0, stdin=b"", env=None, prefix=(), **options):
        done = subprocess.run(
            [*prefix, *self.command(verb, *arguments)],
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            timeout=900 if SANITIZED else 120,
            env={**os.environ, **(env or {})},
            start_new_session=True,
            check=False,
            **options,
        )
        result = Result(done.returncode, done.stdout.decode(), done.stderr.decode())
        assert expect is None or result.exit == expect, result.errors
        return result

    def reported(self, verb, *arguments, **options):
        result = self.run(verb, "--report", "-", *arguments, **options)
        result.report = json.loads(result.output)
        assert result.report["exit"] == result.exit
        assert sum(result.counts.values()) == len(result.report["files"])
        return result

    def sign(self, *arguments, keys="a", **options):
        return self.reported("sign", *[word for key in keys for word in ("-k", f"{key}.key")], *arguments, **options)

    def verify(self, *arguments, keys="a", **options):
        return self.reported("verify", *[word for key in keys for word in ("-p", f"{key}.pub")], *arguments, **options)

    def peak_megabytes(self, verb, *arguments):
        if SANITIZED:
            pytest.skip("a sanitizer's own memory swamps the program's")
        return (
            int(
                self.run(verb, "--quiet", *arguments, prefix=[sys.executable, "-S", "-c", MEASURE]).output.splitlines()[
                    -1
                ]
            )
            / 1024
        )


def make_tree(folder, files=FILES):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def writable_copy(source, target):
    return make_tree(target, snapshot(source))


def snapshot(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def flip_byte(path, at=0):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


def name_in(entry):
    return entry["name"] if "name" in entry else os.fsdecode(base64.b64decode(entry["name_base64"]))


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))


def pem_blocks(path):
    return [base64.b64decode(block) for block in path.read_text().split("-----")[2::4]]


def raw_public_keys(path):
    return [der[-32:] if len(der) < 100 else der[-897:] if len(der) < 1000 else der[-1793:] for der in pem_blocks(path)]


def raw_key_pairs(path):
    sizes = [(1281, 897) if len(der) < 3000 else (2305, 1793) for der in pem_blocks(path)]
    return [(der[-s - p : -p], der[-p:]) for der, (s, p) in zip(pem_blocks(path), sizes, strict=True)]


def fingerprint(path):
    return hashlib.sha256(raw_public_keys(path)[0]).hexdigest()


def statement(line):
    fields = [
        line["kind"].encode(),
        os.fsencode(name_in(line)),
        line["hash"].encode(),
        bytes.fromhex(line["digest"]),
        line["note"].encode(),
    ]
    if line["format"] == "falcongpu/2":
        fields += [str(line.get(member, "")).encode() for member in ("serial", "expires")]
    start = line["format"].encode() + b"\n"
    return start + bytes.fromhex(line["key"]) + b"".join(len(f).to_bytes(2, "big") + f for f in fields)


def checksum_list(files=FILES, algorithm="sha256"):
    return "".join(f"{hashlib.new(algorithm, content).hexdigest()}  {name}\n" for name, content in files.items())


def shell(*command, **options):
    """Both outputs of a command that must succeed."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout
    return done.stdout


def environment_with(binary):
    return {**os.environ, "PATH": f"{binary.parent}{os.pathsep}{os.environ['PATH']}"}


def check_python_installation(venv, tree):
    """What pip put there signs with the command and verifies with the package."""
    options = {"cwd": tree.parent, "env": {"PATH": f"{venv}/bin"}}
    shell("falcongpu", "keygen", "-o", "new", **options)
    shell("falcongpu", "sign", "-k", "new.key", tree, **options)
    script = "from falcongpu import *; print(verify_files('tree', [PublicKey.load('new.pub')])['counts'])"
    assert shell("python", "-c", script, **options) == f"{ {'valid': len(FILES)} }\n"
    notices = {path.name for path in venv.glob("lib/*/site-packages/falcongpu-*.dist-info/licenses/*")}
    assert {"libcli11-dev.txt", "nlohmann-json3-dev.txt", "libssl-dev.txt", "Apache-2.0.txt"} <= notices


def require_program(name):
    assert shutil.which(name), f"{name} is needed; tests/run installs it"


# Ways in which editors and transfers save the same lines.
SAVED_FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no final newline": lambda text: text.rstrip("\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "indented": lambda text: "".join("  " + line for line in text.splitlines(keepends=True)),
}


@contextlib.contextmanager
def started(tool, *arguments, **options):
    """A run that ends with the test. It heeds Ctrl-C even if the tests were started in the background."""

    def heed_ctrl_c():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(tool.command(*arguments), cwd=tool.folder, preexec_fn=heed_ctrl_c, **options) as running:
        try:
            yield running
        finally:
            running.kill()
