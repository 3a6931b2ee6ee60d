"""Each mistake raises one exception, of the right class, whose message names what is wrong."""

import numpy as np
import pytest
from graphs import model_of, small_network

import samebit

X = np.ones((1, 4), np.float32)
IDS = np.ones(2, np.int32)


def message_of(error_type, function, *arguments, **keywords):
    with pytest.raises(error_type) as caught:
        function(*arguments, **keywords)
    assert isinstance(caught.value, samebit.Error)
    return str(caught.value)


def test_a_missing_file_is_named(tmp_path):
    path = tmp_path / "absent.onnx"
    assert str(path) in message_of(FileNotFoundError, samebit.InferenceSession, path)


def test_a_truncated_file_is_named(tmp_path):
    path = tmp_path / "cut.onnx"
    path.write_bytes(small_network().SerializeToString()[:1000])
    assert str(path) in message_of(samebit.MalformedFile, samebit.InferenceSession, path)


def test_an_unknown_operator_is_named_at_load():
    model = model_of("g (float[1] x) => (float[1] y) { y = Frobnicate(x) }").SerializeToString()
    assert "'Frobnicate'" in message_of(samebit.Unsupported, samebit.InferenceSession, model)


def test_a_model_object_is_refused_with_the_remedy():
    message = message_of(samebit.InvalidArgument, samebit.InferenceSession, small_network())
    assert "SerializeToString" in message


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        ({"backend": "abacus"}, "reference"),
        ({"target": "abacus"}, samebit.targets()[0]),
        ({"threads": -1}, "-1"),
    ],
)
def test_a_wrong_option_is_refused(options, fragment):
    model = small_network().SerializeToString()
    assert fragment in message_of(ValueError, samebit.InferenceSession, model, **options)


@pytest.mark.parametrize(
    ("names", "feed", "fragments"),
    [
        (None, {"x": X, "idz": IDS}, ["'idz'", "'ids'"]),
        (None, {"x": X}, ["'ids'", "missing"]),
        (None, {"x": None, "ids": IDS}, ["'x'"]),
        (None, {"x": X.astype(np.float64), "ids": IDS}, ["'x'", "float64[1, 4]", "float32[n, 4]"]),
        (None, {"x": X[0], "ids": IDS}, ["'x'", "float32[4]", "float32[n, 4]"]),
        (None, {"x": X[:, :3], "ids": IDS}, ["'x'", "float32[1, 3]", "float32[n, 4]"]),
        (None, {"x": X.astype("datetime64[s]"), "ids": IDS}, ["'x'", "datetime64"]),
        (None, {"x": X.astype(object), "ids": IDS}, ["'x'", "str"]),
        (None, {"x": [[1, 2, 3, 4], [1]], "ids": IDS}, ["'x'", "list"]),
        (None, {"x": [["1", "2", "3", "4"]], "ids": IDS}, ["'x'", "numbers"]),
        (None, {"x": X, "ids": [1.5, 2]}, ["'ids'", "int32"]),
        (None, {"x": X, "ids": [2**40, 2]}, ["'ids'", "int32"]),
        (None, {"x": X, 3: IDS}, ["str", "int"]),
        (None, [X, IDS], ["dict", "list"]),
        (["why"], {"x": X, "ids": IDS}, ["'why'", "'y'"]),
        ("y", {"x": X, "ids": IDS}, ["['y']"]),
    ],
)
def test_a_wrong_call_is_explained(names, feed, fragments):
    graph = "g (float[n, 4] x, int32[2] ids) => (float[2, 4] y) { y = Gather(x, ids) }"
    session = samebit.InferenceSession(model_of(graph).SerializeToString())
    message = message_of(samebit.InvalidArgument, session.run, names, feed)
    assert [fragment for fragment in fragments if fragment not in message] == [], message


def test_a_failed_run_names_the_node_and_leaves_the_session_usable():
    model = model_of("g (int32[2] a, int32[2] b) => (int32[2] y) { y = Div(a, b) }")
    model.graph.node[0].name = "ratio"
    session = samebit.InferenceSession(model.SerializeToString())
    assert "'ratio'" in message_of(samebit.RunFailed, session.run, None, {"a": IDS, "b": [1, 0]})
    assert session.run(None, {"a": [7, -7], "b": [2, 2]})[0].tolist() == [3, -3]


def test_a_fingerprint_needs_a_list():
    assert "list" in message_of(samebit.InvalidArgument, samebit.fingerprint, X)
