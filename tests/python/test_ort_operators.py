"""The operators that ONNX Runtime (ORT) has beyond ONNX's, against the installed ORT."""

import copy
import functools
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from onnxruntime.capi._pybind_state import get_all_operator_schema, get_all_opkernel_def
from ort_cases import CASES, TOLERANCES
from ort_models import difference, one_node

import samebit

LEFT_OUT = Path(__file__).resolve().parents[2] / "docs/operators/left-out.md"

LANGUAGE_MODEL_OPERATORS = {
    f"com.microsoft.{name}"
    for name in (
        *("BeamSearch", "BranchwiseRMSNorm", "CausalConvWithState"),
        *("DecoderMaskedMultiHeadAttention", "EngramGate", "GatedAdd"),
        *("GatedDeltaNet", "GatedRMSNorm"),
        *("GreedySearch", "HyperConnectionPostMix", "HyperConnectionPreMix"),
        *("LinearAttention", "LinearAttentionGate", "MRotaryEmbedding"),
        *("MoE", "MoEGroupRouter", "NGramHashMapping"),
        *("QMoE", "Sampling", "ScaledSiLU"),
        *("SparseAttention", "VarlenCausalConvWithState", "VarlenNGramHashMapping"),
        "WhisperBeamSearch",
    )
}
"""Their cases are in language_model_cases.py, and not in ort_cases.py."""

ATTENTION_OPERATORS = {
    f"com.microsoft.{name}"
    for name in (
        "Attention",
        "GroupQueryAttention",
        "MultiHeadAttention",
        "QAttention",
        "RotaryEmbedding",
    )
}
"""ort_cases.py has only their common uses."""

BLOCKED = {name for name in samebit.operators() if ".nchwc." in name}


def qualified(domain, name):
    return f"{domain}.{name}" if domain else name


@functools.cache
def operators_of_ort():
    kernels = get_all_opkernel_def()
    return {qualified(x.domain, x.op_name) for x in kernels if x.provider == "CPUExecutionProvider"}


@pytest.mark.parametrize("name", CASES)
def test_a_node_agrees_with_ort_and_has_one_set_of_bits(name):
    if name.rpartition("-")[0].replace("ms.", "com.microsoft.") in BLOCKED - operators_of_ort():
        pytest.skip("ORT has no blocked layout for this CPU")
    sample = CASES[name]
    outputs = sample.on_samebit()
    assert difference(outputs, sample.on_ort(), TOLERANCES.get(name, 1e-4)) is None
    assert samebit.fingerprint(outputs) == samebit.fingerprint(
        sample.on_samebit(backend="reference")
    )


FLAGS = {
    "MeanVarianceNormalization": ["across_channels", "normalize_variance"],
    "ms.Attention": ["unidirectional"],
    "ms.MultiHeadAttention": ["unidirectional"],
    "ms.MurmurHash3": ["positive"],
    "ms.NhwcMaxPool": ["ceil_mode"],
    "ms.QAttention": ["unidirectional"],
    "ms.QLinearAveragePool": ["ceil_mode"],
}


@pytest.mark.parametrize("value", [-1, 2])
@pytest.mark.parametrize("operator", FLAGS)
def test_a_flag_that_is_neither_0_nor_1_means_what_it_does_on_ort(operator, value):
    name = f"{operator}-0"
    for flag in FLAGS[operator]:
        sample = copy.deepcopy(CASES[name])
        [attribute] = (x for x in sample.model.graph.node[0].attribute if x.name == flag)
        attribute.i = value
        assert difference(sample.on_samebit(), sample.on_ort(), TOLERANCES.get(name, 1e-4)) is None


def test_whatever_ort_registers_is_here_or_is_left_out_with_a_reason():
    missing = operators_of_ort() - set(samebit.operators())
    assert missing == set(
        re.findall(r"(?m)^\| (com\.microsoft\.\w+) \|", LEFT_OUT.read_text("utf-8"))
    )
    assert len(missing) <= 10


def test_the_cases_use_every_attribute_input_and_output_of_the_schemas():
    used = defaultdict(set)
    for node in (node for sample in CASES.values() for node in sample.model.graph.node):
        parts = used[qualified(node.domain, node.op_type)]
        parts.update(attribute.name for attribute in node.attribute)
        parts.update(f"input {place}" for place, name in enumerate(node.input) if name)
        parts.update(f"output {place}" for place in range(len(node.output)))
    own = {name for name in operators_of_ort() if name.startswith("com.microsoft.")}
    wanted = (own | set(used)) & operators_of_ort() & set(samebit.operators())
    first_schemas = {
        qualified(schema.domain, schema.name): schema
        for schema in sorted(get_all_operator_schema(), key=lambda x: -x.since_version)
    }
    unused = {}
    for operator in wanted - LANGUAGE_MODEL_OPERATORS - ATTENTION_OPERATORS:
        schema = first_schemas[operator]
        parts = {
            *schema.attributes,
            *(f"input {place}" for place in range(len(schema.inputs))),
            *(f"output {place}" for place in range(len(schema.outputs))),
        }
        if parts - used[operator]:
            unused[operator] = parts - used[operator]
    assert unused == {}


def random_pattern(random, depth=0):
    kind = random.integers(5) if depth < 3 else 0
    if kind == 0:
        return random.choice(["a", "b", "é", " ", ".", "[ab]", r"\w", r"\pL", "^a", "b$", r"\ba"])
    first, second = (random_pattern(random, depth + 1) for _ in range(2))
    if kind == 1:
        return f"({first}){random.choice(['*', '+', '?', '+?', '{2}'])}"
    return f"({first}|{second})" if kind == 2 else first + second


@pytest.mark.parametrize("rule", ["tokenexp", "separators"])
def test_the_tokenizer_agrees_with_ort_on_random_patterns(rule):
    random = np.random.default_rng(3)
    texts = np.array(["".join(random.choice(list("aabbé "), n)) for n in range(24)], object)
    for _ in range(150):
        patterns = [f"({random_pattern(random)})" for _ in range(2)]
        settings = {rule: patterns if rule == "separators" else patterns[0], "pad_value": "#"}
        sample = one_node(
            "ms.Tokenizer", texts, mark=0, mincharnum=random.integers(1, 3), **settings
        )
        assert difference(sample.on_samebit(), sample.on_ort()) is None, settings
