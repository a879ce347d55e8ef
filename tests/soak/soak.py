"""Floods `falcongpu serve` from clients that keep being killed: soak.py SECONDS BINARY [--backend B].

Every answer must verify under pqcrypto and be in the log when it arrives, and the server's memory must stay flat.
Answers are read no faster than they are checked, and the log is rotated, so disk and memory use stay small.
"""

import argparse
import base64
import collections
import hashlib
import itertools
import json
import multiprocessing
import os
import random
import select
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from pqcrypto.sign import falcon_512

CLIENTS = 8
LONGEST_LIFE = 4  # seconds
ROTATE_AT = 16 << 20
PATIENCE = 60
ALLOWED_GROWTH = (1.1, 4)  # a factor, and megabytes on top
LOG = Path("log")


def require(condition, *why):
    if not condition:
        sys.exit(" ".join(map(str, ("FAILED:", *why))))


def claim(life, number):
    name = f"{life}/{number}"
    return {"kind": "file", "name": name, "hash": "sha256", "digest": hashlib.sha256(name.encode()).hexdigest()}


def flood(life, seed, output):
    """A client. It hands on each answer before it takes it from the socket, so that a kill loses none."""
    connection = socket.socket(socket.AF_UNIX)
    connection.connect("socket")

    def send():
        numbers, sizes = itertools.count(), random.Random(seed)
        while True:
            burst = itertools.islice(numbers, sizes.choice([1, 5, 100, 1000]))
            connection.sendall("".join(json.dumps({"id": n, **claim(life, n)}) + "\n" for n in burst).encode())

    threading.Thread(target=send, daemon=True).start()
    while answers := connection.recv(1 << 16, socket.MSG_PEEK):
        connection.recv(os.write(output, answers), socket.MSG_WAITALL)


class Client:
    def __init__(self, life, chance):
        self.life, self.answered, self.unfinished, self.logged = life, 0, b"", {}
        self.dies_at = time.monotonic() + chance.uniform(0.02, LONGEST_LIFE)
        self.pipe, output = os.pipe()
        arguments = (life, chance.random(), output)
        self.process = multiprocessing.get_context("fork").Process(target=flood, args=arguments, daemon=True)
        self.process.start()
        os.close(output)

    def fileno(self):
        return self.pipe


class Soak:
    def __init__(self, server, public_key, seed):
        self.server, self.public_key = server, public_key
        self.key = hashlib.sha256(public_key).hexdigest()
        self.chance, self.lives = random.Random(seed), itertools.count()
        self.clients, self.counts = {}, collections.Counter()
        self.log, self.unfinished, self.is_rotating = LOG.open("rb"), b"", False

    def read_log(self):
        is_complete = self.is_rotating and LOG.exists()
        *lines, self.unfinished = (self.unfinished + self.log.read()).split(b"\n")
        self.counts["logged"] += len(lines)
        for entry in json.loads(b"[" + b",".join(lines) + b"]"):
            life, number = map(int, entry["name"].split("/"))
            if life in self.clients:
                self.clients[life].logged[number] = entry
        if is_complete:
            require(not self.unfinished, "a rotated log ends in half a line")
            self.log.close()
            self.log, self.is_rotating = LOG.open("rb"), False
            self.counts["rotations"] += 1
            self.read_log()
        elif not self.is_rotating and self.log.tell() > ROTATE_AT and self.server.poll() is None:
            LOG.replace("log.1")
            self.server.send_signal(signal.SIGHUP)
            self.is_rotating = True

    def check(self, client, answer):
        number, expected = client.answered, {"key": self.key, **claim(client.life, client.answered), "note": ""}
        require((answer["id"], answer["status"]) == (number, "signed"), f"request {number} got", answer)
        require(answer["line"].items() >= expected.items(), "another claim came back:", answer)
        fields = [b"file", expected["name"].encode(), b"sha256", bytes.fromhex(expected["digest"]), b""]
        statement = b"falcongpu/1\n" + bytes.fromhex(self.key) + b"".join(len(f).to_bytes(2, "big") + f for f in fields)
        signature = base64.b64decode(answer["line"]["sig"])
        require(falcon_512.verify(self.public_key, statement, signature), "this does not verify:", answer)
        entry = client.logged.pop(number, {})
        require(entry.items() >= (expected | {"pid": client.process.pid}).items(), "this is not in the log:", answer)
        client.answered += 1

    def take_answers(self, client):
        received = os.read(client.pipe, 1 << 16)
        *lines, client.unfinished = (client.unfinished + received).split(b"\n")
        self.read_log()
        for line in lines:
            self.check(client, json.loads(line))
        self.counts["answers"] += len(lines)
        return received

    def kill(self, client):
        client.process.kill()
        while self.take_answers(client):
            pass
        client.process.join()
        require(client.process.exitcode == -signal.SIGKILL, "the server hung up on a client")
        os.close(client.pipe)
        del self.clients[client.life]
        self.counts["killed"] += 1

    def megabytes(self):
        return int(Path(f"/proc/{self.server.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20

    def run(self, seconds):
        """Gives 200 samples of the server's memory, at even times."""
        samples, start = [], time.monotonic()
        last_answer = start
        while (now := time.monotonic()) < start + seconds:
            require(self.server.poll() is None, "the server ended with", self.server.returncode)
            require(now - last_answer < PATIENCE, "the server has stopped answering")
            samples += [self.megabytes()] * (int(200 * (now - start) / seconds) + 1 - len(samples))
            for life in itertools.islice(self.lives, CLIENTS - len(self.clients)):
                self.clients[life] = Client(life, self.chance)
            for client in select.select(self.clients.values(), [], [], 0.02)[0]:
                require(self.take_answers(client), "the server hung up on a client")
                last_answer = now
            for client in [client for client in self.clients.values() if client.dies_at < now]:
                self.kill(client)
        for client in list(self.clients.values()):
            self.kill(client)
        return samples


def soak(options):
    subprocess.run([options.binary, "keygen", "--quiet", "--backend", "cpu", "-o", "soak"], check=True)
    public_key = base64.b64decode(Path("soak.pub").read_text().split("-----")[2])[-897:]
    command = [options.binary, "serve", "-k", "soak.key", "--socket", "socket", "--log", LOG]
    with subprocess.Popen([*command, "--backend", options.backend], stderr=subprocess.PIPE, text=True) as server:
        try:
            for line in server.stderr:
                print(line, end="", flush=True)
                if "listening on" in line:
                    break
            else:
                require(False, "the server did not start")
            run = Soak(server, public_key, options.seed)
            samples = run.run(options.seconds)
            server.terminate()
            require(server.wait(2 * PATIENCE) == 0, "the server ended with", server.returncode)
        finally:
            server.kill()
            print(last_words := server.stderr.read(), end="")
    run.read_log()
    counts = run.counts
    print(
        f"{counts['answers']:,} answers in {options.seconds:g} s, all valid and logged; {counts['logged']:,} log lines"
        f" and {counts['rotations']} rotations; {counts['killed']:,} clients killed (seed {options.seed})"
    )
    fifths = [statistics.median(samples[len(samples) * n // 5 : len(samples) * (n + 1) // 5]) for n in range(5)]
    print("RSS in MB, the median of each fifth:", *(f"{each:.1f}" for each in fifths), f"(peak {max(samples):.1f})")
    require(counts["answers"] > 0, "nothing was answered")
    require(f"after {counts['logged']} signature" in last_words.replace(",", ""), "the log's count is not the server's")
    # The first fifth is for warming up.
    require(fifths[-1] <= fifths[1] * ALLOWED_GROWTH[0] + ALLOWED_GROWTH[1], "the server's memory grew")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float)
    parser.add_argument("binary", type=os.path.abspath)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        soak(options)


if __name__ == "__main__":
    main()
