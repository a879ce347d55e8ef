"""Reads signatures, bundles and lists as falcongpu(5) gives them, as far as the cases use them."""

import base64
import gzip
import hashlib
import json
import lzma
import os
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pqcrypto.sign import falcon_512, falcon_1024

KEYS = Path(__file__).resolve().parents[1] / "fixtures/keys"
LIBRARIES = {"a": falcon_512, "b": falcon_1024, "c": falcon_512}
PUBLIC = {
    key: base64.b64decode((KEYS / f"{key}.pub").read_text().split("-----")[2])[-library.PUBLIC_KEY_SIZE :]
    for key, library in LIBRARIES.items()
}
KEY_OF = {hashlib.sha256(public).hexdigest(): key for key, public in PUBLIC.items()}


class Line(NamedTuple):
    key: str
    kind: str
    name: str
    hash: str
    digest: bytes
    note: str
    statement: bytes
    genuine: bool


def name_in(entry):
    return entry["name"] if "name" in entry else os.fsdecode(base64.b64decode(entry["name_base64"]))


def in_shard(name, index, count):
    return int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:8], "big") % count == index - 1


def verifies(key, message, signature):
    fits = isinstance(signature, bytes) and 41 < len(signature) <= LIBRARIES[key].SIGNATURE_SIZE
    return fits and LIBRARIES[key].verify(PUBLIC[key], message, signature)


@lru_cache(maxsize=1024)
def parse_line(text):
    try:
        line = json.loads(text)
        claim = line["kind"], name_in(line), line["hash"], bytes.fromhex(line["digest"]), line["note"]
        key, signature = KEY_OF[line["key"]], base64.b64decode(line["sig"])
    except (ValueError, KeyError, TypeError):
        return None
    fields = b"".join(len(field).to_bytes(2, "big") + field for field in map(os.fsencode, claim))
    statement = b"falcongpu/1\n" + bytes.fromhex(line["key"]) + fields
    return Line(key, *claim, statement, verifies(key, statement, signature))


def lines_in(node):
    """Each line of a regular file, or None for one that does not parse."""
    return [parse_line(text) for text in node.splitlines() if text] if isinstance(node, bytes) else []


def parses(node, ending):
    if ending == ".fsig":
        return bool(lines_in(node)) and all(lines_in(node))
    if not isinstance(node, bytes) or node[:1] not in (b"\x39", b"\x3a"):
        return False
    bits = "".join(f"{byte:08b}" for byte in node[41:])
    return bool(re.fullmatch(f"(?:.{{8}}0*1){{{1 << (node[0] & 15)}}}0*", bits))


def sealed(node, key):
    """The key's lines in a bundle, by name, if they count."""
    names, pending, seals = {}, [], []
    lines = [line for line in lines_in(node) if line.key == key] if parses(node, ".fsig") else []
    if not all(line.genuine and line.note == lines[0].note for line in lines):
        return None
    for line in lines:
        if line.kind != "seal":
            pending.append(line)
            continue
        seals.append(tuple(map(int, line.name.split("/"))))
        if hashlib.new(line.hash, b"".join(each.statement for each in pending)).digest() != line.digest:
            return None
        if any(each.name in names or not in_shard(each.name, *seals[-1]) for each in pending):
            return None
        names, pending = names | {each.name: each for each in pending}, []
    whole = seals and sorted(seals) == [(index + 1, len(seals)) for index in range(len(seals))]
    return names if whole and not pending else None


def list_entries(content):
    """(name, SHA-256 or None, whether it is exact) for each entry of a list of checksums or paths."""
    nul = b"\0" in content
    for text in filter(None, os.fsdecode(content).split("\0" if nul else "\n")):
        escaped, digest, name = re.fullmatch(r"(?:(\\)?([0-9a-f]{64})  )?(?:\./)?(.*)", text, re.S).groups()
        if escaped:
            name = re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], name)
        yield name, digest, nul or bool(escaped)


def release_entries(content):
    return {name: digest for digest, name in re.findall(r"^ (\w{64}) \d+ (.*)$", content.decode(), re.M)}


def package_entries(name, content):
    text = {".gz": gzip.decompress, ".xz": lzma.decompress}.get(name[-3:], bytes)(content).decode()
    return dict(re.findall(r"^Filename: (.*)\nSize: \d+\nSHA256: (.*)$", text, re.M))


def clear_text(node):
    """What an OpenPGP cleartext signature wraps."""
    form = rb"-----BEGIN PGP SIGNED MESSAGE-----\n.*?\n\n(.*?\n)-----BEGIN PGP SIGNATURE-----.*END PGP SIGNATURE-----\n"
    wrapped = isinstance(node, bytes) and re.fullmatch(form, node, re.S)
    return wrapped and wrapped[1]
