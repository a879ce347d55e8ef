"""Checks FILE.fsig without falcongpu: python check_sidecar.py KEY.pub FILE. Needs pqcrypto==0.3.4."""

import base64
import hashlib
import json
import sys
from pathlib import Path

from pqcrypto.sign import falcon_512, falcon_1024

der = base64.b64decode(Path(sys.argv[1]).read_text().split("-----")[2])
falcon, key = (falcon_512, der[-897:]) if len(der) < 1000 else (falcon_1024, der[-1793:])
file = Path(sys.argv[2]).absolute()
for line in map(json.loads, Path(f"{file}.fsig").read_text().splitlines()):
    if line["format"] != "falcongpu/1":  # a tree hash needs the fsverity tool
        continue
    digest = {"sha256": hashlib.sha256, "sha512": hashlib.sha512}[line["hash"]](file.read_bytes()).digest()
    fields = [b"file", line["name"].encode(), line["hash"].encode(), digest, line["note"].encode()]
    statement = b"falcongpu/1\n" + hashlib.sha256(key).digest()
    statement += b"".join(len(field).to_bytes(2, "big") + field for field in fields)
    ours = line["key"] == hashlib.sha256(key).hexdigest() and str(file).endswith("/" + line["name"])
    if ours and falcon.verify(key, statement, base64.b64decode(line["sig"])):
        print(f"valid: {line['name']!r}, note {line['note']!r}")
        sys.exit(0)
sys.exit("no valid signature by this key")
