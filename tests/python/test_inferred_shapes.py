"""get_outputs() fills in the shapes that a model leaves open, and never with a wrong number."""

import copy
import random
from concurrent.futures import ThreadPoolExecutor

import bent_models
import conformance
import numpy as np
import pytest
from graphs import model_of

import samebit


def session_of(model, **options):
    return samebit.InferenceSession(model.SerializeToString(), threads=1, **options)


def integers(name, *values):
    return f"{name} = Constant <value_ints = {list(values)}> ()"


SIZE_IS = "s = Size(x) k = Constant <value_int = {}> () c = Equal(s, k)"
BRANCHES = """y = If <then_branch = a () => (o) {{ o = Neg(x) }},
                      else_branch = b () => (p) {{ p = {}(x) }}> (c)"""


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize(
    ("inputs", "output", "nodes", "expected"),
    [
        ("float[n, 3] x", "y", "y = MatMul(x, w)", ["n", 5]),
        ("float[n, 3] x", "float[?, ?] y", "y = MatMul(x, w)", ["n", 5]),
        ("float[n, 3] x", "float[rows, made_up] y", "y = MatMul(x, w)", ["rows", 5]),
        ("float[n, 3] x", "float[?, 9] y", "y = MatMul(x, w)", ["n", 9]),
        ("float[n, 3] x", "float[?] y", "y = MatMul(x, w)", [None]),
        ("float[?, 3] x", "y", "y = MatMul(x, w)", [None, 5]),
        ("float[n, m] x", "y", "y = Transpose(x)", ["m", "n"]),
        ("float[n, 2] x", "y", "y = Concat <axis = 0> (x, x)", [None, 2]),
        ("float[n, 2] x, float[m, 2] z", "y", "y = Add(x, z)", [None, 2]),
        ("float[n, 2] x", "y", "y = NonZero(x)", []),
        ("float[n, 2] x", "y", "y = Squeeze(x)", []),
        ("float[n] x, int64[1] s", "y", "y = Reshape(x, s)", []),
        # Only a length of 1 fits, and one probe gives no more than the rank.
        ("float[n] x", "y", "y = Add(x, w)", [None, None]),
        ("float[1, n] x", "y", f"{integers('s', 1, -1, 160)} y = Reshape(x, s)", [1, None, 160]),
        ("float[b, n] x", "y", f"{integers('s', -1, 480)} y = Reshape(x, s)", [None, 480]),
        ("float[n] x", "y", f"{integers('s', -1, 441)} y = Reshape(x, s)", [None, 441]),
        (
            "float[n, m, 6] x",
            "y",
            f"""s = Shape <end = 2> (x) {integers("heads", 2, -1)}
                t = Concat <axis = 0> (s, heads) y = Reshape(x, t)""",
            ["n", "m", 2, 3],
        ),
        ("float[n] x", "y", f"{integers('a', 0)} {integers('b', 4)} y = Slice(x, a, b)", [None]),
        ("float[n] x", "y", f"{integers('a', 0)} {integers('b', 9999)} y = Slice(x, a, b)", [None]),
        ("bool c, float[n, 2] x", "y", BRANCHES.format("Abs"), ["n", 2]),
        ("bool c, float[3, 2] x", "y", BRANCHES.format("Transpose"), []),
        ("float[3, 2] x", "y", f"{SIZE_IS.format(6)} {BRANCHES.format('Transpose')}", [3, 2]),
        ("float[3, 2] x", "y", f"{SIZE_IS.format(5)} {BRANCHES.format('Transpose')}", [2, 3]),
    ],
)
def test_an_open_shape_is_filled_in(inputs, output, nodes, expected, backend):
    model = model_of(f"g ({inputs}) => ({output}) {{ {nodes} }}", w=np.ones((3, 5), np.float32))
    assert session_of(model, backend=backend).get_outputs()[0].shape == expected


@pytest.mark.parametrize(
    ("positions", "strides", "expected"),
    [
        (16000, [1, 512], [1, 4, "rows", None]),
        (513, [1, 512], [1, 4, "rows", None]),
        (512, [1, 512], [1, 4, "rows", 1]),
        (512, [1000, 512], [1, 4, None, 1]),
    ],
)
def test_a_number_holds_up_to_the_largest_input_that_the_model_takes(positions, strides, expected):
    model = model_of(
        f"""g (float[1, 1, rows, n] x) => (y) {{
            length = Shape <start = 3> (x)
            used = Slice(table, zero, length)
            placed = Add(x, used)
            y = Conv <strides = {strides}> (placed, w) }}""",
        table=np.zeros(positions, np.float32),
        zero=np.int64([0]),
        w=np.ones((4, 1, 1, 1), np.float32),
    )
    assert session_of(model).get_outputs()[0].shape == expected


@pytest.mark.parametrize(("ir_version", "expected"), [(3, [2, 3]), (8, [])])
def test_a_default_counts_only_where_every_weight_must_be_an_input(ir_version, expected):
    model = model_of("g (float[6] x, int64[2] s) => (y) { y = Reshape(x, s) }", s=np.int64([2, 3]))
    model.ir_version = ir_version
    assert session_of(model).get_outputs()[0].shape == expected


def test_threads_may_ask_at_once_while_others_run():
    model = model_of("g (float[n, 3] x) => (y) { y = MatMul(x, w) }", w=np.ones((3, 5), np.float32))
    session = session_of(model)

    def ask(rows):
        [result] = session.run(None, {"x": np.ones((rows, 3), np.float32)})
        return result.sum(), session.get_outputs()[0].shape

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, range(8))) == [(15 * rows, ["n", 5]) for rows in range(8)]


def test_inferred_sizes_are_those_of_the_conformance_cases_results():
    choices = random.Random(0)
    numbers = names = 0
    for case in choices.sample(conformance.EXPECTED_TO_PASS, 1500):
        try:
            sample = copy.deepcopy(bent_models.valid(case.name))
        except LookupError:
            continue
        graph, sizes = sample.model.graph, {}
        for output in graph.output:
            output.ClearField("type")
        for declared in graph.input:
            for dimension in declared.type.tensor_type.shape.dim:
                if choices.randrange(3) == 0:
                    sizes[name := f"size_{dimension.dim_value}"] = dimension.dim_value
                    dimension.dim_param = name
        try:
            session = session_of(sample.model)
            results = session.run(None, sample.feed)
        except samebit.Error:  # It needs a newer opset than the sample has.
            continue
        for output, result in zip(session.get_outputs(), results, strict=True):
            for size, real in zip(
                output.shape, np.shape(result) if output.shape else (), strict=True
            ):
                assert sizes.get(size, size) in (None, real), case.name
                numbers += isinstance(size, int)
                names += isinstance(size, str)
    assert numbers > 1200
    assert names > 300
