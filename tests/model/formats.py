"""Reads signatures, bundles and lists as falcongpu(5) gives them, as far as the cases use them."""

import base64
import hashlib
import json
import os
import re
from datetime import datetime, timezone
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pqcrypto.sign import falcon_512, falcon_1024

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
LIBRARIES = {"a": falcon_512, "b": falcon_1024, "c": falcon_512}
ED25519 = {"e", "f"}
KEY_FILES = {key: FIXTURES / ("format-2" if key in ED25519 else "keys") / f"{key}.pub" for key in "abcef"}


def der_in(path):
    return base64.b64decode(path.read_text().split("-----")[2])


PUBLIC = {
    key: der_in(path)[-(32 if key in ED25519 else LIBRARIES[key].PUBLIC_KEY_SIZE) :] for key, path in KEY_FILES.items()
}
FINGERPRINT = {key: hashlib.sha256(public).hexdigest() for key, public in PUBLIC.items()}
KEY_OF = {fingerprint: key for key, fingerprint in FINGERPRINT.items()}


class Line(NamedTuple):
    key: str
    kind: str
    name: str
    hash: str
    digest: bytes
    note: str
    serial: int | None
    expires: str | None
    statement: bytes
    genuine: bool

    @property
    def terms(self):
        return self.note, self.serial, self.expires


def name_in(entry):
    return entry["name"] if "name" in entry else os.fsdecode(base64.b64decode(entry["name_base64"]))


def in_shard(name, index, count):
    return int.from_bytes(hashlib.sha256(os.fsencode(name)).digest()[:8], "big") % count == index - 1


def utc(when):
    """A date or an RFC 3339 time in the form that a line has, which sorts as text."""
    time = datetime.fromisoformat(when.replace("Z", "+00:00") if "T" in when else f"{when}T00:00:00+00:00")
    return time.astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def is_serial(value):
    return type(value) is int and 0 <= value < 2**53


def verifies(key, message, signature):
    if key in ED25519:
        try:
            Ed25519PublicKey.from_public_bytes(PUBLIC[key]).verify(signature, message)
        except InvalidSignature:
            return False
        return True
    fits = isinstance(signature, bytes) and 41 < len(signature) <= LIBRARIES[key].SIGNATURE_SIZE
    return fits and LIBRARIES[key].verify(PUBLIC[key], message, signature)


def needs_format_2(members):
    return "serial" in members or "expires" in members or members["alg"] == "ed25519"


def claim_in(members):
    return members["kind"], name_in(members), members["hash"], bytes.fromhex(members["digest"]), members["note"]


def statement_of(members):
    terms = [str(members.get(name, "")) for name in ("serial", "expires")] * (members["format"] == "falcongpu/2")
    fields = b"".join(len(field).to_bytes(2, "big") + field for field in map(os.fsencode, [*claim_in(members), *terms]))
    return f"{members['format']}\n".encode() + bytes.fromhex(members["key"]) + fields


def terms_in(members):
    """The serial and the expiry. Format 1 does not sign them, so there they are ignored."""
    if members["format"] == "falcongpu/1":
        if members["alg"] == "ed25519":
            raise ValueError("not a line of format 1")
        return None, None
    serial, expires = members.get("serial"), members.get("expires")
    if not needs_format_2(members) or not is_serial(members.get("serial", 0)) or expires and utc(expires) != expires:
        raise ValueError("not a line of format 2")
    return serial, expires


def line_text(members):
    return json.dumps(members, separators=(",", ":"), ensure_ascii=False).encode()


@lru_cache(maxsize=1024)
def parse_line(text):
    try:
        members = json.loads(text)
        claim, terms, statement = claim_in(members), terms_in(members), statement_of(members)
        key, signature = KEY_OF[members["key"]], base64.b64decode(members["sig"])
    except (ValueError, KeyError, TypeError):
        return None
    return Line(key, *claim, *terms, statement, verifies(key, statement, signature))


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
    if not all(line.genuine and line.terms == lines[0].terms for line in lines):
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


def revoked_in(node):
    """The fingerprints in a list of revoked keys, or None if it is no such list."""
    if not isinstance(node, bytes):
        return None
    words = {text.partition("#")[0].strip() for text in node.decode().splitlines()} - {""}
    return words if all(re.fullmatch("[0-9a-f]{64}", word) for word in words) else None


def serials_in(node):
    """What a serial file records, which is nothing if it is absent, or None if it is damaged."""
    if node is None:
        return {}
    try:
        members = json.loads(node)
        return members["serials"] if members["format"] == "falcongpu-serials/1" else None
    except (ValueError, KeyError, TypeError):
        return None


def list_entries(content):
    """(name, SHA-256 or None, whether it is exact) for each entry of a list of checksums or paths."""
    nul = b"\0" in content
    for text in filter(None, os.fsdecode(content).split("\0" if nul else "\n")):
        escaped, digest, name = re.fullmatch(r"(?:(\\)?([0-9a-f]{64})  )?(?:\./)?(.*)", text, re.S).groups()
        if escaped:
            name = re.sub(r"\\(.)", lambda escape: "\n" if escape[1] == "n" else escape[1], name)
        yield name, digest, nul or bool(escaped)


def bag_name(name):
    return re.sub("%(25|0A|0D)", lambda escape: chr(int(escape[1], 16)), name)
