"""Times whole calls of the Python package on Falcon-512. See falcongpu-performance(7).

rates.py BACKEND THREADS COUNT   batches from a NumPy array
rates.py                         on one thread, single calls and batches beside pqcrypto
"""

import os
import statistics
import sys
import time
from collections.abc import Callable

import falcongpu
import numpy

ROUNDS = 5


def show(name: str, count: int, call: Callable[[], object]) -> None:
    """The first call only warms up. Freeing a call's result is not timed."""
    call()
    rates = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        result = call()
        rates.append(count / (time.perf_counter() - start))
        del result
    median = statistics.median(rates)
    print(f"{name:28} {median:11.0f} a second, spread {(max(rates) - min(rates)) / median:.0%}")


def require(holds: bool) -> None:
    if not holds:
        sys.exit("rates.py: a signature did not verify")


def time_arrays(engine: falcongpu.Engine, count: int) -> None:
    key = falcongpu.SecretKey.generate()
    messages = numpy.frombuffer(os.urandom(count * 64), numpy.uint8).reshape(count, 64)
    show("sign_many", count, lambda: key.sign_many(messages, engine))
    signatures = key.sign_many(messages, engine)

    def verify() -> None:
        require(key.public_key.verify_many(messages, signatures, engine).all())

    show("verify_many", count, verify)
    with falcongpu.Registered(messages), falcongpu.Registered(signatures):
        show("verify_many, registered", count, verify)


def time_beside_pqcrypto(count: int = 2000) -> None:
    from pqcrypto.sign import falcon_512

    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    key, engine = falcongpu.SecretKey.generate(), falcongpu.Engine("cpu", threads=1)
    public = key.public_key
    raw_secret, raw_public = key.export(), bytes(public)
    messages = [os.urandom(64) for _ in range(count)]
    signatures = list(key.sign_many(messages, engine))
    pairs = list(zip(messages, signatures, strict=True))

    def verify_each() -> None:
        for pair in pairs:
            public.verify(*pair)

    show("pqcrypto sign", count // 10, lambda: [falcon_512.sign(raw_secret, each) for each in messages[::10]])
    show("sign", count // 2, lambda: [key.sign(each) for each in messages[::2]])
    show("sign_many", count, lambda: list(key.sign_many(messages, engine)))
    show("pqcrypto verify", count, lambda: require(all(falcon_512.verify(raw_public, *pair) for pair in pairs)))
    show("verify", count, verify_each)
    show("verify_many", count, lambda: require(public.verify_many(messages, signatures, engine).all()))


match sys.argv[1:]:
    case []:
        time_beside_pqcrypto()
    case ["auto" | "cpu" | "gpu" as backend, threads, items]:
        time_arrays(falcongpu.Engine(backend, int(threads)), int(items))
    case _:
        sys.exit(__doc__)
