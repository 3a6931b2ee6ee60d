"""Bends valid models as exporters and editors do. The valid ones are ONNX's conformance cases.

A bend changes a sample in place, and raises LookupError if the sample has nothing for it to bend.
"""

import copy
import functools
import random

import conformance
import numpy as np
import onnx
from onnx import AttributeProto, helper, numpy_helper
from ort_models import Sample

BENDS = {}
RANDOM = ("Bernoulli", "Dropout", "Multinomial", "Random")


def bend(function):
    BENDS[function.__name__] = function
    return function


@functools.cache
def _valid(case):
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
    cases = [x for x in conformance.EXPECTED_TO_PASS if "_expanded" not in x.name]
    for case in choices.sample(cases, len(cases)):
        try:
            sample = copy.deepcopy(_valid(case))
            BENDS[name](sample, choices)
        except LookupError:
            continue
        yield case.name, sample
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
