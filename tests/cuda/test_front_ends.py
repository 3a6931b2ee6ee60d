"""Each way of asking for the GPU. `make test-cuda` puts the stand-in and its build on the paths."""

import json
import os
import pickle
import subprocess
import sys

import conformance
import demo
import numpy as np
import pytest

import samebit

BUILD = demo.ROOT / "build" / "cuda"
CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


def command(*arguments):
    return demo.output_of(BUILD / "samebit", *arguments)


def fingerprint_of(session):
    return samebit.fingerprint(session.run(None, {"image": np.load(demo.IMAGE)}))


def test_selftest_includes_the_gpu():
    assert command("selftest").rstrip().endswith(", cuda")


def test_conformance_cases_have_the_bits_of_the_reference():
    def fingerprints(backend):
        arguments = ["test", "--json", "--backend", backend, *conformance.EXPECTED_TO_PASS]
        report = demo.output_of(BUILD / "samebit", *arguments, statuses=conformance.STATUSES)
        return [case["fingerprints"] for case in json.loads(report)["cases"]]

    assert fingerprints("cuda") == fingerprints("reference")


def test_a_profile_says_where_each_step_ran():
    report = json.loads(
        command("bench", *demo.ARGUMENTS[1:], "--backend=cuda", "--profile", "--runs=2", "--json")
    )
    assert report["fingerprint"] == demo.promised_fingerprint()
    places = {(step["kernel"], step["device"]) for step in report["steps"]}
    assert {("upload", "cpu"), ("gemm", "cuda"), ("download", "cpu")} <= places


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"CUDA_VISIBLE_DEVICES": ""}, "needs a GPU, but NVIDIA's driver says: there is no device"),
        ({"STAND_IN_OLD_DRIVER": "1"}, "or later, but this one is for 11.8"),
        ({"LD_LIBRARY_PATH": "."}, "needs NVIDIA's driver: cannot load 'libcuda.so.1'"),
    ],
)
def test_what_is_missing_is_named(change, cause, tmp_path):
    (tmp_path / "libcuda.so.1").touch()  # It hides a real driver, and does not load.
    options = {"env": os.environ | change, "cwd": tmp_path, "capture_output": True, "text": True}
    result = subprocess.run(
        [BUILD / "samebit", "run", demo.MODEL, "--random", "--backend=cuda"], **options
    )
    assert result.returncode == 2
    assert cause in result.stderr
    script = (
        f"import samebit; print(samebit.InferenceSession('{demo.MODEL}', None, '{CUDA}').backend)"
    )
    result = subprocess.run([sys.executable, "-c", script], **options)
    assert result.stdout == "cpu\n"
    assert cause in result.stderr


def test_the_provider_takes_its_options_and_ignores_those_of_cudnn():
    assert samebit.get_available_providers() == [CUDA, CPU]
    options = {"device_id": "1", "gpu_mem_limit": 2**30, "cudnn_conv_algo_search": "EXHAUSTIVE"}
    session = samebit.InferenceSession(demo.MODEL, providers=[(CUDA, options), CPU])
    for each in (session, pickle.loads(pickle.dumps(session))):
        assert each.get_providers() == [CUDA, CPU]
        assert each.get_provider_options()[CUDA] == {"device_id": "1", "gpu_mem_limit": str(2**30)}
        assert fingerprint_of(each) == demo.promised_fingerprint()
    with pytest.raises(samebit.OutOfMemory, match="gpu_mem_limit=100"):
        samebit.InferenceSession(demo.MODEL, None, [CUDA], [{"gpu_mem_limit": 100}])
    with pytest.raises(samebit.InvalidArgument, match="device_id must be a whole number"):
        samebit.InferenceSession(demo.MODEL, providers=[(CUDA, {"device_id": -1})])


def test_the_first_provider_decides_and_can_be_changed(monkeypatch, tmp_path):
    monkeypatch.chdir(demo.ROOT)
    session = samebit.InferenceSession("examples/digits/model.onnx", providers=[CPU, CUDA])
    monkeypatch.chdir(tmp_path)
    assert session.backend == "cpu"
    for provider, backend in [(CUDA, "cuda"), (CPU, "cpu")]:
        session.set_providers([provider])
        assert (session.backend, fingerprint_of(session)) == (backend, demo.promised_fingerprint())


def test_each_form_of_the_c_abi_reaches_the_gpu(tmp_path):
    library = BUILD / "lib" / "samebit" / "libonnxruntime.so.1"
    flags = ["-std=c++20", "-isystem", BUILD / "deps" / "include", f"-Wl,-rpath,{library.parent}"]
    demo.output_of("c++", *flags, "tests/cuda/client.cc", library, "-o", tmp_path / "client")
    lines = demo.output_of(tmp_path / "client", demo.MODEL).splitlines()
    assert lines[0] == CUDA
    assert lines[1] == "cudnn_conv_use_max_workspace=1;device_id=1;gpu_mem_limit=100"
    assert ["past gpu_mem_limit=100" in line for line in lines[2:5]] == [True] * 3
    assert "device_id is 7" in lines[5]
    assert lines[6] == "loaded"
