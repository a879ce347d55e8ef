#!/usr/bin/env python3
"""Runs seeded cases on a binary, and prints those where it disagrees with the model of the manual."""

import argparse
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import cases
import formats
import repository_cases
import trust
from disk import load, resolve, store
from model import Command, Model, describes

CASES_PER_SCENE = 10
OPTIONS = ["root", "bundle", "manifest", "checksums", "note", "shard", "report", "sidecars", "raw", "prune"]
OPTIONS += ["threshold", "min_serial", "serial_file", "at", "serial", "expires", "dry_run", "only_new", "add"]
OPTIONS += ["ignore_missing", "follow_links"]
STATUS = {"signed": 0, "unchanged": 0, "valid": 0, "error": 2}  # every other status is a rejection


@dataclass
class Outcome:
    disk: dict
    command: Command
    model: Model
    done: subprocess.CompletedProcess
    faults: list

    def __str__(self):
        lines = ["falcongpu " + shlex.join(arguments(self.command))]
        lines += [f"  {kind}: {detail}" for kind, detail in self.faults]
        lines += [f"  | {line}" for line in os.fsdecode(self.done.stderr).splitlines()]
        lines += [f"    {path!a}: {node!a:.90}" for path, node in sorted(self.disk.items())]
        return "\n".join(lines).encode(errors="backslashreplace").decode()


def arguments(command):
    words = [command.verb, "--backend", "cpu", "--threads", "1"]
    for key in command.keys:
        words += ["-k", f"../{key}.key"] if command.verb == "sign" else ["-p", f"../{key}.pub"]
    for option in OPTIONS:
        value = getattr(command, option)
        if value or type(value) is int:
            words += ["--" + option.replace("_", "-")] + [str(value)] * (value is not True)
    words += [word for path in command.revoked for word in ("--revoked", path)]
    words += [word for key in command.drop_key for word in ("--drop-key", formats.FINGERPRINT[key])]
    return words + [word for glob in command.excludes for word in ("--exclude", glob)] + command.operands


def compare_report(model, report):
    worst_last = sorted(report["files"], key=lambda each: STATUS.get(each["status"], 1))
    files = {formats.name_in(each): each["status"] for each in worst_last}
    skipped = {formats.name_in(each): each["why"] for each in report.get("skipped", [])}
    excused = {name for name in skipped if skipped[name] == "unfinished" and report["exit"]} & set(model.files)
    for group in model.groups:
        if not group & (files.keys() | excused):
            yield "files", f"none of {sorted(group)} is there"
    excused |= {name for name in skipped if skipped[name] in model.either.get(name, ())}
    excused |= model.optional & model.either.keys() - files.keys()
    for name in sorted((files.keys() | model.files.keys()) - excused):
        if name not in files or STATUS.get(files[name], 1) not in model.files.get(name, ()):
            yield "files", f"{name!a} is {files.get(name, 'absent')}, not {sorted(model.files.get(name, ['absent']))}"
    if "skipped" not in report:
        yield "no account", "the report has no `skipped`"
        return
    if len(files.keys() | skipped.keys()) + len(model.twice) != len(report["files"]) + len(report["skipped"]):
        yield "twice", "the entries of the report are not one for each name"
    for name in sorted(
        (skipped.keys() | model.skipped.keys())
        - excused
        - (model.optional - skipped.keys() | model.optional - model.skipped.keys())
    ):
        if skipped.get(name) not in model.skipped.get(name, ()):
            yield (
                "skipped",
                f"{name!a} is {skipped.get(name, 'absent')}, not {sorted(model.skipped.get(name, ['absent']))}",
            )
    if report["signature_files"] != model.signature_files:
        yield "signature_files", f"{report['signature_files']}, not {model.signature_files}"


def compare_verdicts(model, report):
    for each in report["files"]:
        name, status = formats.name_in(each), each["status"]
        if name in model.twice or not (verdict := model.verdicts.get(name)):
            continue
        signers = frozenset(map(formats.KEY_OF.get, each.get("signers", [])))
        shown = signers, each.get("note", ""), each.get("serial"), each.get("expires")
        if (status if status in trust.STATUSES else trust.OTHER) not in verdict.statuses:
            yield "status", f"{name!a} is {status}, not {sorted(verdict.statuses)}"
        elif shown not in (verdict.shown or [(frozenset(), "", None, None)]):
            yield "signers", f"{name!a} has {shown}, not one of {verdict.shown}"


def compare_serials(model, after):
    """After `verify` exits 0, the serial file holds the serial under each key that counted."""
    found = formats.serials_in(after.get(model.command.serial_file))
    due = [serials for verdict in model.verdicts.values() for serials in model.policy.serials_after(verdict)]
    if due and found not in due:
        yield "SERIAL FILE", f"{found}, not one of {due}"


def compare_terms(command, place, old, new):
    """`old` and `new` are the good lines by key. The run's keys take its terms, and other keys keep theirs."""
    if lacking := (old.keys() - set(command.drop_key) | set(command.keys)) - new.keys():
        yield "LOST SIGNATURE", f"{place} lacks {sorted(lacking)}"
    for key, terms in new.items():
        right = command.terms in terms if key in command.keys else terms <= old.get(key, set())
        if key == command.drop_key or not right:
            yield "terms", f"{place} has {terms} by {key}"


def sidecar_terms(node, entry):
    terms = {}
    for line in formats.lines_in(node):
        if describes(line, entry) and line.genuine and line.name == entry.name:
            terms.setdefault(line.key, set()).add(line.terms)
    return terms


def bundle_terms(node, model):
    """The terms of each key whose lines are the whole set."""
    terms = {}
    for key in formats.PUBLIC:
        names = formats.sealed(node, key) or {}
        if (
            len(names) == len(model.checked) + len(model.kept)
            and all(describes(names.get(each.name), each) for each in model.checked)
            and all(
                name in names and (names[name].hash != line.hash or names[name].digest == line.digest)
                for name, line in model.kept.items()
            )
        ):
            terms[key] = {line.terms for line in names.values()}
    return terms


def compare_signatures(model, after):
    """After `sign` exits 0, its keys vouch for every file, and so do other keys that did before."""
    command = model.command
    for entry in [entry for entry in model.checked if model.ending and not entry.bundle_only]:
        old, new = (disk.get(resolve(disk, entry.path + model.ending)) for disk in (model.disk, after))
        if not command.raw:
            yield from compare_terms(command, ascii(entry.name), sidecar_terms(old, entry), sidecar_terms(new, entry))
        elif not formats.verifies(command.keys, entry.node, new):
            yield "LOST SIGNATURE", f"{entry.name!a} lacks {command.keys}"
    if command.bundle and not command.shard:
        old, new = (bundle_terms(disk.get(resolve(disk, command.bundle)), model) for disk in (model.disk, after))
        yield from compare_terms(command, "the bundle", old, new)


def compare(model, done, after):
    before, command = model.disk, model.command
    recording = command.serial_file and done.returncode == 0
    if recording:
        yield from compare_serials(model, after)
    for path in sorted((before.keys() | after.keys()) - model.writable - {recording and command.serial_file}):
        if before.get(path) != after.get(path):
            yield "LOST DATA" if path in before else "stray output", ascii(path)
    if done.returncode not in model.exits:
        yield "exit" if done.returncode else "WRONG EXIT 0", f"{done.returncode}, not {sorted(model.exits)}"
    try:
        report = json.loads(done.stdout if command.report == "-" else after[resolve(after, command.report)])
        if model.detailed:
            yield from compare_report(model, report)
            if (
                report.get("dry_run", False) != command.dry_run
                or command.at not in ("", "now")
                and report["time"] != formats.utc(command.at)
            ):
                yield "report", "`dry_run` or `time` is wrong"
        if model.detailed or command.report == "-":
            yield from compare_verdicts(model, report)
    except (ValueError, KeyError) as error:
        if model.detailed:
            yield "report", repr(error)
    if model.detailed and model.signing and not command.dry_run and done.returncode == 0 and 0 in model.exits:
        yield from compare_signatures(model, after)


def outcomes(binary, seeds):
    """(seed, Outcome) for each seed. A scene's first seed stands for the commands that sign it."""
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as base:
        for key in [path.with_suffix(ending) for path in formats.KEY_FILES.values() for ending in (".key", ".pub")]:
            os.chmod(shutil.copyfile(key, f"{base}/{key.name}"), 0o600)
        os.mkdir(folder := f"{base}/work")
        stored, ran = {}, []

        def run(disk, command):
            nonlocal stored
            store(folder, stored, disk)
            done = subprocess.run(
                [binary, *arguments(command)], cwd=folder, input=b"", capture_output=True, timeout=120, check=False
            )
            stored, model = load(folder), Model(disk, command)
            faults = list(compare(model, done, stored))
            ran.append(Outcome(disk, command, model, done, faults))
            return dict(stored)

        for number, group in groupby(seeds, lambda seed: seed // CASES_PER_SCENE):
            ran.clear()
            rng, repository = random.Random(f"scene {number}"), number % 3 == 2
            signed, command = repository_cases.scene(rng, run, number // 3) if repository else cases.scene(rng, run)
            signing = max(ran, key=lambda outcome: bool(outcome.faults))
            for seed in group:
                if seed % CASES_PER_SCENE:
                    source = repository_cases if repository or command.checksums and seed % 2 else cases
                    run(*source.case(random.Random(seed), signed, command))
                yield seed, ran[-1] if seed % CASES_PER_SCENE else signing


def features(outcome):
    """What a case exercised, so that a test can tell whether a short run met everything."""
    command, model = outcome.command, outcome.model
    if model.kind:
        yield f"{model.kind}/{'checksums' if command.checksums else 'manifest'}"
    yield from {reason for reasons in model.skipped.values() for reason in reasons} & {"absent", "not-named"}
    yield from {word for word in ("by-hash", "InRelease") for name in model.files if word in name}
    yield from ["follow-links"] * command.follow_links + ["bag"] * ("/manifest-" in model.list)
    yield from ["flat"] * ("/debs/" in model.list)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("count", type=int)
    parser.add_argument("binary", type=lambda path: Path(path).resolve())
    parser.add_argument("--show", type=int, default=10, help="how many cases to print for each kind of disagreement")
    options = parser.parse_args()
    exits, tally, met = Counter(), Counter(), Counter()
    for seed, outcome in outcomes(options.binary, range(options.first, options.first + options.count)):
        kinds = {kind for kind, _ in outcome.faults}
        exits[outcome.command.verb, outcome.done.returncode] += 1
        tally.update(kinds)
        met.update(features(outcome))
        if any(tally[kind] <= options.show for kind in kinds):
            print(f"seed {seed}: {outcome}\n", flush=True)
    print(", ".join(f"{verb} exit {status}: {count}" for (verb, status), count in sorted(exits.items())))
    print("met: " + ", ".join(f"{feature} {count}" for feature, count in sorted(met.items())))
    print("\n".join(f"{count:6} {kind}" for kind, count in sorted(tally.items())) or "no disagreements")
    return bool(tally)


if __name__ == "__main__":
    sys.exit(main())
