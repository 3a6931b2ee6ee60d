"""Walks onnx's schemas: every operator loads, in every version, with every type that it allows.

The exception is float6, whose refusal must name it.
Each type variable is varied in turn, with the others at a usual type. Nothing is run.
"""

import functools
import re

import conformance
import onnx
import onnx.parser
import pytest
from onnx import AttributeProto, TensorProto, helper

import samebit

LEFT_OUT = {"ImageDecoder", "Adagrad", "Adam", "Gradient", "Momentum"}
SCHEMAS = [
    schema
    for schema in sorted(
        onnx.defs.get_all_schemas_with_history(), key=lambda s: (s.name, s.since_version)
    )
    if schema.name not in LEFT_OUT and not schema.deprecated
]
OPTIONAL = onnx.defs.OpSchema.FormalParameterOption.Optional
USUAL_TYPES = ["tensor(float)", "tensor(int64)", "tensor(uint8)", "seq(tensor(float))"]


def element_of(text):
    return TensorProto.DataType.Value(re.findall(r"\w+", text)[-1].upper())


def type_of(text):
    kind, _, content = text.removesuffix(")").partition("(")
    if kind == "seq":
        return helper.make_sequence_type_proto(type_of(content))
    if kind == "optional":
        return helper.make_optional_type_proto(type_of(content))
    if kind == "map":
        key, _, value = content.partition(",")
        return helper.make_map_type_proto(element_of(key), type_of(value.strip()))
    return helper.make_tensor_type_proto(element_of(text), None)


@functools.cache
def example_attributes():
    """For each operator, the attributes of a node in ONNX's test data."""
    examples = {}
    for case in conformance.ALL:
        for node in onnx.load(case / "model.onnx").graph.node:
            known = examples.setdefault(node.op_type, {})
            for attribute in node.attribute:
                known.setdefault(attribute.name, helper.get_attribute_value(attribute))
    return examples


def body(inputs, outputs):
    """A subgraph that returns some of its inputs, or of the enclosing graph's values."""
    declare = helper.make_empty_tensor_value_info
    return helper.make_graph([], "body", list(map(declare, inputs)), list(map(declare, outputs)))


def one_of(text):
    element = element_of(text)
    return helper.make_tensor("value", element, [1], [b"a" if element == TensorProto.STRING else 1])


PLACEHOLDERS = {
    AttributeProto.INT: 1,
    AttributeProto.INTS: [1, 1],
    AttributeProto.FLOAT: 1.0,
    AttributeProto.FLOATS: [1.0, 1.0],
}


def listed(prefix, text, integers="int64s", count=1):
    """A list attribute for elements of this type, such as keys_strings."""
    element = TensorProto.DataType.Name(element_of(text)).lower()
    suffix = {"string": "strings", "float": "floats", "double": "floats"}.get(element, integers)
    first = {"strings": "a", "floats": 1.0}.get(suffix, 1)
    return {f"{prefix}_{suffix}": [first * (n + 1) for n in range(count)]}


def key_of(text):
    return re.search(r"map\((\w+)", text)[1]


def encoder(schema, types):
    if schema.since_version == 1:
        return {"classes_strings": ["a"]}
    if schema.since_version == 2:
        return listed("keys", types["T1"]) | listed("values", types["T2"])
    return {"keys_tensor": one_of(types["T1"]), "values_tensor": one_of(types["T2"])}


def stump(leaves):
    """A tree that is one leaf, in the form of TreeEnsembleClassifier and TreeEnsembleRegressor."""
    zeros = ["nodes_treeids", "nodes_nodeids", "nodes_featureids", "nodes_truenodeids"]
    zeros += ["nodes_falsenodeids", f"{leaves}_treeids", f"{leaves}_nodeids", f"{leaves}_ids"]
    numbers = {"nodes_modes": ["LEAF"], "nodes_values": [0.0], f"{leaves}_weights": [1.0]}
    return {name: [0] for name in zeros} | numbers


def one_branch(_, types):
    """A tree of one branch whose two sides are the same leaf, in the form of TreeEnsemble."""
    zeros = ["tree_roots", "nodes_featureids", "nodes_truenodeids", "nodes_falsenodeids"]
    return {name: [0] for name in [*zeros, "leaf_targetids"]} | {
        "nodes_trueleafs": [1],
        "nodes_falseleafs": [1],
        "nodes_modes": one_of("uint8"),
        "nodes_splits": one_of(types["T"]),
        "leaf_weights": one_of(types["T"]),
        "n_targets": 1,
    }


def labels(types, integers="ints"):
    return listed("classlabels", types["T2"], integers, 2)


# What a valid node needs beyond the attributes that its schema requires, from the schema and types.
EXTRA_ATTRIBUTES = {
    "CategoryMapper": lambda *_: {"cats_strings": ["a"], "cats_int64s": [1]},
    "DictVectorizer": lambda _, types: {
        f"{key_of(types['T1'])}_vocabulary": ["a" if key_of(types["T1"]) == "string" else 1]
    },
    "GridSample": lambda *_: {"mode": "nearest"},  # Strings and bools cannot be interpolated.
    "If": lambda *_: {"then_branch": body([], ["outer"]), "else_branch": body([], ["outer"])},
    "Imputer": lambda _, types: listed("imputed_value", types["T"]),
    "LabelEncoder": encoder,
    "LinearClassifier": lambda _, types: labels(types) | {"coefficients": [1.0, 1.0]},
    "Loop": lambda *_: {"body": body(["turn", "go_on", "state"], ["go_on", "state"])},
    "LpPool": lambda *_: {"kernel_shape": [1]},
    "Mod": lambda *_: {"fmod": 1},
    "OneHotEncoder": lambda _, types: listed(
        "cats", "string" if "string" in types["T"] else "int64"
    ),
    "Pack": lambda *_: {"bits": 2},
    "Reshape": lambda *_: {"shape": [1]},
    "SVMClassifier": lambda _, types: labels(types) | {"coefficients": [1.0, 1.0], "rho": [0.0]},
    "SVMRegressor": lambda *_: {"coefficients": [1.0], "rho": [0.0]},
    "Scan": lambda *_: {"body": body(["item"], ["item"]), "num_scan_inputs": 1},
    "SequenceMap": lambda *_: {"body": body(["item", "other"], ["item"])},
    "TfIdfVectorizer": lambda _, types: (
        listed("pool", types["T"]) | {"ngram_counts": [0], "ngram_indexes": [0]}
    ),
    "TreeEnsemble": one_branch,
    "TreeEnsembleClassifier": lambda _, types: labels(types, "int64s") | stump("class"),
    "TreeEnsembleRegressor": lambda *_: stump("target") | {"n_targets": 1},
    "Unpack": lambda *_: {"bits": 2},
    "ZipMap": lambda _, types: listed("classlabels", key_of(types["T"])),
}


def width_of(text):
    name = re.findall(r"\w+", text)[-1]
    return {"float": 32, "double": 64, "bool": 8}.get(name) or int(re.search(r"\d+", name)[0])


def made_consistent(schema, types, varied):
    """Applies the ties between type variables that schemas state only in prose."""
    other = [variable for variable in types if variable != varied]
    if schema.name == "BitCast":
        allowed = schema.type_constraints[0].allowed_type_strs
        fitting = next(text for text in allowed if width_of(text) == width_of(types[varied]))
        return types | {other[0]: fitting}
    if schema.name == "SequenceInsert":
        tensor = types["S"][4:-1] if varied == "S" else types["T"]
        return types | {"T": tensor, "S": f"seq({tensor})"}
    return types


def attributes_for(schema, types):
    """Those that the schema requires, and those that choose the type of an output."""
    examples = example_attributes().get(schema.name, {})
    attributes = {
        name: examples.get(name, PLACEHOLDERS.get(int(attribute.type)))
        for name, attribute in schema.attributes.items()
        if attribute.required
    }
    extra = EXTRA_ATTRIBUTES.get(schema.name, lambda *_: {})(schema, types)
    attributes |= {name: value for name, value in extra.items() if name in schema.attributes}
    output = types.get(schema.outputs[0].type_str, schema.outputs[0].type_str)
    for name in {"to", "dtype", "output_datatype", "output_dtype"} & set(schema.attributes):
        is_text = int(schema.attributes[name].type) == AttributeProto.STRING
        attributes[name] = (
            TensorProto.DataType.Name(element_of(output)) if is_text else element_of(output)
        )
    if schema.name in ("Constant", "ConstantOfShape"):
        attributes["value"] = one_of(output)
    return attributes


def model_for(schema, types):
    names = [f"x{index}" for index in range(len(schema.inputs))]
    declared = {
        name: types.get(formal.type_str, formal.type_str)
        for name, formal in zip(names, schema.inputs, strict=True)
    }
    outputs = [
        f"y{index}"
        for index, formal in enumerate(schema.outputs)
        if index == 0 or formal.option != OPTIONAL
    ]
    node = helper.make_node(
        schema.name, names, outputs, domain=schema.domain, **attributes_for(schema, types)
    )
    if schema.name == "Attention":
        del node.input[6:]  # The length of a padded cache excludes past keys and values.
    if schema.name == "If":
        declared["outer"] = types["V"]
    inputs = [helper.make_value_info(name, type_of(text)) for name, text in declared.items()]
    graph = helper.make_graph(
        [node], "probe", inputs, list(map(helper.make_empty_tensor_value_info, outputs))
    )
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid(schema.domain, schema.since_version)]
    )


def assignments(schema):
    allowed = {item.type_param_str: item.allowed_type_strs for item in schema.type_constraints}
    usual = {
        variable: next((text for text in USUAL_TYPES if text in texts), texts[0])
        for variable, texts in allowed.items()
    }
    return [
        made_consistent(schema, usual | {variable: text}, variable)
        for variable, texts in allowed.items()
        for text in texts
    ] or [usual]


@pytest.mark.parametrize("schema", SCHEMAS, ids=lambda s: f"{s.name}-{s.since_version}")
def test_every_type_that_the_schema_allows_loads(schema):
    refusals = {}
    for types in assignments(schema):
        try:
            samebit.InferenceSession(model_for(schema, types).SerializeToString(), threads=1)
        except samebit.Error as error:
            refusals[" ".join(types.values())] = str(error)
    for types in [x for x in refusals if "float6e" in x]:
        assert re.search(r"float6e\dm\d is not supported", refusals.pop(types))
    # Col2Im adds the blocks that overlap, which has no meaning for strings.
    assert list(refusals) == (["tensor(string)"] if schema.name == "Col2Im" else []), refusals
