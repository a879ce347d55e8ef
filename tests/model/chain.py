"""Which files a list leads to, and which of them a run takes: SIGNED LISTS AND REPOSITORIES in falcongpu(1)."""

import re
from posixpath import basename, dirname, join

import formats
import repositories
from disk import resolve
from outcome import ERROR, GOOD, REJECTED


def default_root(path, kind):
    folder = dirname(path)
    if kind in ("release", "packages") and "/dists/" in path:
        return path.rpartition("/dists/")[0]
    return dirname(folder) if kind in ("repomd", "primary") and basename(folder) == "repodata" else folder


class Chain:
    """Fills in a Model's entries from its list."""

    def __init__(self, model):
        self.model, self.command = model, model.command
        self.indexes = set()  # names that are checked even if the run takes only some files
        self.asides = set()  # what a Release or repomd.xml lists, which does not count for --ignore-missing
        self.absent = []  # for each index that is not there, its forms
        self.left = {}  # the entries that are skipped
        self.other_release = None  # the InRelease beside a Release, or the reverse

    def gather(self, text):
        model = self.model
        if model.kind == "release":
            self.follow_release(text)
        elif model.kind:
            self.follow(model.kind, text, dirname(model.list))
        else:
            self.add_plain(text)
        if self.command.operands:
            self.take_operands()
        elif self.command.ignore_missing:
            self.take_present()
        for forms in self.absent:
            self.miss(forms)

    def there(self, folder, name):
        return self.model.read(join(folder, name), False) is not None

    def add_plain(self, text):
        model, listed = self.model, list(formats.list_entries(text))
        bag = re.fullmatch(r"(tag)?manifest-.*\.txt", basename(model.list))
        meanings = {name: formats.bag_name(name) if bag else name.replace("\\", "/").strip(" ") for name, *_ in listed}
        for name, digest, exact in listed:
            second = meanings[name]
            if bag:
                readings = [second] if name in meanings.values() else [name, second]
            else:
                readings = [name] if exact or second in meanings else [name, second]
            for reading in [each for each in readings if self.there(model.root, each)] or readings[-1:]:
                model.add_listed(model.root, reading, digest)

    def follow(self, kind, text, folder):
        """`folder` holds the index whose text this is."""
        model = self.model
        for name, digest, leads in repositories.READERS[kind](text):
            if kind == "packages":
                self.add_package(name, digest, folder)
            elif name not in self.indexes:
                entry = model.add_listed(model.root, name, digest)
                self.asides |= {name} if kind == "repomd" else set()
                if leads and not model.excluded(name):
                    self.open_index([entry], [entry] * self.there(model.root, name), repositories.LEADS_TO[kind])

    def add_package(self, name, digest, folder):
        model, starts = self.model, [self.model.root]
        if not self.command.root and not re.search("/dists/.*/(binary-[^/]*|source)$", folder):
            starts += [folder] + [dirname(folder)] * name.startswith(basename(folder) + "/")
        places = sorted({start for start in starts if self.there(start, name)}) or starts[:1]
        entry = model.add_listed(places[0], name, digest)
        for start in places[1:]:
            model.add_twin(entry, join(start, name))

    def open_index(self, forms, present, kind):
        """Reads the first present form that matches."""
        model = self.model
        self.indexes |= {form.name for form in present or forms}
        for form in present or forms:
            form.shared = True
            if not model.ours(form.name):
                model.either.setdefault(form.name, set()).add("other-shard")
        sound = [form for form in present if not model.content(form)]
        model.unread |= not sound
        # The manual gives no order among by-hash copies.
        first = sound if sound and sound[0] not in forms else sound[:1]
        if self.command.operands and sound:  # "check only those", or "all that are present must match"
            for form in present:
                if form not in forms or form.name > sound[0].name and sound[0] in forms:
                    model.either.setdefault(form.name, set()).add("not-named")
        if not present:
            self.absent.append(forms)
        elif self.command.checksums and kind == "packages":
            model.groups.append({form.name for form in first or present})
        if sound:
            folder = dirname(join(dirname(model.list), forms[0].name))
            self.follow(kind, repositories.text_of(sound[0].node), folder)

    def follow_release(self, text):
        model, suite, indexes, copies = self.model, dirname(self.model.list), {}, {}
        for name, digest, leads in sorted(repositories.release(text)):
            model.add_listed(suite, name, digest)
            if not model.excluded(name):
                indexes.setdefault((repositories.without_compression(name), leads), {})[name] = model.entries[name]
                copy = join(dirname(name), f"by-hash/SHA{len(digest) * 4}", digest)
                if self.command.checksums and self.there(suite, copy):
                    copies.setdefault(name, []).append(model.add_listed(suite, copy, digest))
        self.asides |= model.entries.keys()
        for (_, leads), forms in indexes.items():
            present = [form for name, form in forms.items() if self.there(suite, name)]
            if b"\nAcquire-By-Hash: yes\n" in text:
                present += [copy for name in forms for copy in copies.get(name, []) if not model.excluded(copy.name)]
            for name in [name for name, form in forms.items() if present and form not in present]:
                self.leave(name, "other-form", *self.reasons_to_leave())
            if leads and self.command.checksums:
                self.open_index(list(forms.values()), present, "packages")
            elif not present:
                self.absent.append(list(forms.values()))
        if self.command.checksums:
            self.compare_releases(text)

    def compare_releases(self, text):
        model = self.model
        name = "Release" if basename(model.list) == "InRelease" else "InRelease"
        path = self.other_release = join(dirname(model.list), name)
        model.digested.add(resolve(model.disk, path))
        if self.there("", path) and model.excluded(name):
            model.skip(name)
        elif self.there("", path):
            other = model.read(path)
            same = text == (other if name == "Release" else repositories.clear_text(other))
            model.files[name] = GOOD if same else REJECTED if isinstance(other, bytes) else REJECTED | ERROR

    def miss(self, forms):
        """One form of an absent index is reported, and the manual does not say which."""
        model, names = self.model, {form.name for form in forms} & self.model.entries.keys()
        for name in names:
            model.either.setdefault(name, set()).update(["other-form"] * (len(forms) > 1))
        if names and (names <= self.indexes or not self.command.shard):
            model.groups.append(names)

    # Taking only some files

    def reasons_to_leave(self):
        return ["not-named"] * bool(self.command.operands) + ["absent"] * self.command.ignore_missing

    def leave(self, name, *reasons):
        entry = self.left[name] = self.model.entries.pop(name)
        self.model.skip(name, *reasons, *self.model.reasons(entry))

    def listed(self):
        return self.model.entries | self.left

    def files(self):
        """The entries that are neither indexes nor the list."""
        model = self.model
        own = [model.list, model.list + ".fsig"]  # under any other name, they are files like the rest
        names = [name for name in model.entries if name not in self.indexes and join(model.root, name) not in own]
        return {name: model.entries[name] for name in names}

    def take_present(self):
        model = self.model
        other_forms = {form.name for forms in self.absent if len(forms) > 1 for form in forms}
        for name in [name for name, entry in self.files().items() if entry.path not in model.disk]:
            self.leave(name, "absent", *["other-form"] * (name in other_forms))
        model.idle = all(name in self.asides or model.excluded(name) for name in self.files())

    def take_operands(self):
        model, files, named, elsewhere = self.model, self.files(), set(), {}
        operands = [path for path in self.command.operands if path not in (model.list, model.list + ".fsig")]
        model.namesakes = bool(model.twins)
        while model.twins:  # a download lies at one place, and only that one is looked at
            if (twin := model.twins.pop()).path in [resolve(model.disk, path, False) for path in operands]:
                model.entries[twin.name] = twin
        for path in operands:
            place = resolve(model.disk, path, False)
            if names := {name for name, entry in self.listed().items() if entry.path == place}:
                named |= names
            elif path == self.other_release and basename(path) in model.files:  # it is compared, though not listed
                model.files[basename(path)] |= REJECTED
                named.add(basename(path))
            else:
                alike = [entry for name, entry in self.listed().items() if basename(name) == basename(path)]
                elsewhere[path] = alike[0] if len(alike) == 1 and self.there("", path) else None
        model.idle = all(map(model.excluded, [*named, *map(basename, elsewhere)]))
        for name in named & self.left.keys():
            model.entries[name] = self.left.pop(name)
            del model.skipped[name]
        for name in files.keys() - named:
            self.leave(name, "not-named", *["other-form"] * (name in self.asides))
        for entry in filter(None, elsewhere.values()):  # the download stands for it in the report
            model.skipped.pop(entry.name, None)
            model.optional.add(entry.name)
        unfound = [path for path, entry in elsewhere.items() if not entry and not model.excluded(basename(path))]
        lacking = self.indexes & {form.name for forms in self.absent for form in forms} - named
        if not unfound:
            for name in lacking:
                self.leave(name, "not-named", "absent", "other-form")
        elif lacking and not any(self.there("", path) for path in unfound):
            model.may_refuse = True  # there was no file to look for
        for name in named & model.entries.keys():
            model.entries[name].shared |= model.entries[name].node is None
        for path, entry in elsewhere.items():
            model.add_operand(path, entry)
