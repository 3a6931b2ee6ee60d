"""MiniLM and ResNet-18 in fewer bits give the right answers, and agree with ORT."""

import functools

import numpy as np
import onnx
import pytest

import samebit
from agreement import BothBackEnds, relative_error
from bits import assert_same_bits
from test_answers import ESPRESSO, PARAPHRASES, SHORT_HAIRED_CATS
from zoo import images, models, text, variants
from zoo.session import ort_session

SENTENCES = [*PARAPHRASES, *PARAPHRASES.values()]


@functools.cache
def float_embeddings():
    return embeddings(ort_session(models.load("minilm").path))


def embeddings(session):
    return np.stack([text.embed(session, sentence) for sentence in SENTENCES])


def operators(path):
    return {node.op_type for node in onnx.load(path).graph.node}


# With 8-bit activations, one ULP of noise can cross a quantization step, which later layers
# amplify. With float16, the engines round in different places.
@pytest.mark.parametrize(
    ("variant", "operator", "bound"),
    [
        ("fp16", "MatMul", 8e-4),
        ("int8", "MatMulInteger", 0.08),
        ("uint8", "MatMulInteger", 0.08),
        ("q4", "MatMulNBits", 3e-6),
        ("q4f16", "MatMulNBits", 8e-4),
        ("bnb4", "MatMulBnb4", 3e-6),
    ],
)
def test_minilm_finds_paraphrases_and_agrees_with_ort(variant, operator, bound, report):
    path = variants.path("minilm", variant)
    assert operator in operators(path)
    ours = embeddings(samebit.InferenceSession(path))
    theirs = embeddings(ort_session(path))
    error = relative_error(ours, theirs)
    our_loss, their_loss = (relative_error(each, float_embeddings()) for each in (ours, theirs))
    report(
        f"minilm-{variant}: {error:.1e} from ORT; from the float model: "
        f"samebit {our_loss:.2e}, ORT {their_loss:.2e}"
    )
    sentences, paraphrases = np.split(ours, 2)
    assert (sentences @ paraphrases.T).argmax(axis=1).tolist() == list(range(len(PARAPHRASES)))
    assert error <= bound
    assert our_loss <= 1.1 * their_loss
    text.embed(BothBackEnds(path), SENTENCES[0])


@functools.cache
def resnet_logits(variant, photograph, backend):
    session = samebit.InferenceSession(variants.path("resnet18", variant), backend=backend)
    return session.run(None, images.photograph_inputs(photograph))[0]


@pytest.mark.parametrize(
    ("variant", "operator", "photograph", "classes"),
    [
        ("qdq", "Conv", images.COFFEE, ESPRESSO),
        ("qoperator", "QLinearConv", images.COFFEE, ESPRESSO),
        ("qoperator", "QLinearConv", images.CAT, SHORT_HAIRED_CATS),
    ],
)
def test_resnet_agrees_with_ort_on_a_photograph(variant, operator, photograph, classes, report):
    path = variants.path("resnet18", variant)
    assert {operator, "QuantizeLinear"} <= operators(path)
    ours = resnet_logits(variant, photograph, "cpu")
    (theirs,) = ort_session(path).run(None, images.photograph_inputs(photograph))
    error = relative_error(ours, theirs)
    report(f"resnet18-{variant} {photograph}: {error:.1e} from ORT")
    assert ours.argmax() in classes
    assert error <= 0.02


@pytest.mark.parametrize(
    ("variant", "backend"), [("qoperator", "cpu"), ("qdq", "reference"), ("qoperator", "reference")]
)
def test_resnet_has_the_same_bits_in_both_forms_and_on_both_back_ends(variant, backend):
    expected = resnet_logits("qdq", images.COFFEE, "cpu")
    assert_same_bits(resnet_logits(variant, images.COFFEE, backend), expected, "logits")
