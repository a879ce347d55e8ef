"""Scenes and cases in which a run starts from a repository's list, or takes only some of a list's files."""

from dataclasses import replace
from posixpath import basename, dirname

import cases
import trust_cases
from disk import FOLDER, lineage, put
from model import Command
from repository_trees import MAKERS


def scene(rng, run, number):
    """The formats and the two options take turns, so that a short run meets each pair."""
    disk = {"t": FOLDER, "out": FOLDER, "else": FOLDER, "else/a": b"from elsewhere\n"}
    maker = MAKERS[number % len(MAKERS)]
    lists, command = maker(rng, disk), Command("sign", keys=rng.choice(["a", "a", "a", "ae"]))
    if number % 3 != 2:
        path = rng.choice(lists[:1] * 6 + lists)
        command = replace(command, **trust_cases.some_terms(rng))
        return run(disk, replace(command, operands=[path])), replace(command, verb="verify", checksums=path)
    bundle = "out/set.fsig" if "t/blobs" in disk or rng.random() < 0.5 else ""
    command = replace(command, manifest=rng.choice(lists[:1] + lists), bundle=bundle)
    return run(disk, command), command


def published(disk, command):
    """The files at every level below the list."""
    top = command.manifest or command.checksums
    return [path for path in cases.files_in(disk) if path != top and not path.endswith(".fsig")]


def tamper(rng, disk, command):
    if not (files := published(disk, command)):
        return
    file = rng.choice(files)
    match rng.choice(["alter", "flip", "remove", "remove", "remove", "thin", "swap", "stale", "twin", "other"]):
        case "alter":
            disk[file] = disk[file].replace(b"stable", b"sid") if b"stable" in disk[file] else disk[file] + b"!"
        case "flip":  # the size stays, so only the digest can tell
            disk[file] = disk[file][:3] + b"\xff" + disk[file][4:]
        case "remove":
            del disk[file]
        case "thin":
            for path in [path for path in files if dirname(path) == dirname(file)]:
                del disk[path]
        case "swap":
            disk[file] = disk[rng.choice(files)]
        case "stale":
            put(disk, f"{dirname(file)}/by-hash/SHA256/{'0' * 64}", b"an older index\n")
        case "twin":  # the other reading of a flat repository's path, or of a bag's
            twin = file.replace("t/debs/", "t/debs/debs/").replace("%", "%25").replace("\n", "%0A")
            put(disk, twin, rng.choice([disk[file], b"altered\n"]))
        case "other":
            cases.tamper(rng, disk, command)


def some_glob(rng, files):
    path = rng.choice(files).replace("\\", "?")  # the manual does not say what a backslash means in a glob
    name = basename(rng.choice(lineage(path)[:-1]))
    return rng.choice([name, name, basename(path), basename(path).partition(".")[0] + "*", "*." + path.split(".")[-1]])


def choose_files(rng, disk, signed, command):
    """Gives --checksums some downloads: in place, elsewhere or unlisted, and now and then altered."""
    files = published(signed, command)
    for path in rng.sample(files, min(len(files), rng.choice([1, 1, 2]))):
        place = rng.choice([path, path, path, f"else/{basename(path)}", f"else/{basename(path)}", "else/a"])
        if place != path and place not in disk:
            put(disk, place, rng.choice([signed[path]] * 4 + [b"altered\n"]))
        command.operands = sorted({*command.operands, place})
    own = [command.checksums, command.checksums + ".fsig"]
    command.operands = rng.choice([command.operands] * 16 + [command.operands + own] * 3 + [own])


def case(rng, signed, first):
    if rng.random() < 0.15:  # with the troubles that any tree may have
        return cases.case(rng, signed, first)
    disk, command = dict(signed), replace(first, serial=None, expires="")
    for _ in range(rng.choice([0, 0, 1, 1, 1, 2, 3])):
        tamper(rng, disk, command)
    if command.manifest and rng.random() < 0.7:
        command.verb = "verify"
    elif command.manifest:
        command.bundle = rng.choice([command.bundle] * 3 + [""])
    elif rng.random() < 0.4:
        choose_files(rng, disk, signed, command)
    if command.checksums:
        command.ignore_missing = rng.random() < (0.03 if command.operands else 0.5)
    if rng.random() < 0.25:
        command.excludes = [some_glob(rng, published(signed, command))]
    if rng.random() < 0.12 and command.verb == "verify":
        command.shard = rng.choice(["1/2", "2/2", "3/5"])
    return disk, command
