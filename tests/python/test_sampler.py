"""samebit.Sampler against a program that is written from rules 9 and 11 of docs/numerics.md."""

import itertools
import math

import numpy as np
import pytest
from graphs import model_of

import samebit
from samebit import Sampler

EXP = samebit.InferenceSession(
    model_of("exp (float[n] x) => (float[n] y) { y = Exp(x) }").SerializeToString(),
    backend="reference",
)


def draw(a, b, key):
    counter, keys = [a % 2**32, a >> 32, b % 2**32, b >> 32], [key % 2**32, key >> 32]
    for _ in range(10):
        high0, low0 = divmod(0xD2511F53 * counter[0], 2**32)
        high1, low1 = divmod(0xCD9E8D57 * counter[2], 2**32)
        counter = [high1 ^ counter[1] ^ keys[0], low1, high0 ^ counter[3] ^ keys[1], low0]
        keys = [(keys[0] + 0x9E3779B9) % 2**32, (keys[1] + 0xBB67AE85) % 2**32]
    return counter[1] << 32 | counter[0]


def weights_of(x, sampler):
    with np.errstate(over="ignore"):
        (e,) = EXP.run(None, {"x": (x - x.max()) / np.float32(sampler.temperature)})
    w = [math.floor(float(value) * 2**30) for value in e]
    order = sorted(range(len(w)), key=lambda i: (-w[i], i))[: sampler.top_k or None]
    enough = sampler.top_p * sum(w[i] for i in order)
    before = itertools.accumulate((w[i] for i in order), initial=0)
    kept = {i for i, total in zip(order, before, strict=False) if total < enough}
    return [weight if i in kept else 0 for i, weight in enumerate(w)]


def token_of(w, seed, position):
    uniform = (draw(position, 0, draw(0, 0, seed)) >> 11) * 2**-53
    bar = uniform * sum(w)
    return next(i for i, total in enumerate(itertools.accumulate(w)) if total > bar)


@pytest.mark.parametrize("top_p", [1, 0.9, 0.5, 1e-9])
@pytest.mark.parametrize("top_k", [0, 1, 7, 5000])
@pytest.mark.parametrize("temperature", [1, 0.7, 30, 1e-40])
def test_weights_and_tokens_follow_the_page(temperature, top_k, top_p):
    random = np.random.default_rng(top_k)
    sampler = Sampler(temperature=temperature, top_k=top_k, top_p=top_p, seed=2**63 + 5)
    spread = random.normal(0, 4, 2500)
    masked = np.where(spread < 0, -np.inf, -spread)
    for logits in spread, spread.round(), masked, np.sort(spread), np.zeros(64), [-3]:
        x = np.array(logits, np.float32)
        expected = weights_of(x, sampler)
        assert sampler.weights(x).tolist() == expected
        for position in 0, 1, 77, 2**40:
            assert sampler.draw(x, position) == token_of(expected, sampler.seed, position)


def test_without_temperature_the_first_of_the_highest_logits_wins():
    greedy = Sampler(temperature=0)
    assert greedy.draw([-1, -0.0, 0.0, -2], 0) == 1
    assert greedy.weights([1, 5, 5]).tolist() == [0, 2**30, 0]


def test_tokens_come_as_often_as_softmax_says():
    shares = [0.1, 0.6, 0.3]
    counts = np.bincount([Sampler().draw(np.log(shares), place) for place in range(4000)])
    assert counts / 4000 == pytest.approx(shares, abs=0.03)


@pytest.mark.parametrize("logits", [[0, np.nan], [-np.nan, 1], [np.inf, 0], [-np.inf]])
@pytest.mark.parametrize("temperature", [0, 1])
def test_logits_without_a_finite_maximum_are_an_error(logits, temperature):
    with pytest.raises(samebit.RunFailed, match="no token can be drawn"):
        Sampler(temperature=temperature).draw(logits, 0)


@pytest.mark.parametrize("logits", [[], [[1, 2]], 3])
def test_logits_must_be_a_vector_with_elements(logits):
    with pytest.raises(samebit.InvalidArgument, match="logits"):
        Sampler().draw(logits, 0)


@pytest.mark.parametrize(
    ("name", "value"),
    [("temperature", x) for x in (-1, math.nan, math.inf, "1")]
    + [("top_p", 0), ("top_p", 1.5), ("top_k", -1), ("top_k", 2.5), ("seed", 2**64)],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(samebit.InvalidArgument, match=name):
        Sampler(**{name: value})
