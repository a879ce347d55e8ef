"""The addresses of Python's buffers."""

import ctypes
import re
from ctypes import POINTER, Structure, c_char_p, c_int, c_ssize_t, c_void_p, py_object
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import typing_extensions

    class NumPyArray(Protocol):
        """It is a buffer too, but its type hints say so only from Python 3.12."""

        @property
        def __array_interface__(self) -> object: ...

    Buffer = typing_extensions.Buffer | NumPyArray
else:
    Buffer = Any

__all__ = ["Buffer", "address_of", "flat_bytes", "view_of"]


class _PyBuffer(Structure):
    _fields_ = [
        ("buf", c_void_p),
        ("obj", c_void_p),
        ("len", c_ssize_t),
        ("itemsize", c_ssize_t),
        ("readonly", c_int),
        ("ndim", c_int),
        ("format", c_char_p),
        *((name, c_void_p) for name in ("shape", "strides", "suboffsets", "internal")),
    ]


# ctypes itself gives the address of writable buffers only.
_get_buffer = ctypes.PYFUNCTYPE(c_int, py_object, POINTER(_PyBuffer), c_int)(("PyObject_GetBuffer", ctypes.pythonapi))
_release_buffer = ctypes.PYFUNCTYPE(None, POINTER(_PyBuffer))(("PyBuffer_Release", ctypes.pythonapi))
_WITH_STRIDES = 0x18


def address_of(view: memoryview) -> int:
    """It holds for as long as the view does."""
    described = _PyBuffer()
    _get_buffer(view, described, _WITH_STRIDES)
    _release_buffer(described)
    return int(described.buf or 0)


# Python objects, C pointers and text, once a record's field names are taken out.
_NOT_BYTES = re.compile(r"[OPXuwz&]|Z(?![dfg])")


def view_of(data: Any) -> memoryview:
    if isinstance(data, str):
        raise TypeError("expected bytes, not a str; encode it first")
    view = memoryview(data)
    if view.format != "B" and _NOT_BYTES.search(re.sub(":[^:]*:", "", view.format)):
        raise TypeError(f"expected bytes or numbers, but this {type(data).__name__} holds addresses or text")
    return view


def flat_bytes(data: Buffer) -> tuple[bytes | int, int, object]:
    """What to pass for a pointer, the size, and what must stay alive meanwhile."""
    if type(data) is bytes:
        return data, len(data), data
    view = view_of(data)
    return (address_of(view) if view.c_contiguous else view.tobytes()), view.nbytes, view
