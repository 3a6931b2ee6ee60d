"""`diff` and `check` on real models, against the real ONNX Runtime on real and emulated CPUs."""

import os
import re

import demo
import numpy as np
import onnx
import openvino
import pytest
from commands import EXECUTABLE, LIBRARY, ON_HASWELL, only_on_x86, report_of
from graphs import model_of
from onnxruntime.quantization import QuantType, quantize_dynamic

import samebit
from zoo import cache, converted, models, text


@pytest.mark.parametrize("name", models.FLOAT_NAMES)
@pytest.mark.parametrize("runtime", ["onnxruntime", "openvino"])
def test_a_float_model_gives_no_finding(name, runtime):
    model = models.load(name)
    report = samebit.diff(model.path, runtime, model.inputs)
    # Where a CPU has 16-bit arithmetic, OpenVINO uses it unless it is told not to.
    precision = openvino.Core().get_property("CPU", "INFERENCE_PRECISION_HINT")
    if runtime == "openvino" and precision != openvino.Type.f32:
        assert "reduced-precision" in [finding.cause for finding in report.findings]
    else:
        assert report.json["agree"], str(report)


def test_a_function_may_return_what_openvino_does():
    options = {"INFERENCE_PRECISION_HINT": "f32"}
    compiled = openvino.compile_model(demo.MODEL, "CPU", options)
    feed = {"image": np.load(demo.IMAGE)}
    assert samebit.diff(demo.MODEL, compiled, feed).json["agree"]
    # The child process must not wait for threads that only this one has.
    assert samebit.diff(demo.MODEL, "openvino", feed).json["theirs"].startswith("OpenVINO 20")


@only_on_x86
def test_saturation_on_avx2_is_named_and_repaired(tmp_path):
    source = models.load("minilm")
    model, repaired, data = (tmp_path / x for x in ("int8.onnx", "repaired.onnx", "inputs.npz"))
    quantize_dynamic(source.path, model, weight_type=QuantType.QInt8, per_channel=True)
    np.savez(data, **source.inputs)
    diff = [*ON_HASWELL, "diff", "--data", data, "--against", LIBRARY]

    found = report_of(*diff, model, status=1)["findings"]
    assert {(x["op"], x["cause"]) for x in found} == {("MatMulInteger", "int8-saturation")}
    fix = ["--fix", "int8-saturation", "--output", repaired]
    nodes = report_of(EXECUTABLE, "check", model, *fix, status=0)["repaired"]
    assert {x["node"] for x in found} <= set(nodes)
    after = report_of(*diff, repaired, status=1)
    assert {x["own"] for x in after["nodes"] if x["node"] in nodes} == {0}
    assert [x["cause"] for x in after["findings"]] == ["amplified-rounding"]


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


def test_a_fusion_that_looks_like_a_transposed_layout_is_the_optimizer():
    draw = np.random.default_rng(0)
    model = model_of(
        """g (float[4, 4] x) => (float[4, 4] y) {
            same = Transpose<perm = [0, 1]>(x)
            product = MatMul(same, w)
            [add] y = Add(product, b)
        }""",
        w=draw.standard_normal((4, 4), np.float32),
        b=draw.standard_normal(4, np.float32),
    )
    library = next(cache.wheel("onnxruntime", "1.26.0").rglob("libonnxruntime.so*"))
    feed = {"x": draw.standard_normal((4, 4), np.float32)}
    report = samebit.diff(model.SerializeToString(), library, feed)
    assert [(x.cause, x.share) for x in report.findings] == [("optimizer", pytest.approx(1, 1e-3))]


def test_a_model_of_more_than_2_gib_is_compared_and_repaired(tmp_path):
    graph = """g (int64[2] a) => (float[2, 1024] y) {
        minus = Neg(a)
        [divide] rows = Div(minus, three)
        first = Gather(one, rows)
        second = Gather(two, rows)
        y = Add(first, second)
    }"""
    model, rows = model_of(graph, three=np.array(3)), 270_000
    for name in ("one", "two"):
        table = np.lib.format.open_memmap(tmp_path / name, "w+", np.float32, (rows, 1024))
        table[-4:] = np.arange(4).reshape(4, 1)
        tensor = model.graph.initializer.add(
            name=name, data_type=1, dims=table.shape, data_location=1
        )
        for key, value in {
            "location": name,
            "offset": table.offset,
            "length": table.nbytes,
        }.items():
            tensor.external_data.add(key=key, value=str(value))
        table.flush()
    path, repaired, feed = (
        tmp_path / "model.onnx",
        tmp_path / "repaired.onnx",
        {"a": np.array([3, 7])},
    )
    path.write_bytes(model.SerializeToString())
    assert "agree exactly" in str(samebit.diff(path, "onnxruntime", feed))
    samebit.check(path, fix="floor-division", output=repaired)
    assert samebit.InferenceSession(repaired).run(None, feed)[0][:, 0].tolist() == [6, 2]


def test_bert_base_gives_no_finding(tmp_path):
    inputs = {
        name: np.resize(x, (1, 128)) for name, x in text.sentence_inputs([text.PASSAGE]).items()
    }
    np.savez(tmp_path / "inputs.npz", **inputs)
    options = ["--against", LIBRARY, "--data", tmp_path / "inputs.npz"]
    assert len(report_of(EXECUTABLE, "diff", converted.bert(), *options, status=0)["nodes"]) > 500
