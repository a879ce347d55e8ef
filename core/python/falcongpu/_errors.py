"""What the package raises, besides TypeError, ValueError, MemoryError and OSError."""

from typing import Any

Report = dict[str, Any]


class Error(Exception):
    """The base of this package's own exceptions. One that ended a job on files has its `report`."""

    report: Report | None = None


class InvalidSignature(Error):
    """The signature is not this key's signature of this message."""


class Rejected(Error):
    """Every file was checked, and some are not as they were signed. `report` says which."""

    report: Report


class InvalidKey(Error, ValueError):
    """The key is damaged, or is not a Falcon key of the kind that was asked for."""


class BadPassword(InvalidKey):
    """The key's password is wrong, or none was given."""


class GpuError(Error):
    """The GPU failed, or one was demanded and there is none."""
