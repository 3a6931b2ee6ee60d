"""`diff` and `check` on real models, against the real ONNX Runtime on real and emulated CPUs."""

import json
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import demo
import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime.quantization import QuantType, quantize_dynamic

import samebit
from zoo import cache, converted, models, text

EXECUTABLE = Path(sys.executable).with_name("samebit")
LIBRARY = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*"))
only_on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86 libraries")


def report_of(*command, status):
    result = subprocess.run([*command, "--json"], capture_output=True, text=True)
    assert result.returncode == status, result.stdout[:3000] + result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("name", models.FLOAT_NAMES)
def test_a_float_model_gives_no_finding(name):
    model = models.load(name)
    report = samebit.diff(model.path, "onnxruntime", model.inputs)
    assert report.findings == [], str(report)


@only_on_x86
def test_saturation_on_avx2_is_named_and_repaired(tmp_path):
    source = models.load("minilm")
    model, repaired, data = (tmp_path / x for x in ("int8.onnx", "repaired.onnx", "inputs.npz"))
    quantize_dynamic(source.path, model, weight_type=QuantType.QInt8, per_channel=True)
    np.savez(data, **source.inputs)
    diff = [
        "qemu-x86_64",
        "-cpu",
        "Haswell",
        EXECUTABLE,
        "diff",
        "--data",
        data,
        "--against",
        LIBRARY,
    ]

    found = report_of(*diff, model, status=1)["findings"]
    assert {(x["op"], x["cause"]) for x in found} == {("MatMulInteger", "int8-saturation")}
    fix = ["--fix", "int8-saturation", "--output", repaired]
    nodes = report_of(EXECUTABLE, "check", model, *fix, status=0)["repaired"]
    assert {x["node"] for x in found} <= set(nodes)
    own = {x["node"]: x["own"] for x in report_of(*diff, repaired, status=0)["nodes"]}
    assert {own[node] for node in nodes} == {0}
    print(f"{len(found)} nodes saturate, and {len(nodes)} are repaired")


def board_root(folder):
    """The files that QEMU shows in place of the host's. ONNX Runtime crashes on x86's cpuinfo."""
    (folder / "proc").mkdir(parents=True)
    (folder / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
    core = "Features\t: fp asimd\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
    core += "CPU variant\t: 0x0\nCPU part\t: 0xd03\nCPU revision\t: 4\n\n"
    cores = [f"processor\t: {number}\n{core}" for number in range(os.cpu_count())]
    (folder / "proc" / "cpuinfo").write_text("".join(cores))
    return folder


@only_on_x86
def test_a_trace_from_an_arm_board_is_compared_here(tmp_path):
    demo.output_of("make", "preset-aarch64-dynamic")
    demo.output_of("npm", "pack", "--silent", "onnxruntime-node@1.31.1", cwd=tmp_path)
    demo.output_of(
        "tar", "xf", *tmp_path.glob("*.tgz"), "--wildcards", "*/linux/arm64/*", cwd=tmp_path
    )
    library = next(tmp_path.rglob("libonnxruntime.so*"))
    board = ["qemu-aarch64", "-cpu", "cortex-a53", "-L", board_root(tmp_path / "root")]
    board.append(demo.ROOT / "build/aarch64-dynamic/samebit")
    trace = tmp_path / "board.trace"
    options = ["--input", f"image={demo.IMAGE}", "--runtime", library, "--output", trace]
    demo.output_of(*board, "trace", demo.MODEL, *options)
    report = report_of(EXECUTABLE, "diff", demo.MODEL, "--against", trace, status=0)
    assert re.fullmatch(r"ONNX Runtime 1\.31\.\d+ on Linux aarch64", report["theirs"])
    assert report["rounding"]["nodes"] > 0


def test_a_pad_that_onnx_runtime_1_26_merges_into_a_pool_is_found():
    """The pool's own padding takes no part in a maximum."""
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["": 17]>
        g (float[1, 1, 4, 4] x) => (float[1, 1, 4, 4] y)
        <int64[8] pads = {0, 0, 1, 1, 0, 0, 1, 1}> {
            padded = Pad(x, pads)
            [pool] y = MaxPool<kernel_shape = [3, 3]>(padded)
        }""")
    library = next(cache.wheel("onnxruntime", "1.26.0").rglob("libonnxruntime.so*"))
    feed = {"x": np.full((1, 1, 4, 4), -1, np.float32)}
    report = samebit.diff(model.SerializeToString(), library, feed)
    assert [(x.node, x.cause) for x in report.findings] == [("pool", "optimizer")]


def test_bert_base_gives_no_finding(tmp_path):
    inputs = {
        name: np.resize(x, (1, 128)) for name, x in text.sentence_inputs([text.PASSAGE]).items()
    }
    np.savez(tmp_path / "inputs.npz", **inputs)
    options = ["--against", LIBRARY, "--data", tmp_path / "inputs.npz"]
    assert len(report_of(EXECUTABLE, "diff", converted.bert(), *options, status=0)["nodes"]) > 500
