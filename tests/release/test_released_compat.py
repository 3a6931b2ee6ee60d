"""The package named onnxruntime, as the release's docs show it. It runs in a process of its own."""

import os
import sys

import demo

SCRIPT = """
import numpy as np
import onnx
import onnxruntime as ort
import onnxruntime.backend
import samebit
from onnxruntime.capi import onnxruntime_pybind11_state as state
from onnxruntime.transformers.io_binding_helper import TypeHelper

for name in '''ExecutionMode ExecutionOrder GraphOptimizationLevel IOBinding InferenceSession
        ModelMetadata NodeArg OrtValue RunOptions SessionOptions disable_telemetry_events
        enable_telemetry_events get_all_providers get_available_providers get_build_info get_device
        set_default_logger_severity set_default_logger_verbosity'''.split():
    assert getattr(ort, name) is getattr(samebit, name), name
for name in "EPFail EngineError ModelLoaded NoModel".split():
    assert issubclass(getattr(state, name), samebit.Error), name
for caught, raised in [
    (state.Fail, samebit.Error),
    (state.InvalidArgument, samebit.InvalidArgument),
    (state.InvalidGraph, samebit.InvalidModel),
    (state.InvalidProtobuf, samebit.MalformedFile),
    (state.NoSuchFile, samebit.FileNotFound),
    (state.NotImplemented, samebit.Unsupported),
    (state.RuntimeException, samebit.RunFailed),
]:
    assert issubclass(raised, caught), raised

ort.preload_dlls()
assert ort.get_version_string() == ort.__version__
assert tuple(map(int, ort.__version__.split("."))) >= (1, 31, 0)

path, image = "examples/digits/model.onnx", np.load("examples/digits/seven.npy")
session = ort.InferenceSession(path)
assert TypeHelper.get_io_numpy_type_map(session)["image"] is np.float32
print(session.run(None, {"image": image})[0], ort.backend.prepare(onnx.load(path)).run([image])[0])
"""


def test_a_program_for_onnx_runtime_finds_every_name():
    paths = [str(demo.ROOT / "compat" / "onnxruntime" / "src"), os.environ.get("PYTHONPATH")]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    assert demo.output_of(sys.executable, "-c", SCRIPT, env=variables) == "[7] [7]\n"
