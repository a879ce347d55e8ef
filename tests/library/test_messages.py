"""The Python package, as tests/run installs it from the wheel: keys and raw signatures."""

import base64
import copy
import ctypes
import hashlib
import mmap
import os
import pickle

import falcongpu
import numpy
import pytest
from support import FIXTURES, LIBRARIES, fingerprint, read_lines, statement


def check_verdicts(cases, backend):
    readable = []
    for case in cases:
        raw, message, signature = (bytes.fromhex(case[member]) for member in ("pk", "msg", "sig"))
        try:
            readable.append((falcongpu.PublicKey(raw), message, signature, case.get("valid", True)))
            readable[-1][0].verify(message, signature)
        except (falcongpu.InvalidKey, falcongpu.InvalidSignature):
            assert not case["valid"], case["why"]
        else:
            assert case.get("valid", True), case["why"]
    keys, messages, signatures, expected = zip(*readable, strict=True)
    verdicts = falcongpu.verify_many(keys, messages, signatures, backend)
    assert (tuple(verdicts), verdicts.backend) == (expected, backend)


def test_our_own_known_verdicts(backend):
    check_verdicts(read_lines(FIXTURES / "verdicts.jsonl"), backend)


@pytest.mark.parametrize("name", ["invalid", "boundary", "interop", "kat-512", "kat-1024"])
def test_outside_known_verdicts(outside, backend, name):
    check_verdicts(read_lines(outside / f"vectors/{name}.jsonl"), backend)


@pytest.mark.parametrize("algorithm", LIBRARIES)
def test_pqcrypto_both_ways(backend, algorithm):
    theirs, messages = LIBRARIES[algorithm], [os.urandom(size) for size in range(0, 400, 10)]
    raw_public, raw_secret = theirs.generate_keypair()
    key = falcongpu.SecretKey(raw_secret)
    assert (bytes(key.public_key), key.export(), key.public_key.algorithm) == (raw_public, raw_secret, algorithm)
    ours = key.sign_many(messages, backend)
    assert ours.backend == backend
    for message, signature in zip(messages, ours, strict=True):
        assert theirs.verify(raw_public, message, signature)
        assert theirs.verify(raw_public, message, key.sign(message))

    [new] = falcongpu.SecretKey.generate_many(1, algorithm, backend)
    signatures = [theirs.sign(new.export(), message) for message in messages]
    assert new.public_key.verify(messages[3], signatures[3]) is None
    assert new.public_key.verify_many(messages, signatures, backend).all()
    assert not any(key.public_key.verify_many(messages, signatures, backend))


ROWS = numpy.arange(40 * 24, dtype=numpy.uint16).reshape(40, 24)
ARRAYS = {
    "whole": ROWS,
    "bytes": ROWS.view(numpy.uint8),
    "read-only": numpy.frombuffer(ROWS.tobytes(), numpy.uint8).reshape(40, 48),
    "some columns": ROWS[:, 3:9],
    "some rows": ROWS[1::3],
    "every other column": ROWS[:, ::2],
    "backwards": ROWS[::-1],
    "records": ROWS.view([("Offset", "<u2"), ("Price", "<u2")]),
    "transposed": ROWS.T,
    "repeated": numpy.broadcast_to(ROWS[0], (5, 24)),
    "one row": ROWS[7:8, 2:5],
    "empty rows": ROWS[:, :0],
}


@pytest.mark.parametrize("name", ARRAYS)
def test_each_row_of_an_array_is_a_message(key, name):
    rows = ARRAYS[name]
    signatures = key.sign_many(rows)
    assert len(signatures) == len(rows)
    for row, signature in zip(rows, signatures, strict=True):
        key.public_key.verify(row.tobytes(), signature)
        key.public_key.verify(row, signature)
    assert key.public_key.verify_many(rows, signatures.padded).all()


def test_an_array_is_not_copied(key):
    # Copying this terabyte would fail. A signature that is too short is rejected without its message being read.
    nothing = mmap.mmap(-1, 1 << 40, flags=mmap.MAP_PRIVATE, prot=mmap.PROT_READ)
    rows = numpy.frombuffer(nothing, numpy.uint8).reshape(4, -1)
    for messages in (rows, rows[:, 1:]):
        assert list(key.public_key.verify_many(messages, [b""] * 4)) == [False] * 4


def test_registered_memory_follows_its_changes(key, backend):
    messages = numpy.random.default_rng(1).integers(0, 256, (700, 61), numpy.uint8)
    signatures = key.sign_many(messages, backend)
    with falcongpu.Registered(messages), falcongpu.Registered(signatures):
        assert key.public_key.verify_many(messages, signatures, backend).all()
        messages[[0, 699], 60] ^= 1
        assert key.public_key.verify_many(messages, signatures, backend).failures() == [0, 699]
    growing = bytearray(100)
    with falcongpu.Registered(growing), pytest.raises(BufferError):
        growing += bytes(1 << 20)


def test_verdicts_cannot_pass_by_mistake(key):
    messages = [b"a", bytearray(b"b"), memoryview(b"c")]
    signatures = key.sign_many(iter(messages))
    verdicts = key.public_key.verify_many(messages, [signatures[0], signatures[-1], signatures[2]])
    assert (list(verdicts), verdicts[1], verdicts.all(), verdicts[::2].all()) == (
        [True, False, True],
        False,
        False,
        True,
    )
    for some in (verdicts, verdicts[:1], verdicts[1:2]):
        with pytest.raises(TypeError, match=r"all\(\)"):
            bool(some)
    assert len(key.sign_many([])) == len(falcongpu.sign_many([], [])) == 0
    assert not key.public_key.verify_many([], []).all()
    assert not falcongpu.verify_many([], [], []).all()


def test_a_line_s_statement_is_no_raw_message(key, backend):
    [line] = [line for line in read_lines(FIXTURES / "format-1/tree/VERSION.fsig") if line["alg"] == "falcon-512"]
    signature = numpy.frombuffer(base64.b64decode(line["sig"]), numpy.uint8)[None]
    message = numpy.frombuffer(statement(line), numpy.uint8)[None]
    assert LIBRARIES["falcon-512"].verify(bytes(key.public_key), message.tobytes(), signature.tobytes())
    with pytest.raises(falcongpu.InvalidSignature, match="may not start"):
        key.public_key.verify(message, signature)
    assert list(key.public_key.verify_many(message, signature, backend)) == [False]
    message, signature = message.copy(), signature.copy()
    with falcongpu.Registered(message), falcongpu.Registered(signature):
        assert list(key.public_key.verify_many(message, signature, backend)) == [False]
    with pytest.raises(ValueError, match="could pass for"):
        key.sign(message)


MISUSES = [
    (TypeError, lambda key: key.sign("text")),
    (TypeError, lambda key: key.sign(5)),
    (TypeError, lambda key: key.sign(ctypes.c_char_p(b"its address"))),
    (TypeError, lambda key: key.sign(ctypes.pointer(ctypes.c_int()))),
    (TypeError, lambda key: key.sign_many(numpy.array([["text"]]))),
    (ValueError, lambda key: falcongpu.PublicKey.load_many("/dev/stdin")),
    (TypeError, lambda key: key.sign(numpy.array([b"m"], object))),
    (TypeError, lambda key: key.sign_many(b"one message")),
    (TypeError, lambda key: key.sign_many("")),
    (TypeError, lambda key: key.sign_many([b"m", None])),
    (TypeError, lambda key: key.sign_many(numpy.zeros((2, 2, 2)))),
    (TypeError, lambda key: key.sign_many(numpy.zeros((2, 2), object))),
    (TypeError, lambda key: falcongpu.sign_many([key.public_key], [b"m"])),
    (TypeError, lambda key: falcongpu.verify_many([key], [b"m"], [b"s"])),
    (TypeError, pickle.dumps),
    (TypeError, copy.copy),
    (ValueError, lambda key: key.sign_many([b"m"], "tpu")),
    (ValueError, lambda key: falcongpu.sign_many([key], [b"m", b"n"])),
    (ValueError, lambda key: key.public_key.verify_many([b"m", b"n"], [key.sign(b"m")])),
    (ValueError, lambda key: key.public_key.verify_many([], [key.sign(b"m")])),
    (ValueError, lambda key: falcongpu.SecretKey.generate("falcon-256")),
    (ValueError, lambda key: falcongpu.SecretKey.generate_many(-1)),
    (ValueError, lambda key: falcongpu.Engine("cpu", threads=1 << 32)),
    (ValueError, lambda key: falcongpu.SecretKey.load(f"{FIXTURES}/keys/a.key\0.old")),
    (ValueError, lambda key: (key.close(), key.sign(b"m"))),
    (falcongpu.InvalidKey, lambda key: falcongpu.PublicKey(key.export())),
    (falcongpu.InvalidKey, lambda key: falcongpu.SecretKey(bytes(key.public_key))),
    (falcongpu.InvalidKey, lambda key: falcongpu.PublicKey(b"")),
    (falcongpu.BadPassword, lambda key: falcongpu.SecretKey.load(FIXTURES / "format-1/encrypted.key", "wrong")),
    (FileNotFoundError, lambda key: falcongpu.PublicKey.load("absent.pub")),
]


@pytest.mark.parametrize(("exception", "misuse"), MISUSES)
def test_misuse_raises(key, exception, misuse):
    with pytest.raises(exception):
        misuse(key)


def test_keys_pass_to_and_from_the_command(tool, tree):
    key = falcongpu.SecretKey.generate("falcon-1024")
    key.save(tool.folder / "new.key", "pässword")
    key.public_key.save(tool.folder / "new.pub")
    with pytest.raises(FileExistsError):
        key.save(tool.folder / "a.key")
    assert key.public_key.fingerprint == fingerprint(tool.folder / "new.pub")
    assert key.public_key.fingerprint == hashlib.sha256(bytes(key.public_key)).hexdigest()
    assert pickle.loads(pickle.dumps(key.public_key)) == key.public_key
    tool.sign("--raw", "tree/VERSION", "--password-env", "P", keys=["new"], env={"P": "pässword"})
    key.public_key.verify(b"1.0\n", (tree / "VERSION.falcon").read_bytes())

    tool.run("keygen", "-o", "many", "--count", "3")
    publics = falcongpu.PublicKey.load_many(tool.folder / "many.pub")
    assert [each.public_key for each in falcongpu.SecretKey.load_many(tool.folder / "many.key")] == publics
    assert len(set(publics)) == 3
    with pytest.raises(falcongpu.InvalidKey, match="3 keys"):
        falcongpu.PublicKey.load(tool.folder / "many.pub")
