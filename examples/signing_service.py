"""The heart of a signing service: many threads share one falcongpu, which alone holds the key.

Try it with: python signing_service.py NAME.key NAME.pub
Whoever can reach sign() can have any firmware signed, so give the service a key of its own.
"""

import base64
import json
import queue
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor

Record = dict[str, str]


class CoProcess:
    """Sends records and hands each caller its answer. Requests that arrive together share a batch."""

    def __init__(self, *arguments: str) -> None:
        command = ["falcongpu", *arguments, "--records", "-", "--quiet"]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self._process.stdin and self._process.stdout
        self._requests, self._answers = self._process.stdin, self._process.stdout
        self._waiting: queue.SimpleQueue[Future[Record]] = queue.SimpleQueue()
        self._sending = threading.Lock()
        # Answers are read on a thread of their own, or both pipes could fill and stall.
        threading.Thread(target=self._deliver, daemon=True).start()

    def ask(self, record: Record) -> Record:
        answer: Future[Record] = Future()
        with self._sending:
            self._waiting.put(answer)
            print(json.dumps(record), file=self._requests, flush=True)
        return answer.result()

    def close(self) -> None:
        self._requests.close()
        self._process.wait()

    def _deliver(self) -> None:
        for line in self._answers:  # they come in the order of the requests
            self._waiting.get().set_result(json.loads(line))
        while True:
            self._waiting.get().set_exception(RuntimeError("falcongpu has stopped"))


def sign(signer: CoProcess, message: bytes) -> bytes:
    answer = signer.ask({"message": base64.b64encode(message).decode()})
    if answer["status"] != "signed":
        raise ValueError(answer["detail"])
    return base64.b64decode(answer["sig"])


def is_valid(verifier: CoProcess, message: bytes, signature: bytes) -> bool:
    record = {"message": base64.b64encode(message).decode(), "sig": base64.b64encode(signature).decode()}
    return verifier.ask(record)["status"] == "valid"


def main(secret_key: str, public_key: str) -> None:
    signer, verifier = CoProcess("sign", "-k", secret_key), CoProcess("verify", "-p", public_key)
    messages = [f"token {number}".encode() for number in range(200)]
    with ThreadPoolExecutor(16) as clients:
        verdicts = list(clients.map(lambda message: is_valid(verifier, message, sign(signer, message)), messages))
    signer.close()
    verifier.close()
    if not all(verdicts):
        sys.exit("the signatures do not verify under that public key")
    print(f"signed and verified {len(messages)} messages")


if __name__ == "__main__":
    main(*sys.argv[1:])
