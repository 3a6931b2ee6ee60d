"""Models in the .ort format, written by ONNX Runtime itself."""

import random
import shutil

import demo
import numpy as np
import onnx
import onnxruntime as ort
import pytest
from graphs import model_of, small_network

import samebit

X = np.random.default_rng(0).standard_normal((3, 4), np.float32)


def convert(model, path, level=ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED):
    options = ort.SessionOptions()
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(path)
    options.add_session_config_entry("session.save_model_format", "ORT")
    ort.InferenceSession(model.SerializeToString(), options)
    assert path.read_bytes()[4:8] == b"ORTM"
    return path


def many_kinds():
    """A loop that captures, strings, a sparse weight, and outputs that are no tensors."""
    model = model_of(
        """kinds (float[n, 4] x, int64 trips) => (float[n, 4] y, seq(map(string, float)) maps,
                                                   string[n] names) {
            y = Loop(trips, , x) <body = step (int64 i, bool go, float[n, 4] a)
                                           => (bool on, float[n, 4] b) {
                on = Identity(go)
                scaled = LeakyRelu<alpha = 0.25>(a)
                b = Add(scaled, sparse)
            }>
            maps = ai.onnx.ml.ZipMap<classlabels_strings = ["a", "b", "c", "é"]>(y)
            best = ArgMax<axis = 1, keepdims = 0>(y)
            names = Gather(labels, best)
        }""",
        labels=np.array(["a", "b", "c", "é"], object),
    )
    values = onnx.numpy_helper.from_array(np.array([2], np.float32), "sparse")
    indices = onnx.numpy_helper.from_array(np.array([3]))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [4]))
    model.opset_import.append(onnx.helper.make_opsetid("ai.onnx.ml", 1))
    onnx.helper.set_model_props(model, {"colour": "green"})
    return model


@pytest.mark.parametrize(
    ("model", "feed"),
    [
        (small_network(), {"x": X}),
        (many_kinds(), {"x": X, "trips": np.array(3)}),
        (onnx.load(demo.MODEL), {"image": np.load(demo.IMAGE)}),
    ],
    ids=["dense", "many kinds", "digits"],
)
def test_a_converted_model_has_the_interface_and_the_bits_of_its_source(model, feed, tmp_path):
    source = samebit.InferenceSession(model.SerializeToString())
    path = convert(model, tmp_path / "model.ort", ort.GraphOptimizationLevel.ORT_DISABLE_ALL)
    for session in (samebit.InferenceSession(path), samebit.InferenceSession(path.read_bytes())):
        assert session.get_inputs() == source.get_inputs()
        assert (
            session.get_modelmeta().custom_metadata_map
            == source.get_modelmeta().custom_metadata_map
        )
        assert samebit.fingerprint(session.run(None, feed)) == samebit.fingerprint(
            source.run(None, feed)
        )

    optimised = samebit.InferenceSession(convert(model, tmp_path / "optimised.ort"))
    np.testing.assert_allclose(optimised.run(None, feed)[0], source.run(None, feed)[0], rtol=1e-5)


@pytest.mark.parametrize("pool", ["MaxPool", "AveragePool"])
def test_a_quantized_network_loads_after_its_images_are_made_channels_last(pool, tmp_path):
    draw = np.random.default_rng(0)
    model = model_of(
        f"""quantized (uint8[1, 4, 9, 9] x) => (uint8[1, 4, 2, 2] y) {{
            first = QLinearConv(x, scale, zero, w, scale, signed_zero, scale, zero)
            real = DequantizeLinear(first, scale, zero)
            pooled = {pool}<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(real)
            bytes = QuantizeLinear(pooled, scale, zero)
            y = QLinearConv(bytes, scale, zero, w, scale, signed_zero, scale, zero)
        }}""",
        w=draw.integers(-3, 4, (4, 4, 3, 3), np.int8),
        scale=np.array(2**-4, np.float32),
        zero=np.array(128, np.uint8),
        signed_zero=np.array(0, np.int8),
    )
    path = convert(model, tmp_path / "model.ort", ort.GraphOptimizationLevel.ORT_ENABLE_ALL)
    assert {"MaxPool": b"NhwcMaxPool", "AveragePool": b"channels_last"}[pool] in path.read_bytes()
    feed = {"x": draw.integers(0, 256, (1, 4, 9, 9), np.uint8)}
    (expected,) = samebit.InferenceSession(model.SerializeToString()).run(None, feed)
    assert np.ptp(expected) > 20
    assert np.array_equal(samebit.InferenceSession(path).run(None, feed)[0], expected)


def test_the_commands_take_one(cli, tmp_path):
    case = shutil.copytree(
        next((demo.ROOT / "tests" / "exported").glob("*/model.onnx")).parent, tmp_path / "case"
    )
    convert(onnx.load(case / "model.onnx"), case / "model.ort")
    (case / "model.onnx").unlink()
    assert cli.json("test", "case")["passed"] == 1
    assert cli.json("inspect", "case/model.ort")["inputs"]


def test_every_truncation_and_many_mutations_load_or_give_an_error(tmp_path):
    sound = convert(many_kinds(), tmp_path / "model.ort").read_bytes()
    draw = random.Random(0)
    damaged = [sound[:size] for size in range(8, len(sound), 3)]
    for _ in range(3000):
        mutant = bytearray(sound)
        mutant[draw.randrange(len(sound))] = draw.choice([0, 1, 4, 127, 128, 255])
        damaged.append(bytes(mutant))
    messages = []
    for contents in damaged:
        try:
            samebit.InferenceSession(contents, backend="reference", threads=1)
        except samebit.Error as error:
            messages.append(str(error))
    assert sum("truncated or damaged .ort file" in message for message in messages) > len(sound) / 6
