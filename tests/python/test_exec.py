"""`samebit exec`, on programs that use the real ONNX Runtime of the test environment."""

import os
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
