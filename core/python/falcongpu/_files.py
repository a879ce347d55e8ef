"""Signing and verifying files, as the falcongpu command does."""

import json
import os
from collections.abc import Callable, Iterable
from ctypes import c_size_t, create_string_buffer
from typing import Any, NamedTuple

from ._engine import Backend, engine_for
from ._errors import Error, GpuError, Rejected, Report
from ._keys import PublicKey, SecretKey, handles_of
from ._library import AnyPath, Handle, JobProgress, Owner, Status, c_path, c_text, check, last_error, library

Paths = AnyPath | Iterable[AnyPath]
Options = list[tuple[str, bytes]]
_ENDINGS: dict[int, type[Exception]] = {Status.REJECTED: Rejected, Status.GPU_ERROR: GpuError}


class Progress(NamedTuple):
    """How far a job is. Each stage counts from zero, and a total of 0 is unknown."""

    stage: str
    files_done: int
    files: int
    bytes_done: int
    bytes: int


Watcher = Callable[[Progress], object]


class _Job(Owner):
    def __init__(self, backend: Backend, options: Options) -> None:
        engine, handle = engine_for(backend), Handle()
        check(library.falcongpu_job_open(engine._handle, handle))
        self._own(handle, library.falcongpu_job_close)
        for name, value in options:
            check(library.falcongpu_job_set(handle, name.encode(), value))

    def run(self, start: Any, keys: list[Any], kind: type[Owner], watcher: Watcher | None) -> Report:
        check(start(self._handle, handles_of(keys, kind), len(keys)))
        # Short waits let Python run its signal handlers. Any exception closes the job, which cancels it.
        while (status := library.falcongpu_job_wait(self._handle, 100)) == Status.RUNNING:
            if watcher is not None:
                watcher(self._progress())
        message = last_error()
        report = self._report()
        if status == Status.OK:
            return report
        failure: Any = _ENDINGS.get(status, Error)(message)
        failure.report = report
        raise failure

    def _progress(self) -> Progress:
        now = JobProgress()
        check(library.falcongpu_job_progress(self._handle, now))
        return Progress(now.stage.decode(), now.files_done, now.files, now.bytes_done, now.bytes)

    def _report(self) -> Report:
        text, size = create_string_buffer(0), c_size_t()
        while (status := library.falcongpu_job_report(self._handle, text, len(text), size)) == Status.TOO_SMALL:
            text = create_string_buffer(size.value)
        check(status)
        report: Report = json.loads(text.value)
        return report


def _each(option: str, paths: Paths | None) -> Options:
    listed = [] if paths is None else [paths] if isinstance(paths, str | bytes | os.PathLike) else paths
    return [(option, c_path(path)) for path in listed]


def _text(option: str, value: str | None) -> Options:
    return [] if value is None else [(option, c_text(value))]


def _selection(path: Paths, bundle: AnyPath | None, root: AnyPath | None, exclude: Paths) -> Options:
    single = [(option, c_path(value)) for option, value in (("bundle", bundle), ("root", root)) if value is not None]
    return _each("path", path) + _each("exclude", exclude) + single


def sign_files(
    path: Paths,
    keys: Iterable[SecretKey],
    bundle: AnyPath | None = None,
    note: str = "",
    *,
    root: AnyPath | None = None,
    exclude: Paths = (),
    sidecars: bool = False,
    hash: str | None = None,
    force: bool = False,
    backend: Backend = "auto",
    progress: Watcher | None = None,
) -> Report:
    """Signs a file or a folder, or several, and returns the report that falcongpu(5) describes.

    Each file gets a sidecar, FILE.fsig, unless `bundle` names one file for all the signatures; `sidecars` asks for
    both. The other options are those of `falcongpu sign`. Look at the report's "warnings", which are not printed.

    If any file cannot be signed, it raises Error, which has the `report`. `progress` is called ten times a second.
    An exception from it, or Ctrl-C, cancels the job; every file that was written is whole.
    """
    options = _selection(path, bundle, root, exclude) + _text("note", note) + _text("hash", hash)
    options += [(flag, b"true") for flag, wanted in (("sidecars", sidecars), ("force", force)) if wanted]
    with _Job(backend, options) as job:
        return job.run(library.falcongpu_job_start_signing, list(keys), SecretKey, progress)


def verify_files(
    path: Paths,
    keys: Iterable[PublicKey],
    bundle: AnyPath | None = None,
    note: str | None = None,
    *,
    root: AnyPath | None = None,
    exclude: Paths = (),
    backend: Backend = "auto",
    progress: Watcher | None = None,
) -> Report:
    """Checks files against their sidecars or a bundle, and returns the report only if all of them are valid.

    Any one of the keys is enough. With a `note`, any other note is rejected. It raises Rejected where the command
    would exit with 1, and Error where it would exit with 2; both have the `report`.
    """
    with _Job(backend, _selection(path, bundle, root, exclude) + _text("note", note)) as job:
        return job.run(library.falcongpu_job_start_verifying, list(keys), PublicKey, progress)
