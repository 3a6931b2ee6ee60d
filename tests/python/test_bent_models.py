"""Whatever ONNX Runtime (ORT) makes of a bent model, samebit does too, or the docs say why not."""

import copy
import os

import bent_models
import demo
import numpy as np
import onnx
import pytest
from command_line import value
from graphs import model_of
from ort_models import OrtProcess, difference

import samebit

COUNT = int(os.environ.get("SAMEBIT_BENT_MODELS", "40"))
LOSSES = "NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss"
REDUCTIONS = (
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd "
    "ReduceSum ReduceSumSquare"
)
RESHAPED = (
    "operand_empty operand_as_scalar operand_with_another_axis operand_repeated list_with_a_repeat "
    "scalar_as_vector batch_empty"
)

# The start of a row in docs/bent-models.md, the bends that lead to it, and the operators.
DIFFERENCES = [
    (
        "Operands whose sizes contradict each other",
        RESHAPED,
        f"{LOSSES} Attention CenterCropPad GatherND GroupNormalization STFT Upsample",
    ),
    (
        "An empty operand that would add to the result",
        "operand_empty",
        "Concat ConcatFromSequence QLinearConv",
    ),
    (
        "An axis that the input lacks",
        "operand_empty",
        "CumSum Hardmax LogSoftmax MeanVarianceNormalization Softmax",
    ),
    ("An axis that the input lacks", "operand_as_scalar", f"ArgMax ArgMin LogSoftmax {REDUCTIONS}"),
    ("An axis that the input lacks", "attribute_left_out", "MeanVarianceNormalization"),
    ("A threshold or limit that is not one number", RESHAPED, "NonMaxSuppression"),
    ("A feature or class that does not exist", "operand_empty", "TreeEnsemble"),
    ("A feature or class that does not exist", "attribute_left_out", LOSSES),
    (
        "An unknown `reduction`",
        "attribute_text_in_other_case",
        f"{LOSSES} ScatterElements ScatterND",
    ),
    (
        "Statistics of an empty batch",
        "batch_empty operand_empty",
        f"{LOSSES} BatchNormalization LSTM",
    ),
    ("ConvTranspose of an empty axis", "operand_empty", "ConvTranspose"),
    ("NonZero of a scalar", "operand_as_scalar", "NonZero"),
    ("A state of another rank in Scan", "operand_with_another_axis scalar_as_vector", "Scan"),
]
# ORT refuses every model with one of these.
FATAL = {"node_listed_twice", "attribute_listed_twice", "attribute_without_kind"}
# ORT runs so few models with one of these that a small sample may hold none.
MOSTLY_FATAL = {
    "attribute_list_empty",
    "attribute_list_with_a_repeat",
    "input_listed_twice",
    "operand_left_out",
}


@pytest.fixture(scope="module")
def ort():
    process = OrtProcess()
    yield process
    process.close()


def fault_of(sample, theirs):
    """How samebit fails to give ORT's outputs, or None."""
    try:
        ours = sample.on_samebit()
    except samebit.Error as error:
        return str(error)
    reference = sample.on_samebit(backend="reference")
    assert samebit.fingerprint(ours) == samebit.fingerprint(reference)
    return difference(ours, theirs, 1e-3)


def is_listed(bend, sample):
    used = {node.op_type for node in sample.model.graph.node}
    if bend == "input_declared_scalar" and any(x.shape == (1,) for x in sample.feed.values()):
        return True  # A scalar that comes as a vector of one.
    return any(
        bend in bends.split() and used & set(operators.split())
        for _, bends, operators in DIFFERENCES
    )


@pytest.mark.parametrize("bend", bent_models.BENDS)
def test_what_ort_runs_gives_its_answer(bend, ort):
    agreed, faults = 0, []
    for case, sample in bent_models.bent(bend, 0, COUNT):
        if (theirs := ort.run(sample)) is None:
            continue
        if (fault := fault_of(sample, theirs)) is None:
            agreed += 1
        elif not is_listed(bend, sample):
            # The two may differ on the valid model too, which is other tests' business.
            valid = bent_models.valid(case)
            if (usual := ort.run(valid)) is None or fault_of(valid, usual) is None:
                faults.append(f"{case}: {fault}")
    assert not faults, "\n".join(faults)
    assert (agreed == 0) == (bend in FATAL) or bend in MOSTLY_FATAL


@pytest.mark.parametrize("name", bent_models.WRITTEN)
def test_a_written_model_gives_orts_answer(name):
    _, sample = bent_models.WRITTEN[name]
    assert fault_of(sample, sample.on_ort()) is None


def test_the_docs_give_each_difference():
    page = (demo.ROOT / "docs" / "bent-models.md").read_text(encoding="utf-8")
    assert "\n| A scalar that comes as a vector of one" in page
    for row, bends, _ in DIFFERENCES:
        assert f"\n| {row}" in page
        assert set(bends.split()) <= bent_models.BENDS.keys()


def bends_in(cli, model):
    onnx.save(model, cli.folder / "model.onnx")
    return cli.json("inspect", "model.onnx")["bends"]


@pytest.mark.parametrize("name", [name for name, (text, _) in bent_models.WRITTEN.items() if text])
def test_inspect_names_the_bend_of_a_written_model(name, cli):
    text, sample = bent_models.WRITTEN[name]
    model = copy.deepcopy(sample.model)
    for declared in (x for x in model.graph.input if x.name in sample.feed):
        element = declared.type.tensor_type.elem_type
        declared.CopyFrom(value(declared.name, np.shape(sample.feed[declared.name]), element))
    bends = bends_in(cli, model)
    assert {text in bend for bend in bends} == {True}, bends


@pytest.mark.parametrize(
    ("bend", "text"),
    [
        ("domain_not_imported", "is not imported, so version"),
        ("weight_declared_otherwise", "has no type, and takes that of its initializer"),
        ("weight_as_output", "and stays so"),
        ("constant_as_output", "'version' is declared as"),
        ("weight_without_name", "an initializer has no name"),
        ("attribute_of_a_tool", "attribute '__origin' is not known"),
    ],
)
def test_inspect_names_a_bend_of_a_conformance_case(bend, text, cli):
    for _, sample in bent_models.bent(bend, 0, 20):
        onnx.save(sample.model, cli.folder / "model.onnx")
        try:
            sample.on_samebit()
        except samebit.Error:
            continue
        if text in cli.run("inspect", "model.onnx").stdout.partition("bent rules:")[2]:
            return
    pytest.fail("no model's bend was named")


def test_inspect_says_once_what_many_nodes_bend(cli):
    model = model_of("g (float[2] x) => (y) { a = Neg(x) b = Abs(a) y = Exp(b) }")
    assert bends_in(cli, model) == []
    model.opset_import[0].domain = "com.example"
    assert bends_in(cli, model) == [
        "the Neg node that makes 'a', and 2 more: "
        "the domain 'ai.onnx' is not imported, so version 28 is assumed"
    ]


@pytest.mark.parametrize(("height", "count"), [("2", 1), ("height", 0)])
def test_inspect_names_only_what_is_bent_at_every_size(height, count, cli):
    model = model_of(
        f"""g (float[n, 3, {height}, width] x) => (y) {{
            y = MaxPool <kernel_shape = [3, 9], strides = [3, 9]> (x)
        }}"""
    )
    assert len(bends_in(cli, model)) == count


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_only_an_input_that_nothing_needs_may_be_left_out(backend):
    model = model_of(
        """g (float16[1] unread, bool c, float[1] captured, float[1] passed) => (y, passed) {
            y = If <then_branch = a () => (o) { o = Neg(captured) },
                    else_branch = b () => (p) { p = Abs(captured) }> (c)
        }"""
    )
    session = samebit.InferenceSession(model.SerializeToString(), backend=backend)
    feed = {"c": np.array(True), "captured": np.float32([2]), "passed": np.float32([3])}
    assert [output.tolist() for output in session.run(None, feed)] == [[-2], [3]]
    for name in feed:
        with pytest.raises(samebit.InvalidArgument, match=f"'{name}' is missing"):
            session.run(None, {key: array for key, array in feed.items() if key != name})
    with pytest.raises(samebit.InvalidArgument, match="'unread' is missing"):
        session.run(["unread"], feed)


def test_the_command_line_does_not_ask_for_an_input_that_no_node_reads(cli):
    model = model_of("g (float[1] unread, float[1] x) => (y) { y = Neg(x) }")
    onnx.save(model, cli.folder / "model.onnx")
    assert cli.values("model.onnx", "--input", "x=[2]") == [-2]
    assert "'x' (float32[1]) is missing" in cli.error("run", "model.onnx")


def test_a_decomposed_normalization_may_repeat_an_axis():
    model = model_of(
        """g (float[2, 8] x) => (y) <float two = {2}, float epsilon = {0.001}> {
            mean = ReduceMean <axes = [1, 1]> (x)
            centred = Sub(x, mean)
            squares = Pow(centred, two)
            variance = ReduceMean <axes = [1, 1]> (squares)
            shifted = Add(variance, epsilon)
            deviation = Sqrt(shifted)
            y = Div(centred, deviation)
        }""",
        opset=17,
    )
    sample = bent_models.Sample(model, {"x": np.arange(16, dtype=np.float32).reshape(2, 8) ** 2})
    assert fault_of(sample, sample.on_ort()) is None
