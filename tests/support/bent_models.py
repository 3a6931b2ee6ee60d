"""Bends valid models as exporters and editors do. The valid ones are ONNX's conformance cases.

A bend changes a sample in place, and raises LookupError if the sample has nothing for it to bend.
What those cases have too little of is written out in WRITTEN.
"""

import copy
import functools
import random

import conformance
import numpy as np
import onnx
from graphs import model_of
from onnx import AttributeProto, helper, numpy_helper
from ort_models import Fed, Sample, one_node

BENDS = {}
CASES = {case.name: case for case in conformance.EXPECTED_TO_PASS}
RANDOM = ("Bernoulli", "Dropout", "Multinomial", "Random")


def bend(function):
    BENDS[function.__name__] = function
    return function


@functools.cache
def valid(name):
    """The conformance case of this name. Raises LookupError unless it suits a comparison."""
    case = CASES[name]
    model = onnx.load(case / "model.onnx")
    held = {tensor.name for tensor in model.graph.initializer}
    feed = {}
    for place, declared in enumerate(x for x in model.graph.input if x.name not in held):
        if not declared.type.HasField("tensor_type"):
            raise LookupError
        path = case / "test_data_set_0" / f"input_{place}.pb"
        feed[declared.name] = numpy_helper.to_array(onnx.load_tensor(path))
    if any(node.op_type.startswith(RANDOM) for node in model.graph.node):
        raise LookupError
    # ORT does not load the newest opsets, in which most operators are as they were.
    model.ir_version = min(model.ir_version, 10)
    for imported in model.opset_import:
        imported.version = min(imported.version, 25)
    return Sample(model, feed)


def bent(name, seed, count):
    """Up to `count` samples with this bend, each with the name of the case that it came from."""
    choices = random.Random(f"{name} {seed}")
    cases = [case for case in CASES if "_expanded" not in case]
    for case in choices.sample(cases, len(cases)):
        try:
            sample = copy.deepcopy(valid(case))
            BENDS[name](sample, choices)
        except LookupError:
            continue
        yield case, sample
        if (count := count - 1) == 0:
            return


def _pick(choices, items, condition=lambda _: True):
    return choices.choice([item for item in items if condition(item)])


def _tensor_of(sample, choices, role="input"):
    values = getattr(sample.model.graph, role)
    return _pick(choices, values, lambda x: x.type.HasField("tensor_type")).type.tensor_type


def _replace(sample, name, array):
    """Feeds another array, whose shape the model does not declare."""
    sample.feed[name] = np.array(array, order="C")
    for value in (*sample.model.graph.input, *sample.model.graph.output):
        if value.type.HasField("tensor_type"):
            value.type.tensor_type.ClearField("shape")


def _hold(sample, choices):
    """Makes a weight of an input, and returns its place among the inputs."""
    graph = sample.model.graph
    name = _pick(choices, sample.feed)
    graph.initializer.append(numpy_helper.from_array(sample.feed.pop(name), name))
    return [value.name for value in graph.input].index(name)


def _attribute(sample, choices, kind=None):
    node = sample.model.graph.node[0]
    return node, _pick(choices, node.attribute, lambda x: kind in (None, x.type))


# Imports.


@bend
def domain_not_imported(sample, choices):
    imports = sample.model.opset_import
    del imports[choices.randrange(len(imports))]
    imports.add(domain="com.example", version=1)


@bend
def default_domain_by_its_long_name(sample, choices):
    for item in choices.choice([sample.model.opset_import, sample.model.graph.node]):
        item.domain = item.domain or "ai.onnx"


@bend
def domain_imported_twice(sample, choices):
    imports = sample.model.opset_import
    imports.insert(choices.randrange(2), helper.make_opsetid(imports[0].domain, imports[0].version))
    imports[0].version = max(imports[0].version - choices.randrange(3), 1)


@bend
def older_opset(sample, choices):
    imported = sample.model.opset_import[0]
    imported.version = choices.randint(min(7, imported.version), imported.version)


@bend
def older_format(sample, choices):
    _hold(sample, choices)
    sample.model.ir_version = choices.choice([2, 3, 4])


# Declarations.


@bend
def output_without_type(sample, choices):
    _pick(choices, sample.model.graph.output).ClearField("type")


@bend
def output_of_another_type(sample, choices):
    _tensor_of(sample, choices, "output").elem_type = choices.choice([1, 6, 7])


@bend
def output_of_another_shape(sample, choices):
    shape = _tensor_of(sample, choices, "output").shape
    del shape.dim[:]
    for _ in range(choices.randrange(3)):
        shape.dim.add(dim_value=choices.choice([0, 1, 99]))


@bend
def input_declared_scalar(sample, choices):
    del _tensor_of(sample, choices).shape.dim[:]


@bend
def input_declared_with_odd_size(sample, choices):
    _pick(choices, _tensor_of(sample, choices).shape.dim).dim_value = choices.choice([-1, 0, 1])


@bend
def one_name_for_two_sizes(sample, choices):
    for dimension in _tensor_of(sample, choices).shape.dim:
        dimension.dim_param = "n"


@bend
def stale_value_info(sample, choices):
    name = choices.choice([sample.model.graph.output[0].name, "gone"])
    sample.model.graph.value_info.append(helper.make_tensor_value_info(name, 1, [99]))


@bend
def weight_declared_otherwise(sample, choices):
    declared = sample.model.graph.input[_hold(sample, choices)]
    if choices.randrange(2):
        declared.ClearField("type")
    else:
        declared.type.tensor_type.shape.dim.add(dim_value=1)


@bend
def unread_input_left_out(sample, choices):
    sample.model.graph.input.append(helper.make_tensor_value_info("unread", 1, [2]))


@bend
def input_as_output(sample, choices):
    sample.model.graph.output.append(_pick(choices, sample.model.graph.input))


@bend
def weight_as_output(sample, choices):
    graph = sample.model.graph
    graph.output.append(graph.input.pop(_hold(sample, choices)))
    graph.output[-1].type.tensor_type.elem_type = choices.choice([1, 7])


@bend
def constant_as_output(sample, choices):
    graph = sample.model.graph
    graph.node.append(helper.make_node("Constant", [], ["version"], value_ints=[1, 2]))
    graph.output.append(helper.make_tensor_value_info("version", choices.choice([1, 6, 7]), []))


# Duplicates, and leftovers of editing.


@bend
def weight_listed_twice(sample, choices):
    graph = sample.model.graph
    del graph.input[_hold(sample, choices)]
    graph.initializer.append(graph.initializer[-1])


@bend
def weight_as_constant_too(sample, choices):
    graph = sample.model.graph
    del graph.input[_hold(sample, choices)]
    weight = graph.initializer[-1]
    graph.node.insert(0, helper.make_node("Constant", [], [weight.name], value=weight))


@bend
def input_as_constant_too(sample, choices):
    graph = sample.model.graph
    _hold(sample, choices)
    weight = graph.initializer.pop()
    graph.node.insert(0, helper.make_node("Constant", [], [weight.name], value=weight))


@bend
def input_listed_twice(sample, choices):
    sample.model.graph.input.append(_pick(choices, sample.model.graph.input))


@bend
def output_listed_twice(sample, choices):
    sample.model.graph.output.append(_pick(choices, sample.model.graph.output))


@bend
def node_listed_twice(sample, choices):
    sample.model.graph.node.append(_pick(choices, sample.model.graph.node))


@bend
def attribute_listed_twice(sample, choices):
    node, attribute = _attribute(sample, choices)
    node.attribute.append(attribute)


@bend
def weight_without_name(sample, choices):
    sample.model.graph.initializer.append(numpy_helper.from_array(np.float32([1])))


@bend
def dead_node(sample, choices):
    graph = sample.model.graph
    op_type = choices.choice(["Identity", "Shape", "Transpose"])
    graph.node.insert(0, helper.make_node(op_type, [graph.output[0].name], ["dead"]))


# Attributes.


@bend
def attribute_of_a_tool(sample, choices):
    name = choices.choice(["__origin", "_output_shapes", "origin"])
    sample.model.graph.node[0].attribute.append(helper.make_attribute(name, "editor"))


@bend
def attribute_without_kind(sample, choices):
    _attribute(sample, choices)[1].ClearField("type")


@bend
def attribute_left_out(sample, choices):
    node, attribute = _attribute(sample, choices)
    node.attribute.remove(attribute)


@bend
def attribute_list_empty(sample, choices):
    del _attribute(sample, choices, AttributeProto.INTS)[1].ints[:]


@bend
def attribute_list_with_a_repeat(sample, choices):
    values = _attribute(sample, choices, AttributeProto.INTS)[1].ints
    values.append(values[-1])


@bend
def attribute_text_in_other_case(sample, choices):
    attribute = _attribute(sample, choices, AttributeProto.STRING)[1]
    attribute.s = choices.choice([attribute.s.swapcase(), b""])


@bend
def attribute_at_its_default(sample, choices):
    node, version = sample.model.graph.node[0], sample.model.opset_import[0].version
    if not onnx.defs.has(node.op_type, version, node.domain):
        raise LookupError
    given = {attribute.name for attribute in node.attribute}
    known = onnx.defs.get_schema(node.op_type, version, node.domain).attributes
    name = _pick(choices, sorted(known), lambda x: x not in given and known[x].default_value.name)
    node.attribute.append(known[name].default_value)


# Operands.


@bend
def trailing_names_empty(sample, choices):
    node = sample.model.graph.node[0]
    choices.choice([node.input, node.output]).append("")


@bend
def operand_left_out(sample, choices):
    names = sample.model.graph.node[0].input
    names[_pick(choices, range(len(names)))] = ""


@bend
def operand_repeated(sample, choices):
    names = sample.model.graph.node[0].input
    names[_pick(choices, range(1, len(names)))] = names[0]


@bend
def operand_empty(sample, choices):
    name = _pick(choices, sample.feed)
    array = sample.feed[name]
    emptied = array.take([], choices.randrange(array.ndim)) if array.ndim else array[None][:0]
    _replace(sample, name, choices.choice([emptied, emptied.ravel()]))


@bend
def batch_empty(sample, choices):
    batch = next(iter(sample.feed.values()), np.float32(0)).shape[0]
    for name, array in sample.feed.items():
        if array.shape[:1] == (batch,):
            _replace(sample, name, array[:0])


@bend
def scalar_as_vector(sample, choices):
    name = _pick(choices, sample.feed, lambda x: sample.feed[x].ndim == 0)
    _replace(sample, name, sample.feed[name].reshape(choices.choice([[1], [1, 1]])))


@bend
def operand_as_scalar(sample, choices):
    name = _pick(choices, sample.feed, lambda x: sample.feed[x].size > 0)
    _replace(sample, name, sample.feed[name].ravel()[:1].reshape(()))


@bend
def operand_with_another_axis(sample, choices):
    name = _pick(choices, sample.feed)
    _replace(sample, name, np.expand_dims(sample.feed[name], choices.choice([0, -1])))


@bend
def list_with_a_repeat(sample, choices):
    name = _pick(choices, sample.feed, lambda x: sample.feed[x].ndim == 1)
    _replace(sample, name, np.append(sample.feed[name], sample.feed[name][-1:]))


@bend
def window_larger_than_input(sample, choices):
    node = sample.model.graph.node[0]
    if not any(word in node.op_type for word in ("Pool", "Conv", "Pad", "STFT")):
        raise LookupError
    array = sample.feed[node.input[0]]
    axis = _pick(choices, range(array.ndim // 2, array.ndim))
    _replace(sample, node.input[0], array.take(range(choices.randint(1, 2)), axis, mode="clip"))


def _counting(*shape):
    return np.arange(-1, np.prod(shape, dtype=int) - 1, dtype=np.float32).reshape(shape)


def _ml(operator, *operands, **attributes):
    return one_node(f"ai.onnx.ml.{operator}", *operands, **attributes)


def _graph(text, **feed):
    model = model_of(text, opset=17)
    model.opset_import.add(domain="local", version=1)
    return Sample(model, {"x": _counting(2)} | feed)


def _branch(body):
    return _graph(
        f"""g (bool c, float[2] x) => (y) {{
            [choice] y = If <then_branch = a () => {body},
                             else_branch = b () => (p) {{ p = Abs(x) }}> (c)
        }}""",
        c=np.array(True),
    )


_STUMP = {
    "nodes_treeids": [0, 0, 0],
    "nodes_nodeids": [0, 1, 2],
    "nodes_featureids": [0, 0, 0],
    "nodes_values": [0.0, 0.0, 0.0],
    "nodes_modes": ["BRANCH_LEQ", "LEAF", "LEAF"],
    "nodes_truenodeids": [1, 0, 0],
    "nodes_falsenodeids": [2, 0, 0],
    "class_treeids": [0, 0, 0, 0],
    "class_nodeids": [1, 1, 2, 2],
    "class_ids": [0, 1, 0, 1],
    "class_weights": [-0.25, 0.75, 0.5, -0.5],
    "classlabels_int64s": [0, 1],
}
_GRAMS = {
    "mode": "TF",
    "min_gram_length": 1,
    "max_gram_length": 1,
    "max_skip_count": 0,
    "ngram_counts": [0],
    "pool_int64s": [3, 4],
}
_TALL = {"kernel_shape": [3, 2], "strides": [3, 2]}
_IMAGE = _counting(2, 20, 2, 6)
_NOTHING = np.int64([])

# Each has a part of what `inspect` says of it, or None if only a run can show the bend.
WRITTEN = {
    "tall_average": ("window spans 3", one_node("AveragePool", _IMAGE, **_TALL)),
    "tall_average_with_padding": (
        "window spans 3",
        one_node("AveragePool", _IMAGE, count_include_pad=1, **_TALL),
    ),
    "tall_average_with_padding_at_opset_19": (
        "window spans 3",
        one_node("AveragePool", _IMAGE, count_include_pad=1, opset=19, **_TALL),
    ),
    "tall_maximum_of_bytes": (
        "output has 1",
        one_node("MaxPool", np.int8(_IMAGE % 9 - 9), **_TALL),
    ),
    "pool_without_output": ("output has 0", one_node("LpPool", _IMAGE, kernel_shape=[3, 2])),
    "repeated_axes": ("named twice", one_node("ReduceMean", _IMAGE, axes=[1, -3])),
    "axis_of_a_scalar": ("a scalar has no axis 0", one_node("ArgMax", np.float32(2))),
    "empty_operand": (
        "input 1 is empty",
        one_node("Concat", _counting(2, 3), _counting(0, 5), axis=0),
    ),
    "empty_split": ("'split' is empty", one_node("Split", _IMAGE, _NOTHING, outputs=2)),
    "empty_split_to_sequence": (None, one_node("SplitToSequence", _IMAGE, Fed(_NOTHING))),
    "long_condition": (None, one_node("Compress", _IMAGE, np.bool_([[0], [1], [1]]), axis=0)),
    "pads_as_a_matrix": ("a list of 2", one_node("Pad", _counting(3), np.int64([[1, 2]]))),
    "large_slope": ("the input is broadcast", one_node("PRelu", _counting(3), _counting(4, 1))),
    "vector_in_gemm": ("A is a vector", one_node("Gemm", _counting(3), _counting(3, 2))),
    "unknown_attribute": (
        "'origin' is not known",
        one_node("LayerNormalization", _IMAGE, _counting(6), origin="editor"),
    ),
    "scalar_token": (
        "one token",
        one_node("TfIdfVectorizer", np.int64(4), ngram_indexes=[0, 1], **_GRAMS),
    ),
    "spare_columns": (
        "3 entries for 2 n-grams",
        one_node("TfIdfVectorizer", np.int64([4]), ngram_indexes=[0, 1, 5], **_GRAMS),
    ),
    "spare_coefficients": (
        "coefficients for 3 features",
        _ml("LinearRegressor", _counting(3, 2), coefficients=_counting(6).tolist(), targets=2),
    ),
    "features_of_rank_3": (
        "rank 3",
        _ml("FeatureVectorizer", _counting(2, 2, 3), inputdimensions=[5]),
    ),
    "scales_along_axis_1": (
        "along axis 1",
        _ml("Scaler", _counting(2, 2, 1), scale=[2.0, 3.0], offset=[0.0, 1.0]),
    ),
    "one_base_value": (
        "one base value",
        _ml("TreeEnsembleClassifier", _counting(2, 2), outputs=2, base_values=[0.125], **_STUMP),
    ),
    "weights_that_differ": (
        "'w' is listed twice",
        _graph("g (float[2] x) => (y) <float w = {1}, float w = {5}> { y = Add(x, w) }"),
    ),
    "weight_twice_among_the_inputs": (
        "the first counts",
        _graph("g (float[2] x, float w, float w) => (y) <float w = {5}> { y = Add(x, w) }"),
    ),
    "weight_and_constant_that_differ": (
        "the node counts",
        _graph(
            "g (float[2] x) => (y) <float w = {1}> { w = Constant <value_float = 5.0> () "
            "y = Add(x, w) }"
        ),
    ),
    "constant_that_is_overridden": (
        "taken as its default",
        _graph(
            "g (float[2] x, float w) => (y) { w = Constant <value_float = 5.0> () y = Add(x, w) }",
            w=np.array(7, np.float32),
        ),
    ),
    "attribute_of_a_tool_in_a_branch": (
        "(If): the Neg node that makes 'o': attribute '__origin'",
        _branch("(o) { o = Neg <__origin = 1> (x) }"),
    ),
    "repeated_axes_in_a_branch": (
        "named twice",
        _branch("(o) { m = ReduceMax <axes = [0, 0]> (x) o = Add(x, m) }"),
    ),
    "stale_shapes_in_a_loop": (
        None,
        _graph(
            """g (int64 n, float[2] x) => (y) {
                y = Loop <body = b (int64 i, bool c, float[k] v) => (bool d, float[k] w) {
                    d = Identity(c)  w = Concat <axis = 0> (v, v)
                }> (n, "", x)
            }""",
            n=np.array(2),
        ),
    ),
    "attribute_that_a_function_lacks": (
        None,
        _graph(
            """g (float[2] x) => (y) { y = local.F <unused = 1> (x) }
            <domain: "local", opset_import: ["" : 17]> F (a) => (b) { b = Neg(a) }"""
        ),
    ),
}
