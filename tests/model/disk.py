"""A folder's whole content as a value: a dict from each path to bytes, a Link, FOLDER or PIPE."""

import os
from dataclasses import dataclass
from posixpath import dirname

FOLDER, PIPE = "folder", "pipe"


@dataclass(frozen=True)
class Link:
    target: str


def under(path, folder):
    return not folder or path.startswith(folder + "/")


def lineage(name):
    """The name and each of its leading folders."""
    return [name, *lineage(dirname(name))] if name else []


def resolve(disk, path, follow=True):
    """Where the path leads; without `follow`, a link at its very end stays."""
    done, left, hops = [], path.split("/"), 0
    while left:
        part = left.pop(0)
        node = disk.get("/".join([*done, part]))
        if isinstance(node, Link) and (left or follow) and hops < 40:
            left, hops = node.target.split("/") + left, hops + 1
        elif part == "..":
            done = done[:-1]
        elif part != ".":
            done.append(part)
    return "/".join(done)


def remove(disk, path):
    for gone in [other for other in disk if other == path or under(other, path)]:
        del disk[gone]


def put(disk, path, node):
    remove(disk, path)
    disk.update(dict.fromkeys(lineage(path), FOLDER) | {path: node})


def load(folder, prefix=""):
    disk = {}
    for entry in os.scandir(folder):
        path = prefix + entry.name
        if entry.is_symlink():
            disk[path] = Link(os.readlink(entry))
        elif entry.is_dir():
            disk |= {path: FOLDER} | load(entry, path + "/")
        elif entry.is_file():
            with open(entry, "rb", buffering=0) as file:
                disk[path] = file.read()
        else:
            disk[path] = PIPE
    return disk


def store(folder, old, new):
    """Makes a folder that holds `old` hold `new`."""
    for path in sorted((path for path in old if old[path] != new.get(path)), reverse=True):
        (os.rmdir if old[path] == FOLDER else os.unlink)(f"{folder}/{path}")
    for path in sorted(path for path in new if new[path] != old.get(path)):
        node, place = new[path], f"{folder}/{path}"
        if isinstance(node, bytes):
            with open(place, "wb", buffering=0) as file:
                file.write(node)
        elif isinstance(node, Link):
            os.symlink(node.target, place)
        else:
            (os.mkdir if node == FOLDER else os.mkfifo)(place)
