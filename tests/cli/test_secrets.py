"""Looks through memory for the key, in every form that it takes, on every way out."""

import hashlib
import os
import subprocess

import numpy as np
import pytest
from seam import needs_seam, run_faulty
from support import WITHOUT_PRIVILEGE, raw_key_pairs, snapshot

PASSWORD = "correct horse battery staple"


def words_in(memory, dtype=np.uint64):
    return np.frombuffer(memory, dtype, len(memory) // 8)


def hashed(words):
    return (words * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(42)


def holds_part_of(secret, memory):
    """Any 23 bytes of it, which wherever they lie fill two aligned words."""
    starts = np.concatenate([words_in(secret[offset:]) for offset in range(8)])
    sieve = np.zeros(1 << 22, bool)
    sieve[hashed(starts)] = True
    hits = sieve[hashed(words_in(memory))]
    return any(memory[8 * at : 8 * at + 16] in secret for at in np.flatnonzero(hits[:-1] & hits[1:]))


def signed_fields(packed, bits):
    fields = np.unpackbits(np.frombuffer(packed, np.uint8)).reshape(-1, bits) @ (1 << np.arange(bits)[::-1])
    return fields - (fields >> (bits - 1) << bits)


class Forms:
    """Of the Falcon-512 key in a file."""

    def __init__(self, path):
        raw = raw_key_pairs(path)[0][0]
        basis = [signed_fields(raw[1:385], 6), signed_fields(raw[385:769], 6), signed_fields(raw[769:], 8)]
        self.secrets = {
            "text": "\n".join(path.read_text().splitlines()[2:26]).encode(),
            "bytes": raw[1:],
            "coefficients": np.concatenate(basis).astype(np.int8).tobytes(),
            "nonce secret": hashlib.sha256(b"falcongpu nonce secret\n" + raw).digest(),
        }
        values = np.concatenate([np.fft.fft(row * np.exp(1j * np.pi * np.arange(512) / 512)) for row in basis])
        self.sizes = np.sort(np.abs(np.concatenate([values.real, values.imag])))

    def found_in(self, memory):
        found = {form for form, secret in self.secrets.items() if holds_part_of(secret, memory)}
        doubles = np.abs(words_in(memory, np.float64))
        doubles = doubles[(doubles > 1e-3) & (doubles < 1e5)]
        nearest = self.sizes[np.searchsorted(self.sizes, doubles * (1 - 1e-12)).clip(max=len(self.sizes) - 1)]
        return found | ({"transform"} if np.any(np.abs(nearest / doubles - 1) < 1e-12) else set())


def memory_after(tool, fault, *arguments, env=None, **options):
    dump = tool.folder.with_name(tool.folder.name + ".dump")
    result = run_faulty(tool, fault, *arguments, env={"FALCONGPU_DUMP": str(dump), **(env or {})}, **options)
    events = [event for event, _ in result.log]
    assert events.count("allocated") == events.count("freed")
    memory = dump.read_bytes()
    dump.unlink()
    assert len(memory) > 100_000
    return result, memory


@needs_seam
def test_the_search_finds_a_key_that_is_in_use(each, tree):
    _, memory = memory_after(each, "look:1", "sign", "-k", "a.key", "tree", "--key-mode", "tree")
    assert Forms(each.folder / "a.key").found_in(memory) >= {"coefficients", "nonce secret", "transform"}


@needs_seam
@pytest.mark.parametrize(
    ("fault", "options", "status"),
    [
        ("", "tree --key-mode tree", 0),
        ("", "tree --key-mode balanced --threads 1", 0),
        ("", "tree --key-mode raw --raw", 0),
        ("", "--records -", 0),
        ("", "absent", 2),
        ("", "tree -k a.pub", 2),
        ("write:2", "tree", 2),
        ("random:3", "tree", 2),
        ("sync:1", "tree --bundle all.fsig", 2),
    ],
)
def test_no_trace_of_the_key_outlasts_signing(each, tree, fault, options, status):
    result, memory = memory_after(each, fault, "sign", "-k", "a.key", *options.split(), stdin=b'{"message":""}\n' * 9)
    assert result.exit == status
    assert Forms(each.folder / "a.key").found_in(memory) == set()


@needs_seam
@pytest.mark.parametrize("each", ["gpu"], indirect=True)
def test_no_trace_of_the_key_outlasts_a_failed_cuda_call(each, tree):
    forms = Forms(each.folder / "a.key")
    for number in range(20, 1000, 17):
        result, memory = memory_after(
            each, f"cuda:{number}", "sign", "-k", "a.key", "tree", "--force", "--threads", "1"
        )
        assert forms.found_in(memory) == set(), number
        if not result.struck:
            break
    assert number > 20


@needs_seam
def test_no_trace_outlasts_keygen_inspect_or_a_key_from_the_environment(each, tree):
    assert Forms(each.folder / "a.key").found_in(memory_after(each, "", "inspect", "a.key")[1]) == set()
    _, memory = memory_after(each, "", "keygen", "-o", "new")
    assert Forms(each.folder / "new.key").found_in(memory) == set()
    plain = each.folder / "new.key"
    _, memory = memory_after(each, "", "sign", "--key-env", "KEY", "tree", env={"KEY": plain.read_text()})
    assert Forms(plain).found_in(memory) == set()


@needs_seam
@pytest.mark.parametrize("option", ["--password-env PASSWORD", "--password-file password"])
def test_no_trace_of_a_password_is_left(tool, tree, option):
    (tool.folder / "password").write_text(PASSWORD)
    env = {"PASSWORD": PASSWORD} if "env" in option else {}
    for command in ("keygen -o new", "sign -k new.key tree"):
        result, memory = memory_after(tool, "", *command.split(), *option.split(), env=env)
        assert (result.exit, PASSWORD.encode() in memory) == (0, False)


@needs_seam
@pytest.mark.parametrize("command", ["sign -k a.key tree", "keygen -o new", "inspect a.key", "inspect --c-array a.key"])
@pytest.mark.parametrize(("fault", "warned"), [("", False), ("preload:1", True)])
def test_a_warning_says_when_openssl_cannot_be_made_to_wipe(tool, tree, command, fault, warned):
    result = run_faulty(tool, fault, *command.split())
    assert (result.exit, "used OpenSSL first" in result.errors) == (0, warned)


def test_a_running_signer_cannot_dump_core_and_shows_no_secret_in_proc(tool):
    text = (tool.folder / "a.key").read_text()
    command = [*WITHOUT_PRIVILEGE, *tool.command("sign", "--key-env", "KEY", "--records", "-")]
    unlimited = ["sh", "-c", 'ulimit -c "$(ulimit -Hc)"; exec "$@"', "-"]
    with subprocess.Popen(
        [*unlimited, *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
        cwd=tool.folder,
        env={**os.environ, "KEY": text},
    ) as running:
        running.stdin.write(b'{"message":""}\n')
        assert b"signed" in running.stdout.readline()
        with open(f"/proc/{running.pid}/limits") as limits:
            assert [line.split()[4:6] for line in limits if "core" in line] == [["0", "0"]]
        try:
            with open(f"/proc/{running.pid}/environ") as environment:
                assert text[100:130] not in environment.read()
        except PermissionError:
            pass  # as for anyone but root
        os.kill(running.pid, 6)
        assert not os.WCOREDUMP(os.waitpid(running.pid, 0)[1])


def test_no_output_holds_any_part_of_the_key(tool, tree):
    forms = Forms(tool.folder / "a.key")
    lines = (tool.folder / "a.key").read_text().splitlines()
    (tool.folder / "cut.key").write_text("\n".join(lines[:20]))
    (tool.folder / "run-together.key").write_text(" ".join(lines))
    before = set(snapshot(tool.folder))
    for key in ("a.key", "cut.key", "run-together.key"):
        for arguments in (
            f"sign -k {key} tree --report -",
            f"inspect {key}",
            f"verify -p {key} tree",
            f"verify -p a.pub tree --bundle {key}",
            f"sign -k a.key --manifest {key} --report -",
            f"sign -k a.key --records {key}",
        ):
            result = tool.run(*arguments.split(), expect=None)
            assert forms.found_in((result.output + result.errors).encode()) == set(), arguments
    assert not [
        name for name, content in snapshot(tool.folder).items() if name not in before and forms.found_in(content)
    ]
