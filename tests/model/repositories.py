"""Reads the indexes of package repositories as falcongpu(5) gives them, as far as the cases use them."""

import bz2
import gzip
import json
import lzma
import re
import zlib
from typing import NamedTuple
from xml.etree import ElementTree

UNPACKERS = {
    b"\x1f\x8b": gzip.decompress,
    b"\xfd7zXZ": lzma.decompress,
    b"BZh": bz2.decompress,
    b"]\0": lzma.decompress,
}
OCI_INDEXES = [
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
]
OCI_MANIFESTS = [
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
]


class Listed(NamedTuple):
    name: str
    digest: str
    leads: bool = False  # it is an index of further files


def clear_text(node):
    """What an OpenPGP cleartext signature wraps."""
    form = rb"-----BEGIN PGP SIGNED MESSAGE-----\n.*?\n\n(.*?\n)-----BEGIN PGP SIGNATURE-----.*END PGP SIGNATURE-----\n"
    wrapped = isinstance(node, bytes) and re.fullmatch(form, node, re.S)
    return wrapped and wrapped[1]


def text_of(node):
    """A list without its compression and its OpenPGP wrapping. A damaged one has no text."""
    if not isinstance(node, bytes):
        return b""
    unpack = next((unpack for magic, unpack in UNPACKERS.items() if node.startswith(magic)), bytes)
    try:
        text = unpack(node)
    except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error):
        return b""
    return clear_text(text) or text


def kind_of(text):
    """A list is known by its content. None stands for a list of checksums or paths."""
    marks = {b"Suite: ": "release", b"Package: ": "packages", b"<repomd": "repomd", b"<metadata": "primary"}
    marks |= {b'"packages"': "conda", b'"schemaVersion"': "oci"}
    return next((kind for mark, kind in marks.items() if mark in text), None)


def without_compression(name):
    return re.sub(r"\.(gz|xz|bz2|lzma)$", "", name)


def release(text):
    """A file appears once for each of its digests."""
    for digest, name in re.findall(r"^ (\w{64}|\w{128}) +\d+ (.*)$", text.decode(), re.M):
        yield Listed(name, digest, without_compression(name).rpartition("/")[2] in ("Packages", "Sources"))


def packages(text):
    """A Packages or a Sources index."""
    for stanza in text.decode().split("\n\n"):
        fields = dict(re.findall(r"^([\w-]+): (.*)$", stanza, re.M))
        if "Filename" in fields:
            yield Listed(fields["Filename"].removeprefix("./"), fields["SHA256"])
        for digest, name in re.findall(r"^ (\w{64}) \d+ (.*)$", stanza, re.M):
            yield Listed(f"{fields['Directory']}/{name}", digest)


def rpm(text):
    for item in ElementTree.fromstring(text):
        if (location := item.find("{*}location")) is not None:
            yield Listed(location.get("href"), item.findtext("{*}checksum"), item.get("type") == "primary")


def conda(text):
    members = json.loads(text)
    for name, package in (members["packages"] | members.get("packages.conda", {})).items():
        yield Listed(name, package["sha256"])


def oci(text):
    members = json.loads(text)
    for member in members.keys() & {"manifests", "config", "layers", "blobs"}:
        for each in [members[member]] if member == "config" else members[member]:
            algorithm, digest = each["digest"].split(":")
            leads = member == "manifests" and each.get("mediaType") in (None, *OCI_INDEXES, *OCI_MANIFESTS)
            yield Listed(f"blobs/{algorithm}/{digest}", digest, leads)


READERS = {"release": release, "packages": packages, "repomd": rpm, "primary": rpm, "conda": conda, "oci": oci}
LEADS_TO = {"release": "packages", "repomd": "primary", "oci": "oci"}
