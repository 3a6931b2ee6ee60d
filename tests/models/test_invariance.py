"""A sentence's bits depend on neither its batch, its padding nor the host's floating-point mode."""

import numpy as np
import onnx.parser
import pytest

import host_mode
import samebit
from bits import assert_same_bits
from zoo import models, text

SHORTER = ["Yes.", "It rained all week."]
LONGER = text.PASSAGE


@pytest.fixture(scope="module")
def session():
    return samebit.InferenceSession(models.load("minilm").path)


@pytest.fixture(scope="module")
def alone(session):
    (hidden,) = session.run(None, text.sentence_inputs([text.SENTENCE]))
    return hidden[0]


@pytest.mark.parametrize(
    "batch",
    [
        pytest.param([text.SENTENCE, *SHORTER], id="first and longest"),
        pytest.param([SHORTER[0], text.SENTENCE, LONGER], id="between shorter and longer"),
        pytest.param([*SHORTER * 8, text.SENTENCE], id="last of 17"),
    ],
)
def test_a_batch_leaves_a_sentences_bits_alone(session, alone, batch):
    (hidden,) = session.run(None, text.sentence_inputs(batch))
    assert_same_bits(hidden[batch.index(text.SENTENCE), : len(alone)], alone, "the sentence")


# These lengths lie on both sides of a sum's 32 partials and of a dot product's block of 256.
@pytest.mark.parametrize("length", [19, 32, 33, 128, 256, 257, 512])
def test_right_padding_leaves_a_sentences_bits_alone(session, alone, length):
    assert length > len(alone)
    (hidden,) = session.run(None, text.sentence_inputs([text.SENTENCE], length))
    assert_same_bits(hidden[0, : len(alone)], alone, "the sentence")


def run_in_mode(mode, model, inputs, **options):
    """Loads and runs a model in a host mode, which must hold before and after each call.

    Loading is inside the mode because it may fold constants and start threads, which inherit it.
    """
    with host_mode.using(mode):
        assert host_mode.observed() == mode
        session = samebit.InferenceSession(model, **options)
        assert host_mode.observed() == mode
        (output,) = session.run(None, inputs)
        assert host_mode.observed() == mode
    assert host_mode.observed() == host_mode.DEFAULT
    return output


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("mode", host_mode.OTHER_MODES)
def test_the_hosts_mode_leaves_a_sentences_bits_alone(alone, mode, threads):
    inputs = text.sentence_inputs([text.SENTENCE])
    hidden = run_in_mode(mode, models.load("minilm").path, inputs, threads=threads)
    assert_same_bits(hidden[0], alone, "the sentence")


# MiniLM's output need not depend on any subnormal, so flushing has a model of its own.
@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_subnormals_survive_a_host_that_flushes_them(backend):
    model = onnx.parser.parse_model(
        """<ir_version: 8, opset_import: ["" : 17]>
        double_it (float[n] x) => (float[n] y) { y = Add(x, x) }"""
    ).SerializeToString()
    # Read as integers, subnormals count steps of 2^-149, so doubling one doubles its bits.
    steps = np.arange(1 << 20, dtype=np.uint32)
    inputs = {"x": steps.view(np.float32)}
    y = run_in_mode(host_mode.FLUSH_TO_ZERO, model, inputs, backend=backend, threads=3)
    assert_same_bits(y, (2 * steps).view(np.float32), "y")
