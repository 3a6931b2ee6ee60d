"""Models in ONNX Runtime's blocked layout run as the models that they were made from."""

import numpy as np
import onnxruntime
import pytest
from graphs import model_of
from onnx import helper, numpy_helper
from ort_models import Sample, difference

import samebit

DOMAIN = "com.microsoft.nchwc"


def in_blocks(weights, block):
    """Pads the weights, and orders them as ORT stores them."""
    channel_block = block if weights.shape[1] >= block else 1
    padding = [(0, -weights.shape[0] % block), (0, -weights.shape[1] % channel_block)]
    padded = np.pad(weights, [*padding, (0, 0), (0, 0)])
    split = padded.reshape(len(padded) // block, block, -1, channel_block, padded[0, 0].size)
    return split.transpose(0, 2, 4, 3, 1).reshape(padded.shape)


def one_layer(block, channels, filters, trained=False, doubled=False):
    """A plain sample, and its blocked form. `doubled` adds a broadcasting Add."""
    random = np.random.default_rng(0)
    weights = random.standard_normal((filters, channels, 3, 3), np.float32)
    if trained:
        weights *= random.uniform(0.5, 1.5, (filters, 1, 1, 1)).astype(np.float32)
    feed = {"x": random.standard_normal((2, channels, 5, 6), np.float32)}
    head = f"g (float[2, {channels}, 5, 6] x) => (y)"
    ending = "m = GlobalMaxPool(c) y = Add(c, m)" if doubled else "y = Identity(c)"
    plain = model_of(f"{head} {{ c = Conv(x, w) {ending} }}", w=weights)

    stored = in_blocks(weights, block)
    reorder = f"{DOMAIN}.ReorderInput" if channels >= block else "Identity"
    nodes = f"b = {reorder}(x) c = {DOMAIN}.Conv(b, w) "
    if doubled:
        nodes += f"m = {DOMAIN}.GlobalMaxPool(c) c5 = Reshape(c, split) m5 = Reshape(m, split) "
        nodes += "s5 = Add(c5, m5) s = Reshape(s5, joined) "
    nodes += f"y = {DOMAIN}.ReorderOutput<channels = {filters}>({'s' if doubled else 'c'})"
    blocked = model_of(
        f"{head} {{ {nodes} }}",
        w=stored,
        split=np.array([0, len(stored) // block, 0, 0, block]),
        joined=np.array([0, len(stored), 0, 0]),
    )
    blocked.opset_import.append(helper.make_opsetid(DOMAIN, 1))
    return Sample(plain, feed), Sample(blocked, feed)


EVIDENCE = {
    "filters that are padded by 8 or fill no block of 16": {"channels": 16, "filters": 24},
    "eight channels": {"channels": 8, "filters": 16},
    "a reshape": {"channels": 16, "filters": 32, "doubled": True},
    "padded filters": {"channels": 3, "filters": 30},
    "padded channels": {"channels": 28, "filters": 16},
    "trained weights": {"channels": 32, "filters": 32, "trained": True},
}


@pytest.mark.parametrize("block", [8, 16])
@pytest.mark.parametrize("evidence", EVIDENCE)
def test_the_block_size_is_inferred_from(evidence, block):
    plain, blocked = one_layer(block, **EVIDENCE[evidence])
    outputs = blocked.on_samebit()
    assert difference(outputs, plain.on_samebit()) is None
    assert outputs[0].tobytes() == blocked.on_samebit(backend="reference")[0].tobytes()


@pytest.mark.parametrize("block", [8, 16])
@pytest.mark.parametrize("kind", ["untrained", "an identity", "an input"])
def test_weights_that_show_no_block_size_are_refused(kind, block):
    _, blocked = one_layer(block, channels=32, filters=32, trained=kind == "an input")
    graph = blocked.model.graph
    if kind == "an identity":
        identity = in_blocks(np.eye(32, dtype=np.float32).reshape(32, 32, 1, 1), block)
        graph.initializer[0].CopyFrom(numpy_helper.from_array(identity, "w"))
    elif kind == "an input":
        weights = graph.initializer.pop(0)
        graph.input.append(helper.make_tensor_value_info("w", weights.data_type, weights.dims))
    with pytest.raises(samebit.Unsupported, match=r"the original model.*'nchwc_block_size'"):
        samebit.InferenceSession(blocked.model.SerializeToString())


def test_weights_that_read_alike_with_either_size_need_no_evidence():
    samples = one_layer(16, channels=16, filters=32)
    for sample in samples:
        ones = np.ones((32, 16, 3, 3), np.float32)
        sample.model.graph.initializer[0].CopyFrom(numpy_helper.from_array(ones, "w"))
    assert difference(*(sample.on_samebit() for sample in samples)) is None


def test_a_model_may_state_its_block_size():
    plain, wide = one_layer(16, channels=16, filters=32)
    wide.model.graph.initializer.append(numpy_helper.from_array(np.int64(16), "nchwc_block_size"))
    assert difference(wide.on_samebit(), plain.on_samebit()) is None
    wide.model.graph.initializer[-1].raw_data = np.int64(4).tobytes()
    with pytest.raises(samebit.Error, match="'nchwc_block_size' is 4, but must be 8 or 16"):
        wide.on_samebit()


def test_a_subgraph_shares_the_block_size_of_its_model():
    plain, blocked = one_layer(16, channels=16, filters=32)
    _, telling = one_layer(16, channels=16, filters=24)
    branches = {}
    for name, sample in (("then_branch", blocked), ("else_branch", telling)):
        branches[name] = sample.model.graph
        del sample.model.graph.input[:]
    outer = model_of("g (float[2, 16, 5, 6] x, bool first) => (z) { z = If(first) }")
    outer.graph.node[0].attribute.extend(helper.make_attribute(*x) for x in branches.items())
    outer.opset_import.append(helper.make_opsetid(DOMAIN, 1))
    outputs = Sample(outer, plain.feed | {"first": np.array(True)}).on_samebit()
    assert difference(outputs, plain.on_samebit()) is None


@pytest.mark.parametrize("suffix", ["onnx", "ort"])
def test_a_network_that_the_installed_ort_has_saved_gives_its_results(suffix, tmp_path):
    graph = """g (float[n, h, w, 20] x) => (float[n, a, b, 20] y) {
        t = Transpose<perm = [0, 3, 1, 2]>(x)
        c = Conv<pads = [1, 1, 1, 1]>(t, first, bias)
        r = Relu(c)
        d = Conv<group = 32, pads = [1, 1, 1, 1]>(r, depthwise)
        s = Add(d, r)
        q = Conv<group = 2>(s, grouped)
        g = GlobalAveragePool(q)
        e = Add(q, g)
        p = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(e)
        v = AveragePool<kernel_shape = [2, 2], strides = [2, 2]>(s)
        j = Concat<axis = 1>(p, v)
        k = HardSwish(j)
        u = Resize<mode = "linear", coordinate_transformation_mode = "half_pixel">(k, , twice)
        l = Conv(u, last)
        y = Transpose<perm = [0, 2, 3, 1]>(l) }"""
    random = np.random.default_rng(1)
    shapes = {"first": (32, 20, 3, 3), "bias": 32, "depthwise": (32, 1, 3, 3)}
    shapes |= {"grouped": (32, 16, 1, 1), "last": (20, 64, 1, 1)}
    weights = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    model = model_of(graph, opset=17, twice=np.float32([1, 1, 2, 2]), **weights)
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.optimized_model_filepath = str(tmp_path / f"saved.{suffix}")
    feed = {"x": random.standard_normal((2, 6, 8, 20), np.float32)}
    expected = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feed)
    if DOMAIN.encode() not in (tmp_path / f"saved.{suffix}").read_bytes():
        pytest.skip("ORT has no blocked layout for this CPU")
    outputs = samebit.InferenceSession(options.optimized_model_filepath).run(None, feed)
    assert difference(outputs, expected) is None
