"""The parts of scenes and cases that concern serials, expiry, several signers and signing again."""

import json
from dataclasses import replace

import formats
import issuer
from disk import FOLDER, put
from formats import ED25519, FINGERPRINT

# 9 and 10 sort differently as text, and the largest serial is the last that a double holds safely.
SERIALS = [0, 9, 9, 10, 10, 2**53 - 1]
EXPIRIES = ["2090-03-01", "2090-03-01T01:00:00+01:00", "2095-06-01T12:00:00Z"]
PAST = "2001-01-01T00:00:00Z"
MOMENTS = ["now", "2000-01-01", "2090-02-28T23:59:59Z", "2090-03-01", "2090-03-01T00:30:00+01:00", "2099-01-01"]
REVOKED, SERIAL_FILE = "out/revoked", "out/serials.json"


def some_terms(rng):
    return {"serial": rng.choice([None, *SERIALS]), "expires": rng.choice(["", "", *EXPIRIES])}


def sign_in_turn(rng, run, disk, command):
    """The signers do not meet, and now and then one of them has other terms."""
    if not command.in_turn:
        return run(disk, command)
    for key in command.keys:
        other = rng.choice([{}] * 6 + [{"note": "v0"}, {"serial": rng.choice(SERIALS)}, some_terms(rng)])
        disk = run(disk, replace(command, keys=key, **other))
    return disk


def join_rival(rng, run, disk, command, files):
    """Gives the last key's lines in the bundle another content for one file."""
    file, key = rng.choice(files), command.keys[-1]
    other = run(disk | {file: disk[file] + b"!"}, replace(command, keys=key))
    kept = [text for text in disk[command.bundle].splitlines(True) if formats.parse_line(text).key != key]
    rival = [text for text in other[command.bundle].splitlines(True) if formats.parse_line(text).key == key]
    return disk | {command.bundle: b"".join(kept + rival)}


def edited(rng, members):
    """Changes a line's terms without its key."""
    stripped = {name: value for name, value in members.items() if name not in ("serial", "expires")}
    gone = rng.choice(["serial", "expires"])
    return rng.choice(
        [
            members | {"serial": rng.choice([11, 11, 9, 2**53, -1, "10"])},
            members | {"expires": rng.choice(["2099-12-31T00:00:00Z", PAST, "2099-12-31"])},
            members | {"format": "falcongpu/2", "serial": 11},
            {name: value for name, value in members.items() if name != gone},
            stripped | {"format": "falcongpu/1"},
            members | {"format": "falcongpu/1"},
        ]
    )


def tamper(rng, disk, command, signatures):
    """Changes the terms or the signers of one sidecar or bundle."""
    whole = [path for path in signatures if formats.parses(disk[path], ".fsig")]
    if not whole:
        return
    path = command.bundle if command.bundle in whole and rng.random() < 0.8 else rng.choice(whole)
    content, texts = disk[path], disk[path].splitlines(keepends=True)
    key = formats.parse_line(rng.choice(texts)).key
    own = [text for text in texts if formats.parse_line(text).key == key]
    match rng.choice(["edit", "edit", "edit", "withdraw", "repeat", "expire", "expire", "replay", "mix"]):
        case "edit":
            chosen, start = rng.choice([[rng.choice(own)], own, texts]), rng.getstate()
            for text in chosen:
                rng.setstate(start)  # the same edit in each line
                content = content.replace(text, formats.line_text(edited(rng, json.loads(text))) + b"\n")
        case "withdraw":
            content = b"".join(text for text in texts if text not in own) or content
        case "repeat":
            content += b"".join(own)
        case "expire":
            content = issuer.reissue(content, rng.choice([key, "abcef"]), {"expires": PAST})
        case "replay":
            other = issuer.reissue(content, "abcef", {"serial": rng.choice([None, *SERIALS])})
            content = rng.choice([other, other + content, content + other])
        case "mix":
            terms = rng.choice([{"serial": 11}, {"expires": "2099-12-31T00:00:00Z"}])
            content = issuer.reissue(content, key, terms, first_only=True)
    disk[path] = content


def revoked_list(rng, keys):
    lines = [rng.choice(["{}\n", "{}  # lost\n", "# lost\n\n{}\n"]).format(FINGERPRINT[key]) for key in keys]
    return "".join(lines + rng.choice([[]] * 12 + [[f"# {FINGERPRINT['a']}\n"]] * 3 + [["a.pub\n"]])).encode()


def serial_text(serials):
    return json.dumps({"format": "falcongpu-serials/1", "serials": serials}).encode()


def serial_file(rng, keys):
    serials = {FINGERPRINT[key]: rng.choice(SERIALS) for key in rng.sample(keys, rng.randint(0, 2))}
    content = serial_text(serials)
    return rng.choice([content] * 20 + [content[:-2], b"", content.replace(b"/1", b"/2"), FOLDER])


def recover_from_theft(rng, disk, command):
    """A stolen key has left a huge serial, which must stop counting now that the key is revoked."""
    command.keys, command.revoked = command.keys.replace("b", "") + "b", [REVOKED]
    put(disk, REVOKED, revoked_list(rng, "b"))
    put(disk, SERIAL_FILE, serial_text({FINGERPRINT["b"]: max(SERIALS)}))


def choose_trust(rng, disk, command):
    """Gives `verify` some of the trust options."""
    if rng.random() < 0.25:
        command.keys = rng.choice(["a", "a", "c", "ac", "ac", "ae", "af", "abc", "acef", "ace", "e"])
    keys, falcon = sorted({*command.keys, "a", "b"}), set(command.keys) - ED25519
    if rng.random() < (0.5 if len(falcon) > 1 else 0.04):
        command.threshold = rng.choice([1, 2, 2, 2, 2, max(len(falcon), 1)])
    if rng.random() < 0.25:
        command.revoked = [f"{REVOKED}-{number}" for number in range(rng.choice([1, 1, 1, 2]))]
        for path in command.revoked:
            if rng.random() < 0.97:
                put(disk, path, revoked_list(rng, rng.sample(keys, rng.choice([0, 1, 1, 1]))))
    if rng.random() < 0.2:
        command.min_serial = rng.choice(SERIALS)
    if rng.random() < 0.3:
        command.at = rng.choice(MOMENTS)
    if rng.random() < (0.35 if command.bundle or command.checksums or command.operands else 0.03):
        command.serial_file = rng.choice([SERIAL_FILE] * 15 + ["t/serials.json", "nowhere/serials.json"])
        if rng.random() < 0.9:
            command.min_serial = None
        if command.serial_file == SERIAL_FILE and rng.random() < 0.7:
            put(disk, SERIAL_FILE, serial_file(rng, keys))
            if rng.random() < 0.2:
                recover_from_theft(rng, disk, command)
        if command.operands == ["t"] and not command.bundle and rng.random() < 0.9:
            signed = sorted(path for path in disk if f"{path}.fsig" in disk)
            command.operands = [rng.choice(signed or ["t"])]
    if rng.random() < 0.03:
        command.report = rng.choice([command.serial_file or "-", *command.revoked])


def choose_signing(rng, command, files):
    """Gives `sign` new terms, and some of the options for signing again."""
    if rng.random() < (0.03 if command.raw else 0.4):
        vars(command).update(some_terms(rng))
    if rng.random() < 0.02:
        command.expires = PAST
    command.dry_run = rng.random() < 0.15
    if rng.random() < 0.2 and not command.raw:
        command.drop_key = rng.choice(command.keys + "c")
        command.keys = command.keys.replace(command.drop_key, "") or "b"
    if command.shard or command.prune:  # the manual does not say how these go with the rest
        return
    command.only_new = rng.random() < (0.05 if command.drop_key else 0.5)
    command.add = rng.random() < (0.4 if command.bundle else 0.02)
    if command.add and command.operands and files and rng.random() < 0.7:
        command.root, command.operands = "t", rng.sample(files, min(len(files), rng.randint(1, 2)))
    if command.bundle and rng.random() < (0.8 if command.add else 0.3 if command.only_new else 0.03):
        command.min_serial = rng.choice([0, 0, 9, 10])
