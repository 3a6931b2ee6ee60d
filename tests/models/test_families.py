"""Each family of language models agrees with ORT, however its tokens arrive."""

import numpy as np
import pytest

import samebit
from agreement import BothBackEnds, relative_error
from bits import assert_same_bits
from zoo import families
from zoo.session import ort_session

# Enough for sums over the keys to span two blocks, and for a sliding cache to move many times.
TOKENS = np.random.default_rng(1).integers(0, 256, 300)
# In int4, one ULP of noise can move an activation across a quantization step.
BOUNDS = {"fp32": 1e-5, "int4": 0.05}

pytestmark = [
    pytest.mark.parametrize("precision", BOUNDS),
    pytest.mark.parametrize("name", families.NAMES),
]


def test_a_prompt_and_the_tokens_after_it_agree_with_ort(name, precision, report):
    folder = families.folder(name, precision)
    pieces = np.split(TOKENS[:48], range(32, 48))
    ours = families.Decoder(folder, BothBackEnds).logits(pieces)
    error = relative_error(ours, families.Decoder(folder, ort_session).logits(pieces))
    report(f"{name} in {precision}: {error:.1e} from ORT")
    assert error <= BOUNDS[precision]


def test_logits_through_the_caches_equal_logits_all_at_once(name, precision):
    decoder = families.Decoder(families.folder(name, precision), samebit.InferenceSession)
    at_once = decoder.logits([TOKENS])
    assert np.isfinite(at_once).all()
    for step in (1, 37):
        pieces = np.split(TOKENS, range(step, len(TOKENS), step))
        assert_same_bits(decoder.logits(pieces), at_once, f"logits in steps of {step}")
