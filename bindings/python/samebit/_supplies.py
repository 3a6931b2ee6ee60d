"""Weights that the caller gives in place of a model's own."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samebit import _native
from samebit._errors import InvalidArgument


def _expect_pairs(*lists: Sequence[object]) -> None:
    if len({len(items) for items in lists}) > 1:
        raise InvalidArgument(f"the lists must be equally long, not {[len(x) for x in lists]}")


def _expect_new(names: Sequence[str]) -> None:
    for place, name in enumerate(names):
        if names.index(name) != place:
            raise InvalidArgument(f"{name!r} has been added already")


@dataclass(frozen=True, eq=False)
class Supplies:
    """Holds copies, so that a pickled session has the weights that it was made with."""

    initializers: tuple[tuple[str, NDArray[Any], bool], ...] = ()
    """Each with its name, and whether the model must have one of that name."""
    files: tuple[tuple[str, bytes], ...] = ()

    def with_initializers(
        self, names: Sequence[str], values: Sequence[object], is_required: bool
    ) -> "Supplies":
        _expect_pairs(names, values)
        _expect_new([entry[0] for entry in self.initializers] + list(names))
        added = ((name, np.array(x), is_required) for name, x in zip(names, values, strict=True))
        return replace(self, initializers=(*self.initializers, *added))

    def with_files(
        self, names: Sequence[str], buffers: Sequence[Any], lengths: Sequence[int]
    ) -> "Supplies":
        _expect_pairs(names, buffers, lengths)
        files = list(self.files)
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            view = memoryview(buffer).cast("B")
            if not 0 <= length <= len(view):
                raise InvalidArgument(
                    f"{name!r} is said to have {length} bytes, but has {len(view)}"
                )
            files.append((os.fsdecode(name), bytes(view[:length])))
        _expect_new([name for name, _ in files])
        return replace(self, files=tuple(files))

    def for_engine(self) -> _native.Supplies:
        supplies = _native.Supplies()
        for initializer in self.initializers:
            supplies.add_initializer(*initializer)
        for file in self.files:
            supplies.add_file(*file)
        return supplies
