"""The section TRUST of falcongpu(1): which good signatures count, and whether they are enough."""

from dataclasses import dataclass, field
from itertools import product

import formats
from formats import ED25519, FINGERPRINT

# Stands for the clock. Every expiry in the cases is either long past or far beyond this.
NOW = "2050-01-01T00:00:00Z"
STATUSES = {"valid", "too-few-signers", "revoked", "expired", "too-old"}
OTHER = "another rejection"


def moment(when):
    return NOW if when in ("", "now") else formats.utc(when)


def expired(line, now=NOW):
    return line.expires is not None and line.expires <= now


def too_old(line, lowest):
    return lowest is not None and (line.serial is None or line.serial < lowest)


@dataclass
class Verdict:
    """What a report may say of one file."""

    statuses: set
    shown: set = field(default_factory=set)  # each is (signers, note, serial, expires)
    full: list = field(default_factory=list)  # the lines of every group that is enough

    @property
    def valid(self):
        return self.statuses == {"valid"}


def ways_to_show(group):
    """A key may have several lines on the same terms, and the manual does not say whose expiry counts."""
    keys = frozenset(line.key for line in group)
    for lines in product(*([line for line in group if line.key == key] for key in keys)):
        earliest = min(filter(None, (line.expires for line in lines)), default=None)
        yield keys, group[0].note, group[0].serial, earliest


class Policy:
    def __init__(self, command, read):
        self.keys, self.threshold, self.now = set(command.keys), command.threshold or 1, moment(command.at)
        self.kinds = [self.keys - ED25519] + [self.keys & ED25519] * bool(self.keys & ED25519)
        lists = [formats.revoked_in(read(path)) for path in command.revoked]
        self.revoked = {key for key in self.keys if any(FINGERPRINT[key] in each for each in filter(None, lists))}
        self.recorded, floors = {}, [command.min_serial]
        if command.serial_file:
            self.recorded = formats.serials_in(read(command.serial_file))
            floors += [0, *((self.recorded or {}).get(FINGERPRINT[key]) for key in self.keys - self.revoked)]
        self.lowest = max((floor for floor in floors if floor is not None), default=None)
        terms = self.threshold > 1 or command.min_serial is not None or command.serial_file or command.at
        self.refused = (
            None in lists
            or self.recorded is None
            or not self.enough(self.keys)
            or bool(command.raw and (terms or self.keys & ED25519))
        )

    def enough(self, keys):
        return all(len(kind & keys) >= self.threshold for kind in self.kinds)

    def objection(self, line):
        if line.key in self.revoked:
            return "revoked"
        if expired(line, self.now):
            return "expired"
        return "too-old" if too_old(line, self.lowest) else None

    def judge(self, good, others=False):
        """`good` are the given keys' lines that verify and fit the file; `others` says that some line does not."""
        groups = {}
        for line in good:
            if not self.objection(line):
                groups.setdefault((line.note, line.serial), []).append(line)
        if not groups:  # the manual ranks one key's objections, but not those of different keys
            return Verdict({*map(self.objection, good), *[OTHER] * (others or not good)})
        full = [group for group in groups.values() if self.enough({line.key for line in group})]
        highest = max((group[0].serial for group in full if group[0].serial is not None), default=None)
        shown = [group for group in full if group[0].serial == highest] or groups.values()
        ways = {way for group in shown for way in ways_to_show(group)}
        return Verdict({"valid" if full else "too-few-signers"}, ways, [line for group in full for line in group])

    def serials_after(self, verdict):
        """What the serial file may hold. The keys "that counted" may be the group shown, or all that are enough."""
        every = {FINGERPRINT[line.key]: line.serial for line in sorted(verdict.full, key=lambda line: line.serial or 0)}
        shown = [{FINGERPRINT[key]: serial for key in keys} for keys, _, serial, _ in verdict.shown]
        return [self.recorded | serials for serials in [every, *shown]]
