"""Operators from a library that was written for ONNX Runtime: tests/support/custom_operators.cc."""

import pickle
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import model_of

import samebit

NETWORK = """g (float[2, 3] x, int64[n] counts) => (float[2, 3] y, int64[n] z, string[2] lines) {
    product = MatMul(x, w)
    y = com.example.Relu<factors = [2.0, -1.0]>(product)
    one = Constant<value_int = 1>()
    z = com.example.Relu<factors = [3.0]>(counts, one)
    lines = com.example.Describe<prefix = "> ">(counts, w)
}"""
FEED = {"x": np.float32([[1, -2, 3], [-4, 5, -6]]), "counts": np.arange(5000)}


def custom_model(graph=NETWORK):
    model = model_of(graph, w=np.eye(3, dtype=np.float32))
    model.opset_import.add(domain="com.example", version=1)
    return model


@pytest.fixture
def library(samebit_executable):
    return samebit_executable.with_name("libcustom_operators.so")


def session_of(runtime, library, graph=NETWORK, **keywords):
    options = runtime.SessionOptions()
    options.register_custom_ops_library(str(library))
    return runtime.InferenceSession(custom_model(graph).SerializeToString(), options, **keywords)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_they_give_what_they_give_on_ort(library, backend):
    session = session_of(samebit, library, backend=backend)
    y, z, lines = outputs = pickle.loads(pickle.dumps(session)).run(None, FEED)
    assert y.tolist() == [[2, 2, 6], [4, 10, 6]]
    assert z.tolist() == list(range(1, 15000, 3))
    assert lines.tolist() == ["> counts has 5000", "> w has 9 constants"]
    theirs = session_of(onnxruntime, library).run(None, FEED)
    assert samebit.fingerprint(outputs) == samebit.fingerprint(theirs)


def test_only_the_sessions_that_ask_for_a_library_have_it(library):
    kept = session_of(samebit, library)
    with pytest.raises(samebit.Unsupported, match="register_custom_ops_library"):
        samebit.InferenceSession(custom_model().SerializeToString())
    assert kept.run(["y"], FEED)[0][0, 0] == 2


def test_a_librarys_error_names_the_node(library):
    with pytest.raises(samebit.RunFailed, match=r"com.example.Describe node .*an input is empty"):
        session_of(samebit, library).run(None, FEED | {"counts": np.arange(0)})


@pytest.mark.parametrize(
    ("node", "words"),
    [
        ("y = com.example.Relu(x)", "no attribute 'factors'"),
        ("y = com.example.Relu<factors = [1.0]>(x, x, x)", "takes at most 2"),
        ("y = com.example.Relu<factors = [1.0]>(b)", "input 0 is bool"),
        ("y, more = com.example.Relu<factors = [1.0]>(x)", "no output 1"),
    ],
)
def test_a_node_that_does_not_fit_is_refused(library, node, words):
    with pytest.raises(samebit.InvalidModel, match=words):
        session_of(samebit, library, f"g (float[1] x, bool[1] b) => (float[1] y) {{ {node} }}")


def test_a_wrong_library_is_an_error_at_once(tmp_path):
    options = samebit.SessionOptions()
    with pytest.raises(samebit.IoFailed, match=r"absent\.so"):
        options.register_custom_ops_library(tmp_path / "absent.so")
    with pytest.raises(samebit.IoFailed, match="RegisterCustomOps"):
        options.register_custom_ops_library("libm.so.6")


def test_the_commands_take_a_library_and_check_says_whose_bits_those_are(cli, library):
    onnx.save(custom_model(), cli.folder / "model.onnx")
    np.savez(cli.folder / "data.npz", **FEED)
    shutil.copy(library, cli.folder / "ops.so")
    given = ["model.onnx", "--custom-ops", "ops.so"]
    assert "supports this model" in cli.run("inspect", *given).stdout
    assert cli.values(*given, "--data", "data.npz") == [[2, 2, 6], [4, 10, 6]]
    cli.run("diff", *given, "--data", "data.npz", "--against", "onnxruntime")
    for arguments in (given, ["model.onnx"]):
        report = cli.json("check", *arguments, status=1)
        assert [finding["cause"] for finding in report["findings"]] == ["custom-operator"] * 3
    assert "--custom-ops" in report["notes"][0]
