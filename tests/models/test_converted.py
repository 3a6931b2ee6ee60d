"""Models from transformers, PyTorch's dynamo exporter and tf2onnx: accurate, and right."""

import functools

import numpy as np
import onnx
import pytest

import samebit
from bits import assert_same_bits
from rounding import assert_within_rounding, error_in_ulp, rms
from zoo import converted, images
from zoo.session import ort_session

SMALL_GRAPHS = {
    "dynamo": converted.dynamo,
    "keras-lstm": converted.keras_lstm,
    "keras-bert": converted.keras_bert,
}
GRAPHS = SMALL_GRAPHS | {
    "distilgpt2": converted.distilgpt2,
    "whisper-encoder": lambda: converted.whisper("encoder"),
    "whisper-decoder": lambda: converted.whisper("decoder"),
    "vit": converted.vit,
}

# ImageNet's class numbers: espresso; and the tabby, tiger and Egyptian cats.
CLASSES = {images.COFFEE: {967}, images.CAT: {281, 282, 285}}


@functools.cache
def our_outputs(name):
    graph = GRAPHS[name]()
    return graph.run(samebit.InferenceSession(graph.path))


@pytest.mark.parametrize("name", GRAPHS)
def test_outputs_are_within_rounding_of_float64(name, report):
    graph = GRAPHS[name]()
    engines = {
        "samebit": our_outputs(name),
        "ORT": graph.run(ort_session(graph.path)),
        "framework": graph.framework_outputs(),
    }
    for index, (output, exact) in enumerate(graph.float64_outputs().items()):
        errors = {
            engine: error_in_ulp(outputs[output], exact) for engine, outputs in engines.items()
        }
        if index == 0:
            figures = ", ".join(f"{engine} {error:.2f}" for engine, error in errors.items())
            report(f"{name} {output}: RMS error in ULP: {figures}")
        assert_within_rounding(errors, output)


@pytest.mark.parametrize("target", samebit.targets())
@pytest.mark.parametrize("name", SMALL_GRAPHS)
def test_cpu_equals_reference(name, target):
    graph = GRAPHS[name]()
    actual = graph.run(samebit.InferenceSession(graph.path, target=target, threads=3))
    reference = graph.run(samebit.InferenceSession(graph.path, backend="reference"))
    for output, expected in reference.items():
        assert_same_bits(actual[output], expected, output)


def test_the_keras_encoder_is_a_valid_model_of_opset_10():
    model = onnx.load(converted.keras_bert().path)
    onnx.checker.check_model(model)
    assert {entry.domain: entry.version for entry in model.opset_import}[""] == 10


@pytest.fixture(scope="module")
def gpt2():
    """A function from pieces of text to distilgpt2's logits and cache, one run for each piece."""
    graph = converted.distilgpt2()
    session = samebit.InferenceSession(graph.path)
    empty = {name: x[:, :, :0] for name, x in graph.inputs().items() if name != "input_ids"}

    def read(pieces):
        past, rows = empty, []
        for piece in pieces:
            logits, *present = session.run(None, {"input_ids": np.array([piece], np.int64)} | past)
            past = dict(zip(empty, present, strict=True))
            rows.append(logits[0])
        return {"logits": np.concatenate(rows)} | past

    return read


@pytest.mark.parametrize("step", [1, 7])
def test_distilgpt2_gives_the_same_bits_through_its_cache_as_all_at_once(gpt2, step):
    ids = converted.encode(converted.DISTILGPT2, converted.STORY)
    # Enough for a Softmax row to wrap around the 32 partial sums.
    assert len(ids) > 32
    stepwise = gpt2(ids[start : start + step] for start in range(0, len(ids), step))
    for name, expected in gpt2([ids]).items():
        assert_same_bits(stepwise[name], expected, name)


@pytest.mark.parametrize(
    ("prompt", "word"),
    [
        ("Monday, Tuesday, Wednesday,", " Thursday"),
        ("She moved to the United States of", " America"),
    ],
)
def test_distilgpt2_predicts_the_next_word(gpt2, prompt, word):
    logits = gpt2([converted.encode(converted.DISTILGPT2, prompt)])["logits"]
    assert converted.decode(converted.DISTILGPT2, [int(logits[-1].argmax())]) == word


def test_whisper_transcribes_speech_as_in_pytorch():
    graph = converted.whisper("decoder")
    decoder = samebit.InferenceSession(graph.path)
    written = []
    for _ in range(20):
        ids = np.array([[*converted.WHISPER_PROMPT, *written]], np.int64)
        (logits,) = decoder.run(None, {"input_ids": ids} | our_outputs("whisper-encoder"))
        token = int(logits[0, -1].argmax())
        if token == converted.WHISPER_END:
            break
        written.append(token)
    assert converted.decode(converted.WHISPER, written) == converted.TRANSCRIPT

    # PyTorch's logits are for that text. If each names the next token, it is PyTorch's greedy text.
    choices = graph.float64_outputs()["logits"][0, len(converted.WHISPER_PROMPT) - 1 :].argmax(-1)
    assert choices.tolist() == [*written, converted.WHISPER_END]


def test_vit_names_what_is_in_a_photograph():
    assert our_outputs("vit")["logits"].argmax() in CLASSES[images.COFFEE]


def test_quantized_vit_is_right_and_about_as_near_the_float_one_as_in_ort(report):
    def logits(session):
        return np.stack([session.run(None, converted.vit_inputs(name))[0] for name in CLASSES])

    path = converted.quantized_vit()
    actual = logits(samebit.InferenceSession(path))
    for row, classes in zip(actual, CLASSES.values(), strict=True):
        assert row.argmax() in classes

    unquantized = logits(ort_session(converted.vit().path))
    ours, theirs = rms(actual - unquantized), rms(logits(ort_session(path)) - unquantized)
    report(
        f"vit-int8: RMS distance from the float logits, whose RMS is {rms(unquantized):.3f}: "
        f"samebit {ours:.4f}, ORT {theirs:.4f}"
    )
    # One ULP can move a value across a quantization step, so each engine draws its own noise.
    assert ours <= 1.5 * theirs
    assert ours <= 0.25 * rms(unquantized)
