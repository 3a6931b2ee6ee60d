"""Makes the models for the cases of interface.mjs, and runs those in each host."""

import numpy as np
import onnx
import pytest
import web_hosts
from graphs import model_of

ADD = """g (float[N] x) => (float[N] y, float[N] z) <float one = {1}> {
    y = Add(x, one)
    inner = Neg(y)
    z = Abs(inner)
}"""
KINDS = """g (string[N] words, float16[1] half, float[1, 2] scores)
    => (string[N] echo, float[1] whole, seq(map(int64, float)) table) {
    echo = Identity(words)
    whole = Cast<to = 1>(half)
    table = ai.onnx.ml.ZipMap<classlabels_int64s = [4, 5]>(scores)
}"""
ENDLESS = """g (float[1] x) => (float[1] y) <bool yes = {1}> {
    y = Loop<body = b (int64 i, bool go, float[1] a) => (bool on, float[1] b) {
        on = Identity(go)
        b = Neg(a)
    }>(, yes, x)
}"""
BYTES = """g (int64[1] shape) => (uint8[1] y) <int64[1] last = {-1}> {
    all = ConstantOfShape<value = uint8[1] {7}>(shape)
    y = Gather(all, last)
}"""
# Holds `count` tensors of 512 MiB in a sequence, and adds up the last element of each.
HOLD = """g (int64 count) => (float y)
    <int64[1] one = {1}, int64[1] size = {134217728}, int64 last = {-1}> {
    all = Loop<body = b (int64 i, bool go, seq(float) held) => (bool on, seq(float) more) {
        on = Identity(go)
        zero = Sub(i, i)
        shape = Add(size, zero)
        ones = ConstantOfShape<value = float[1] {1}>(shape)
        more = SequenceInsert(held, ones)
    }>(count, , none)
    none = SequenceEmpty()
    ends = SequenceMap<body = m (float[N] item) => (float[1] end) {
        element = Gather(item, last)
        end = Reshape(element, one)
    }>(all)
    joined = ConcatFromSequence<axis = 0>(ends)
    y = ReduceSum<keepdims = 0>(joined)
}"""


def nested(depth):
    """Nodes that make `y{depth}`, which is -x, within that many branches."""
    if depth == 0:
        return "y0 = Neg(x)"
    inner = f"t{depth} () => (float[1] y{depth - 1}) {{ {nested(depth - 1)} }}"
    other = f"e{depth} () => (float[1] z{depth}) {{ z{depth} = Identity(x) }}"
    return f"y{depth} = If<then_branch = {inner}, else_branch = {other}>(c)"


def write_models(folder):
    models = {
        "add": model_of(ADD),
        "kinds": model_of(KINDS),
        "endless": model_of(ENDLESS),
        "hold": model_of(HOLD),
        "deep": model_of(f"g (float[1] x, bool c) => (float[1] y30) {{ {nested(30)} }}"),
        "fill": model_of("g (int64[1] shape) => (float[N] y) { y = ConstantOfShape(shape) }"),
        "bytes": model_of(BYTES),
        "latin": model_of('g () => (string[1] y) <string[1] w = {""}> { y = Identity(w) }'),
        "random": model_of("g () => (float[4] y) { y = RandomUniform<shape = [4]>() }"),
        "numbered": model_of(
            """g (float[1] x) => (float[1] "20", float[1] "3", float[1] __proto__, float[1] "3") {
                "20" = Neg(x)
                "3" = Abs(x)
                __proto__ = Add(x, x)
            }"""
        ),
        "large": model_of(
            "g (int64[1] x) => (float[1] y) { y = Gather(w, x) }", w=np.ones(10 << 20, np.float32)
        ),
    }
    models["latin"].graph.initializer[0].string_data[0] = "café".encode("latin-1")
    models["kinds"].opset_import.add(domain="ai.onnx.ml", version=1)
    for name, model in models.items():
        onnx.save(model, folder / f"{name}.onnx")
    (folder / "weights").mkdir()
    onnx.save(
        model_of("g (float[3] x) => (float[3] y) { y = Mul(x, w) }", w=np.float32([1, 2, 3])),
        folder / "external.onnx",
        save_as_external_data=True,
        location="weights/w.bin",
        size_threshold=0,
    )
    (folder / "pages").mkdir()
    for name in ("page.html", "pages/wasm.wasm", "pages/wasm_fma.wasm"):
        (folder / name).write_text("<!DOCTYPE html><html><body>Not found</body></html>")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    write_models(folder)
    return folder


def expect_all_to_pass(site, host, models, script="samebit/index.js", **flags):
    job = {"script": script, "folder": site.link(models), "flags": {"numThreads": 2} | flags}
    outcomes = site.call(host, "tests/interface.mjs", "run", job)
    assert set(outcomes.values()) == {"passed"}, "\n".join(map(": ".join, outcomes.items()))


@pytest.mark.parametrize("host", ["node", "node-20", "chromium", "firefox"])
def test_the_cases_pass(site, host, models):
    expect_all_to_pass(site, host, models)


def test_the_cases_pass_in_a_worker_from_another_origin(site, models):
    with web_hosts.serve(web_hosts.PACKAGE / "dist") as other:
        expect_all_to_pass(site, "chromium", models, f"{other.url}index.js", proxy=True)


@pytest.mark.parametrize("host", ["node --expose-gc", "chromium --js-flags=--expose-gc"])
def test_releasing_the_last_session_gives_the_memory_to_the_host(site, host, models):
    job = {"folder": site.link(models)}
    assert site.call(host, "tests/interface.mjs", "survivors", job) == [False] * 3
