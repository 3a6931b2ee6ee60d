"""Sessions that travel to other processes and machines."""

import copy
import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest
from graphs import model_of, small_network

import samebit

FEED = {"x": np.random.default_rng(0).standard_normal((3, 4), np.float32)}


class Named(samebit.InferenceSession):
    def __init__(self, model, name):
        super().__init__(model, backend="reference", threads=3)
        self.name = name


def bits(session, feed=FEED):
    return samebit.fingerprint(session.run(None, feed))


def test_a_pickle_needs_no_file_and_keeps_settings_and_attributes(tmp_path):
    onnx.save(small_network(), tmp_path / "model.onnx")
    session = Named(tmp_path / "model.onnx", "mine")
    pickled = pickle.dumps(session)
    (tmp_path / "model.onnx").unlink()
    for other in (pickle.loads(pickled), copy.deepcopy(pickle.loads(pickled))):
        assert (type(other), other.name, other.backend, other.threads) == (
            Named,
            "mine",
            "reference",
            3,
        )
        assert bits(other) == bits(session)


def test_a_pickle_keeps_the_seed_that_the_session_was_made_with():
    model = model_of("g () => (float[4] y) { y = RandomNormal<shape = [4]>() }")
    options = samebit.SessionOptions(seed=5)
    session = samebit.InferenceSession(model.SerializeToString(), options)
    options.seed = 6
    assert bits(pickle.loads(pickle.dumps(session)), {}) == bits(session, {})


def test_external_data_is_found_from_another_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(small_network(), "model.onnx", save_as_external_data=True, size_threshold=0)
    session = samebit.InferenceSession("model.onnx")
    monkeypatch.chdir("/")
    assert bits(pickle.loads(pickle.dumps(session))) == bits(session)


def test_a_model_that_is_its_own_optimised_file_still_pickles(tmp_path):
    path = str(tmp_path / "model.onnx")
    onnx.save(small_network(), path)
    session = samebit.InferenceSession(path, samebit.SessionOptions(optimized_model_filepath=path))
    assert bits(pickle.loads(pickle.dumps(session))) == bits(session)


def test_a_file_that_was_replaced_is_not_pickled_in_the_models_place(tmp_path):
    onnx.save(small_network(), tmp_path / "model.onnx")
    session = samebit.InferenceSession(tmp_path / "model.onnx")
    onnx.save(small_network(width=5), tmp_path / "new.onnx")
    (tmp_path / "new.onnx").replace(tmp_path / "model.onnx")
    with pytest.raises(samebit.IoFailed, match="has changed or gone"):
        pickle.dumps(session)


@pytest.fixture
def external_session(tmp_path):
    options = {"save_as_external_data": True, "size_threshold": 0, "location": "w.bin"}
    onnx.save(small_network(), tmp_path / "model.onnx", **options)
    return samebit.InferenceSession(tmp_path / "model.onnx")


def change_first_byte(path):
    contents = path.read_bytes()
    path.with_name("new").write_bytes(bytes([contents[0] ^ 1]) + contents[1:])
    path.with_name("new").replace(path)


def test_a_pickle_refuses_other_external_weights(tmp_path, external_session):
    pickled = pickle.dumps(external_session)
    change_first_byte(tmp_path / "w.bin")
    with pytest.raises(samebit.IoFailed, match=r"w\.bin' is not what the session was made with"):
        pickle.loads(pickled)
    change_first_byte(tmp_path / "w.bin")
    assert bits(pickle.loads(pickled)) == bits(external_session)


def test_a_pickle_of_the_first_release_stops_mapping_its_weights(tmp_path, external_session):
    state = external_session.__getstate__()
    del vars(state["_source"])["data_digest"]
    vars(state["_settings"])["copy_files"] = False
    session = samebit.InferenceSession.__new__(samebit.InferenceSession)
    session.__setstate__(state)
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()
    assert bits(session) == bits(external_session)


def test_external_weights_that_changed_since_the_load_are_not_pickled(tmp_path, external_session):
    change_first_byte(tmp_path / "w.bin")
    with pytest.raises(samebit.IoFailed, match=r"w\.bin' has changed or gone"):
        pickle.dumps(external_session)
