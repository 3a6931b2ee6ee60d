"""Quantized MiniLM: exact integer nodes, and an embedding as near the float one as ORT's.

One ULP of noise can move a value across a quantization step, and later layers amplify the step.
So nodes are checked one by one from their own inputs, and the embedding over many sentences.
"""

import itertools

import numpy as np
import onnx
import pytest

import samebit
from bits import assert_same_bits
from zoo import models, text
from zoo.session import ort_session

SUBJECTS = (
    "My neighbour",
    "The old pilot",
    "A tired nurse",
    "Every student",
    "Her cousin",
    "Nobody",
)
DEEDS = (
    "painted the fence",
    "missed the last train",
    "baked rye bread",
    "argued about taxes",
    "found a silver coin",
    "debugged the compiler",
    "fed the horses",
)
SETTINGS = (
    "on Sunday",
    "during the storm",
    "in Lisbon",
    "without any help",
    "before the election",
    "while the children slept upstairs",
)
SENTENCES = [" ".join(words) + "." for words in itertools.product(SUBJECTS, DEEDS, SETTINGS)]


def matmul_integer(a, b, a_zero_point, b_zero_point):
    # Sums of 8-bit products stay far below 2^53, so float64 holds every one exactly.
    product = (a.astype(np.float64) - a_zero_point) @ (b.astype(np.float64) - b_zero_point)
    return [product.astype(np.int32)]


def dynamic_quantize_linear(x):
    low, high = np.minimum(x.min(), 0), np.maximum(x.max(), 0)
    scale = (high - low) / np.float32(255)
    zero_point = np.clip(np.rint(-low / scale), 0, 255)
    y = np.clip(np.rint(x / scale) + zero_point, 0, 255)
    return [y.astype(np.uint8), np.array(scale), np.array(zero_point, np.uint8)]


@pytest.mark.parametrize(
    ("operator", "definition", "count"),
    [("MatMulInteger", matmul_integer, 36), ("DynamicQuantizeLinear", dynamic_quantize_linear, 24)],
)
@pytest.mark.parametrize("target", samebit.targets())
def test_every_integer_node_is_exact_from_its_inputs(operator, definition, count, target):
    model = models.load("minilm-int8")
    graph = onnx.load_model_from_string(model.path.read_bytes()).graph
    nodes = [node for node in graph.node if node.op_type == operator]
    assert len(nodes) == count

    values = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    computed = sorted({name for node in nodes for name in (*node.input, *node.output)} - {*values})
    session = samebit.InferenceSession(model.path, target=target)
    values.update(zip(computed, session.run(computed, model.inputs), strict=True))

    for node in nodes:
        expected = definition(*(values[name] for name in node.input))
        for name, array in zip(node.output, expected, strict=True):
            assert_same_bits(values[name], array, name)


def test_the_embedding_is_as_near_the_float_one_as_orts(report):
    def embeddings(session):
        return np.stack([text.embed(session, sentence) for sentence in SENTENCES])

    unquantized = embeddings(ort_session(models.load("minilm").path))
    path = models.load("minilm-int8").path
    ours = np.linalg.norm(embeddings(samebit.InferenceSession(path)) - unquantized, axis=1)
    theirs = np.linalg.norm(embeddings(ort_session(path)) - unquantized, axis=1)

    # Two equally good engines differ by chance on each sentence. The standard error of the paired
    # differences says how much of that is left in the mean.
    excess = ours - theirs
    standard_error = excess.std(ddof=1) / np.sqrt(len(excess))
    report(
        f"minilm-int8: mean distance from the float embedding over {len(excess)} sentences: "
        f"samebit {ours.mean():.4f}, ORT {theirs.mean():.4f}, standard error {standard_error:.4f}"
    )
    assert standard_error < 0.01 * theirs.mean()
    assert excess.mean() <= 3 * standard_error
