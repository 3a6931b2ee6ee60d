"""Sound inputs for each fuzz target to start from. targets.cc describes their formats."""

import io
import json
import os
import subprocess
import tempfile
import zipfile
from pathlib import Path

import conformance
import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper

LONGEST = 16_000


def small_cases():
    return [x for x in conformance.EXPECTED_TO_PASS if (x / "model.onnx").stat().st_size < LONGEST]


def unit_test_models(build):
    """Between them, the unit tests use every operator and every tuned kernel."""
    with tempfile.TemporaryDirectory() as folder:
        settings = {"SAMEBIT_SEED_FOLDER": folder, "SAMEBIT_SEEDS": "12"}
        for layer in ("ops", "plan", "cpu", "runtime", "diff"):
            command = [build / f"{layer}_test", "--gtest_brief=1"]
            subprocess.run(command, env=os.environ | settings, check=True)
        return [path.read_bytes() for path in Path(folder).iterdir()]


def graph(build):
    yield from unit_test_models(build)
    for case in small_cases():
        model = onnx.load(case / "model.onnx")
        given = {tensor.name for tensor in model.graph.initializer}
        for place, value in enumerate(x for x in model.graph.input if x.name not in given):
            path = case / "test_data_set_0" / f"input_{place}.pb"
            if value.type.HasField("tensor_type") and path.exists():
                model.graph.initializer.append(onnx.load_tensor(path))
                model.graph.initializer[-1].name = value.name
        yield model.SerializeToString()


def model_file(build):
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.optimized_model_filepath = f"{folder}/model.ort"
        options.log_severity_level = 4
        for place, case in enumerate(small_cases()):
            yield (case / "model.onnx").read_bytes()
            if place % 4 == 0 or "_if" in case.name or "_loop" in case.name:
                try:
                    onnxruntime.InferenceSession(case / "model.onnx", options)
                except Exception:  # It lacks some of the operators.
                    continue
                yield Path(options.optimized_model_filepath).read_bytes()


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    return file.getvalue()


def data_file(build):
    def case(reader, contents, element=onnx.TensorProto.FLOAT, form=0):
        return bytes([reader, element - 1, form]) + contents

    numbers = np.arange(6).reshape(2, 3)
    for dtype in ("<f4", ">f8", "<i2", "?", "<c8", "<U3", ">U2", "S2"):
        yield case(0, saved(np.save, numbers.astype(dtype)))
        yield case(0, saved(np.save, numbers.astype(dtype).T))
    yield case(0, saved(np.savez, x=numbers, y=numbers))
    yield case(2, saved(np.savez_compressed, x=numbers))
    for text in ("a;b\r\n1,5;2\r\n\r\n3;4e2", "# t\n1 2\n3 nan", '"a"\t"b"\n1\t-2.5', "1,5\n2,25"):
        for encoding, form in (("utf-8", 8), ("utf-8-sig", 40), ("utf-16", 4)):
            yield case(0, text.encode(encoding), form=form)
    for form, text in enumerate(("[[1, 2.5], [NaN, -inf]]", "[[1], [2]]", "null", '{"1": 2}')):
        yield case(0, text.encode(), form=form)
        yield case(2, f'{{"x": {text}}}'.encode("utf-16"), form=form)
    for path in conformance.DATA.glob("node/*/test_data_set_0/input_0.pb"):
        form = ("sequence" in str(path)) + 2 * ("optional" in str(path))
        yield case(1, path.read_bytes(), form=form % 3)
    yield case(1, numpy_helper.from_dict({1: np.float32(2)}).SerializeToString(), form=3)
    with tempfile.TemporaryDirectory() as folder:
        model = conformance.DATA / "node" / "test_relu" / "model.onnx"
        command = [build / "samebit", "trace", model, "--random", "--output", f"{folder}/trace"]
        subprocess.run(command, check=True, capture_output=True)
        with zipfile.ZipFile(f"{folder}/trace") as trace:
            index = trace.read("samebit-trace.json").replace(b"1.npy", b"0.npy")
            yield case(3, index + trace.read("0.npy"))
    yield case(4, json.dumps({"atol": 1e-3, "rtol": "1e-5"}).encode())
    yield case(5, b"per_sample_tolerance:0.1\nrelative_per_sample_tolerance: 1e-3\n")


def expression(build):
    yield rb"(?i)^(a|\d+[^x-z\s]){2,5}?\b(?P<n>\p{L}\x{e9}[[:alpha:]])*\Q.\E$" + b"\na1a"
    yield b"...ij, jk,kk -> ...ik"
    yield b"memory=2G,rank=8"
