"""A Llama-shaped decoder agrees with ORT, and its logits do not depend on how tokens arrive."""

import numpy as np
import onnx
import pytest

import samebit
from agreement import BothBackEnds, relative_error
from bits import assert_same_bits
from zoo import llama
from zoo.session import ort_session

# Enough for sums over the keys to span several blocks.
TOKENS = np.random.default_rng(1).integers(0, llama.SMALL.vocabulary, 300)
# By accuracy level. At 4, one ULP of noise can move an activation across a quantization step.
BOUNDS = {0: 1e-5, 4: 0.03}


@pytest.fixture(scope="module", params=BOUNDS)
def level(request):
    return request.param


@pytest.fixture(scope="module")
def path(level, tmp_path_factory):
    path = tmp_path_factory.mktemp("llama") / "model.onnx"
    onnx.save(llama.build(llama.SMALL, level), path)
    return path


def test_a_prompt_and_the_tokens_after_it_agree_with_ort(path, level, report):
    pieces = np.split(TOKENS[:40], range(32, 40))
    ours = llama.logits(BothBackEnds(path), llama.SMALL, pieces)
    error = relative_error(ours, llama.logits(ort_session(path), llama.SMALL, pieces))
    report(f"llama at accuracy level {level}: {error:.1e} from ORT")
    assert error <= BOUNDS[level]


@pytest.mark.parametrize("step", [1, 37])
def test_logits_through_the_cache_equal_logits_all_at_once(path, step):
    session = samebit.InferenceSession(path)
    pieces = np.split(TOKENS, range(step, len(TOKENS), step))
    at_once = llama.logits(session, llama.SMALL, [TOKENS])
    assert np.isfinite(at_once).all()
    assert_same_bits(llama.logits(session, llama.SMALL, pieces), at_once, "logits")
