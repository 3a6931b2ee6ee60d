"""Values outside a session: their fingerprint, and ONNX's test data."""

from collections.abc import Sequence
from typing import Any

from samebit import _native
from samebit._errors import InvalidArgument


def fingerprint(values: Sequence[Any]) -> str:
    """32 hexadecimal digits that stand for the types, shapes and bits of a list of values.

    For the result of `InferenceSession.run`, they are the digits that `samebit run` prints.
    """
    if not isinstance(values, list | tuple):
        raise InvalidArgument(f"fingerprint takes a list of values, not a {type(values).__name__}")
    return _native.fingerprint(list(values))
