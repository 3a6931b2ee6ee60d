"""The rest of ONNX Runtime's Python interface: OrtValue, IOBinding, run_async and profiles."""

import json
import queue

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import identity_of, model_of, small_network
from onnx import TensorProto, helper
from onnxruntime.capi import _pybind_state

import samebit
from samebit import OrtValue

MODEL = model_of("""pair (float[batch, 2] x) => (float[batch, 2] y, float[batch, 2] z) {
    y = Neg(x)
    z = Abs(x)
}""").SerializeToString()


@pytest.fixture
def session():
    return samebit.InferenceSession(MODEL)


@pytest.fixture
def x():
    return np.array([[1, -2]], np.float32)


class DlpackOnly:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_an_ortvalue_shares_its_array_and_describes_it(x):
    value = OrtValue.ortvalue_from_numpy(x)
    assert (value.data_type(), value.element_type()) == ("tensor(float)", TensorProto.FLOAT)
    assert (value.shape(), value.data_ptr(), value.device_name()) == ([1, 2], x.ctypes.data, "cpu")
    value.update_inplace(np.array([3, 4], np.float32))
    assert x.tolist() == np.from_dlpack(value).tolist() == [[3, 4]]
    with pytest.raises(samebit.InvalidArgument, match=r"float64\[2\] cannot fill float32\[1, 2\]"):
        value.update_inplace(np.zeros(2))
    with pytest.raises(samebit.InvalidArgument, match="not on 'cuda'"):
        OrtValue.ortvalue_from_numpy(x, "cuda")


def test_an_ortvalue_may_have_a_type_that_numpy_lacks():
    bits = np.array([0x3F80, 0xC000], np.uint16)
    value = OrtValue.ortvalue_from_numpy_with_onnx_type(bits, TensorProto.BFLOAT16)
    assert (value.numpy().dtype, value.numpy().tolist()) == (ml_dtypes.bfloat16, [1, -2])
    assert OrtValue.ortvalue_from_shape_and_type([2], TensorProto.INT8).numpy().tolist() == [0, 0]


def test_ortvalues_of_any_kind_go_from_one_run_into_the_next():
    kind = helper.make_sequence_type_proto(helper.make_tensor_type_proto(TensorProto.INT64, None))
    session = samebit.InferenceSession(identity_of(kind).SerializeToString())
    (value,) = session.run_with_ort_values(["y"], {"x": [np.arange(2)]})
    assert (value.is_tensor_sequence(), value.data_type()) == (True, "seq(tensor(int64))")
    assert session.run(None, {"x": value})[0][0].tolist() == [0, 1]


@pytest.mark.parametrize("wrap", [DlpackOnly, np.ndarray.__dlpack__], ids=["object", "capsule"])
def test_dlpack_tensors_are_inputs_in_any_layout(session, wrap):
    array = np.arange(12, dtype=np.float32).reshape(2, 6).T[::-2]
    assert np.array_equal(session.run(["y"], {"x": wrap(array)})[0], -array)
    assert np.shares_memory(OrtValue.from_dlpack(wrap(array)).numpy(), array)


def test_a_read_only_dlpack_tensor_stays_so(session, x):
    x.flags.writeable = False
    value = OrtValue.from_dlpack(DlpackOnly(x))
    assert session.run(["y"], {"x": value})[0].tolist() == [[-1, 2]]
    with pytest.raises(samebit.InvalidArgument, match="read-only"):
        session.io_binding().bind_ortvalue_output("y", value)


def test_a_binding_reads_and_writes_memory_by_its_address(session, x):
    y = np.zeros_like(x)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_output("z")
    binding.bind_output("y", "cpu", 0, TensorProto.FLOAT, y.shape, y.ctypes.data)
    session.run_with_iobinding(binding)
    first = binding.get_outputs()[0]
    x[0, 0] = 5
    session.run_with_iobinding(binding)
    assert (y.tolist(), first.numpy().tolist()) == ([[-5, 2]], [[1, 2]])
    assert [output.tolist() for output in binding.copy_outputs_to_cpu()] == [[[5, 2]], [[-5, 2]]]


def test_a_binding_writes_nothing_unless_every_output_fits(session, x):
    y, z = np.zeros_like(x), np.zeros((2, 2), np.float32)
    binding = session.io_binding()
    binding.bind_cpu_input("x", x)
    with pytest.raises(samebit.InvalidArgument, match="no output is bound"):
        session.run_with_iobinding(binding)
    binding.bind_ortvalue_output("y", OrtValue.ortvalue_from_numpy(y))
    binding.bind_ortvalue_output("z", OrtValue.ortvalue_from_numpy(z))
    with pytest.raises(samebit.InvalidArgument, match=r"'z' is .*\[1, 2\], and .*\[2, 2\]"):
        session.run_with_iobinding(binding)
    assert not y.any()
    with pytest.raises(samebit.InvalidArgument, match="null"):
        binding.bind_input("x", "cpu", 0, np.float32, [1, 2], 0)


@pytest.mark.parametrize("step", [1, 2], ids=["dense", "strided"])
def test_a_bound_output_may_be_the_input(session, step):
    x = np.array([[1, -2, 3, -4]], np.float32)[:, : 2 * step : step]
    before = x.copy()
    binding = session.io_binding()
    binding.bind_cpu_input("x", x)
    binding.bind_ortvalue_output("y", OrtValue(x))
    binding.bind_output("z")
    session.run_with_iobinding(binding)
    assert x.tolist() == (-before).tolist()
    assert binding.copy_outputs_to_cpu()[1].tolist() == abs(before).tolist()


def test_run_async_calls_back_with_outputs_or_an_error(session, x):
    calls = queue.Queue()
    session.run_async(["y"], {"x": x}, lambda *given: calls.put(given), "mine")
    outputs, context, error = calls.get(timeout=60)
    assert (outputs[0].tolist(), context, error) == ([[-1, 2]], "mine", "")

    options = samebit.RunOptions()
    options.terminate = True
    session.run_async(None, {"x": x}, lambda *given: calls.put(given), None, options)
    assert calls.get(timeout=60) == ([], None, "the run was cancelled")


def test_a_profile_has_each_step_within_its_run(x, tmp_path):
    options = samebit.SessionOptions(enable_profiling=True, profile_file_prefix=f"{tmp_path}/p")
    session = samebit.InferenceSession(MODEL, options)
    session.run(None, {"x": x})
    with open(session.end_profiling()) as file:
        load, *steps, run = json.load(file)
    assert (load["name"], run["name"]) == ("session_initialization", "model_run")
    assert [step["args"]["op_name"] for step in steps] == ["Neg", "Abs"]
    for step in steps:
        assert run["ts"] <= step["ts"] <= step["ts"] + step["dur"] <= run["ts"] + run["dur"]
    assert session.end_profiling() == ""


def test_a_profile_is_kept_until_it_can_be_written(tmp_path):
    options = samebit.SessionOptions(enable_profiling=True, profile_file_prefix=f"{tmp_path}/new/p")
    session = samebit.InferenceSession(MODEL, options)
    with pytest.raises(samebit.IoFailed):
        session.end_profiling()
    (tmp_path / "new").mkdir()
    del session
    assert len(list(tmp_path.glob("new/p_*.json"))) == 1


def test_the_optimised_model_is_a_copy_unless_that_would_not_load(tmp_path):
    options = samebit.SessionOptions(optimized_model_filepath=str(tmp_path / "saved.onnx"))
    samebit.InferenceSession(MODEL, options)
    assert (tmp_path / "saved.onnx").read_bytes() == MODEL

    model = model_of("g () => (float[2] y) { y = Neg(w) }", w=np.ones(2, np.float32))
    (tmp_path / "source").mkdir()
    onnx.save(model, tmp_path / "source/m.onnx", save_as_external_data=True, size_threshold=0)
    with pytest.raises(samebit.FileNotFound, match="cannot save the model as"):
        samebit.InferenceSession(tmp_path / "source/m.onnx", options)
    assert (tmp_path / "saved.onnx").read_bytes() == MODEL


def test_a_named_dimension_can_be_given_a_size():
    options = samebit.SessionOptions()
    options.add_free_dimension_override_by_name("batch", 4)
    assert samebit.InferenceSession(MODEL, options).get_inputs()[0].shape == [4, 2]


def test_a_scalar_may_come_as_a_vector_of_one():
    model = model_of("g (int64 rate) => (int64 y) { y = Neg(rate) }")
    session = samebit.InferenceSession(model.SerializeToString())
    assert session.run(None, {"rate": np.array([16000])})[0].tolist() == -16000
    assert session.run(None, {"rate": np.array([1, 2])})[0].tolist() == [-1, -2]


def test_a_declared_shape_is_the_callers_to_change(session):
    session.get_inputs()[0].shape[0] = 1
    assert [declared.shape for declared in set(session.get_inputs())] == [["batch", 2]]


def test_mistakes_in_the_providers_that_onnx_runtime_survives_are_survived():
    samebit.InferenceSession(MODEL, providers="CPUExecutionProvider")
    with pytest.warns(UserWarning, match="1 providers but 2 provider_options"):
        samebit.InferenceSession(MODEL, None, ["CPUExecutionProvider"], [{}, {}])


BOTH = pytest.mark.parametrize("runtime", [samebit, onnxruntime], ids=["samebit", "onnxruntime"])


@BOTH
def test_gaps_and_numbers_among_strings_become_text(runtime):
    model = model_of("g (string[n] x) => (string[n] y) { y = Identity(x) }").SerializeToString()
    column = np.array(["a", None, float("nan"), 3, 2.5, np.int64(4)], object)
    [texts] = runtime.InferenceSession(model).run(None, {"x": column})
    assert texts.tolist() == ["a", "None", "nan", "3", "2.5", "4"]


@BOTH
def test_errors_have_orts_classes(runtime):
    invalid_graph = samebit.InvalidModel if runtime is samebit else _pybind_state.InvalidGraph
    unknown = model_of("g (float[1] x) => (float[1] y) { y = Unheard(x) }").SerializeToString()
    with pytest.raises(invalid_graph):
        runtime.InferenceSession(unknown)
    with pytest.raises(RuntimeError):
        runtime.SessionOptions().get_session_config_entry("absent")
    with pytest.raises(RuntimeError):
        runtime.OrtValue.ortvalue_from_numpy(np.ones(1), "cuda")
    binding = runtime.InferenceSession(small_network().SerializeToString()).io_binding()
    with pytest.raises(RuntimeError, match="absent"):
        binding.bind_cpu_input("absent", np.ones(1))


@BOTH
def test_the_private_names_that_programs_use(runtime):
    session = runtime.InferenceSession(small_network().SerializeToString())
    assert [x.name for x in session._inputs_meta + session._sess.outputs_meta] == ["x", "y"]
    x = np.ones((2, 4), np.float32)
    [expected] = session._sess.run(["y"], {"x": x}, None)
    vector = samebit.OrtValueVector if runtime is samebit else _pybind_state.OrtValueVector
    feeds, fetches = vector(), vector()
    value = runtime.OrtValue.ortvalue_from_numpy(x)
    feeds.push_back(value._get_c_value())
    cpu = _pybind_state.OrtDevice(0, 0, 0)
    session.run_with_ortvaluevector(runtime.RunOptions(), ["x"], feeds, ["y"], fetches, [cpu])
    assert (len(fetches), fetches.element_type_at(0)) == (1, 1)
    np.testing.assert_array_equal(fetches[0].numpy(), expected)
