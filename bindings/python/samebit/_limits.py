"""Bounds on what a model or a file may make samebit do. They hold for the whole process."""

from samebit import _native
from samebit._errors import InvalidArgument


def limits() -> dict[str, int]:
    """Each limit's value, by the name that docs/limits.md gives it."""
    return _native.limits()


def set_limit(name: str, value: int) -> None:
    """Holds from the next check on, in every thread."""
    if not 0 <= value < 2**64:
        raise InvalidArgument(f"the limit {name!r} cannot be {value}")
    _native.set_limit(name, value)
