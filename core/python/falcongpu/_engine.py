"""Where batches and jobs run."""

import functools
import operator
from collections.abc import Sequence
from ctypes import c_int
from typing import Literal

from ._library import Handle, Owner, c_text, check, library

BackendName = Literal["auto", "cpu", "gpu"]


class Engine(Owner):
    """A back end with a chosen number of threads or chosen GPUs. Pass it as any call's `backend`.

    "auto" keeps small batches on the CPU, and starts a GPU once there is enough work for one. "gpu" raises
    GpuError if there is none. With 0 threads there is one for each processor. In a child of fork(), every
    engine uses the CPU.
    """

    def __init__(self, backend: BackendName = "auto", threads: int = 0, devices: Sequence[int] = (0,)) -> None:
        if not all(0 <= operator.index(number) <= 1024 for number in (threads, *devices)):
            raise ValueError("threads and devices are numbers from 0 to 1,024")
        handle = Handle()
        numbers = (c_int * len(devices))(*devices)
        check(library.falcongpu_engine_open(c_text(backend), threads, numbers, len(numbers), handle))
        self._own(handle, library.falcongpu_engine_close)


Backend = BackendName | Engine
_shared_engine = functools.cache(Engine)


def engine_for(backend: Backend) -> Engine:
    return backend if isinstance(backend, Engine) else _shared_engine(backend)
