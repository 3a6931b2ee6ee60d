"""Weights that a program gives with its options, beside the same program on ONNX Runtime."""

import pickle

import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import model_of

import samebit

FEED = {"x": np.float32([1, 2, 3])}
OTHER = np.float32([10, 20, 30])


def scaling():
    return model_of("g (float[3] x) => (float[3] y) { y = Mul(x, w) }", w=np.ones(3, np.float32))


@pytest.fixture
def without_its_data(tmp_path):
    settings = {"save_as_external_data": True, "size_threshold": 0, "location": "weights.bin"}
    onnx.save(scaling(), tmp_path / "model.onnx", **settings)
    (tmp_path / "weights.bin").unlink()
    return tmp_path / "model.onnx"


@pytest.mark.parametrize("runtime", [samebit, onnxruntime], ids=["samebit", "onnxruntime"])
@pytest.mark.parametrize("way", ["shared", "external", "file"])
def test_the_given_weights_count(runtime, way, without_its_data):
    options, value = runtime.SessionOptions(), runtime.OrtValue.ortvalue_from_numpy(OTHER)
    model, contents = without_its_data.read_bytes(), OTHER.tobytes()
    if way == "shared":
        options.add_initializer("w", value)
        options.add_initializer("of_another_model", value)
        model = scaling().SerializeToString()
    elif way == "external":
        options.add_external_initializers(["w"], [value])
    else:
        options.add_external_initializers_from_files_in_memory(["weights.bin"], [contents], [12])
    assert runtime.InferenceSession(model, options).run(None, FEED)[0].tolist() == [10, 40, 90]


def test_a_pickle_has_the_weights_as_they_were_given(without_its_data):
    options, weights = samebit.SessionOptions(), OTHER.copy()
    options.add_external_initializers(["w"], [samebit.OrtValue.ortvalue_from_numpy(weights)])
    session = samebit.InferenceSession(without_its_data, options)
    weights[:] = 0
    assert pickle.loads(pickle.dumps(session)).run(None, FEED)[0].tolist() == [10, 40, 90]


@pytest.mark.parametrize(
    ("names", "array", "words"),
    [
        (["w"], OTHER[:2], r"'w': it is float32\[3\], but .* float32\[2\]"),
        (["v"], OTHER, "no initializer 'v'"),
        (["w", "w"], OTHER, "added already"),
    ],
)
def test_weights_that_do_not_fit_are_refused(names, array, words):
    options = samebit.SessionOptions()
    values = [samebit.OrtValue.ortvalue_from_numpy(array)] * len(names)
    with pytest.raises(samebit.InvalidArgument, match=words):
        options.add_external_initializers(names, values)
        samebit.InferenceSession(scaling().SerializeToString(), options)
