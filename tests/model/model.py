"""What falcongpu(1) says that a command does to a disk. It is written from the manual, not from the program.

Where the manual leaves a choice, the model holds a set of answers.
"""

import hashlib
import os
import re
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from posixpath import basename, dirname, join, splitext

import formats
import repositories
import trust
from chain import Chain, default_root
from disk import FOLDER, PIPE, Link, lineage, resolve, under
from formats import lines_in, parses
from outcome import ERROR, GOOD, REJECTED, Refused

TEMPORARY = ".falcongpu-tmp-"


@dataclass
class Command:
    verb: str
    keys: str = "a"
    operands: list = field(default_factory=list)
    excludes: list = field(default_factory=list)
    root: str = ""
    bundle: str = ""
    manifest: str = ""
    checksums: str = ""
    note: str = ""
    shard: str = ""
    report: str = "-"
    sidecars: bool = False
    raw: bool = False
    prune: bool = False
    threshold: int | None = None
    revoked: list = field(default_factory=list)
    min_serial: int | None = None
    serial_file: str = ""
    at: str = ""
    serial: int | None = None
    expires: str = ""
    drop_key: str = ""
    dry_run: bool = False
    only_new: bool = False
    add: bool = False
    ignore_missing: bool = False
    follow_links: bool = False
    in_turn: bool = False  # for scenes: each key signs in a run of its own

    @property
    def terms(self):
        return self.note, self.serial, formats.utc(self.expires) if self.expires else None


@dataclass
class Entry:
    name: str
    path: str
    node: object
    walked: bool = False
    digest: str | None = None
    loose: bool = False  # a file operand without --root
    shared: bool = False  # every shard checks it
    unlisted: bool = False  # an operand that the --checksums list does not name
    bundle_only: bool = False  # it gets no sidecar


def is_tail(name, path):
    return f"/{path}".endswith(f"/{name}")


def is_moved(line, entry):
    """Whether the names differ only by leading folders."""
    return line.name != entry.name and (is_tail(line.name, entry.name) or is_tail(entry.name, line.name))


def describes(line, entry):
    kind, content = ("link", os.fsencode(entry.node.target)) if isinstance(entry.node, Link) else ("file", entry.node)
    return bool(line) and line.kind == kind and line.digest == hashlib.new(line.hash, content).digest()


class Model:
    def __init__(self, disk, command):
        self.disk, self.command, self.signing = disk, command, command.verb == "sign"
        self.list = command.manifest or command.checksums
        with_sidecars = command.sidecars or not (command.bundle or command.checksums)
        self.ending = ".falcon" if command.raw else ".fsig" if with_sidecars else None
        self.text = repositories.text_of(self.read(self.list))
        self.kind = repositories.kind_of(self.text)
        self.root = command.root or default_root(self.list, self.kind)
        self.folders = [path for path in command.operands if self.read(path) == FOLDER and not self.list]
        self.entries, self.checked, self.bundled, self.digested = {}, [], {}, set()
        self.verified, self.repeated = False, set()
        self.distrusted, self.unrecordable, self.idle = False, False, False  # faults of the whole run, not of a file
        self.twins = []  # entries whose name another one has too
        self.clashing = set()  # names of two signature files, of which one may be skipped and so not count
        self.namesakes = False  # there are twins among the entries that are skipped
        self.unread = bool(self.list)  # some of what is listed is not known

        self.files, self.skipped, self.signature_files = {}, {}, 0
        self.optional = set()  # names that may be in `skipped`, or not in the report at all
        self.either = {}  # names in `files` that may be in `skipped` instead, and why
        self.groups = []  # sets of such names, of which at least one must be in `files`
        self.twice = set()  # names that stand for two entries in `files`
        self.verdicts = {}  # the exact statuses and the signers, where the trust rules give them
        self.before = {}  # the old bundle's lines, for --only-new and --add
        self.kept = {}  # the old bundle's lines that --add carries over
        self.writable = set()
        self.may_refuse = False  # whatever else the run would find
        self.exits = set()  # filled early only where the manual does not give the report's lists
        try:
            self.run()
        except Refused:
            self.exits, self.writable, self.verdicts = {2}, set(), {}
        if self.clashing:
            self.exits, self.verdicts = {0, 1, 2}, {}
        if self.signing:
            self.writable = set() if command.dry_run else self.writable | set(self.leftovers())
        self.place_report()
        self.detailed = not self.exits and not self.may_refuse and not self.twins and not self.namesakes
        certain = [outcome for name, outcome in self.files.items() if name not in self.either]
        certain += [frozenset().union(*map(self.files.get, group)) for group in self.groups if not self.exits]
        twins = [self.twin_outcome(twin) for twin in self.twins if not self.excluded(twin.name)]
        least = max(map(min, certain + twins + [REJECTED] * self.distrusted), default=0)
        self.exits = self.exits or {least} | {
            status for each in [*self.files.values(), *twins] for status in each if status > least
        }
        self.exits |= ERROR if self.may_refuse else set()
        if self.unrecordable or self.idle:  # the run may find that out first or last
            self.exits, self.detailed = self.exits - GOOD | ERROR, False

    def twin_outcome(self, twin):
        """The manual does not say how the report tells twins apart, so only the exit status is compared."""
        outcome = self.content(twin) or (GOOD if self.signing else self.verify_file(twin))
        return outcome | GOOD if self.command.shard else outcome

    def read(self, path, follow=True):
        return self.disk.get(resolve(self.disk, path, follow))

    def target(self, path):
        """Where an output goes. A link that leads nowhere is itself replaced."""
        return resolve(self.disk, path, self.read(path) is not None)

    def excluded(self, name):
        parts = [part for each in lineage(name) for part in (each, basename(each))]
        return any(fnmatchcase(part, glob) for glob in self.command.excludes for part in parts)

    def ours(self, name):
        return not self.command.shard or formats.in_shard(name, *map(int, self.command.shard.split("/")))

    def skip(self, name, *reasons):
        """The manual ranks no reason above another."""
        also = ["excluded"] * self.excluded(name) + ["other-shard"] * (not self.ours(name))
        self.skipped[name] = {*reasons, *also}

    def leftovers(self):
        """What `sign` may remove: temporaries with names like its own, beside a file or an output."""
        met = {entry.path for entry in self.entries.values()}
        outputs = (
            met | self.writable | {resolve(self.disk, each) for each in (self.command.report, self.command.bundle)}
        )
        for path in self.disk:
            if re.fullmatch(TEMPORARY + r"\d+-\d+", basename(path)) and dirname(path) in map(dirname, outputs):
                yield path

    def run(self):
        command = self.command
        (self.check_signing_options if self.signing else self.check_trust_options)()
        if command.follow_links and not command.bundle:
            raise Refused
        if command.bundle and not self.signing:
            return self.verify_bundle()
        self.gather()
        if command.checksums and not self.verified:
            return
        if self.signing and command.bundle and (command.only_new or command.add) and not self.open_old_bundle():
            return
        self.select()
        if self.signing:
            return self.sign()
        for entry in self.checked:
            wrong = self.content(entry)
            odd = self.ending and not isinstance(self.read(entry.path + self.ending), bytes | None)
            self.files[entry.name] = (wrong or REJECTED) | ERROR if odd else wrong or self.verify_file(entry)

    # Which files

    def gather(self):
        command = self.command
        if self.list:
            return self.gather_list()
        if len(self.folders) > 1 and not command.root:
            raise Refused
        for path in command.operands:
            if not under(f"{path}/", command.root):
                raise Refused
            name = path[len(command.root) + 1 :] if command.root else "" if path in self.folders else basename(path)
            if path in self.folders:
                self.walk(name, resolve(self.disk, path))
            else:
                self.add(Entry(name, resolve(self.disk, path, False), self.read(path), loose=not command.root))
                self.entries[name].shared = self.read(path) is None
        if self.in_shards_way(command.bundle):
            raise Refused

    def in_shards_way(self, path):
        return self.command.shard and any(under(path, resolve(self.disk, folder)) for folder in self.folders)

    def add(self, entry):
        if met := self.entries.get(entry.name):
            if self.command.root and entry.name.endswith((".fsig", ".falcon")) and met.walked != entry.walked:
                entry = met if met.walked else entry
            elif entry.name.endswith((".fsig", ".falcon")) and met.path != entry.path:
                self.clashing.add(entry.name)
            else:
                self.repeated.add(entry.name)
        self.entries[entry.name] = entry

    def walk(self, name, folder, above=()):
        """`above` holds the folders through which the walk came here."""
        if self.excluded(name):
            return self.skip(name)
        above = (*above, folder)
        for path in [path for path in self.disk if dirname(path) == folder]:
            node, target = self.disk[path], resolve(self.disk, path)
            loops = isinstance(self.disk.get(target), Link) or any(under(f"{each}/", target) for each in above)
            if self.command.follow_links and not loops:
                node = self.disk.get(target)
            if node == FOLDER:
                self.walk(join(name, basename(path)), target, above)
            else:
                self.add(Entry(join(name, basename(path)), path, node, walked=True))

    def add_listed(self, folder, name, digest):
        path = join(folder, name)
        self.entries[name] = Entry(name, resolve(self.disk, path, False), self.read(path), digest=digest)
        if digest:
            self.digested |= {self.entries[name].path, resolve(self.disk, path)}
        return self.entries[name]

    def add_twin(self, entry, path):
        """A second place where a listed file may lie."""
        self.twins.append(replace(entry, path=resolve(self.disk, path, False), node=self.read(path)))
        self.may_refuse |= bool(self.command.manifest)  # two files with one name

    def add_operand(self, path, listed):
        """A file that is not at a listed place has its own name. `listed` is the entry that it stands for, if any."""
        entry = Entry(basename(path), resolve(self.disk, path, False), self.read(path), unlisted=not listed)
        entry.digest, entry.shared = listed and listed.digest, entry.node is None or not listed
        if entry.name in self.entries.keys() | self.skipped.keys() | self.files.keys():
            self.twins.append(entry)
            self.verdicts.pop(entry.name, None)
            self.may_refuse |= entry.name in self.entries.keys() | self.files.keys()  # two files with one name
        else:
            self.entries[entry.name] = entry
            if entry.unlisted and not self.ours(entry.name):  # the manual does not say whose it is
                self.either[entry.name] = {"other-shard"}

    def gather_list(self):
        if self.command.operands and self.command.ignore_missing:
            raise Refused
        content = self.read(self.list)
        if self.command.checksums:
            whole = Entry(basename(self.list), self.list, content, loose=True)
            outcome = self.content(whole) or self.verify_sidecar(whole)
            self.verified = outcome == GOOD
            if not self.verified:
                self.exits = outcome | ERROR if self.command.shard or 0 in outcome else set(outcome)
                return
            self.files[whole.name], self.signature_files = GOOD, 1
        if not isinstance(content, bytes):
            raise Refused
        self.unread = False
        Chain(self).gather(self.text)

    def select(self):
        """Puts each entry in `checked`, `skipped` or the count. X is decided before X.fsig."""
        owners, anywhere = {}, any(not self.excluded(twin.name) for twin in self.twins)
        for entry in sorted(self.entries.values(), key=lambda entry: len(entry.path)):
            (stem, ending), name = splitext(entry.path), splitext(entry.name)[0]
            paired = stem in owners and (not self.list or name in self.entries)
            if ending == self.ending and paired and "folder" not in self.reasons(entry):
                if self.ours(name if name in self.entries else owners[stem]):
                    self.signature_files += 1
                else:
                    self.skip(entry.name, "other-shard")
            elif (reasons := set(self.reasons(entry))) == {"orphan"}:
                anywhere |= not self.signing or self.command.only_new
                self.orphan(entry)
            elif self.command.checksums and join(self.root, entry.name) == self.list:
                continue  # it is in `files` already
            elif reasons:
                self.skip(entry.name, *reasons)
                if ending in (".fsig", ".falcon") and any(under(entry.name, each) for each in self.skipped):
                    self.optional.add(entry.name)  # the excluded folder stands for it
                if self.command.checksums and join(self.root, entry.name) == self.list + ".fsig":
                    self.signature_files = 0
            else:
                owners[entry.path], anywhere = entry.name, True
                if self.ours(entry.name) or entry.shared:
                    self.checked.append(entry)
                else:
                    self.skip(entry.name, *["folder"] * (entry.node == FOLDER))
        anywhere |= any(map(self.ours, self.owed()))
        if any(entry.name in self.repeated for entry in self.checked) or not anywhere:
            raise Refused
        if self.repeated:  # only among names that are not checked
            self.exits = {0, 1, 2}

    def reasons(self, entry):
        command, (stem, ending) = self.command, splitext(entry.path)
        if self.excluded(entry.name):
            yield "excluded"
        if command.bundle and entry.path == resolve(self.disk, command.bundle, False):
            yield "bundle"
        if self.bundle_line(entry):
            return
        target = command.bundle and entry.path == resolve(self.disk, command.bundle)
        if target and ending in (".fsig", splitext(command.bundle)[1]):
            yield "bundle"
        if entry.path in (command.report, resolve(self.disk, command.report)) and not entry.digest:
            yield "report"
        if self.signing and basename(entry.path).startswith(TEMPORARY):
            yield "temporary"
        if self.list:
            path = join(self.root, entry.name)
            own = ending in (".fsig", ".falcon") and path == self.list + ending
            used = command.checksums and ending == ".fsig"  # it has verified, whatever else it holds
            if entry.digest and (
                path == self.list or own and (used or entry.node is None or parses(entry.node, ending))
            ):
                yield "list"
            was_a_file = not self.signing and self.ending and self.read(path + self.ending) is not None
            if entry.node == FOLDER and not entry.digest and not was_a_file:
                empty = not any(under(other, resolve(self.disk, path)) for other in self.disk)
                if empty or any(under(name, entry.name) for name in self.entries):
                    yield "folder"
        elif ending in (".fsig", ".falcon") and parses(self.disk.get(entry.path), ending):
            yield from self.signature_reasons(entry, stem, ending)

    def signature_reasons(self, entry, stem, ending):
        signed = self.ending and entry.path + self.ending in self.disk
        met = entry.walked or any(other.path == stem for other in self.entries.values())
        if self.disk.get(stem, FOLDER) != FOLDER:
            if met and not signed:
                yield "signature"
        elif entry.walked and ending == self.ending == ".fsig":
            lines = lines_in(entry.node)
            if any(line.kind == "seal" for line in lines):
                entry.bundle_only = not signed
                if not signed and not self.command.bundle:
                    yield "signature"
            elif all(basename(line.name) == basename(stem) for line in lines):
                entry.bundle_only = True
                yield from ["orphan"] * (self.command.prune or not self.command.bundle)

    def orphan(self, entry):
        name = entry.name.removesuffix(".fsig")
        if self.excluded(name):
            self.skip(entry.name, "orphan", "excluded", "signature", *["other-shard"] * (not self.ours(name)))
        elif not self.ours(name):
            self.skip(entry.name, "orphan", "other-shard")
        elif self.signing:
            self.skip(entry.name, "orphan")
            self.files |= {name: REJECTED} if self.command.only_new else {}
            self.writable |= {entry.path} if self.command.prune else set()
        elif name in self.entries and self.entries[name].loose:
            raise Refused
        else:
            self.signature_files += 1
            self.files[name] = REJECTED

    def owed(self):
        """The bundle's names that a folder must hold, but does not."""
        starts = [path[len(self.root) + 1 :] if self.root else "" for path in self.folders]
        for name in self.bundled:
            held = name in self.entries and (self.entries[name].walked or self.root)
            if not held and any(under(name, start) for start in starts) and not self.excluded(name):
                yield name

    # Verifying

    def check_trust_options(self):
        command, path = self.command, self.command.serial_file
        self.policy = trust.Policy(command, self.read)
        if self.policy.refused:
            raise Refused
        if path:
            single = len(command.operands) == 1 and not self.folders
            inside = any(under(path, resolve(self.disk, folder)) for folder in self.folders)
            if inside or not (command.bundle or command.checksums or single):
                raise Refused
            self.may_refuse |= under(path, "t")  # a list's or a root's folder may count as being verified
            self.may_refuse |= command.min_serial is not None  # they may count as contradicting each other
            self.unrecordable = self.read(dirname(path)) != FOLDER

    def content(self, entry):
        """What is wrong with a file whatever its signature says, or None."""
        if entry.node is None and entry.walked:  # a link that leads nowhere; if it was signed, its file is missing too
            return REJECTED | ERROR if entry.name in self.bundled else ERROR
        if entry.node is None:
            return REJECTED if self.list and entry.path != self.list and not entry.unlisted else REJECTED | ERROR
        if entry.node == PIPE or isinstance(entry.node, Link) and (self.command.raw or not entry.walked):
            return ERROR
        if entry.node == FOLDER:
            return REJECTED | ERROR if entry.digest else ERROR
        if entry.digest and entry.digest != hashlib.new(f"sha{len(entry.digest) * 4}", entry.node).hexdigest():
            return REJECTED
        if self.command.raw and entry.node.startswith(b"falcongpu/"):
            return ERROR
        return None

    def fits(self, line, entry):
        """Whether the line would count, were it not for revocation, expiry and serials."""
        named = is_tail(line.name, entry.path) if entry.loose else line.name == entry.name
        trusted = line.genuine and line.key in self.command.keys and self.command.note in ("", line.note)
        return named and trusted and describes(line, entry)

    def verify_file(self, entry):
        if self.command.checksums:
            return REJECTED if entry.unlisted else GOOD
        if not self.command.raw:
            return self.verify_sidecar(entry)
        signature = self.read(entry.path + ".falcon")
        signers = {key for key in self.command.keys if formats.verifies(key, entry.node, signature)}
        return GOOD if signers - self.policy.revoked else REJECTED

    def judge(self, entry, lines):
        good = [line for line in lines if line and self.fits(line, entry)]
        others = any(not line or line.key in self.command.keys and line not in good for line in lines)
        self.verdicts[entry.name] = self.policy.judge(good, others)
        return GOOD if self.verdicts[entry.name].valid else REJECTED

    def verify_sidecar(self, entry):
        sidecar = self.read(entry.path + ".fsig")
        return self.judge(entry, lines_in(sidecar)) if isinstance(sidecar, bytes | None) else REJECTED | ERROR

    def bundle_line(self, entry):
        loose = entry.loose and not self.signing
        names = [name for name in self.bundled if is_tail(name, entry.path)] if loose else [entry.name]
        return self.bundled.get(max(names, key=len, default=None))

    def verify_bundle(self):
        bundle = self.read(self.command.bundle)
        counting = [names for key in self.command.keys if (names := formats.sealed(bundle, key))]
        self.bundled, self.verified = (counting[0], True) if counting else ({}, False)
        self.gather()
        if not counting:
            self.exits = {1, 2}
            return
        self.select()
        for entry in self.checked:
            line = self.bundle_line(entry)
            lines = [names.get(line.name) for names in counting] if line else []
            broken = [None] * any(
                each.key in self.command.keys and not formats.sealed(bundle, each.key) for each in lines_in(bundle)
            )
            self.files[entry.name] = self.content(entry) or self.judge(entry, lines + broken)
        self.weigh_rivals(counting)
        if not self.verdicts:  # as in an empty shard, where the bundle itself must still be trusted
            lines = [next(iter(names.values())) for names in counting]
            if not self.policy.judge([line for line in lines if self.command.note in ("", line.note)]).valid:
                self.distrusted = True
        missing = set(filter(self.ours, self.owed()))
        self.twice = missing & self.files.keys()  # an operand from elsewhere has that name too
        self.files |= {name: self.files.get(name, GOOD) - GOOD or REJECTED for name in missing}
        self.optional |= {name for name in self.bundled if self.excluded(name) or not self.ours(name)}

    def weigh_rivals(self, counting):
        """Where keys signed different contents, a key counts only if it fits every file."""
        if (
            len(
                {
                    tuple(line.digest for line in names.values())
                    for names in counting
                    if all(line.hash == "sha256" for line in names.values())
                }
            )
            < 2
        ):
            return
        judged = {entry.name: entry for entry in self.checked if entry.name in self.verdicts}
        lines = {name: self.bundle_line(entry) for name, entry in judged.items()}
        whole = [
            names
            for names in counting
            if all(line and self.fits(names[line.name], judged[name]) for name, line in lines.items())
        ]
        for name, line in lines.items():
            self.files[name] = self.judge(judged[name], [names[line.name] for names in whole])
        if any(outcome != GOOD for outcome in self.files.values()) or any(map(self.ours, self.owed())):
            # The manual does not say whose lines the report then follows.
            self.exits, self.verdicts = {1} | {status for each in self.files.values() for status in each - GOOD}, {}

    # Signing

    def check_signing_options(self):
        command = self.command
        if command.raw and (command.serial is not None or command.expires or set(command.keys) & formats.ED25519):
            raise Refused
        if command.expires and formats.utc(command.expires) <= trust.NOW or command.add and not command.bundle:
            raise Refused
        if command.min_serial is not None and not (command.add or command.only_new):
            raise Refused
        if command.drop_key in set(command.keys):
            raise Refused
        self.may_refuse |= bool(command.only_new and command.drop_key)  # they may count as contradicting each other

    def open_old_bundle(self):
        """Whether --only-new or --add may build on the bundle."""
        command, old = self.command, self.read(self.command.bundle)
        if not isinstance(old, bytes):
            raise Refused
        sets = [formats.sealed(old, key) for key in command.keys]
        lines = [line for names in filter(None, sets) for line in names.values()]
        if not all(sets) or any(trust.too_old(line, command.min_serial) for line in lines):
            self.exits |= REJECTED
        if command.add and any(map(trust.expired, lines)):
            self.exits |= REJECTED
        if command.add and command.min_serial is None and any(line.serial is not None for line in lines):
            self.exits |= ERROR
        if len({(line.name, line.digest) for line in lines if line.hash == "sha256"}) > len(sets[0] or lines):
            self.exits |= REJECTED | ERROR  # the keys signed different contents, and the manual names no winner
        if self.exits:
            try:
                self.select()
                self.sign()
            except Refused:
                self.exits |= ERROR
            self.exits |= {2 for outcome in self.files.values() if 2 in outcome}
            self.writable = set()
            return False
        self.before = sets[0]
        return True

    def as_signed(self, entry):
        """For --only-new: whether the signatures that are there let the file be signed."""
        keys, old = self.command.keys, self.ending and self.read(entry.path + self.ending)
        if entry.name in self.before and not describes(self.before[entry.name], entry):
            return False
        stem = entry.path.removesuffix(".falcon")
        if self.command.raw and entry.walked and old is None and self.disk.get(stem, FOLDER) == FOLDER:
            return not parses(entry.node, ".falcon")  # a raw signature stands for its file, which has gone
        if not isinstance(old, bytes) or entry.bundle_only:
            return True
        if self.command.raw:
            return formats.verifies(keys, entry.node, old)
        lines = [line for line in lines_in(old) if describes(line, entry) and line.genuine and line.name == entry.name]
        return all(lines_in(old)) and set(keys) <= {line.key for line in lines}

    def weigh_other_names(self):
        """The old bundle's names that are not among this run's files."""
        others = {name: line for name, line in self.before.items() if name not in self.files}
        if self.command.add:
            self.kept = others
        self.files |= dict.fromkeys(others, GOOD if self.command.add else REJECTED)
        self.skipped = {name: reasons for name, reasons in self.skipped.items() if name not in others}

    def sign(self):
        command = self.command
        if self.ending and any(".git" in entry.path.split("/")[:-1] for entry in self.checked):
            raise Refused
        if self.ending and self.kind == "oci" and join(self.root, "oci-layout") in self.disk:
            raise Refused
        if self.ending == ".fsig" and len({entry.path for entry in self.checked}) < len(self.checked):
            self.exits = {1, 2}  # one sidecar cannot serve a file under two names
        if command.bundle:
            self.place_bundle()
        for entry in self.checked:
            outcome = self.content(entry) or self.sign_file(entry)
            if command.only_new and not self.content(entry) and not self.as_signed(entry):
                outcome = outcome - GOOD | REJECTED
            odd = self.ending and not isinstance(self.read(entry.path + self.ending), bytes | None)
            self.files[entry.name] = outcome | ERROR if odd else outcome
            if self.ending and 0 in outcome and not entry.bundle_only:
                self.writable.add(entry.path + self.ending)
        self.weigh_other_names()
        if command.bundle and all(0 in outcome for outcome in self.files.values()):
            self.writable.add(self.target(command.bundle))

    def sign_file(self, entry):
        moved = any(line and is_moved(line, entry) for line in lines_in(self.read(self.command.bundle)))
        outcome = GOOD | REJECTED if moved else GOOD
        if not self.ending or entry.bundle_only:
            return outcome
        if self.list and not under(entry.path, self.root):
            return ERROR
        old = self.disk.get(entry.path + self.ending)
        if self.ending == ".fsig" and parses(old, ".fsig") and any(line.kind == "seal" for line in lines_in(old)):
            return ERROR  # a bundle is "some other kind of file"
        outcome = self.replacing(old, self.ending) | outcome - GOOD
        for line in filter(None, lines_in(self.read(entry.path + ".fsig")) if self.ending == ".fsig" else []):
            if is_moved(line, entry):
                if isinstance(old, bytes) and outcome == GOOD and line.genuine and line.key in self.command.keys:
                    return REJECTED
                outcome |= REJECTED
        return outcome

    def replacing(self, old, ending):
        """Whether a signature may take the place of what is there."""
        if old is None or parses(old, ending):
            return GOOD
        if isinstance(old, Link) or old == b"":
            return GOOD | ERROR
        start = (b'{"format":"falcongpu/1"', b'{"format":"falcongpu/2"') if ending == ".fsig" else (b"\x39", b"\x3a")
        return GOOD if isinstance(old, bytes) and old.startswith(start) else ERROR

    def place_bundle(self):
        command, old = self.command, self.read(self.command.bundle)
        if self.strays(command.bundle, listed=False) or self.replacing(old, ".fsig") == ERROR:
            raise Refused

    # The report

    def strays(self, path, listed=True):
        """Whether it is a link that no output may be written through."""
        target = self.target(path)
        trees = self.folders + [self.root] * bool(self.root and listed)
        starts, ends = (any(under(each, tree) for tree in trees) for each in (path, target))
        met = any(entry.path == target and not self.excluded(entry.name) for entry in self.entries.values())
        return starts and not ends or (starts and listed or met) and splitext(path)[1] != splitext(target)[1]

    def place_report(self):
        command = self.command
        if command.report == "-":
            return
        path = self.target(command.report)
        if isinstance(self.disk.get(path), Link):
            self.writable.add(path)
            self.may_refuse = True
            return
        old = self.disk.get(path)
        self.may_refuse |= bool(repositories.clear_text(old))  # "a signature" may include an OpenPGP one
        spare = old in (None, b"") or isinstance(old, bytes) and old.startswith(b'{"format":"falcongpu-report/1"')
        given = command.operands + [
            entry.path for entry in self.entries.values() if not entry.walked and entry.node is not None
        ]
        named = [command.bundle, self.list, command.serial_file, *command.revoked] + given * (not spare)
        taken = self.digested | {resolve(self.disk, each) for each in named}
        places = {each + (self.ending or ".fsig") for each in named + given + [entry.path for entry in self.checked]}
        taken |= places if self.signing else places & self.disk.keys()
        if not self.signing:
            lines = [(entry, self.bundle_line(entry)) for entry in self.entries.values() if entry.loose]
            starts = [entry.path.removesuffix(line.name) for entry, line in lines if line]
            starts += [self.root] if self.root else self.folders
            taken |= {join(start, name) for start in starts for name in self.bundled}
            in_job = any(under(path, each) for each in self.folders) and (old is not None or not command.raw)
            if in_job and self.ending and {path + self.ending, command.report + self.ending} & self.disk.keys():
                taken.add(path)
        guarded = list(self.folders)
        if self.unread or command.bundle and not self.signing and not self.verified:
            guarded += filter(None, [self.root, dirname(self.list), dirname(command.bundle)])
        namesake = any(basename(entry.path) == basename(path) for entry in self.entries.values())
        self.may_refuse |= (
            bool(self.list) and not spare and (namesake or basename(path) in map(basename, self.digested))
        )
        has_companions = self.kind in ("release", "repomd", "oci") or "/manifest-" in self.list
        if not spare and (has_companions or command.root):  # that root counts only if the run finds files missing
            homes = filter(None, [self.root, dirname(self.list), dirname(command.bundle)])
            self.may_refuse |= any(under(path, each) for each in homes)
        signed = not (old and spare) and {path + ".fsig", path + ".falcon"} & self.disk.keys()
        linked = command.follow_links or path != resolve(self.disk, command.report, False)
        if isinstance(old, bytes) and (signed or not spare and linked):
            self.exits, self.writable = {2}, set()
            return
        if path in (command.serial_file, *command.revoked):
            self.exits = {2}
            return
        early = self.exits or self.in_shards_way(command.report)
        if early and spare and not self.signing:
            self.exits |= {2}  # the run may end before it knows its files
            self.writable.add(path)
        elif path in taken or self.strays(command.report) or not spare and any(under(path, each) for each in guarded):
            self.exits = {2}
            self.writable.discard(path)
        elif self.disk.get(dirname(path)) != FOLDER or old == FOLDER:
            self.exits = {2}
        else:
            self.writable.add(path)
            if self.in_shards_way(command.report):
                self.exits = {2}
            elif path.endswith((".fsig", ".falcon")):  # it may be taken for a signature's place
                self.exits = {0, 1, 2}
