"""The lists that batches take and give."""

import contextlib
import itertools
import mmap
from array import array
from collections.abc import Iterable, Iterator, Sequence
from ctypes import c_size_t, sizeof
from typing import Any, NoReturn, overload

from ._buffers import Buffer, address_of, view_of
from ._library import Handle, List, Owner, check, library

Items = Iterable[Buffer] | Buffer
_WORD = "L"  # a size_t or an address, on Linux


def new_memory(size: int) -> memoryview:
    """Zeros, whose pages the library's threads then fetch in parallel."""
    if size < 2 << 20:
        return memoryview(bytearray(size))
    memory = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memoryview(memory)


class Signatures(Sequence[bytes]):
    """What sign_many gives: a sequence of signatures, which stay in one block of memory until one is asked for."""

    def __init__(self, count: int, stride: int) -> None:
        self._stride = stride
        self._rows = new_memory(count * stride)
        self._sizes = new_memory(count * sizeof(c_size_t)).cast("L")
        self.backend = ""
        """Where they were made: "cpu" or "gpu"."""

    @property
    def padded(self) -> memoryview:
        """All of them without a copy, as a 2-D buffer whose rows are filled with zeros to 666 or 1,280 bytes.

        If the keys were of one algorithm, each row is a valid signature in Falcon's padded form.
        """
        return self._rows.cast("B", (len(self), self._stride)) if len(self) else self._rows

    def __len__(self) -> int:
        return len(self._sizes)

    @overload
    def __getitem__(self, index: int) -> bytes: ...
    @overload
    def __getitem__(self, index: slice) -> list[bytes]: ...
    def __getitem__(self, index: int | slice) -> bytes | list[bytes]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        size = self._sizes[index]
        start = int(index) % len(self) * self._stride
        return self._rows[start : start + size].tobytes()

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Signatures | list) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)

    def __repr__(self) -> str:
        return f"<{len(self):,} Falcon signatures>"


class Verdicts(Sequence[bool]):
    """What verify_many gives: True for each valid signature. Ask `all()`; bool() of it raises TypeError."""

    def __init__(self, valid: bytes | bytearray, backend: str) -> None:
        self._valid = valid
        self.backend = backend
        """Where they were checked: "cpu" or "gpu"."""

    def all(self) -> bool:
        """Whether every signature is valid. With none at all it is False, since nothing was checked."""
        return len(self) != 0 and 0 not in self._valid

    def failures(self) -> list[int]:
        """The indices of those that are not valid."""
        found = [self._valid.find(0)]
        while found[-1] >= 0:
            found.append(self._valid.find(0, found[-1] + 1))
        return found[:-1]

    def __eq__(self, other: object) -> bool:
        return list(self) == list(other) if isinstance(other, Verdicts | list) else NotImplemented

    def __bool__(self) -> NoReturn:
        raise TypeError("verdicts are neither true nor false; ask verdicts.all()")

    def __len__(self) -> int:
        return len(self._valid)

    def __iter__(self) -> Iterator[bool]:
        return map(bool, self._valid)

    @overload
    def __getitem__(self, index: int) -> bool: ...
    @overload
    def __getitem__(self, index: slice) -> "Verdicts": ...
    def __getitem__(self, index: int | slice) -> "bool | Verdicts":
        return Verdicts(self._valid[index], self.backend) if isinstance(index, slice) else self._valid[index] == 1

    def __repr__(self) -> str:
        return f"<{self._valid.count(1):,} of {len(self):,} signatures valid>"


class Registered(Owner):
    """While this is open, a GPU verifies straight from that array or Signatures, without the CPU copying it.

    Register both the messages and the signatures. It pays only if the same memory is used for many batches.
    """

    def __init__(self, memory: Buffer | Signatures) -> None:
        view = view_of(memory._rows if isinstance(memory, Signatures) else memory)
        if not view.c_contiguous:
            raise ValueError("only memory in one piece can be registered")
        handle = Handle()
        check(library.falcongpu_buffer_register(address_of(view), view.nbytes, handle))
        self._own(handle, library.falcongpu_buffer_close, view)


def _rows_of(view: memoryview) -> tuple[List, object]:
    assert view.shape is not None and view.strides is not None
    count, size = view.shape[0], view.shape[1] * view.itemsize
    stride = size if view.c_contiguous else view.strides[0]
    if not view.c_contiguous and (stride < size or view.strides[1] != view.itemsize):
        view, stride = memoryview(view.tobytes()), size
    return List(count, address_of(view), stride if size else 0, None, size, None), view


def _pieces_of(items: Iterable[Buffer]) -> tuple[List, object]:
    pieces = [item if type(item) is bytes else view_of(item).tobytes() for item in items]
    joined = memoryview(b"".join(pieces))
    sizes = array(_WORD, map(len, pieces))
    starts = array(_WORD, itertools.accumulate(sizes, initial=address_of(joined)))
    return List(len(sizes), None, 0, starts.buffer_info()[0], 0, sizes.buffer_info()[0]), (joined, sizes, starts)


def list_of(items: Items) -> tuple[List, object]:
    """The list for C, and what must stay alive while it is used."""
    if isinstance(items, Signatures):
        return List(len(items), address_of(items._rows), items._stride, None, 0, address_of(items._sizes)), items
    anything: Any = items
    try:
        view = memoryview(anything)
    except TypeError:
        if isinstance(items, str):
            raise TypeError("a batch takes a sequence of bytes, not a str") from None
        return _pieces_of(anything)
    if view.ndim == 1 and view.format == "O":
        return _pieces_of(anything)
    if view.ndim != 2:
        raise TypeError(f"a batch takes a sequence of bytes or a 2-D buffer, not a {view.ndim}-D buffer")
    return _rows_of(view_of(view))
