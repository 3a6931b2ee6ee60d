"""Sessions, options, values, functions and errors, as docs/python.md of the release shows them."""

import json
import pickle
import queue
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import small_models
from graphs import model_of
from onnx import helper
from small_models import ENDLESS, NOISE, X, Y

import samebit
import samebit.backend

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
FEED = {"x": X}


def load(model, *arguments, **keywords):
    return samebit.InferenceSession(model.SerializeToString(), *arguments, **keywords)


def with_attributes(options, **attributes):
    for name, value in attributes.items():
        getattr(options, name)  # RunOptions would take any new attribute.
        setattr(options, name, value)
    return options


@pytest.fixture
def session():
    return load(small_models.scaling())


def test_a_session_takes_its_arguments_by_name_and_by_position(tmp_path):
    path = small_models.save(small_models.scaling(), tmp_path / "model.onnx")
    options = samebit.SessionOptions()
    for session in (
        samebit.InferenceSession(str(path), options, [CPU], [{}]),
        samebit.InferenceSession(
            path_or_bytes=path, sess_options=options, providers=[CPU], provider_options=[{}]
        ),
    ):
        assert session.get_session_options() is options
        assert session.run(None, FEED, samebit.RunOptions())[0].tolist() == Y
        assert session.run(output_names=[], input_feed=FEED, run_options=None)[0].tolist() == Y


def test_the_three_keywords_read_back_as_attributes(session):
    target = samebit.targets()[-1]
    chosen = load(small_models.scaling(), backend="reference", target=target, threads=1)
    assert (chosen.backend, chosen.target, chosen.threads) == ("reference", target, 1)
    assert session.backend == "cpu"
    assert {"cpu", "reference"} <= set(samebit.backends())


def test_the_environment_chooses_the_target(monkeypatch):
    monkeypatch.setenv("SAMEBIT_TARGET", samebit.targets()[-1])
    assert load(small_models.scaling()).target == samebit.targets()[-1]


def test_any_tensor_can_be_asked_for(session):
    assert session.run(["scaled"], FEED)[0].tolist() == [[2, -6], [6, 12]]


def test_ort_values_go_in_and_come_out(session):
    [y] = session.run_with_ort_values(["y"], {"x": samebit.OrtValue.ortvalue_from_numpy(X)})
    assert isinstance(y, samebit.OrtValue)
    assert y.numpy().tolist() == Y


def test_an_asynchronous_run_calls_back(session):
    calls = queue.Queue()
    session.run_async(
        output_names=None,
        input_feed=FEED,
        callback=lambda *arguments: calls.put(arguments),
        user_data="mine",
        run_options=None,
    )
    outputs, user_data, error = calls.get(timeout=60)
    assert (outputs[0].tolist(), user_data, error) == (Y, "mine", "")


def test_arrays_values_and_addresses_can_be_bound(session):
    y = np.zeros_like(X)
    binding = session.io_binding()
    binding.bind_output("y", "cpu", 0, np.float32, y.shape, y.ctypes.data)
    for bind in (
        lambda: binding.bind_cpu_input("x", X),
        lambda: binding.bind_ortvalue_input("x", samebit.OrtValue.ortvalue_from_numpy(X)),
        lambda: binding.bind_input("x", "cpu", 0, np.float32, X.shape, X.ctypes.data),
    ):
        y[...] = 0
        binding.clear_binding_inputs()
        bind()
        session.run_with_iobinding(binding)
        assert y.tolist() == binding.copy_outputs_to_cpu()[0].tolist() == Y


def test_a_session_describes_its_model():
    model = small_models.scaling()
    model.graph.input.append(helper.make_tensor_value_info("w", 1, [2]))
    session = load(model)
    declared = session.get_inputs() + session.get_outputs() + session.get_overridable_initializers()
    assert all(isinstance(x, samebit.NodeArg) for x in declared)
    assert [(x.name, x.type, x.shape) for x in declared] == [
        ("x", "tensor(float)", ["n", 2]),
        ("y", "tensor(float)", ["n", 2]),
        ("w", "tensor(float)", [2]),
    ]
    meta = session.get_modelmeta()
    assert (meta.producer_name, meta.graph_name, meta.domain) == ("maker", "scaling", "example")
    assert (meta.description, meta.graph_description) == ("A model.", "A graph.")
    assert (meta.version, meta.custom_metadata_map) == (7, {"colour": "green"})


def test_a_provider_that_cannot_be_used_warns_and_leaves_the_cpu(session):
    with pytest.warns(UserWarning, match=CUDA):
        session.set_providers([(CUDA, {"device_id": 999, "gpu_mem_limit": 2**31}), CPU])
    assert (session.get_providers(), session.get_provider_options()) == ([CPU], {CPU: {}})


def test_a_pickled_session_runs(session):
    assert pickle.loads(pickle.dumps(session)).run(None, FEED)[0].tolist() == Y


def test_session_options_have_their_effects(tmp_path):
    options = with_attributes(
        samebit.SessionOptions(),
        intra_op_num_threads=2,
        enable_profiling=True,
        profile_file_prefix=str(tmp_path / "profile"),
        optimized_model_filepath=str(tmp_path / "copy.onnx"),
    )
    options.add_free_dimension_override_by_name("n", 5)
    session = load(small_models.scaling(), options)
    session.run(None, FEED)
    profile = Path(session.end_profiling())
    assert (session.threads, session.get_inputs()[0].shape) == (2, [5, 2])
    assert profile.name.startswith("profile")
    assert json.loads(profile.read_text())
    assert samebit.InferenceSession(tmp_path / "copy.onnx").run(None, FEED)[0].tolist() == Y


def test_the_other_options_of_onnx_runtime_can_be_set():
    options = with_attributes(
        samebit.SessionOptions(),
        enable_cpu_mem_arena=False,
        enable_mem_pattern=False,
        enable_mem_reuse=False,
        execution_mode=samebit.ExecutionMode.ORT_PARALLEL,
        execution_order=samebit.ExecutionOrder.PRIORITY_BASED,
        graph_optimization_level=samebit.GraphOptimizationLevel.ORT_DISABLE_ALL,
        inter_op_num_threads=2,
        log_severity_level=3,
        log_verbosity_level=1,
        logid="mine",
        use_deterministic_compute=True,
        use_per_session_threads=False,
    )
    run_options = with_attributes(
        samebit.RunOptions(),
        log_severity_level=3,
        log_verbosity_level=1,
        logid="mine",
        only_execute_path_to_fetches=True,
    )
    assert load(small_models.scaling(), options).run(None, FEED, run_options)[0].tolist() == Y


def test_an_entry_says_where_bytes_find_their_external_data(tmp_path):
    options = samebit.SessionOptions()
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(tmp_path)
    )
    session = samebit.InferenceSession(small_models.scaling_with_external_data(tmp_path), options)
    assert session.run(None, FEED)[0].tolist() == Y


def test_copied_files_may_change(tmp_path):
    small_models.scaling_with_external_data(tmp_path)
    options = with_attributes(samebit.SessionOptions(), copy_files=True)
    session = samebit.InferenceSession(tmp_path / "external.onnx", options, backend="reference")
    with open(tmp_path / "weights", "r+b") as weights:
        weights.write(bytes(8))
    assert session.run(None, FEED)[0].tolist() == Y


def test_the_seed_and_the_run_index_decide_random_numbers():
    def draw(seed, run_index):
        session = load(NOISE, with_attributes(samebit.SessionOptions(), seed=seed))
        options = with_attributes(samebit.RunOptions(), run_index=run_index)
        return samebit.fingerprint(session.run(None, FEED, options))

    assert len({draw(1, 1), draw(1, 1), draw(1, 2), draw(2, 1)}) == 3


@pytest.mark.parametrize("stop", [{"terminate": True}, {"timeout": 0.01}], ids=str)
def test_a_run_can_be_stopped(stop):
    with pytest.raises(samebit.Cancelled):
        load(ENDLESS).run(None, FEED, with_attributes(samebit.RunOptions(), **stop))


class WithArray:
    def __array__(self, dtype=None, copy=None):
        return X


class WithDlpack:
    def __dlpack__(self, **options):
        return X.__dlpack__(**options)

    def __dlpack_device__(self):
        return X.__dlpack_device__()


def test_a_tensor_may_be_given_in_many_forms(session):
    arrays = [X.astype(">f4"), np.asfortranarray(X), WithArray(), WithDlpack(), X.__dlpack__()]
    for x in [*arrays, X.tolist()]:
        assert session.run(None, {"x": x})[0].tolist() == Y


@pytest.mark.parametrize(
    ("declared", "given", "returned"),
    [
        ("string[2]", ["a", b"b"], np.array(["a", "b"], object)),
        ("bfloat16[1]", np.ones(1, ml_dtypes.bfloat16), np.ones(1, ml_dtypes.bfloat16)),
        ("seq(float[2, 2])", (X,), [X]),
        ("map(int64, float)", {1: 0.5}, {1: 0.5}),
        ("optional(float[2, 2])", None, None),
    ],
    ids=["strings", "bfloat16", "sequence", "map", "optional"],
)
def test_other_values_keep_their_python_types(declared, given, returned):
    model = model_of(f"g ({declared} x) => ({declared} y) {{ y = Identity(x) }}")
    [y] = load(model).run(None, {"x": given})
    assert type(y) is type(returned)
    assert samebit.fingerprint([y]) == samebit.fingerprint([returned])


def test_a_fingerprint_keeps_its_digits():
    assert samebit.fingerprint(values=[np.int64([7])]) == "92f700c2b77a6771017f264668df4b1c"


def test_test_data_is_read_by_name(tmp_path):
    inputs, outputs = samebit.load_test_data(folder=small_models.write_case(tmp_path))
    assert (inputs["x"].tolist(), outputs["y"].tolist()) == (X.tolist(), Y)


def test_selftest_is_true_and_lists_no_failures():
    result = samebit.selftest()
    assert result
    assert result.results
    assert result.failures == []


def test_the_module_describes_the_build():
    samebit.set_default_logger_severity(3)
    samebit.set_default_logger_verbosity(0)
    samebit.enable_telemetry_events()
    samebit.disable_telemetry_events()
    assert {"Conv", "MatMul"} <= set(samebit.operators())
    assert CPU in samebit.get_available_providers()
    assert {CPU, CUDA} <= set(samebit.get_all_providers())
    assert samebit.get_device() == ("GPU" if "cuda" in samebit.backends() else "CPU")
    assert samebit.get_build_info().startswith("samebit")
    assert isinstance(samebit.numerics_version, int)


def test_the_onnx_backend_takes_the_keywords_of_a_session():
    keywords = {"backend": "reference", "target": samebit.targets()[-1], "threads": 1}
    model, node = small_models.scaling(), helper.make_node("Neg", ["x"], ["y"])
    assert samebit.backend.prepare(model, **keywords).run([X])[0].tolist() == Y
    assert samebit.backend.run_model(model, [X], **keywords)[0].tolist() == Y
    assert samebit.backend.run_node(node, [X], **keywords)[0].tolist() == (-X).tolist()
    with pytest.raises(samebit.InvalidArgument, match="abacus"):
        samebit.backend.prepare(model, backend="abacus")


def run_graph(nodes, **weights):
    return load(model_of(f"g () => (y) {{ {nodes} }}", **weights)).run(None, {})


MISTAKES = {
    "InvalidArgument": (ValueError, lambda: load(NOISE).run(None, {"z": X})),
    "FileNotFound": (FileNotFoundError, lambda: samebit.InferenceSession("absent.onnx")),
    "IoFailed": (OSError, lambda: samebit.InferenceSession(Path(__file__).parent)),
    "MalformedFile": (Exception, lambda: samebit.InferenceSession(b"text")),
    "InvalidModel": (Exception, lambda: run_graph("y = Neg(undefined)")),
    "Unsupported": (Exception, lambda: run_graph("y = Frobnicate()")),
    "RunFailed": (Exception, lambda: run_graph("y = Gather(x, i)", x=X, i=np.int64([9]))),
    "OutOfMemory": (MemoryError, lambda: run_graph("y = ConstantOfShape(n)", n=np.int64([2**50]))),
    "LimitExceeded": (
        Exception,
        lambda: run_graph("y = ConstantOfShape(n)", n=np.ones(99, np.int64)),
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_each_mistake_raises_its_class(name):
    standard_class, mistake = MISTAKES[name]
    with pytest.raises(getattr(samebit, name)) as caught:
        mistake()
    assert isinstance(caught.value, samebit.Error)
    assert isinstance(caught.value, standard_class)
