"""Signing and verifying files, as the falcongpu command does."""

import json
import operator
import os
from collections.abc import Callable, Iterable
from ctypes import c_size_t, create_string_buffer
from datetime import date, datetime, timedelta, timezone
from typing import Any, NamedTuple

from ._engine import Backend, engine_for
from ._errors import Error, GpuError, Rejected, Report
from ._keys import PublicKey, SecretKey, handles_of
from ._library import AnyPath, Handle, JobProgress, Owner, Status, c_path, c_text, check, last_error, library

Paths = AnyPath | Iterable[AnyPath]
When = str | date | timedelta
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


_running: set["_Job"] = set()


class _Job(Owner):
    def __init__(self, backend: Backend, options: Options) -> None:
        engine, handle = engine_for(backend), Handle()
        check(library.falcongpu_job_open(engine._handle, handle))
        self._own(handle, library.falcongpu_job_close)
        for name, value in options:
            check(library.falcongpu_job_set(handle, name.encode(), value))

    def run(self, start: Any, keys: list[Any], kind: type[Owner], watcher: Watcher | None) -> Report:
        if not (watcher is None or callable(watcher)):
            raise TypeError("progress must be a function")
        _running.add(self)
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

    def close(self) -> None:
        super().close()
        _running.discard(self)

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


def _finish_jobs() -> None:
    """fork() waits for them anyway, but would do so with the GIL held, which stops every thread."""
    for job in _running.copy():
        library.falcongpu_job_wait(job._handle, -1)


os.register_at_fork(before=_finish_jobs, after_in_child=_running.clear)


def _each(**options: Paths) -> Options:
    """Those that may repeat take one value or several."""
    return [
        (name.replace("_", "-"), c_path(value))
        for name, given in options.items()
        for value in ([given] if isinstance(given, str | bytes | os.PathLike) else given)
    ]


def _paths(**options: AnyPath | None) -> Options:
    return [(name.replace("_", "-"), c_path(path)) for name, path in options.items() if path is not None]


def _text_for(value: When | int) -> str:
    if isinstance(value, timedelta):
        value = datetime.now(timezone.utc) + value
    if isinstance(value, datetime) and value.utcoffset() is None:
        raise ValueError(f"the time {value} has no time zone")
    return (
        value.isoformat()
        if isinstance(value, date)
        else value
        if isinstance(value, str)
        else str(operator.index(value))
    )


def _values(**options: When | int | None) -> Options:
    return [(name.replace("_", "-"), c_text(_text_for(value))) for name, value in options.items() if value is not None]


def _texts(**options: str | None) -> Options:
    return [(name, c_text(value)) for name, value in options.items() if value is not None]


def _flags(**options: bool) -> Options:
    for name, wanted in options.items():
        if not isinstance(wanted, bool):
            raise TypeError(f"{name} is True or False, not {wanted!r}")
    return [(name.replace("_", "-"), b"true") for name, wanted in options.items() if wanted]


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
    serial: int | None = None,
    expires: When | None = None,
    only_new: bool = False,
    add: bool = False,
    min_serial: int | None = None,
    drop_key: str | Iterable[str] = (),
    dry_run: bool = False,
    follow_links: bool = False,
    backend: Backend = "auto",
    progress: Watcher | None = None,
) -> Report:
    """Signs a file or a folder, or several, and returns the report that falcongpu(5) describes.

    Each file gets a sidecar, FILE.fsig, unless `bundle` names one file for all the signatures; `sidecars` asks for
    both. The other options are those of `falcongpu sign`; `expires` may also be a date, a datetime with a zone, or a
    timedelta from now. Look at the report's "warnings", which are not printed.

    If any file cannot be signed, it raises Error, which has the `report`. `progress` is called ten times a second.
    An exception from it, or Ctrl-C, cancels the job; every file that was written is whole.
    """
    options = _each(path=path, exclude=exclude, drop_key=drop_key) + _paths(bundle=bundle, root=root)
    options += _texts(note=note, hash=hash) + _values(serial=serial, expires=expires, min_serial=min_serial)
    options += _flags(sidecars=sidecars, force=force, only_new=only_new, add=add, dry_run=dry_run)
    options += _flags(follow_links=follow_links)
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
    threshold: int = 1,
    revoked: Paths = (),
    min_serial: int | None = None,
    serial_file: AnyPath | None = None,
    at: When | None = None,
    follow_links: bool = False,
    backend: Backend = "auto",
    progress: Watcher | None = None,
) -> Report:
    """Checks files against their sidecars or a bundle, and returns the report only if all of them are valid.

    By default any one Falcon key is enough. With a `note`, any other note is rejected. The other options are those of
    `falcongpu verify`; `revoked` is the path of a file of fingerprints. It raises Rejected where the command would
    exit with 1, and Error where it would exit with 2; both have the `report`.
    """
    options = _each(path=path, exclude=exclude, revoked=revoked) + _texts(note=note)
    options += _paths(bundle=bundle, root=root, serial_file=serial_file) + _flags(follow_links=follow_links)
    with _Job(backend, options + _values(threshold=threshold, min_serial=min_serial, at=at)) as job:
        return job.run(library.falcongpu_job_start_verifying, list(keys), PublicKey, progress)
