"""The interface that InferenceSession shares with ONNX Runtime's, and what it adds."""

import dataclasses
import sys
import types

import demo
import numpy as np
import onnx
import pytest
from graphs import model_of, small_network

import samebit

X = np.array([[1, -2, 3]], np.float32)
TWO_OUTPUTS = """g (float[batch, 3] x) => (float[batch, 3] doubled, float[?, 3] negated) {
    doubled = Add(x, x)
    squared = Mul(x, x)
    negated = Neg(squared)
}"""


@pytest.fixture
def model():
    return model_of(TWO_OUTPUTS).SerializeToString()


@pytest.fixture
def session(model):
    return samebit.InferenceSession(model)


@pytest.mark.parametrize("names", [None, [], ()])
def test_naming_no_output_gives_all_of_them(session, names):
    doubled, negated = session.run(names, {"x": X})
    assert doubled.tolist() == [[2, -4, 6]]
    assert negated.tolist() == [[-1, -4, -9]]


def test_outputs_come_in_the_order_asked_and_may_be_intermediate(session):
    results = session.run(output_names=("squared", "doubled"), input_feed={"x": X})
    assert [result.tolist() for result in results] == [[[1, 4, 9]], [[2, -4, 6]]]


def test_any_mapping_can_hold_the_inputs(session):
    assert session.run(None, types.MappingProxyType({"x": X}))[0].tolist() == [[2, -4, 6]]


def test_a_model_is_a_path_or_bytes(model, tmp_path):
    path = tmp_path / "modèle.onnx"
    path.write_bytes(model)
    for source in (path, str(path), model, bytearray(model), memoryview(model)):
        assert samebit.InferenceSession(source).run(None, {"x": X})[0].tolist() == [[2, -4, 6]]


def test_bytes_find_external_data_in_the_configured_folder(tmp_path):
    model = model_of("g (float[1, 3] x) => (float[1, 3] y) { y = Add(x, w) }", w=X * 10)
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    options = samebit.SessionOptions()
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(tmp_path)
    )
    session = samebit.InferenceSession((tmp_path / "m.onnx").read_bytes(), options)
    assert session.run(None, {"x": X})[0].tolist() == [[11, -22, 33]]


def test_declarations_keep_symbolic_dimensions_and_infer_unknown_ones(session):
    assert session.get_inputs() == [samebit.NodeArg("x", "tensor(float)", ("batch", 3))]
    assert [(output.name, output.shape) for output in session.get_outputs()] == [
        ("doubled", ["batch", 3]),
        ("negated", ["batch", 3]),
    ]


def test_an_input_with_an_initializer_is_optional():
    graph = "g (float[1, 3] x, float[1, 3] w) => (float[1, 3] y) { y = Add(x, w) }"
    session = samebit.InferenceSession(model_of(graph, w=X * 10).SerializeToString())
    assert [value.name for value in session.get_inputs()] == ["x"]
    assert [value.name for value in session.get_overridable_initializers()] == ["w"]
    assert session.run(None, {"x": X, "w": [[1, 1, 1]]})[0].tolist() == [[2, -1, 4]]
    assert session.run(None, {"x": X})[0].tolist() == [[11, -22, 33]]


def test_metadata_is_that_of_the_file():
    model = model_of(TWO_OUTPUTS)
    model.producer_name, model.domain, model.model_version = "maker", "org.example", 7
    model.doc_string, model.graph.doc_string = "of the model", "of the graph"
    onnx.helper.set_model_props(model, {"labels": "é,ü"})
    assert samebit.InferenceSession(
        model.SerializeToString()
    ).get_modelmeta() == samebit.ModelMetadata(
        producer_name="maker",
        graph_name="g",
        graph_description="of the graph",
        domain="org.example",
        description="of the model",
        version=7,
        custom_metadata_map={"labels": "é,ü"},
    )


def test_an_unavailable_provider_warns_and_falls_back_to_the_cpu(model):
    providers = [("CUDAExecutionProvider", {"device_id": 999}), "CPUExecutionProvider"]
    with pytest.warns(UserWarning, match="CUDAExecutionProvider") as caught:
        session = samebit.InferenceSession(model, providers=providers)
    assert [warning.filename for warning in caught] == [__file__]
    assert (
        session.get_providers()
        == samebit.get_available_providers()[-1:]
        == ["CPUExecutionProvider"]
    )


def test_threads_come_from_the_keyword_or_else_from_the_options(model):
    options = samebit.SessionOptions()
    options.intra_op_num_threads = 3
    options.graph_optimization_level = samebit.GraphOptimizationLevel.ORT_DISABLE_ALL
    assert samebit.InferenceSession(model, options).threads == 3
    assert samebit.InferenceSession(model, options, threads=1).threads == 1


def test_a_misspelt_option_is_refused():
    with pytest.raises(AttributeError):
        samebit.SessionOptions().intra_op_threads = 1


def test_a_misspelt_keyword_warns_and_those_of_onnx_runtime_do_not(model):
    with pytest.warns(UserWarning, match="no keyword") as caught:
        samebit.InferenceSession(model, thread=1, disabled_optimizers=["NchwcTransformer"])
    assert [str(warning.message) for warning in caught] == [
        "InferenceSession has no keyword 'thread'"
    ]


@pytest.mark.parametrize("target", samebit.targets())
def test_every_target_gives_the_bits_of_the_reference(target):
    model = small_network().SerializeToString()
    feed = {"x": np.random.default_rng(1).standard_normal((5, 4), np.float32)}
    fast = samebit.InferenceSession(model, target=target)
    reference = samebit.InferenceSession(model, backend="reference")
    assert (fast.target, fast.backend, reference.backend) == (target, "cpu", "reference")
    assert fast.run(None, feed)[0].tobytes() == reference.run(None, feed)[0].tobytes()


def test_terminate_cancels_runs_until_it_is_cleared(session):
    options = samebit.RunOptions()
    options.terminate = True
    with pytest.raises(samebit.Cancelled):
        session.run(None, {"x": X}, options)
    options.terminate = False
    assert session.run(None, {"x": X}, options)[0].tolist() == [[2, -4, 6]]


def test_a_session_can_be_subclassed(model):
    class Doubler(samebit.InferenceSession):
        def double(self, x):
            return self.run(["doubled"], {"x": x})[0]

    assert Doubler(model).double(X).tolist() == [[2, -4, 6]]


def test_the_library_and_the_package_have_one_version():
    assert f'\nversion = "{samebit.__version__}"\n' in (demo.ROOT / "pyproject.toml").read_text()


def test_ordinary_types_do_not_import_ml_dtypes():
    script = (
        "import runpy, sys;"
        "runpy.run_path('examples/digits/predict.py');"
        "print('ml_dtypes' in sys.modules)"
    )
    assert demo.output_of(sys.executable, "-c", script).split()[-1] == "False"


def test_a_model_from_a_future_onnx_loads_if_its_nodes_are_understood():
    model = model_of("g (float[2] x) => (float[2] y) { y = Relu(x) }", opset=99)
    model.ir_version = 99
    session = samebit.InferenceSession(model.SerializeToString())
    assert session.run(None, {"x": [-1, 2]})[0].tolist() == [0, 2]


def test_selftest_has_a_result_for_every_target():
    report = samebit.selftest()
    assert report
    assert {"reference", *samebit.targets()} <= {result.target for result in report.results}
    wrong = dataclasses.replace(report.results[0], fingerprint="0" * 32)
    assert not samebit.Selftest([wrong])
    assert samebit.Selftest([*report.results, wrong]).failures == [wrong]


@pytest.mark.skipif("cuda" in samebit.backends(), reason="this machine has NVIDIA's driver")
def test_asking_for_cuda_says_what_is_missing(model):
    with pytest.raises(samebit.Unsupported, match=r"with nvcc|NVIDIA's driver"):
        samebit.InferenceSession(model, backend="cuda")
