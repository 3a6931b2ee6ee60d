"""Ordinary mistakes name their cause, and a model reads only what lies in its own folder."""

import gzip
import io
import json
import os
import pickle
import struct
import threading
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


WEIGHTS = np.float32([1, 2]).tobytes()


def external_model(path, location):
    model = model_of("g (int64[1] i) => (float[1] y) { y = Gather(w, i) }")
    weight = model.graph.initializer.add(name="w", dims=[2], data_type=onnx.TensorProto.FLOAT)
    weight.data_location = onnx.TensorProto.EXTERNAL
    weight.external_data.add(key="location", value=str(location))
    weight.external_data.add(key="length", value="8")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(model.SerializeToString())
    return path


def second_weight(session):
    return session.run(None, {"i": [1]})[0].item()


def test_missing_or_short_external_data_is_named(tmp_path):
    path = external_model(tmp_path / "model.onnx", "w.bin")
    with pytest.raises(samebit.FileNotFound, match=r"w\.bin', which is missing"):
        samebit.InferenceSession(path)
    (tmp_path / "w.bin").write_bytes(WEIGHTS[:5])
    with pytest.raises(samebit.MalformedFile, match="has 5 bytes and is probably truncated"):
        samebit.InferenceSession(path)


@pytest.mark.parametrize("way", ["parent", "detour", "absolute", "link", "linked folder", "blobs"])
def test_external_data_cannot_leave_the_folder(tmp_path, way):
    inner = tmp_path / "model"
    secret = tmp_path / ("blobs" if way == "blobs" else "model-2") / "secret"
    secret.parent.mkdir()
    secret.write_bytes(WEIGHTS)
    locations = {
        "parent": "../model-2/secret",
        "detour": "sub/../../model-2/secret",
        "absolute": secret,
        "linked folder": "folder/secret",
    }
    path = external_model(inner / "model.onnx", locations.get(way, "link"))
    (inner / "link").symlink_to(secret)
    (inner / "folder").symlink_to(secret.parent)
    with pytest.raises(samebit.InvalidModel, match="outside the model's folder"):
        samebit.InferenceSession(path)


def test_external_data_cannot_be_a_pipe_that_never_answers(tmp_path):
    os.mkfifo(tmp_path / "w.bin")
    with pytest.raises(samebit.FileNotFound):
        samebit.InferenceSession(external_model(tmp_path / "model.onnx", "w.bin"))


def test_a_hugging_face_snapshot_loads(tmp_path):
    external_model(tmp_path / "blobs" / "aa", "model.onnx_data")
    (tmp_path / "blobs" / "bb").write_bytes(WEIGHTS)
    snapshot = tmp_path / "snapshots" / "1234" / "onnx"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../../blobs/aa")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/bb")
    assert second_weight(samebit.InferenceSession(snapshot / "model.onnx")) == 2


@pytest.mark.parametrize(("copy_files", "expected"), [(True, 2), (False, 9)])
def test_only_a_mapped_file_shows_later_changes(tmp_path, copy_files, expected):
    (tmp_path / "w.bin").write_bytes(WEIGHTS)
    path = external_model(tmp_path / "model.onnx", "w.bin")
    session = samebit.InferenceSession(path, samebit.SessionOptions(copy_files=copy_files))
    with open(tmp_path / "w.bin", "r+b") as file:
        file.write(np.float32([9, 9]).tobytes())
    assert second_weight(session) == expected


@pytest.mark.parametrize(("flags", "expected"), [(["--copy-files"], 2), ([], 9)])
def test_the_command_line_copies_files_when_asked(cli, flags, expected):
    def change_weights_and_give_input():
        # The pipe opens when the command reads its input, which is after the load.
        with open(cli.folder / "i.json", "w") as pipe, open(cli.folder / "w.bin", "r+b") as file:
            file.write(np.float32([9, 9]).tobytes())
            pipe.write("[1]")

    (cli.folder / "w.bin").write_bytes(WEIGHTS)
    external_model(cli.folder / "model.onnx", "w.bin")
    os.mkfifo(cli.folder / "i.json")
    threading.Thread(target=change_weights_and_give_input, daemon=True).start()
    assert cli.values("model.onnx", "--input", "i=i.json", *flags) == [expected]
