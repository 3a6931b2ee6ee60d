"""A language model's session, what its inputs mean, and which ways of running it keep its bits."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from samebit import _native
from samebit._errors import Unsupported
from samebit._generation.export import Export
from samebit._session import InferenceSession, NodeArg

Array = NDArray[Any]

CHUNK = 256
"""The most tokens in one run. It bounds the memory that a long prompt takes."""

# With one of these, a token's bits may depend on the other tokens of its run. The first three take
# one scale from all of them. Exporters use If to choose rotary tables by the run's last position.
_COUPLING_OPERATORS = {
    "DynamicQuantizeLinear",
    "com.microsoft.DynamicQuantizeMatMul",
    "com.microsoft.DynamicQuantizeLSTM",
    "If",
}
_BFLOAT16 = 16
"""ONNX's code for the type, which NumPy does not know by name."""
_ROLES = ("input_ids", "attention_mask", "position_ids", "use_cache_branch", "num_logits_to_keep")


class Kind(Enum):
    SHARED = auto()
    """Keys or values in a buffer with spare rows, which a run updates in place."""
    WINDOW = auto()
    """The same, but the buffer keeps its size and drops the oldest tokens."""
    GROWING = auto()
    """Keys or values that each run gives back as a longer tensor."""
    STATE = auto()
    """A tensor that each run replaces."""


@dataclass(frozen=True)
class Slot:
    """An input that carries the past, and the output that updates it."""

    past: str
    present: str
    kind: Kind
    shape: tuple[int, ...]
    """For one sequence without tokens. Keys and values are [row, head, token, element]."""
    dtype: np.dtype[Any]


def _dtype_of(value: NodeArg) -> np.dtype[Any]:
    name = value.type.removeprefix("tensor(").removesuffix(")")
    if name == "bfloat16":
        return _native.dtype_of(_BFLOAT16)
    try:
        return np.dtype("float32" if name == "float" else name)
    except TypeError as error:
        raise Unsupported(f"the input {value.name!r} cannot be a {value.type}") from error


def _match(name: str, templates: Mapping[str, str]) -> tuple[int, str] | None:
    """The layer of an input, and the output that goes with it."""
    for past, present in templates.items():
        if found := re.fullmatch(r"(\d+)".join(map(re.escape, past.split("%d", 1))), name):
            layer = found[1] if found.lastindex else "0"
            return int(layer), present.replace("%d", layer)
    return None


def _slot_of(value: NodeArg, export: Export, shares_buffers: bool) -> Slot:
    dtype, declared = _dtype_of(value), value.shape
    sizes: list[int | str | None]
    if found := _match(value.name, export.states):
        kind, sizes = Kind.STATE, [1, *declared[1:]]
    elif (found := _match(value.name, export.caches)) and len(declared) == 4:
        window = export.windows.get(found[0], 0) if shares_buffers else 0
        kind = Kind.WINDOW if window else Kind.SHARED if shares_buffers else Kind.GROWING
        # A cache of uint8 holds two 4-bit elements in each byte.
        width = export.head_size and export.head_size // (2 if dtype == np.uint8 else 1)
        sizes = [
            1,
            declared[1] if isinstance(declared[1], int) else export.key_heads,
            window and window + CHUNK,
            declared[3] if isinstance(declared[3], int) else width,
        ]
    else:
        raise Unsupported(f"cannot generate text with a model that has the input {value}")
    shape = tuple(size for size in sizes if isinstance(size, int))
    if len(shape) != len(sizes):
        raise Unsupported(f"neither the model nor its configuration gives the sizes of {value}")
    return Slot(value.name, found[1], kind, shape, dtype)


class Decoder:
    def __init__(self, export: Export, session: InferenceSession) -> None:
        self.session = session
        operators = _native.count_operators(str(export.model)).keys()
        inputs = {value.name: value for value in session.get_inputs()}
        outputs = {value.name: value for value in session.get_outputs()}
        self._inputs = {
            role: (value, _dtype_of(value))
            for role in _ROLES
            if (value := inputs.pop(export.names.get(role, role), None))
        }
        self.logits = export.names.get("logits", "logits")
        if "input_ids" not in self._inputs or self.logits not in outputs:
            raise Unsupported(
                f"{str(export.model)!r} is not a language model that takes input_ids "
                "and gives logits"
            )
        shares_buffers = export.shares_buffers and "com.microsoft.GroupQueryAttention" in operators
        self.slots = [_slot_of(value, export, shares_buffers) for value in inputs.values()]
        if not self.slots or any(slot.present not in outputs for slot in self.slots):
            raise Unsupported(
                f"{str(export.model)!r} does not take and give back a cache; "
                "export it for the task text-generation-with-past"
            )

        kinds = {slot.kind for slot in self.slots}
        logits_shape = outputs[self.logits].shape
        # A state in half precision is rounded between runs, but not between the tokens of one.
        is_coupled = not _COUPLING_OPERATORS.isdisjoint(operators) or any(
            slot.kind is Kind.STATE and slot.dtype.itemsize < 4 for slot in self.slots
        )
        self.vocabulary = next((size for size in logits_shape[2:] if isinstance(size, int)), None)
        self.chunk = 1 if is_coupled else CHUNK
        self.scored_chunk = 1 if logits_shape[1:2] == [1] else min(self.chunk, 64)
        """The most tokens in a run that gives the logits of each."""
        self.can_rewind = kinds <= {Kind.SHARED, Kind.GROWING}
        self.can_speculate = self.can_rewind and self.scored_chunk > 1
        self.can_batch = kinds == {Kind.SHARED} and not is_coupled

    def feed(self, tokens: Sequence[Sequence[int]], lengths: Sequence[int]) -> dict[str, Array]:
        """The inputs, but for the caches, that add tokens to sequences of these lengths."""
        count = len(tokens[0])
        starts = np.array(lengths)[:, None]
        feed = {}
        for role, (value, dtype) in self._inputs.items():
            if role == "input_ids":
                array = np.array(tokens)
            elif role == "attention_mask":
                array = np.arange(max(lengths) + count) < starts + count
            elif role == "position_ids":
                array = starts + np.arange(count)
                if len(value.shape) == 3:
                    # Text has the same position on each axis of a multimodal rotary embedding.
                    axes = value.shape[0]
                    array = np.stack([array] * (axes if isinstance(axes, int) else 3))
            else:
                array = np.full([1] * len(value.shape), count)
            feed[value.name] = array.astype(dtype)
        return feed
