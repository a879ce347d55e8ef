"""Signs lines anew as falcongpu(5) gives them, since `sign` refuses to make signatures that have expired."""

import base64
import hashlib
import json

import formats
from cryptography.hazmat.primitives.serialization import load_pem_private_key

LONGEST = {"a": 666, "b": 1280, "c": 666}


def signature(key, message):
    path = formats.KEY_FILES[key].with_suffix(".key")
    if key in formats.ED25519:
        return load_pem_private_key(path.read_bytes(), None).sign(message)
    library = formats.LIBRARIES[key]
    secret = formats.der_in(path)[: -library.PUBLIC_KEY_SIZE][-library.SECRET_KEY_SIZE :]
    while len(made := library.sign(secret, message)) > LONGEST[key]:
        pass
    return made


def reissue(content, keys, terms, first_only=False):
    """The sidecar or bundle with these keys' lines on other terms, and their seals made to match."""
    texts, pending = [], dict.fromkeys(keys, b"")
    for text in content.splitlines():
        line = formats.parse_line(text)
        if line and line.genuine and line.key in keys:
            members = json.loads(text) | {"format": "falcongpu/2", "serial": line.serial, "expires": line.expires}
            members = {name: value for name, value in (members | terms).items() if value is not None}
            if line.kind == "seal":
                members["digest"] = hashlib.new(line.hash, pending[line.key]).hexdigest()
            if not formats.needs_format_2(members):
                members["format"] = "falcongpu/1"
            statement = formats.statement_of(members)
            pending[line.key] = b"" if line.kind == "seal" else pending[line.key] + statement
            members["sig"] = base64.b64encode(signature(line.key, statement)).decode()
            text, terms = formats.line_text(members), {} if first_only else terms
        texts.append(text + b"\n")
    return b"".join(texts)
