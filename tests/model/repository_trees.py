"""Seeded repositories in t/. Each maker returns the lists that a run may start from, with the top list first."""

import bz2
import gzip
import hashlib
import json
import lzma
from posixpath import dirname, join

from disk import put
from repositories import OCI_INDEXES, OCI_MANIFESTS

PACKERS = {
    "": bytes,
    ".gz": lambda content: gzip.compress(content, mtime=0),
    ".xz": lambda content: lzma.compress(content, preset=0),
    ".bz2": lambda content: bz2.compress(content, 1),
    ".lzma": lambda content: lzma.compress(content, lzma.FORMAT_ALONE, preset=0),
}


def digest(content, algorithm="sha256"):
    return hashlib.new(algorithm, content).hexdigest()


def package(disk, path):
    """Its content depends on its path, so that no file can pass for another."""
    put(disk, path, content := f"content of {path}\n".encode())
    return content


def stanza(name, content):
    return f"Package: p\nFilename: {name}\nSize: {len(content)}\nSHA256: {digest(content)}\n\n"


def publish(rng, disk, suite, indexes):
    """Writes some forms of each index, and a Release or an InRelease or both. Like a mirror, it leaves forms out."""
    algorithms = rng.choice([["sha256"], ["sha256"], ["sha256", "sha512"]])
    by_hash, copied, forms, lists = rng.random() < 0.5, rng.choice([0, 0.7]), {}, []
    for index, text in indexes.items():
        for number, ending in enumerate(rng.sample(list(PACKERS), rng.randint(1, 3))):
            content = forms[index + ending] = PACKERS[ending](text.encode())
            copies = [algorithm for algorithm in algorithms if rng.random() < copied]
            for each in copies:
                put(disk, join(suite, dirname(index), "by-hash", each.upper(), digest(content, each)), content)
            if number == 0 and not (by_hash and copies) or rng.random() < 0.5:
                put(disk, f"{suite}/{index}{ending}", content)
                lists += [f"{suite}/{index}{ending}"] * index.endswith(("Packages", "Sources"))
    release = "Suite: stable\n" + "Acquire-By-Hash: yes\n" * by_hash
    for algorithm in algorithms:
        release += f"{algorithm.upper()}:\n"
        release += "".join(f" {digest(content, algorithm)} {len(content)} {name}\n" for name, content in forms.items())
    signature = "-----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n"
    texts = {
        "Release": release,
        "InRelease": f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n{release}{signature}",
    }
    names = rng.sample(list(texts), rng.choice([1, 2, 2]))
    for name in names:
        put(disk, f"{suite}/{name}", texts[name].encode())
    return [f"{suite}/{names[0]}", *lists[:1]]


def debian(rng, disk):
    indexes = {}
    for machine in rng.sample(["amd64", "arm64"], rng.randint(1, 2)):
        names = [f"pool/p_{machine}.deb", "pool/q_all.deb"] + [f"pool/{machine}/same.deb"] * rng.randint(0, 1)
        indexes[f"main/binary-{machine}/Packages"] = "".join(stanza(name, package(disk, f"t/{name}")) for name in names)
    if rng.random() < 0.4:
        content = package(disk, "t/pool/source/p.dsc")
        listing = f"Checksums-Sha256:\n {digest(content)} {len(content)} p.dsc\n"
        indexes["main/source/Sources"] = f"Package: p\nDirectory: pool/source\n{listing}\n"
    if rng.random() < 0.5:
        indexes["main/Contents-all"] = "usr/bin/q  utils/q\n"
    return publish(rng, disk, "t/dists/stable", indexes)


def flat(rng, disk):
    """dpkg-scanpackages writes the paths from wherever it was run."""
    start = rng.choice(["./", "debs/"])
    index = "".join(stanza(start + name, package(disk, f"t/debs/{name}")) for name in ("p_amd64.deb", "q_all.deb"))
    return publish(rng, disk, "t/debs", {"Packages": index})


def rpm(rng, disk):
    algorithm, space = rng.choice(["sha256", "sha256", "sha512"]), "http://linux.duke.edu/metadata"

    def place(name, content):
        base = rng.choice(["", "", ' xml:base="../else"'])
        return f'<checksum type="{algorithm}">{digest(content, algorithm)}</checksum><location{base} href="{name}"/>'

    primary = f'<?xml version="1.0"?>\n<metadata xmlns="{space}/common">\n'
    for name in rng.sample(["Packages/p.rpm", "Packages/c++&q.rpm", "Packages/same.rpm", "extra/same.rpm"], 3):
        content = package(disk, f"t/{name}")
        size = rng.choice(["", f'<size package="{len(content)}" installed="1" archive="2"/>'])
        primary += f'<package type="rpm"><name>p</name>{place(name.replace("&", "&amp;"), content)}{size}</package>\n'
    repomd, lists = f'<?xml version="1.0"?>\n<repomd xmlns="{space}/repo"><revision>1</revision>\n', {}
    texts = {"primary": primary + "</metadata>\n", "filelists": "<filelists/>\n", "other": "<otherdata/>\n"}
    for kind in rng.sample(list(texts), 3):
        ending, text = rng.choice(list(PACKERS)), texts[kind].encode()
        name, content = f"repodata/{kind}.xml{ending}", PACKERS[ending](text)
        put(disk, lists.setdefault(kind, f"t/{name}"), content)
        unpacked = f'<open-checksum type="sha256">{digest(text)}</open-checksum><open-size>{len(text)}</open-size>'
        repomd += f'<data type="{kind}">{place(name, content)}{unpacked}<size>{len(content)}</size></data>\n'
    put(disk, "t/repodata/repomd.xml", f"{repomd}</repomd>\n".encode())
    return ["t/repodata/repomd.xml", lists["primary"]]


def conda(rng, disk):
    members = {"info": {"subdir": "noarch"}, "packages": {}, "packages.conda": {}, "removed": ["old-0.conda"]}
    for name in rng.sample(["p-1.tar.bz2", "q-1.tar.bz2", "p-1.conda", "r-2.conda"], rng.randint(1, 4)):
        content = package(disk, f"t/noarch/{name}")
        record = {"name": name[0], "md5": digest(content, "md5"), "sha256": digest(content), "size": len(content)}
        members["packages.conda" if name.endswith(".conda") else "packages"][name] = record
    ending = rng.choice(["", "", ".bz2"])
    put(disk, path := f"t/noarch/repodata.json{ending}", PACKERS[ending](json.dumps(members).encode()))
    return [path]


def oci(rng, disk):
    def blob(content, media_type):
        algorithm = rng.choice(["sha256"] * 5 + ["sha512"])
        put(disk, f"t/blobs/{algorithm}/{digest(content, algorithm)}", content)
        descriptor = {"digest": f"{algorithm}:{digest(content, algorithm)}", "size": len(content)}
        return descriptor | ({"mediaType": media_type} if media_type else {})

    def document(**members):
        return json.dumps({"schemaVersion": 2} | members).encode()

    def some(descriptors):
        return rng.sample(descriptors, rng.randint(1, min(2, len(descriptors))))

    layers = [blob(b"layer %d\n" % number, "application/vnd.oci.image.layer.v1.tar") for number in range(3)]
    known = []
    for number in range(rng.randint(1, 3)):
        config = blob(b'{"os":"linux","number":%d}' % number, "application/vnd.oci.image.config.v1+json")
        subject = {"subject": layers[2]} if rng.random() < 0.3 else {}  # which is not followed
        media_type = rng.choice([*OCI_MANIFESTS * 3, None, "application/vnd.example.unknown"])
        known.append(blob(document(config=config, layers=some(layers), **subject), media_type))
    for _ in range(rng.choice([0, 1, 2])):
        known.append(blob(document(manifests=[known[-1], *some(known)]), rng.choice([*OCI_INDEXES, None])))
    put(disk, "t/oci-layout", b'{"imageLayoutVersion":"1.0.0"}')
    put(disk, "t/index.json", document(manifests=[known[-1], *some(known)]))
    return ["t/index.json"]


def bag(rng, disk):
    """Some tools escape the names in a bag and some do not."""
    lines = ""
    for name in rng.sample(["data/a", "data/sub/a", "data/50%", "data/50%25", "data/new\nline", "data/b"], 4):
        bare = name == "data/50%25" and "50%" not in lines and rng.random() < 0.5
        written = name if bare else name.replace("%", "%25")
        if f"  {written}\n" not in lines:
            lines += f"{digest(package(disk, f't/{name}'))}  {written.replace(chr(10), '%0A')}\n"
    put(disk, "t/manifest-sha256.txt", lines.encode())
    return ["t/manifest-sha256.txt"]


MAKERS = [debian, rpm, oci, conda, debian, flat, bag]
