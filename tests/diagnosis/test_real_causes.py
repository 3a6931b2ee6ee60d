"""Real models whose outputs differ between runtimes, each for a cause that `diff` must name."""

import json
import shlex
import zipfile

import demo
import numpy as np
import onnx
import onnxruntime
import pytest
from commands import EXECUTABLE, LIBRARY, ON_HASWELL, only_on_x86, report_of
from graphs import model_of

import samebit
from zoo import cache, converted, exports, images, models, text, variants

KOKORO = cache.Repository(
    "onnx-community/Kokoro-82M-v1.0-ONNX", "1939ad2a8e416c0acfeecc08a694d14ef25f2231"
)

IN_HALF_PRECISION = """
import sys, numpy as np, timm, torch
weights, data, kind, output = sys.argv[1:]
model = timm.create_model("resnet18", checkpoint_path=weights).eval().to(getattr(torch, kind))
with torch.no_grad():
    logits = model(torch.from_numpy(np.load(data)["image"]).to(getattr(torch, kind)))
np.save(output, logits.float().numpy())
"""


def causes_that_matter(report):
    return {x["cause"] for x in report["findings"] if x["matters"]}


def record_on_haswell(model, data, trace):
    """Returns the outputs of ONNX Runtime's usual run."""
    demo.output_of(
        *ON_HASWELL, "trace", model, "--data", data, "--runtime", LIBRARY, "--output", trace
    )
    with zipfile.ZipFile(trace) as archive:
        (sample,) = json.loads(archive.read("samebit-trace.json"))["samples"]
        return {x["name"]: np.load(archive.open(x["file"])) for x in sample["usual_outputs"]}


def follow(finding):
    """Runs the remedy's command, and returns the file that it writes."""
    _, *words = shlex.split(finding["command"])
    demo.output_of(EXECUTABLE, *words)
    return words[words.index("--output") + 1]


def distance(path, feed, theirs):
    ours = samebit.InferenceSession(path).run(list(theirs), feed)
    return np.linalg.norm(ours[0] - next(iter(theirs.values())))


@only_on_x86
@pytest.mark.parametrize("form", ["qdq", "qoperator"])
def test_resnet18_saturates_at_its_convolutions_and_the_remedy_keeps_its_promise(form, tmp_path):
    model, data, trace = (tmp_path / x for x in ("model.onnx", "inputs.npz", "trace"))
    model.write_bytes(variants.path("resnet18", f"{form}-full-range").read_bytes())
    feed = models.load("resnet18").inputs
    np.savez(data, **feed)
    theirs = record_on_haswell(model, data, trace)
    np.savez(tmp_path / "outputs.npz", **feed, **theirs)
    reports = [
        report_of(EXECUTABLE, "diff", model, "--against", side, status=1)
        for side in (trace, tmp_path / "outputs.npz")
    ]
    repaired = follow(reports[0]["findings"][0])
    after = distance(repaired, feed, record_on_haswell(repaired, data, tmp_path / "after"))
    removed = 1 - after / distance(model, feed, theirs)
    for report in reports:
        assert causes_that_matter(report) == {"int8-saturation"}
        assert "Conv" in report["findings"][0]["op"]
        print(f"{form}: {report['findings'][0]['share']:.2f} promised, {removed:.2f} removed")
        assert report["findings"][0]["share"] == pytest.approx(removed, abs=0.1)


@only_on_x86
@pytest.mark.parametrize("activations", [np.uint8, np.int8])
@pytest.mark.parametrize(
    ("op", "x", "w"), [("MatMul", [2, 16], [16, 4]), ("Conv", [1, 16, 2, 2], [4, 16, 1, 1])]
)
def test_a_qdq_group_is_judged_as_onnx_runtime_fuses_it(op, x, w, activations, tmp_path):
    graph = f"""g (float{x} x) => (y) {{
        q = QuantizeLinear(x, fine, origin)
        a = DequantizeLinear(q, fine, origin)
        b = DequantizeLinear(w, fine, zero)
        [product] c = {op}(a, b)
        r = QuantizeLinear(c, coarse, origin)
        y = DequantizeLinear(r, coarse, origin)
    }}"""
    draw = np.random.default_rng(0)
    numbers = {"fine": np.float32(1 / 255), "coarse": np.float32(0.04), "zero": np.int8(0)}
    origin = activations(np.iinfo(activations).min)
    model = model_of(graph, 17, w=draw.integers(100, 128, w, np.int8), origin=origin, **numbers)
    onnx.save(model, tmp_path / "model.onnx")
    np.savez(tmp_path / "x.npz", x=draw.uniform(0.7, 1, x).astype(np.float32))
    diff = [*ON_HASWELL, "diff", "--data", tmp_path / "x.npz", "--against", LIBRARY]
    (finding,) = report_of(*diff, tmp_path / "model.onnx", status=1)["findings"]
    assert (finding["node"], finding["cause"], finding["share"]) == (
        "product",
        "int8-saturation",
        1,
    )
    assert report_of(*diff, follow(finding), status=0)["agree"]


@pytest.mark.parametrize("variant", [None, "qdq-full-range"])
def test_an_image_with_red_and_blue_swapped_is_an_input_mismatch(variant):
    source = models.load("resnet18")
    path = variants.path("resnet18", variant) if variant else source.path
    session = samebit.InferenceSession(path)
    report = samebit.diff(
        path, lambda x: session.run(None, {"image": x["image"][:, ::-1]}), source.inputs
    )
    assert [(x.cause, x.share) for x in report.findings] == [("input-mismatch", 1)]
    assert "red and blue swapped" in report.findings[0].detail


@pytest.mark.parametrize("kind", ["float16", "bfloat16"])
def test_outputs_from_pytorch_in_16_bits_are_reduced_precision(kind, tmp_path):
    model = models.load("resnet18")
    np.savez(tmp_path / "inputs.npz", **model.inputs)
    files = [
        models.RESNET18.file("model.safetensors"),
        tmp_path / "inputs.npz",
        kind,
        tmp_path / "y.npy",
    ]
    demo.output_of(exports.python(), "-c", IN_HALF_PRECISION, *files)
    (finding,) = samebit.diff(model.path, lambda _: np.load(files[-1]), model.inputs).findings
    assert finding.cause == "reduced-precision"
    assert f" {kind}" in finding.detail


def test_dynamic_quantization_amplifies_rounding_in_vit():
    feed = converted.vit_inputs(images.COFFEE)
    report = samebit.diff(converted.quantized_vit(), "onnxruntime", feed)
    (finding,) = (x for x in report.json["findings"] if x["matters"])
    assert (finding["cause"], finding["op"]) == ("amplified-rounding", "DynamicQuantizeLinear")
    assert ", then " in finding["detail"]


def test_kokoro_differs_at_the_comparison_in_its_atan2(tmp_path):
    model = tmp_path / "kokoro.onnx"
    model.write_bytes(KOKORO.file("onnx/model.onnx").read_bytes())
    feed = {
        "input_ids": np.array([[0, 50, 83, 54, 156, 57, 135, 0]]),
        "style": 0.1 * np.random.default_rng(0).standard_normal((1, 256), np.float32),
        "speed": np.float32([1]),
    }
    finding = samebit.diff(model, "onnxruntime", feed).json["findings"][0]
    assert (finding["cause"], finding["op"]) == ("amplified-rounding", "Greater")
    before, after = (
        distance(x, feed, {"waveform": onnxruntime.InferenceSession(x).run(None, feed)[0]})
        for x in (model, follow(finding))
    )
    print(f"Kokoro: {finding['share']:.2f} promised, {1 - after / before:.2f} removed")
    assert finding["share"] == pytest.approx(1 - after / before, abs=0.15)


def test_minilm_with_a_scale_for_each_row_keeps_its_bits_in_a_batch(tmp_path):
    original, copy = models.load("minilm-int8").path, tmp_path / "rows.onnx"
    samebit.check(original, fix="batch-coupling", output=copy)
    alone, batch = (
        text.sentence_inputs(x) for x in ([text.SENTENCE], [text.SENTENCE, text.PASSAGE])
    )
    session = samebit.InferenceSession(copy)
    (first,), (both,) = session.run(None, alone), session.run(None, batch)
    assert first.tobytes() == both[:1, : first.shape[1]].tobytes()
    for feed in (alone, batch):
        (exact,) = samebit.InferenceSession(models.load("minilm").path).run(None, feed)
        sessions = [samebit.InferenceSession(original), session, onnxruntime.InferenceSession(copy)]
        before, *after = (np.linalg.norm(x.run(None, feed)[0] - exact) for x in sessions)
        assert max(after) <= before
