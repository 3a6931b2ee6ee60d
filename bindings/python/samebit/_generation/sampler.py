"""The choice of a token from its logits, which is rule 11 of docs/numerics.md."""

from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

from samebit import _native
from samebit._errors import InvalidArgument


def _as_row(logits: ArrayLike) -> NDArray[np.float32]:
    row = np.asarray(logits, np.float32, order="C")
    if row.ndim != 1:
        raise InvalidArgument(f"the logits must be a vector, but have the shape {list(row.shape)}")
    return row


def check_count(name: str, value: object, bits: int = 63) -> None:
    if not isinstance(value, Integral) or not 0 <= int(value) < 2**bits:
        raise InvalidArgument(f"{name} must be an integer from 0 to 2^{bits} - 1, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class Sampler:
    """Draws tokens. It has no state: a token depends on its logits and its position alone."""

    temperature: float = 1
    """0 takes the highest logit."""
    top_k: int = 0
    """0 keeps all tokens."""
    top_p: float = 1
    seed: int = 0

    def __post_init__(self) -> None:
        temperature: object = self.temperature
        if not isinstance(temperature, Real) or not 0 <= float(temperature) <= 1e38:
            raise InvalidArgument(f"temperature must be from 0 to 1e38, not {temperature!r}")
        top_p: object = self.top_p
        if not isinstance(top_p, Real) or not 0 < float(top_p) <= 1:
            raise InvalidArgument(f"top_p must be above 0 and at most 1, not {top_p!r}")
        check_count("top_k", self.top_k)
        check_count("seed", self.seed, 64)

    def draw(self, logits: ArrayLike, position: int) -> int:
        """The token that follows `position` others, the prompt's included."""
        check_count("position", position)
        return _native.draw_token(self, _as_row(logits), position)

    def weights(self, logits: ArrayLike) -> NDArray[np.int32]:
        """Each token's chance, as an integer that is 2^30 for the likeliest."""
        row = _as_row(logits)
        weights = np.empty(len(row), np.int32)
        _native.weigh_tokens(self, row, weights)
        return weights


GREEDY = Sampler(temperature=0)
