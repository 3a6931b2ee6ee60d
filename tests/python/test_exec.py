"""`samebit exec`, on programs that use the real ONNX Runtime of the test environment."""

import os
import select
import signal
import subprocess
import sys
import venv
from pathlib import Path

import demo
import numpy as np
import onnx
import onnxruntime
import pytest
from graphs import model_of, small_network

import samebit

ORT = Path(onnxruntime.__file__).parent
READ_DIGIT = f"""
import numpy, onnxruntime
session = onnxruntime.InferenceSession({str(demo.MODEL)!r})
outputs = session.run(None, {{"image": numpy.load({str(demo.IMAGE)!r})}})
import samebit
print(onnxruntime.get_build_info(), "fingerprint", samebit.fingerprint(outputs))
"""


@pytest.fixture
def python(cli):
    def run(program, *options, flags=(), status=0):
        return cli.run("exec", *options, "--", sys.executable, *flags, "-c", program, status=status)

    return run


def test_a_grandchild_in_python_gets_our_bits(cli):
    result = cli.run("exec", "--", "sh", "-c", '"$0" -c "$1"; exit', sys.executable, READ_DIGIT)
    assert result.stdout.startswith("samebit ")
    assert demo.fingerprint_in(result.stdout) == demo.promised_fingerprint()
    assert result.stderr == f"note: samebit ran {str(demo.MODEL)!r}\n"


def test_a_python_without_samebit_borrows_the_executables(cli, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(cli.folder / "other", symlinks=True)
    [site] = cli.folder.glob("other/lib/python*/site-packages")
    for package in (ORT, *ORT.parent.glob("numpy*")):
        (site / package.name).symlink_to(package)
    (site / "sitecustomize.py").write_text("print('its own sitecustomize')")
    printed = cli.run("exec", "--", "other/bin/python", "-c", READ_DIGIT).stdout
    assert printed.startswith("its own sitecustomize\nsamebit ")
    assert demo.fingerprint_in(printed) == demo.promised_fingerprint()


def test_a_python_that_cannot_load_samebit_does_not_go_on_with_ort(python, tmp_path):
    (tmp_path / "samebit.py").write_text("")
    result = python("import onnxruntime", status=1)
    assert "ImportError: under `samebit exec`" in result.stderr
    assert "note: " + sys.executable in result.stderr


@pytest.mark.parametrize(
    "name", ["{ort}", "libonnxruntime.so.1.17.0", "onnxruntime.so", "libonnxruntime-0a1b2c3d.so.1"]
)
def test_every_name_of_orts_library_gives_ours(python, cli, name):
    [real] = ORT.glob("capi/libonnxruntime.so*")
    program = f"import ctypes; ctypes.CDLL({name.format(ort=real)!r}).OrtGetApiBase"
    libraries = python(program + "; print(open('/proc/self/maps').read())").stdout
    assert cli.json("info")["ort_library"] in libraries
    assert str(real) not in libraries


def test_a_library_with_a_similar_name_is_left_alone(python):
    assert (
        "OSError"
        in python("import ctypes; ctypes.CDLL('libonnxruntime-genai.so')", status=1).stderr
    )


def test_orts_quantizer_and_optimiser_still_work(python, tmp_path):
    onnx.save(small_network(), tmp_path / "model.onnx")
    result = python("""
import numpy, onnxruntime
from onnxruntime import quantization
class Reader(quantization.CalibrationDataReader):
    feeds = iter([{"x": numpy.ones((2, 4), "f")}])
    def get_next(self):
        return next(self.feeds, None)
quantization.quantize_static("model.onnx", "quantized.onnx", Reader())
options = onnxruntime.SessionOptions()
options.optimized_model_filepath = "optimised.onnx"
onnxruntime.InferenceSession("model.onnx", options).run(None, {"x": numpy.ones((2, 4), "f")})
""")
    assert "ITSELF" not in result.stderr
    assert "'model.onnx'" in result.stderr
    for name, op_type in (("quantized", "QuantizeLinear"), ("optimised", "FusedGemm")):
        assert op_type in {node.op_type for node in onnx.load(tmp_path / f"{name}.onnx").graph.node}


def test_orts_optimiser_saves_a_model_that_samebit_refuses_only_when_it_is_used(python, tmp_path):
    model = model_of("g (a, float[2, 2] b) => (y) { y = com.microsoft.SparseToDenseMatMul(a, b) }")
    model.opset_import.add(domain="com.microsoft", version=1)
    sparse = onnx.helper.make_sparse_tensor_value_info("a", onnx.TensorProto.FLOAT, [2, 2])
    model.graph.input[0].CopyFrom(sparse)
    onnx.save(model, tmp_path / "model.onnx")
    python("""
import onnxruntime, pytest, samebit
options = onnxruntime.SessionOptions()
pytest.raises(samebit.Unsupported, onnxruntime.InferenceSession, "model.onnx", options)
options.optimized_model_filepath = "optimised.onnx"
session = onnxruntime.InferenceSession("model.onnx", options)
for use in (session.get_inputs, session.get_outputs, lambda: session.run(None, {})):
    pytest.raises(samebit.Unsupported, use)
""")
    assert len(onnx.load(tmp_path / "optimised.onnx").graph.node) == 1


def test_set_seed_is_the_default_seed_of_later_sessions(python, tmp_path):
    model = model_of("g () => (float[4] y) { y = RandomUniform<shape = [4]>() }")
    onnx.save(model, tmp_path / "model.onnx")
    python("""
import onnxruntime
def draw(seed=0):
    options = onnxruntime.SessionOptions(seed=seed)
    return onnxruntime.InferenceSession("model.onnx", options).run(None, {})[0].tolist()
unseeded, of_5, of_7 = draw(), draw(5), draw(7)
onnxruntime.set_seed(5)
assert draw() == of_5 != unseeded
assert draw(7) == of_7
""")


def test_a_shared_arena_with_a_bound_is_refused(python):
    python(f"""
import onnxruntime as ort, pytest, samebit
memory = ort.OrtMemoryInfo("Cpu", ort.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, ort.OrtMemType.CPU)
model, sharing = {str(demo.MODEL)!r}, ort.SessionOptions()
sharing.add_session_config_entry("session.use_env_allocators", "1")
ort.create_and_register_allocator(memory, ort.OrtArenaCfg(0, -1, -1, -1))
ort.InferenceSession(model, sharing)
ort.create_and_register_allocator(memory, ort.OrtArenaCfg({{"max_mem": 1000}}))
ort.InferenceSession(model)
pytest.raises(samebit.Unsupported, ort.InferenceSession, model, sharing).match("max_mem")
""")


def test_an_output_is_bound_to_orts_own_device():
    model = model_of("g (float[2] x) => (float[2] y, float[2] z) { y = Neg(x) z = Abs(x) }")
    session = samebit.InferenceSession(model.SerializeToString())
    binding, z = session.io_binding()._iobinding, np.zeros(2, np.float32)
    cpu, gpu = (onnxruntime.OrtDevice.make(name, 0)._get_c_device() for name in ("cpu", "cuda"))
    binding.bind_cpu_input("x", np.float32([1, -2]))
    binding.bind_output("y", cpu)
    binding.bind_output("z", cpu, np.float32, [2], z.ctypes.data)
    session.run_with_iobinding(binding)
    assert (binding.copy_outputs_to_cpu()[0].tolist(), z.tolist()) == ([-1, 2], [1, 2])
    with pytest.raises(samebit.Error, match="on the device 'cpu'"):
        binding.bind_output("y", gpu)


def test_a_program_catches_errors_by_orts_names(python):
    printed = python("""
from onnxruntime import InferenceSession
from onnxruntime.capi.onnxruntime_pybind11_state import NoSuchFile
try:
    InferenceSession("absent.onnx")
except NoSuchFile as error:
    print(type(error).__module__)
""").stdout
    assert printed == "samebit._errors\n"


def test_diff_still_reaches_ort(cli):
    command = [cli.executable, "diff", demo.MODEL, "--random", "--against", "onnxruntime"]
    printed = cli.run("exec", "--", *command).stdout
    assert f"ONNX Runtime {onnxruntime.__version__}" in printed


def test_it_says_when_samebit_ran_nothing(python):
    assert "samebit ran NO model" in python("import onnxruntime").stderr


def test_it_says_when_ort_ran_after_all(python):
    assert "ITSELF served a Python" in python("import onnxruntime", flags=["-I"]).stderr
    result = python(f"""
import numpy
from onnxruntime.capi import _pybind_state as C
session = C.InferenceSession(C.get_default_session_options(), {str(demo.MODEL)!r}, True, False)
session.initialize_session([], [], set())
session.run(["digit"], {{"image": numpy.load({str(demo.IMAGE)!r})}}, None)
""")
    assert "ONNX Runtime ITSELF ran the graph" in result.stderr
    assert "served a Python" not in result.stderr


def test_it_says_when_a_python_executes_itself_again_without_the_swap(python):
    again = """
import os, sys
os.execve(sys.executable, [sys.executable, "-c", "import onnxruntime"], os.environ | {})
"""
    assert "ITSELF" not in python(READ_DIGIT + again.format("{}")).stderr
    notes = python(READ_DIGIT + again.format({"PYTHONPATH": ""})).stderr
    assert "ITSELF served a Python" in notes


def test_a_model_that_runs_in_a_cleared_environment_is_not_listed(cli):
    program = "import onnxruntime; print(onnxruntime.get_build_info())"
    quiet = "ORT_DISABLE_TELEMETRY=1"
    result = cli.run("exec", "--", "env", "-i", quiet, sys.executable, "-c", program)
    assert result.stdout.startswith("ORT Build Info")
    assert "samebit ran NO model" in result.stderr


def test_the_command_keeps_its_words_and_its_status(cli):
    words = ["--json", "--help", "[a,b]", "", "--", "$HOME"]
    result = cli.run("exec", "--", "sh", "-c", 'printf "%s|" "$@"; exit 7', "sh", *words, status=7)
    assert result.stdout == "|".join(words) + "|"
    assert "no command is given" in cli.error("exec")
    assert "put -- before the command" in cli.error("exec", "python", "app.py")
    assert "cannot run 'no-such-program'" in cli.error("exec", "--", "no-such-program")


def test_a_signal_reaches_the_command(cli, tmp_path):
    command = [cli.executable, "exec", "--", "sh", "-c", "echo ready; exec sleep 60"]
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(30) == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


COUNT_SIGNALS = """
import os, signal, sys
arrivals, wakeup = os.pipe()
os.set_blocking(wakeup, False)
signal.set_wakeup_fd(wakeup)
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda *_: None)
print("ready", flush=True)
while (number := os.read(arrivals, 1)[0]) != signal.SIGTERM:
    print(number, flush=True)
"""


def test_a_signal_arrives_once_whether_it_is_sent_to_samebit_or_to_its_group(cli):
    command = [cli.executable, "exec", "--", sys.executable, "-c", COUNT_SIGNALS]
    pipes = {"stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        try:
            process.stdout.readline()
            for send in (os.kill, os.killpg, os.killpg, os.kill):
                send(process.pid, signal.SIGINT)
                assert int(process.stdout.readline()) == signal.SIGINT
                assert select.select([process.stdout], [], [], 0.3)[0] == []
        finally:
            process.terminate()
        assert process.wait(30) == 0


def test_the_command_ends_when_samebit_is_killed(cli, tmp_path):
    command = [cli.executable, "exec", "--", "sh", "-c", "echo ready; exec sleep 60"]
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables) as process:
        process.stdout.readline()
        process.kill()
        process.communicate(timeout=30)  # The output ends when no process holds it.


def test_capture_refuses_a_folder_that_holds_an_earlier_case(python, cli, tmp_path):
    python(READ_DIGIT, "--capture", "cases")
    [case] = tmp_path.glob("cases/*")
    error = cli.error("exec", "--capture", "cases", "--", "touch", "started")
    assert f"already holds the case '{case.name}'" in error
    assert not (tmp_path / "started").exists()


def test_capture_saves_three_runs_of_each_model_as_cases(python, cli, tmp_path):
    onnx.save(
        small_network(), tmp_path / "model.onnx", save_as_external_data=True, size_threshold=0
    )
    containers = model_of("""g (seq(float[n]) rows, map(string, float) counts,
        optional(float[1]) unused) => (seq(map(int64, float)) scores, float[1, 1] count) {
        table = ConcatFromSequence<axis = 0, new_axis = 1>(rows)
        scores = ai.onnx.ml.ZipMap<classlabels_int64s = [20, 10]>(table)
        count = ai.onnx.ml.DictVectorizer<string_vocabulary = ["b"]>(counts)
    }""")
    containers.opset_import.add(domain="ai.onnx.ml", version=1)
    program = f"""
import numpy, onnxruntime, os
os.chdir("/")
for batch in range(1, 6):
    session = onnxruntime.InferenceSession({str(tmp_path / "model.onnx")!r})
    session.run(None, {{"x": numpy.full((batch, 4), batch, "f")}})
feed = {{"rows": [numpy.ones(2, "f")] * 3, "counts": {{"a": 1.0, "b": 2.0}}, "unused": None}}
onnxruntime.InferenceSession({containers.SerializeToString()!r}).run(None, feed)
"""
    assert python(program, "--capture", "cases").stderr.count("note: captured ") == 2
    (tmp_path / "model.onnx").unlink()
    assert "2 passed" in cli.run("test", "cases", "--atol", "0", "--rtol", "0").stdout
    mixed, network = sorted(tmp_path.glob("cases/*"), key=lambda case: len(list(case.iterdir())))
    batches = [samebit.load_test_data(x)[0]["x"] for x in sorted(network.glob("test_data_set_*"))]
    assert [x.tolist() for x in batches] == [np.full((n, 4), n).tolist() for n in (1, 2, 3)]
    inputs, outputs = samebit.load_test_data(mixed)
    assert (inputs["counts"], inputs["unused"]) == ({"a": 1, "b": 2}, None)
    assert outputs["scores"] == [{20: 1, 10: 1}] * 3
    cli.run("diff", network / "model.onnx", "--data", network, "--against", "onnxruntime")


def test_a_capture_that_fails_is_reported_and_the_program_goes_on(python):
    result = python(
        "import os; os.rmdir('cases'); open('cases', 'w')" + READ_DIGIT, "--capture", "cases"
    )
    assert demo.fingerprint_in(result.stdout) == demo.promised_fingerprint()
    assert "note: cannot capture" in result.stderr
