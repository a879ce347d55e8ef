import base64
import hashlib
import json
import socket
import subprocess

import pytest
from pqcrypto.sign import falcon_512
from support import LIBRARIES, fingerprint, raw_key_pairs, raw_public_keys


def b64(content):
    return base64.b64encode(content).decode()


def encode(records):
    return "".join((record if isinstance(record, str) else json.dumps(record)) + "\n" for record in records).encode()


def exchange(tool, verb, records, *arguments, expect=0):
    output = tool.run(verb, "--records", "-", *arguments, stdin=encode(records), expect=expect).output
    return [json.loads(line) for line in output.splitlines()]


@pytest.mark.parametrize("mode", ["auto", "tree", "balanced", "raw"])
def test_records_are_answered_in_order_under_their_own_keys(each, mode):
    keys = {fingerprint(each.folder / f"{key}.pub"): raw_public_keys(each.folder / f"{key}.pub")[0] for key in "abc"}
    requests = [{"id": i, "key": list(keys)[i % 3], "message": b64(bytes([i % 256]) * (i % 300))} for i in range(1500)]
    answers = exchange(
        each, "sign", requests, "-k", "a.key", "-k", "b.key", "-k", "c.key", "--key-mode", mode, "--threads", "3"
    )
    assert [(answer["id"], answer["status"], answer["key"]) for answer in answers] == [
        (r["id"], "signed", r["key"]) for r in requests
    ]
    signed = [{**request, "sig": answer["sig"]} for request, answer in zip(requests, answers, strict=True)]
    for record in signed:
        library = LIBRARIES["falcon-1024" if len(keys[record["key"]]) > 1000 else "falcon-512"]
        assert library.verify(keys[record["key"]], base64.b64decode(record["message"]), base64.b64decode(record["sig"]))

    signed[700]["message"] = b64(b"forged")
    expected = [{"id": i, "status": "invalid" if i == 700 else "valid"} for i in range(1500)]
    assert exchange(each, "verify", signed, "-p", "a.pub", "-p", "b.pub", "-p", "c.pub", expect=1) == expected
    own_keys = [
        {"id": r["id"], "public_key": b64(keys[r["key"]]), "message": r["message"], "sig": r["sig"]} for r in signed
    ]
    assert exchange(each, "verify", own_keys, expect=1) == expected


def test_with_p_only_those_keys_are_trusted(tool):
    public, secret = falcon_512.generate_keypair()
    record = {"public_key": b64(public), "message": b64(b"m"), "sig": b64(falcon_512.sign(secret, b"m"))}
    assert exchange(tool, "verify", [record])[0]["status"] == "valid"
    assert exchange(tool, "verify", [record], "-p", "a.pub", expect=1)[0]["status"] == "untrusted"
    misnamed = {**record, "key": fingerprint(tool.folder / "a.pub")}
    assert exchange(tool, "verify", [misnamed], expect=1)[0]["status"] == "malformed"


def test_a_bad_line_gets_its_own_answer_and_the_stream_goes_on(tool):
    good = {"id": "good", "message": ""}
    bad = [
        "{oops",
        "[]",
        "[" * 100_000,
        "x" * (17 << 20),
        {"id": 1},
        {"id": 2, "message": "%%"},
        {"id": 3, "message": b64(b"falcongpu/1\n")},
        {"id": 4, "key": "0" * 64, "message": ""},
    ]
    answers = exchange(
        tool, "sign", [record for line in bad for record in (line, good)], "-k", "a.key", "--report", "r.json", expect=1
    )
    assert [answer["status"] for answer in answers[1::2]] == ["signed"] * 8
    assert [(answer["id"], answer["status"]) for answer in answers[::2]] == [(None, "malformed")] * 4 + [
        (1, "malformed"),
        (2, "malformed"),
        (3, "malformed"),
        (4, "untrusted"),
    ]
    assert all(answer["detail"] for answer in answers[::2])
    assert json.loads((tool.folder / "r.json").read_text())["counts"] == {"signed": 8, "malformed": 7, "untrusted": 1}


def test_a_statement_is_no_valid_record(tool):
    message = b"falcongpu/1\nanything"
    signature = falcon_512.sign(raw_key_pairs(tool.folder / "a.key")[0][0], message)
    assert (
        exchange(tool, "verify", [{"message": b64(message), "sig": b64(signature)}], "-p", "a.pub", expect=1)[0][
            "status"
        ]
        == "malformed"
    )


def test_ids_are_echoed_exactly_whatever_the_spacing(tool):
    ids = ["123456789012345678901234567890", "1.10", '"a\\"},"', '{"id":[1,{"x":"]"}]}', "null", '"é"']
    text = "\ufeff" + "\r\n\r\n".join(f' {{ "message" : "" , "\\u0069d" : {each} }}' for each in ids)
    output = tool.run("sign", "-k", "a.key", "--records", "-", stdin=text.encode()).output
    assert [line.split(',"status":"signed"')[0] for line in output.splitlines()] == ['{"id":' + each for each in ids]


def test_no_records_is_no_success(tool):
    assert "no records" in tool.run("verify", "--records", "-", stdin=b"\n", expect=2).errors


@pytest.mark.parametrize("verb", [["sign", "-k", "a.key"], ["verify", "-p", "a.pub"]], ids=["sign", "verify"])
@pytest.mark.parametrize("source", ["in", "link", "-"])
def test_answers_are_not_added_to_their_own_input(tool, verb, source):
    path, records = tool.folder / "in", encode([{"message": ""}])
    path.write_bytes(records)
    (tool.folder / "link").symlink_to("in")
    appending = ["sh", "-c", 'ulimit -f 100; exec "$@" <in >>in', "sh"]
    assert "its own answers" in tool.run(*verb, "--records", source, prefix=appending, expect=2).errors
    assert path.read_bytes() == records


def test_one_socket_may_carry_both_records_and_answers(tool):
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.sendall(encode([{"message": ""}]))
        ours.shutdown(socket.SHUT_WR)
        command = tool.command("sign", "-k", "a.key", "--records", "-")
        subprocess.run(command, cwd=tool.folder, stdin=theirs, stdout=theirs, check=True)
        assert json.loads(ours.recv(4096))["status"] == "signed"


def test_a_lone_request_is_answered_while_the_input_stays_open(each):
    command = each.command("sign", "-k", "a.key", "--records", "-")
    with subprocess.Popen(command, cwd=each.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as signer:
        for number in range(5):
            signer.stdin.write(encode([{"id": number, "message": ""}]))
            assert json.loads(signer.stdout.readline())["id"] == number
        signer.stdout.close()
        signer.stdin.write(encode([{"message": ""}]))
        assert signer.wait(60) == 2


def test_a_long_stream_takes_no_more_memory(tool):
    [answer] = exchange(tool, "sign", [{"message": ""}], "-k", "a.key")
    (tool.folder / "records").write_bytes(encode([{"message": "", "sig": answer["sig"]}]) * 150_000)
    assert tool.peak_megabytes("verify", "-p", "a.pub", "--threads", "2", "--records", "records") < 40


def test_many_keys_stream_into_two_files_in_one_order(each):
    each.run("keygen", "-o", "e", "--count", "40", "--password-env", "P", env={"P": "test"})
    assert (each.folder / "e.key").read_text().count("BEGIN ENCRYPTED PRIVATE KEY") == 40
    described = each.run("inspect", "e.key", "--password-env", "P", env={"P": "test"}).output
    in_secret_file = [line.split()[1] for line in described.splitlines() if line.startswith("fingerprint")]
    assert in_secret_file == [hashlib.sha256(key).hexdigest() for key in raw_public_keys(each.folder / "e.pub")]
    assert len(set(in_secret_file)) == 40
