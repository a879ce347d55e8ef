"""Checks FILE.fsig with Python 3.8 or later and nothing else: python check_sidecar.py KEY.pub FILE [NOTE].

It exits with 0 if the key signed this content under this name, and with NOTE if one is given, and the
signature has not expired. It is meant for checking a download where falcongpu does not run, such as on macOS or
Windows. It does not know tree hashes, and it shows a serial without checking it.
"""

from __future__ import annotations

import base64
import hashlib
import json
import re
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

Q = 12289
FORMATS = {"falcongpu/1": (), "falcongpu/2": ("serial", "expires")}  # and the further members that each signs


class Falcon(NamedTuple):
    name: str
    log_n: int
    largest_norm: int
    padded_size: int


BY_KEY_SIZE = {897: Falcon("falcon-512", 9, 34034726, 666), 1793: Falcon("falcon-1024", 10, 70265242, 1280)}


def bits_of(data: bytes) -> str:
    return "".join(f"{byte:08b}" for byte in data)


def decompress(signature: bytes, falcon: Falcon) -> list[int] | None:
    """Each value is a sign bit, seven low bits, and the high bits in unary. Only one encoding is allowed."""
    bits, at, values = bits_of(signature[41:]), 0, []
    for _ in range(1 << falcon.log_n):
        end = bits.find("1", at + 8)
        if end < 0 or end - at - 8 > 15 or bits[at:end] == "10000000":
            return None
        magnitude = int(bits[at + 1 : at + 8], 2) + 128 * (end - at - 8)
        values.append(-magnitude if bits[at] == "1" else magnitude)
        at = end + 1
    is_whole = len(bits) - at < 8 or len(signature) == falcon.padded_size
    return values if is_whole and "1" not in bits[at:] else None


def hash_to_point(salted: bytes, n: int) -> list[int]:
    stream = hashlib.shake_256(salted).digest(8 * n)  # a draw is refused once in sixteen
    draws = (int.from_bytes(stream[at : at + 2], "big") for at in range(0, len(stream), 2))
    return [draw % Q for draw in draws if draw < 5 * Q][:n]


def multiply(a: list[int], b: list[int]) -> list[int]:
    """Modulo x^n + 1, as one product of integers with a coefficient in each eight bytes."""
    first, second = (int.from_bytes(b"".join((c % Q).to_bytes(8, "little") for c in p), "little") for p in (a, b))
    product = (first * second).to_bytes(16 * len(a), "little")
    wide = [int.from_bytes(product[at : at + 8], "little") for at in range(0, len(product), 8)]
    return [wide[i] - wide[i + len(a)] for i in range(len(a))]


def verify(key: bytes, message: bytes, signature: bytes) -> bool:
    falcon = BY_KEY_SIZE.get(len(key))
    if falcon is None or key[0] != falcon.log_n or signature[:1] != bytes([0x30 + falcon.log_n]):
        return False
    bits = bits_of(key[1:])
    h = [int(bits[at : at + 14], 2) for at in range(0, len(bits), 14)]
    s2 = decompress(signature, falcon)
    if s2 is None or max(h) >= Q:
        return False
    point, product = hash_to_point(signature[1:41] + message, len(h)), multiply(s2, h)
    s1 = [(point[i] - product[i] + Q // 2) % Q - Q // 2 for i in range(len(h))]
    return sum(value * value for value in s1 + s2) <= falcon.largest_norm


def read_text(path: Path) -> str:
    content = path.read_bytes()
    if b"\0" in content:
        raise ValueError(f"{path} is binary or UTF-16, and must be text in UTF-8")
    return content.decode("utf-8-sig", "surrogateescape")


def read_keys(path: Path) -> dict[str, bytes]:
    """By fingerprint. A raw key is the end of its PEM block."""
    pem = r"^[ \t\ufeff]*-----BEGIN PUBLIC KEY-----([\w+/=\s]*)-----END PUBLIC KEY-----"  # not one commented out
    blocks = [base64.b64decode(text) for text in re.findall(pem, read_text(path).replace("\r", "\n"), re.M)]
    keys = [block[-size:] for block in blocks for size in BY_KEY_SIZE if 0 < len(block) - size < 32]
    if not keys:
        raise ValueError(f"{path} holds no Falcon public key in PEM")
    return {hashlib.sha256(key).hexdigest(): key for key in keys}


def without_repeats(members: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(members)) != len(members):
        raise ValueError("a member is repeated")
    return dict(members)


def read_lines(path: Path) -> list[Any]:
    text, lines = read_text(path), []
    while text := text.lstrip("\ufeff \t\r\n"):
        try:
            line, end = json.JSONDecoder(object_pairs_hook=without_repeats).raw_decode(text)
        except (RecursionError, ValueError) as error:
            raise ValueError(f"{path} is damaged: {error}") from None
        lines.append(line)
        text = text[end:]
    return lines


def digest_of(path: Path, algorithm: str) -> bytes:
    digest = hashlib.new(algorithm)
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    return digest.digest()


def objection_to(line: Any, key: bytes, file: Path, note: str | None) -> str | None:
    if line["format"] not in FORMATS or line["hash"] not in ("sha256", "sha512") or line["kind"] != "file":
        return "only falcongpu itself can check this kind of signature"
    digest = bytes.fromhex(line["digest"])
    fields = [b"file", line["name"].encode(), line["hash"].encode(), digest, line["note"].encode()]
    further = {member: str(line.get(member, "")) for member in FORMATS[line["format"]]}
    fields += [value.encode() for value in further.values()]
    statement = f"{line['format']}\n".encode() + hashlib.sha256(key).digest()
    statement += b"".join(len(field).to_bytes(2, "big") + field for field in fields)
    signature = base64.b64decode(line["sig"], validate=True)
    if line["alg"] != BY_KEY_SIZE[len(key)].name or not verify(key, statement, signature):
        return "the signature is not valid"
    if digest_of(file, line["hash"]) != digest:
        return "the file has changed since it was signed"
    if not file.absolute().as_posix().endswith("/" + line["name"]):
        return f"it was signed under the name {line['name']!a}"
    if further.get("expires") and further["expires"] <= time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()):
        return f"its signature expired at {further['expires']!a}"
    return None if note in (None, line["note"]) else f"it was signed with the note {line['note']!a}"


def main(key_file: str, file: str, note: str | None = None) -> int:
    keys = read_keys(Path(key_file))
    objection: str | None = "this key has not signed it"
    for line in read_lines(Path(f"{file}.fsig")):
        if key := keys.get(line["key"].lower()):
            objection = objection_to(line, key, Path(file), note)
        if objection is None:
            further = "".join(f", {member} {line[member]!a}" for member in FORMATS[line["format"]] if member in line)
            print(f"valid: {line['name']!a}, note {line['note']!a}{further}")
            return 0
    print(f"rejected: {objection}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    try:
        if len(sys.argv) not in (3, 4):
            raise ValueError("usage: python check_sidecar.py KEY.pub FILE [NOTE]")
        sys.exit(main(*sys.argv[1:]))
    except (OSError, ValueError) as error:
        print(f"error: {error}", file=sys.stderr)
    except (AttributeError, KeyError, OverflowError, TypeError):
        print("error: the signature file has a line that is not a signature", file=sys.stderr)
    sys.exit(2)
