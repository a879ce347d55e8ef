"""Seeded cases. A scene is a tree and how it was signed; a case tampers with a scene and runs one command on it.

The tree is t/. Outputs that lie outside it go to out/, and else/ holds files from elsewhere.
"""

import hashlib
import os
import re
from dataclasses import replace
from posixpath import basename, dirname, relpath

import trust_cases
from disk import FOLDER, PIPE, Link, put, remove, under
from model import Command

PLAIN = ["a", "app.php", "data.gz", "sub/a", "sub/b", "sub/deep/c", "bin/app", "lib/d"]
AWKWARD = [
    *["a.fsig", "a.falcon", "a.fsig.fsig", "a.falcon.fsig", "app.php.falcon", "lone.fsig", "lone.falcon", "sub.fsig"],
    *["sub/b.fsig/in", ".falcongpu-tmp-1", "sub/.falcongpu-tmp-2-2", ".hidden", ".git/HEAD", "sub/SUMS", "r.json"],
    *["bin\\app", "sub\\b", "two words", " a", "a ", "new\nline", os.fsdecode(b"caf\xe9"), "é", "-dash"],
]
GLOBS = ["*.gz", "*.php", "sub", "a", "sub/deep", "bin", "*.fsig", "*.falcon", ".git", "nothing", "*"]
OLD_REPORT = b'{"format":"falcongpu-report/1","command":"verify","exit":0,"files":[]}\n'


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def text(rng):
    return b"" if rng.random() < 0.05 else b"text %d\n" % rng.getrandbits(32)


def files_in(disk, ending=""):
    return sorted(path for path in disk if under(path, "t") and isinstance(disk[path], bytes) and path.endswith(ending))


def link(disk, path, target):
    put(disk, path, Link(relpath(f"/{target}", f"/{dirname(path)}")))


def random_tree(rng, disk):
    for name in rng.sample(PLAIN, rng.randint(1, 5)) + rng.sample(AWKWARD, rng.choice([0, 0, 1, 1, 2, 4])):
        put(disk, f"t/{name}", text(rng))
    if rng.random() < 0.25:
        link(disk, "t/link", rng.choice([*files_in(disk), "t/sub", "else", "else/a", "t/nowhere"]))
    if rng.random() < 0.2:
        put(disk, "t/empty", FOLDER)


def write_list(rng, disk, digests):
    """Lists most of the tree in t/SUMS."""
    found = {path[2:]: disk[path] for path in files_in(disk) if rng.random() < 0.9}
    if "t/link" in disk and disk["t/link"] == Link("../else"):
        found["link/a"] = disk["else/a"]
    found |= dict.fromkeys(rng.sample(["SUMS", "SUMS.fsig", "sub/SUMS"], rng.choice([0, 0, 1])), b"stale")
    if "sub/SUMS" in found:
        put(disk, "t/sub/SUMS", found["sub/SUMS"])
    if not digests:
        found |= {path[2:]: b"" for path in sorted(disk) if under(path, "t") and rng.random() < 0.3}
    style, lines = rng.choice(["plain", "plain", "windows", "escaped", "nul"]), []
    for name, content in (found or {"gone": b""}).items():
        start = f"{sha256(content)}  " if digests else ""
        if style != "nul" and ("\n" in name or style == "escaped" and "\\" in name):
            start, name = "\\" + start, name.replace("\\", "\\\\").replace("\n", "\\n")
            if not digests:
                continue
        elif style == "windows" and name.replace("/", "\\") not in found:
            name = name.replace("/", "\\")
        lines.append(start + name + ("\0" if style == "nul" else "\n"))
    put(disk, "t/SUMS", os.fsencode("".join(lines)))


def scene(rng, run):
    """A signed disk, and the command that signed it or, for --checksums, verifies it."""
    disk = {"t": FOLDER, "out": FOLDER, "else": FOLDER, "else/a": b"from elsewhere\n"}
    source = rng.choice(["folder"] * 6 + ["manifest"] * 2 + ["checksums"] * 2)
    command = Command("sign", keys=rng.choice(["a"] * 9 + ["ac", "ac", "b"]), note=rng.choice(["", "v1"]))
    if rng.random() < 0.55:
        keys = rng.choice(["a", "a", "ac", "ac", "ac", "ae", "ae", "abc", "acef", "acef"])
        command = replace(command, keys=keys, in_turn=rng.random() < 0.6, **trust_cases.some_terms(rng))
    random_tree(rng, disk)
    if source in ("checksums", "manifest"):
        write_list(rng, disk, digests=source == "checksums" or rng.random() < 0.6)
    if source == "checksums":
        disk = trust_cases.sign_in_turn(rng, run, disk, replace(command, operands=["t/SUMS"]))
        return disk, replace(command, verb="verify", checksums="t/SUMS")
    command = replace(command, manifest="t/SUMS") if source == "manifest" else replace(command, operands=["t"])
    if rng.random() < 0.2:  # signatures that another layout left
        disk = run(disk, replace(command, note="", serial=None, expires="", keys="c", raw=rng.random() < 0.5))
    if rng.random() < 0.1:
        command.excludes = [rng.choice(GLOBS)]
    layout = rng.choice(["sidecars", "sidecars", "bundle", "bundle", "bundle", "both", "raw"])
    if layout == "raw":
        command = replace(command, raw=True, keys=command.keys[0], note="", serial=None, expires="", in_turn=False)
    elif layout != "sidecars":
        command = replace(command, bundle=rng.choice(["t/set.fsig", "out/set.fsig"]), sidecars=layout == "both")
    if layout == "bundle" and source == "folder" and rng.random() < 0.35:
        command.follow_links = True
        for path in rng.sample(["t/link", "t/lib/link", "else/link"], 2):
            link(disk, path, rng.choice([*files_in(disk)[:3], "t/sub", "t/lib", "t", "else", "else/a", "t/link"]))
    if layout == "bundle" and rng.random() < 0.15:
        command.note = "v1"
        for index in (1, 2):
            disk = run(disk, replace(command, shard=f"{index}/2", bundle=f"out/{index}.fsig"))
        return disk | {command.bundle: disk.get("out/2.fsig", b"") + disk.get("out/1.fsig", b"")}, command
    disk = trust_cases.sign_in_turn(rng, run, disk, command)
    if (
        layout == "bundle"
        and source == "folder"
        and command.keys == "ac"
        and command.bundle in disk
        and rng.random() < 0.4
    ):
        files = [path for path in files_in(disk) if not path.endswith((".fsig", ".falcon"))]
        disk = trust_cases.join_rival(rng, run, disk, command, files)
    return disk, command


def damaged(rng, content):
    lines = content.splitlines(keepends=True)
    return rng.choice(
        [
            content[:100],
            content + b"<?php\n",
            re.sub(rb'"digest":"\w{8}', b'"digest":"00000000', content, count=1),
            content.replace(b'"note":"', b'"note":"x'),
        ]
        + [b"".join(lines[1:]), b"".join(lines[:-1])] * content.startswith(b"{")
    )


def signatures_in(disk, command):
    return files_in(disk, (".fsig", ".falcon")) + [command.bundle] * isinstance(disk.get(command.bundle), bytes)


def tamper(rng, disk, command):
    """Changes one thing. Some changes are harmless, and the model must say which."""
    signatures = signatures_in(disk, command)
    files = [path for path in files_in(disk) if path not in signatures and path != command.manifest]
    if not files or not signatures:
        return
    file, signature = rng.choice(files), rng.choice(signatures)
    content, folder = disk[file], dirname(file)
    kinds = ["alter", "remove", "add", "move", "damage", "unsign", "copy signature", "beside", "link", "link signature"]
    kinds += ["alter", "remove", "withdraw", "link folder", "odd", "report", "empty"]
    kinds += ["link bundle"] * 3 * isinstance(disk.get(command.bundle), bytes) + ["twin"] * 3 * ("t/SUMS" in disk)
    kinds += ["link list"] * 6 * ("t/sub/SUMS" in files)
    match rng.choice(kinds):
        case "alter":
            disk[file] = content + b"!"
        case "link list":
            link(disk, *rng.choice([("t/sub/SUMS", "t/SUMS"), ("t/sub", "t")]))
        case "remove":
            put(disk, f"else/{basename(file)}", disk.pop(file))
        case "withdraw":
            for ending in ("", ".fsig", ".falcon"):
                remove(disk, file + ending)
        case "add":
            put(disk, f"t/{rng.choice(PLAIN + AWKWARD)}", text(rng))
        case "move":
            target = f"t/{rng.choice(PLAIN)}"
            for ending in [ending for ending in ("", ".fsig", ".falcon") if file + ending in files_in(disk)]:
                put(disk, target + ending, disk.pop(file + ending))
        case "damage":
            disk[signature] = damaged(rng, disk[signature])
        case "unsign":
            del disk[signature]
        case "copy signature":
            put(disk, rng.choice([file, signature, "t/lone"]) + rng.choice([".fsig", ".falcon"]), disk[signature])
        case "beside":
            put(disk, file + rng.choice([".fsig", ".falcon"]), rng.choice([b"<?php\n", Link(basename(file))]))
        case "link":
            put(disk, "else/moved", content)
            link(disk, file, rng.choice(["else/moved", "t/SUMS", "t/nowhere", rng.choice(files)]))
        case "link signature":
            put(disk, "else/moved.fsig", rng.choice([disk[signature], b"<?php\n"]))
            link(disk, signature, "else/moved.fsig")
        case "link bundle":
            target = rng.choice([file, "t/extra.php", "t/v2.fsig", "else/v2.fsig"])
            put(disk, target, disk[command.bundle])
            link(disk, command.bundle, target)
        case "link folder" if folder != "t":
            for path in [path for path in files_in(disk) if under(path, folder)]:
                put(disk, f"else/folder{path[len(folder) :]}", disk[path])
            link(disk, folder, rng.choice(["else/folder", "t"]))
        case "twin":
            put(disk, "t/" + file[2:].replace("/", "\\"), content)
            disk[file] = rng.choice([content, b"altered\n"])
        case "odd":
            put(disk, rng.choice([file, signature, "t/odd"]), rng.choice([PIPE, FOLDER]))
        case "report":
            put(disk, "t/r.json", rng.choice([OLD_REPORT, b"", Link("../else/a"), Link(file[2:])]))
        case "empty":
            put(disk, rng.choice(["t", folder]), FOLDER)


def choose_operands(rng, disk, command):
    top = sorted(path for path in disk if dirname(path) == "t")
    some = rng.sample(files_in(disk), min(len(files_in(disk)), rng.randint(1, 2)))
    elsewhere = rng.choice(sorted(path for path in disk if dirname(path) == "else"))
    command.root, operands = rng.choice(
        [("t", ["t"]), ("t", top), ("t", some), ("", some), ("t", ["t/sub"]), ("", ["t/sub"]), ("", ["t", elsewhere])]
        + [("t", ["t", *some]), rng.choice([("", top), ("t", ["t", elsewhere]), ("", ["t/absent"])])]
    )
    command.operands = operands or ["t"]


def case(rng, signed, first):
    """The disk and the command of one case in a scene."""
    disk, command = dict(signed), replace(first)
    # Cases about trust have fewer other troubles, which would hide what the trust rules decide.
    about_trust = rng.random() < (0.75 if first.serial is not None or len(first.keys) > 1 else 0.25)
    if about_trust and rng.random() < 0.35:
        trust_cases.tamper(rng, disk, command, signatures_in(disk, command))
    for _ in range(rng.choice([0, 0, 0, 0, 1] if about_trust else [0, 0, 0, 1, 1, 1, 1, 1, 2, 3])):
        tamper(rng, disk, command)
    if command.checksums or rng.random() < (0.65 if about_trust else 0.75):
        command.verb, command.sidecars, command.serial, command.expires = "verify", False, None, ""
        if first.sidecars and rng.random() < 0.5:
            command.bundle = ""
    else:
        command.prune = not (command.raw or command.manifest or command.bundle and not command.sidecars)
        command.prune &= rng.random() < 0.4
        if about_trust and rng.random() < 0.5:
            put(disk, f"t/{rng.choice(PLAIN)}", text(rng))
    if rng.random() < 0.15:
        command.keys = rng.choice(["c"] if command.raw and command.verb == "sign" else ["c", "ac", "ca", "ab"])
    if rng.random() < 0.1 and command.follow_links:
        command.follow_links = False
    if rng.random() < 0.06 and not command.raw:
        command.note = rng.choice(["", "v2"])
    if rng.random() < 0.3 and command.operands and not command.prune:
        choose_operands(rng, disk, command)
    if rng.random() < 0.2:
        command.excludes = command.excludes + [rng.choice(GLOBS)]
    if rng.random() < 0.12:
        command.shard = rng.choice(["1/2", "2/2", "3/5"])
        if command.verb == "sign" and not command.raw:
            command.note = command.note or "v1"
    if rng.random() < 0.25:
        command.report = rng.choice(["out/r.json", "t/r.json", "t/r.json", rng.choice(files_in(signed))])
        if disk.get(command.report) == PIPE:  # a report may go to a pipe, and would wait for its reader
            command.report = "-"
    if about_trust and command.verb == "verify":
        trust_cases.choose_trust(rng, disk, command)
    elif about_trust:
        trust_cases.choose_signing(
            rng, command, [path for path in files_in(disk) if path not in signatures_in(disk, command)]
        )
    return disk, command
