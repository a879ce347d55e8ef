"""A client of `falcongpu serve`, as a build system might have: it writes each file's sidecar, and never sees the key.

Try it with:
    falcongpu serve -k release.key --socket signer &
    python signing_service.py signer FILE...

Each file is signed under its last component.
Unlike `falcongpu sign --signer`, it replaces whatever sidecar is there, and does not verify what comes back.
"""

import hashlib
import json
import socket
import sys
from pathlib import Path
from typing import Any

Message = dict[str, Any]
# The server reads only so much before its answers must be read, so requests go in rounds.
ROUND = 100


class Signer:
    def __init__(self, path: str) -> None:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(path)
        self._stream = connection.makefile("rw", encoding="utf-8")

    def ask(self, requests: list[Message]) -> list[Message]:
        """Sends them together, so that they share a batch. The answers come in the same order."""
        self._stream.write("".join(json.dumps({"id": n, **request}) + "\n" for n, request in enumerate(requests)))
        self._stream.flush()
        answers: list[Message] = []
        for _ in requests:
            answers.append(json.loads(self._stream.readline() or '{"detail":"the server has gone away"}'))
            if "detail" in answers[-1]:
                raise RuntimeError(answers[-1]["detail"])
        return answers


def claim_about(path: Path) -> Message:
    with path.open("rb") as file:
        return {"name": path.name, "hash": "sha256", "digest": hashlib.file_digest(file, "sha256").hexdigest()}


def main(socket_path: str, *names: str) -> None:
    signer = Signer(socket_path)
    keys = [key["key"] for key in signer.ask([{"op": "keys"}])[0]["keys"]]
    paths = [Path(name) for name in names]
    for start in range(0, len(paths), ROUND):
        some = paths[start : start + ROUND]
        claims = [claim_about(path) for path in some]
        answers_by_key = [signer.ask([{"key": key, **claim} for claim in claims]) for key in keys]
        for path, *answers in zip(some, *answers_by_key, strict=True):
            Path(f"{path}.fsig").write_text("".join(json.dumps(answer["line"]) + "\n" for answer in answers))
    print(f"signed {len(paths)} files")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit("usage: signing_service.py SOCKET FILE...")
    main(*sys.argv[1:])
