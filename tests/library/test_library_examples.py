import functools
import http.server
import importlib
import json
import os
import subprocess
import sys
import threading

import pytest
from support import BINARY, LIBRARIES, SOURCE, flip_byte, raw_key_pairs, shell


def compiled(source, folder):
    program = folder / source.rpartition("/")[2].removesuffix(".c")
    strict = ["-std=gnu99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{SOURCE}/core/api"]
    library = [f"-L{BINARY.parent}", f"-Wl,-rpath,{BINARY.parent}", "-lfalcongpu"]
    shell("cc", *strict, SOURCE / source, *library, "-o", program)
    return program


@pytest.mark.parametrize(("name", "algorithm", "padded"), [("a", "falcon-512", 666), ("b", "falcon-1024", 1280)])
def test_c_programs_and_pqcrypto_both_ways(each, name, algorithm, padded):
    theirs, messages = LIBRARIES[algorithm], [os.urandom(64) for _ in range(40)]
    [(secret, public)] = raw_key_pairs(each.folder / f"{name}.key")
    signer = [compiled("tests/library/sign_rows.c", each.folder), each.folder / f"{name}.key", each.backend]
    ours = subprocess.run(signer, input=b"".join(messages), capture_output=True, check=True).stdout
    for index, message in enumerate(messages):
        assert theirs.verify(public, message, ours[index * (64 + padded) :][64 : 64 + padded])

    def record(message):
        while len(signature := theirs.sign(secret, message)) > padded:
            pass
        return message + signature.ljust(padded, b"\0")

    records = each.folder / "records"
    records.write_bytes(b"".join(map(record, messages)))
    verifier = [compiled("examples/verify_batch.c", each.folder), each.folder / f"{name}.pub", records, each.backend]
    assert shell(*verifier) == f"checked 40 records on the {each.backend}\n"
    flip_byte(records, 39 * (64 + padded))
    done = subprocess.run(verifier, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout.splitlines()[:-1]) == (1, ["record 39 is not valid"])


def test_the_benchmarks_run(tmp_path):
    for command in ([compiled("cli/bench/library/rates.c", tmp_path)], [sys.executable, "cli/bench/library/rates.py"]):
        assert shell(*command, "cpu", "2", "200", cwd=SOURCE).count("a second") == 3


@pytest.fixture
def download(tool, monkeypatch):
    """Publishes a file with the example, and gives a function that fetches it with TUF's own client."""
    from tuf.ngclient import Updater

    (tool.folder / "app.bin").write_bytes(b"the release")
    shell(sys.executable, SOURCE / "examples/tuf_falcon.py", "a.key", "app.bin", "repository", cwd=tool.folder)
    monkeypatch.syspath_prepend(SOURCE / "examples")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    importlib.import_module("tuf_falcon")
    root = (tool.folder / "repository/metadata/root.json").read_bytes()
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tool.folder / "repository")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        url, client = f"http://127.0.0.1:{server.server_port}", tool.folder / "client"

        def fetch():
            client.mkdir()
            updater = Updater(str(client), f"{url}/metadata/", str(client), f"{url}/targets/", bootstrap=root)
            updater.download_target(updater.get_targetinfo("app.bin"))
            return (client / "app.bin").read_bytes()

        yield fetch
        server.shutdown()


def test_the_tuf_client_accepts_the_repository(download):
    assert download() == b"the release"


@pytest.mark.parametrize("role", ["timestamp", "snapshot", "targets"])
def test_the_tuf_client_refuses_altered_metadata(tool, download, role):
    from tuf.api.exceptions import UnsignedMetadataError

    path = tool.folder / f"repository/metadata/{role}.json"
    metadata = json.loads(path.read_text())
    metadata["signed"]["expires"] = "2999-01-01T00:00:00Z"
    path.write_text(json.dumps(metadata))
    with pytest.raises(UnsignedMetadataError, match=role):
        download()


def test_the_tuf_client_refuses_an_altered_file(tool, download):
    from tuf.api.exceptions import LengthOrHashMismatchError

    flip_byte(tool.folder / "repository/targets/app.bin")
    with pytest.raises(LengthOrHashMismatchError):
        download()


def test_a_tuf_signer_is_found_by_its_uri(download):
    import falcongpu
    from securesystemslib.signer import Signer
    from tuf_falcon import FalconKey

    uri = f"falcongpu:{SOURCE}/tests/fixtures/format-1/encrypted.key"
    ours, other = (FalconKey.of(falcongpu.PublicKey.load(f"{SOURCE}/tests/fixtures/keys/{name}.pub")) for name in "ac")
    ours.verify_signature(Signer.from_priv_key_uri(uri, ours, lambda _: "test").sign(b"data"), b"data")
    with pytest.raises(ValueError, match="does not belong"):
        Signer.from_priv_key_uri(uri, other, lambda _: "test")
