"""falcongpu.h as ctypes sees it."""

import ctypes
import enum
import os
import weakref
from ctypes import POINTER, Structure, c_char_p, c_int, c_size_t, c_uint, c_uint8, c_uint64, c_void_p
from pathlib import Path
from types import TracebackType
from typing import Any, TypeVar

from ._errors import BadPassword, Error, GpuError, InvalidKey, Rejected

AnyPath = str | bytes | os.PathLike[str] | os.PathLike[bytes]
SIGNATURE_ROOM = 1280


class Status(enum.IntEnum):
    OK = 0
    REJECTED = 1
    RUNNING = 2
    BAD_ARGUMENT = 3
    BAD_HANDLE = 4
    TOO_SMALL = 5
    BAD_KEY = 6
    BAD_PASSWORD = 7
    NOT_FOUND = 8
    EXISTS = 9
    FILE_ERROR = 10
    GPU_ERROR = 11
    OUT_OF_MEMORY = 12


EXCEPTIONS: dict[int, type[Exception]] = {
    Status.REJECTED: Rejected,
    Status.BAD_ARGUMENT: ValueError,
    Status.BAD_HANDLE: ValueError,
    Status.BAD_KEY: InvalidKey,
    Status.BAD_PASSWORD: BadPassword,
    Status.NOT_FOUND: FileNotFoundError,
    Status.EXISTS: FileExistsError,
    Status.FILE_ERROR: OSError,
    Status.GPU_ERROR: GpuError,
    Status.OUT_OF_MEMORY: MemoryError,
}


class Handle(Structure):
    _fields_ = [("id", c_uint64)]


class List(Structure):
    _fields_ = [
        ("count", c_size_t),
        ("rows", c_void_p),
        ("stride", c_size_t),
        ("pointers", c_void_p),
        ("size", c_size_t),
        ("sizes", c_void_p),
    ]


class KeyInfo(Structure):
    _fields_ = [("algorithm", c_char_p), ("signature_size", c_size_t), ("fingerprint", c_uint8 * 32)]


class JobProgress(Structure):
    _fields_ = [("stage", c_char_p), *((name, c_uint64) for name in ("files_done", "files", "bytes_done", "bytes"))]


_HANDLES, _SIZE, _LIST = POINTER(Handle), POINTER(c_size_t), POINTER(List)
_BYTES = [c_void_p, c_size_t]
_OUTPUT = [c_void_p, c_size_t, _SIZE]
_ARGUMENTS: dict[str, list[Any]] = {
    "engine_open": [c_char_p, c_uint, POINTER(c_int), c_size_t, _HANDLES],
    "secret_key_generate": [c_char_p, _HANDLES],
    "secret_key_generate_many": [Handle, c_char_p, _HANDLES, c_size_t],
    "secret_key_load": [c_char_p, c_char_p, _HANDLES],
    "secret_key_load_many": [c_char_p, c_char_p, _HANDLES, c_size_t, _SIZE],
    "secret_key_import": [*_BYTES, c_char_p, _HANDLES],
    "secret_key_export": [Handle, *_OUTPUT],
    "secret_key_save": [Handle, c_char_p, c_char_p],
    "secret_key_public": [Handle, _HANDLES],
    "public_key_load": [c_char_p, _HANDLES],
    "public_key_load_many": [c_char_p, _HANDLES, c_size_t, _SIZE],
    "public_key_import": [*_BYTES, _HANDLES],
    "public_key_export": [Handle, *_OUTPUT],
    "public_key_save": [Handle, c_char_p],
    "public_key_describe": [Handle, POINTER(KeyInfo)],
    "sign": [Handle, *_BYTES, *_OUTPUT],
    "verify": [Handle, *_BYTES, *_BYTES],
    "sign_many": [Handle, _HANDLES, c_size_t, _LIST, c_void_p, c_size_t, c_void_p, c_size_t],
    "verify_many": [Handle, _HANDLES, c_size_t, _LIST, _LIST, c_void_p, c_size_t],
    "buffer_register": [*_BYTES, _HANDLES],
    "job_open": [Handle, _HANDLES],
    "job_set": [Handle, c_char_p, c_char_p],
    "job_start_signing": [Handle, _HANDLES, c_size_t],
    "job_start_verifying": [Handle, _HANDLES, c_size_t],
    "job_wait": [Handle, c_int],
    "job_progress": [Handle, POINTER(JobProgress)],
    "job_report": [Handle, *_OUTPUT],
    **{f"{kind}_close": [Handle] for kind in ("engine", "secret_key", "public_key", "buffer", "job")},
}

library = ctypes.CDLL(str(Path(__file__).with_name("libfalcongpu.so")))
for _name, _types in _ARGUMENTS.items():
    getattr(library, f"falcongpu_{_name}").argtypes = _types
for _name in ("version", "last_error", "last_backend"):
    getattr(library, f"falcongpu_{_name}").restype = c_char_p


def last_error() -> str:
    message: bytes = library.falcongpu_last_error()
    return message.decode(errors="replace")


def last_backend() -> str:
    name: bytes = library.falcongpu_last_backend()
    return name.decode()


def check(status: int) -> None:
    if status != Status.OK:
        raise EXCEPTIONS.get(status, Error)(last_error())


def c_text(text: str | bytes) -> bytes:
    """C would silently end it at a NUL."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"expected text, not {type(text).__name__}")
    encoded = text.encode() if isinstance(text, str) else text
    if b"\0" in encoded:
        raise ValueError("embedded null byte")
    return encoded


def c_path(path: AnyPath) -> bytes:
    return c_text(os.fsencode(path))


Self = TypeVar("Self", bound="Owner")


class Owner:
    """Holds a handle until it is closed, left by a `with` block, or collected."""

    _handle: Handle

    def _own(self, handle: Handle, close: Any, *kept_until_closed: object) -> None:
        self._handle = Handle(handle.id)
        self._finalizer = weakref.finalize(self, _close, close, self._handle, kept_until_closed)
        self._finalizer.atexit = False  # the library closes what is left, after the last of Python's exit handlers

    @property
    def closed(self) -> bool:
        return not self._finalizer.alive

    def close(self) -> None:
        """Gives it up now. Using it afterwards raises ValueError."""
        self._finalizer()

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError(f"{type(self).__name__} objects cannot be pickled or copied")


def _close(close: Any, handle: Handle, _kept: object) -> None:
    close(handle)
