"""Values outside a session: their fingerprint, and ONNX's test data."""

import os
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

from samebit import _native
from samebit._errors import InvalidArgument


def fingerprint(values: Sequence[Any]) -> str:
    """32 hexadecimal digits that stand for the types, shapes and bits of a list of values.

    For the result of `InferenceSession.run`, they are the digits that `samebit run` prints.
    """
    if not isinstance(values, list | tuple):
        raise InvalidArgument(f"fingerprint takes a list of values, not a {type(values).__name__}")
    return _native.fingerprint(list(values))


class DataSet(NamedTuple):
    """The inputs of one run and its expected outputs, by name."""

    inputs: dict[str, Any]
    outputs: dict[str, Any]


def load_test_data(folder: str | os.PathLike[str]) -> DataSet:
    """Reads a data set in ONNX's test layout or, given a whole test case, its first data set.

    A file binds by the name inside it, and by its position only where it has none. Where the two
    disagree there is a warning, because other tools go by position alone.
    """
    inputs, outputs, notes = _native.read_test_data(os.fspath(folder))
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return DataSet(inputs, outputs)
