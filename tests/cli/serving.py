"""Starts `falcongpu serve`, and speaks its protocol."""

import base64
import contextlib
import hashlib
import importlib
import json
import os
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seam import FAULTY
from support import LIBRARIES, SANITIZED, Tool, fingerprint, raw_public_keys, statement

PATIENCE = 600 if SANITIZED else 120  # seconds
KEYS = {"op": "keys"}


def b64(content):
    return base64.b64encode(content).decode()


def claim(name="a.bin", **members):
    return {"name": name, "hash": "sha256", "digest": hashlib.sha256(os.fsencode(name)).hexdigest(), **members}


def claims(count, prefix="", **members):
    return [{"id": number, **claim(f"{prefix}{number}", **members)} for number in range(count)]


def encode(requests):
    return b"".join((each if isinstance(each, bytes) else json.dumps(each).encode()) + b"\n" for each in requests)


def statuses(answers):
    return [answer["status"] for answer in answers]


def assert_signed(public_file, requests, answers):
    """Each answer is a line with just what was asked for, and another library accepts its signature."""
    public, key = raw_public_keys(public_file)[0], fingerprint(public_file)
    algorithm = {32: "ed25519", 897: "falcon-512", 1793: "falcon-1024"}[len(public)]
    for request, answer in zip(requests, answers, strict=True):
        assert (answer["id"], answer["status"]) == (request.get("id"), "signed"), answer
        is_second = algorithm == "ed25519" or "fsverity" in request["hash"] or request.keys() & {"serial", "expires"}
        line = {"format": f"falcongpu/{2 if is_second else 1}", "alg": algorithm, "key": key, "kind": "file"}
        line |= {"note": "", **request, "sig": answer["line"]["sig"]}
        line.pop("id", None)
        assert answer["line"] == line
        if algorithm == "ed25519":
            ed25519 = importlib.import_module("cryptography.hazmat.primitives.asymmetric.ed25519")  # seldom needed
            ed25519.Ed25519PublicKey.from_public_bytes(public).verify(base64.b64decode(line["sig"]), statement(line))
        else:
            assert LIBRARIES[algorithm].verify(public, statement(line), base64.b64decode(line["sig"]))


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return result


@contextlib.contextmanager
def short_name(path):
    """For a socket, whose name may have only 107 bytes."""
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


def listen_on(path):
    listener = socket.socket(socket.AF_UNIX)
    with short_name(path) as name:
        listener.bind(name)
    listener.listen()
    listener.settimeout(PATIENCE)
    return listener


class Client:
    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        with short_name(path) as name:
            self.socket.connect(name)
        self.socket.settimeout(PATIENCE)
        self.lines = self.socket.makefile("rb")

    def send(self, requests):
        self.socket.sendall(encode(requests))

    def receive(self, count=1):
        return [json.loads(self.lines.readline()) for _ in range(count)]

    def rest(self):
        return [json.loads(line) for line in self.lines]

    def ask(self, *requests):
        """It reads while it sends, so they may be any number."""
        with ThreadPoolExecutor(1) as pool:
            sending = pool.submit(self.send, requests)
            answers = self.receive(len(requests))
            sending.result()
        return answers

    def close(self):
        self.lines.close()
        self.socket.close()


class Server:
    def __init__(self, process, path):
        self.process, self.path, self.clients, self.errors = process, path, [], ""
        self.reader = threading.Thread(target=self.read_errors, daemon=True)
        self.reader.start()

    def read_errors(self):
        for line in self.process.stderr:
            self.errors += line.decode()

    def wait_for(self, words):
        wait_until(lambda: words in self.errors or not self.reader.is_alive())
        assert words in self.errors

    def connect(self):
        self.clients.append(client := Client(self.path))
        return client

    def ask(self, *requests):
        with contextlib.closing(Client(self.path)) as client:
            return client.ask(*requests)

    def wait(self):
        self.process.wait(PATIENCE)
        self.reader.join()
        return self.process.returncode

    def peak_megabytes(self):
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


@contextlib.contextmanager
def watched(process, path, expect=0):
    """Stops the server at the end. Its status must be the expected one, which shows a sanitizer's findings too."""
    server = Server(process, path)
    try:
        yield server
    finally:
        for client in server.clients:
            client.close()
        process.terminate()
        try:
            server.wait()
        finally:
            process.kill()
            print(server.errors)
    assert process.returncode == expect, server.errors


@contextlib.contextmanager
def serving(tool, *arguments, keys="a", name="socket", expect=0, fault=None, env=None, prefix=()):
    """A server that is ready. With a fault, even an empty one, it is falcongpu_faulty."""
    environment = os.environ | (env or {})
    if fault is not None:
        tool = Tool(tool.folder, tool.backend, FAULTY)
        environment |= {"FALCONGPU_FAULT": fault, "FALCONGPU_LOG": str(tool.folder / "seam.log")}
    options = ["--backend", tool.backend, "--socket", name, *(word for key in keys for word in ("-k", f"{key}.key"))]
    command = [*prefix, *tool.command("serve", *options, *arguments)]
    with (
        subprocess.Popen(command, cwd=tool.folder, stderr=subprocess.PIPE, env=environment) as process,
        watched(process, tool.folder / name, expect) as server,
    ):
        server.wait_for("listening on")
        yield server
