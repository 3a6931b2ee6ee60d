"""A model reads only what lies in its own folder, and a session then needs its files no more."""

import hashlib
import os
import shutil
import threading

import numpy as np
import onnx
import pytest
from graphs import model_of, small_network
from huggingface_hub import file_download
from huggingface_hub.utils import _shared_blobs

import samebit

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


def test_a_load_that_waits_for_a_pipe_keeps_its_time_limit(cli):
    os.mkfifo(cli.folder / "model.onnx")
    assert "load_ms=50" in cli.error("run", "model.onnx", "--limit", "load_ms=50")


def hub_file(cache, repository, name, contents, is_shared):
    """Files a download away with the functions that hf_hub_download calls for that."""
    digest = hashlib.sha256(contents).hexdigest()
    blob = cache / f"models--{repository}" / "blobs" / digest
    link = blob.parent.with_name("snapshots") / "1234" / "onnx" / name
    for path in (blob, link):
        path.parent.mkdir(parents=True, exist_ok=True)
    blob.write_bytes(contents)
    if is_shared:
        assert _shared_blobs.publish_blob_to_shared_store(
            blob_path=str(blob), xet_hash=digest, cache_dir=cache, expected_size=len(contents)
        )
    file_download._create_symlink(str(blob), str(link), new_blob=not is_shared)
    assert link.resolve().is_relative_to(cache / "blobs") == is_shared
    return link


@pytest.fixture
def hub_model(tmp_path, monkeypatch):
    monkeypatch.setattr(_shared_blobs.constants, "HF_HUB_DISABLE_XET", False)
    model = external_model(tmp_path / "model.onnx", "model.onnx_data").read_bytes()
    return hub_file(tmp_path / "hub", "ours", "model.onnx", model, is_shared=True)


@pytest.mark.parametrize("is_shared", [False, True], ids=["own blobs", "shared store"])
def test_a_hugging_face_snapshot_loads(tmp_path, hub_model, is_shared):
    hub_file(tmp_path / "hub", "ours", "model.onnx_data", WEIGHTS, is_shared)
    assert second_weight(samebit.InferenceSession(hub_model)) == 2


@pytest.mark.parametrize("way", ["store", "other blob", "other snapshot", "own blob, then out"])
def test_a_snapshot_cannot_reach_the_files_of_others(tmp_path, hub_model, way):
    theirs = hub_file(tmp_path / "hub", "theirs", "secret", WEIGHTS, is_shared=True)
    own_blob = tmp_path / "hub" / "models--ours" / "blobs" / "detour"
    (tmp_path / "secret").write_bytes(WEIGHTS)
    own_blob.symlink_to(tmp_path / "secret")
    targets = {
        "store": theirs.resolve(),
        "other blob": theirs.parent / theirs.readlink(),
        "other snapshot": theirs,
    }
    hub_model.with_name("model.onnx_data").symlink_to(targets.get(way, own_blob))
    with pytest.raises(samebit.InvalidModel, match="outside the model's folder"):
        samebit.InferenceSession(hub_model)


def save_network(path, is_external, scale=1):
    """With a table that is looked up, and weights that are packed as they are and transposed."""
    random = np.random.default_rng(0)
    graph = """g (int64[n] i) => (float[n, 300] y) {
        rows = Gather(table, i)
        hidden = MatMul(rows, w1)
        turned = Transpose<perm = [1, 0]>(w2)
        y = MatMul(hidden, turned)
    }"""
    weights = {x: scale * random.random((300, 300), np.float32) for x in ("table", "w1", "w2")}
    path.with_name("w.bin").unlink(missing_ok=True)  # onnx would append to it.
    onnx.save(model_of(graph, **weights), path, save_as_external_data=is_external, location="w.bin")
    return weights


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("is_external", [False, True], ids=["inside", "external"])
@pytest.mark.parametrize("change", ["other weights", "shorter", "gone"])
def test_a_session_gives_every_tensor_whatever_becomes_of_its_files(
    tmp_path, backend, is_external, change
):
    weights = save_network(tmp_path / "model.onnx", is_external)
    feed = {"i": [0, 299]}
    expected = samebit.InferenceSession(tmp_path / "model.onnx").run(["y", "hidden"], feed)
    session = samebit.InferenceSession(tmp_path / "model.onnx", backend=backend)

    (tmp_path / "new").mkdir()
    save_network(tmp_path / "new" / "model.onnx", is_external, scale=2)
    for new in (tmp_path / "new").iterdir():
        if change == "shorter":
            onnx.save(small_network(), new)
        shutil.copyfile(new, tmp_path / new.name)
        if change == "gone":
            (tmp_path / new.name).unlink()

    np.testing.assert_array_equal(session.run(None, feed), expected[:1])
    np.testing.assert_array_equal(session.run(["y", "hidden"], feed), expected)
    np.testing.assert_array_equal(session.run(["turned"], feed)[0], weights["w2"].T)
    np.testing.assert_array_equal(session.run(list(weights), feed), list(weights.values()))
    np.testing.assert_array_equal(session.run(None, feed), expected[:1])


def test_tensors_may_overlap_in_their_file(tmp_path):
    numbers = np.arange(2**17, dtype=np.float32)
    (tmp_path / "w.bin").write_bytes(numbers.tobytes())
    model = model_of("g (float[1, 256] x) => (y, z) { y = MatMul(x, a) z = Add(x, b) }")
    for name, offset in (("a", 0), ("b", 4000)):
        weight = model.graph.initializer.add(name=name, dims=[256, 256], data_type=1)
        weight.data_location = onnx.TensorProto.EXTERNAL
        weight.external_data.add(key="location", value="w.bin")
        weight.external_data.add(key="offset", value=str(offset))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    session = samebit.InferenceSession(tmp_path / "model.onnx")
    z = session.run(None, {"x": np.zeros((1, 256), np.float32)})[1]
    np.testing.assert_array_equal(z.ravel(), numbers[1000 : 1000 + 2**16])


@pytest.mark.parametrize(("copy_files", "expected"), [(True, 2), (False, 9)])
def test_only_a_mapped_file_shows_later_changes(tmp_path, copy_files, expected):
    (tmp_path / "w.bin").write_bytes(WEIGHTS)
    path = external_model(tmp_path / "model.onnx", "w.bin")
    session = samebit.InferenceSession(path, samebit.SessionOptions(copy_files=copy_files))
    with open(tmp_path / "w.bin", "r+b") as file:
        file.write(np.float32([9, 9]).tobytes())
    assert second_weight(session) == expected


@pytest.mark.parametrize(
    ("flags", "expected"), [([], 2), (["--copy-files"], 2), (["--map-files"], 9)]
)
def test_the_command_line_maps_files_only_when_asked(cli, flags, expected):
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
