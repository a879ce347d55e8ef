"""Falcon, the post-quantum signature: one message, millions of them, or a tree of files.

>>> key = SecretKey.generate("falcon-512")
>>> key.public_key.verify(b"hello", key.sign(b"hello"))

Every call releases the GIL, and any thread may make one. Keys and signatures are those of the falcongpu command.
"""

from ._batches import Registered, Signatures, Verdicts
from ._engine import Engine
from ._errors import BadPassword, Error, GpuError, InvalidKey, InvalidSignature, Rejected
from ._files import Progress, sign_files, verify_files
from ._keys import PublicKey, SecretKey, sign_many, verify_many
from ._library import library as _library

__version__: str = _library.falcongpu_version().decode()
__all__ = [
    "BadPassword",
    "Engine",
    "Error",
    "GpuError",
    "InvalidKey",
    "InvalidSignature",
    "Progress",
    "PublicKey",
    "Registered",
    "Rejected",
    "SecretKey",
    "Signatures",
    "Verdicts",
    "sign_files",
    "sign_many",
    "verify_files",
    "verify_many",
]
