"""Ordinary mistakes name their cause."""

import gzip
import io
import json
import pickle
import struct
import zipfile

import numpy as np
import onnx
import pytest
from graphs import model_of, small_network

import samebit

MODEL = small_network().SerializeToString()


def zipped(name):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, MODEL)
    return file.getvalue()


def safetensors():
    header = json.dumps({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}}).encode()
    return struct.pack("<Q", len(header)) + header + bytes(4)


NOT_MODELS = {
    "empty": b"",
    "truncated": MODEL[: len(MODEL) // 2],
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "HTML page": b"\n<!DOCTYPE html>\n<html><body>model.onnx</body></html>",
    "zip archive": zipped("model.onnx"),
    "gzip": gzip.compress(MODEL),
    "PyTorch checkpoint": zipped("archive/data.pkl"),
    "old PyTorch checkpoint": pickle.dumps({"w": 1}, protocol=2),
    "safetensors": safetensors(),
    "GGUF": b"GGUF\3\0\0\0" + bytes(16),
    "TensorFlow Lite": b"\x1c\0\0\0TFL3" + bytes(24),
    "a tensor": onnx.numpy_helper.from_array(np.ones((2, 3), np.float32), "x").SerializeToString(),
}


@pytest.mark.parametrize("cause", NOT_MODELS)
def test_a_file_that_is_no_model_is_named_for_what_it_is(tmp_path, cause):
    (tmp_path / "model.onnx").write_bytes(NOT_MODELS[cause])
    for source in (tmp_path / "model.onnx", NOT_MODELS[cause]):
        with pytest.raises(samebit.MalformedFile) as caught:
            samebit.InferenceSession(source)
        assert cause in str(caught.value).replace(str(tmp_path), "")


def test_a_folder_is_not_a_model(tmp_path):
    with pytest.raises(samebit.IoFailed, match="is a folder, not a file"):
        samebit.InferenceSession(tmp_path)


def test_a_wrong_name_gets_the_nearest_and_a_wrong_type_its_remedy(cli):
    model = model_of(
        "g (float[1] input_ids, float[1] mask) => (logits) { logits = Add(input_ids, mask) }"
    )
    onnx.save(model, cli.folder / "model.onnx")
    session = samebit.InferenceSession(cli.folder / "model.onnx")
    one = np.ones(1, np.float32)
    with pytest.raises(samebit.InvalidArgument, match=r"'InputIds' \(did you mean 'input_ids'"):
        session.run(None, {"InputIds": one, "mask": one})
    with pytest.raises(samebit.InvalidArgument, match=r"'logit' \(did you mean 'logits'"):
        session.run(["logit"], {"input_ids": one, "mask": one})
    with pytest.raises(samebit.InvalidArgument, match=r"float64\[1\], .* convert it to float32"):
        session.run(None, {"input_ids": np.ones(1), "mask": one})
    assert "(did you mean 'mask'?)" in cli.error("run", "model.onnx", "--input", "maks=[1]")
    assert "did you mean" not in cli.error("run", "model.onnx", "--input", "pixels=[1]")
