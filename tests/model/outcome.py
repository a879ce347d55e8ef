"""How a file or a run ends, in the model."""

# A file's outcome is the exit status that it asks for.
GOOD, REJECTED, ERROR = frozenset([0]), frozenset([1]), frozenset([2])


class Refused(Exception):
    """The run ends with status 2 before it signs anything."""
