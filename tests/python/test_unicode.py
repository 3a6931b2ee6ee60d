"""Text operators follow Unicode 14 for every character. Python's own tables are the witness."""

import sys
import unicodedata

import numpy as np
import pytest
from onnx import TensorProto, helper

import samebit

pytestmark = pytest.mark.skipif(
    unicodedata.unidata_version != "14.0.0", reason="only Python 3.11 has Unicode 14"
)

# Planes 4 to 13 are empty, and the last two are all for private use.
CODES = [*range(1, 0xD800), *range(0xE000, 0x33000), *range(0xE0000, 0xE0200), sys.maxunicode - 2]
CHARACTERS = [chr(code) for code in CODES]


def run(op_type, output_type, strings, **attributes):
    graph = helper.make_graph(
        [helper.make_node(op_type, ["x"], ["y"], **attributes)],
        "g",
        [helper.make_tensor_value_info("x", TensorProto.STRING, [None])],
        [helper.make_tensor_value_info("y", output_type, [None])],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
    session = samebit.InferenceSession(model.SerializeToString())
    return session.run(None, {"x": np.array(strings, object)})[0].tolist()


def simple(*full_mappings):
    """Python has only the full mappings. The simple one is the first with one character."""
    return next(text for text in full_mappings if len(text) == 1)


def test_cases_are_the_simple_mappings():
    upper = run("StringNormalizer", TensorProto.STRING, CHARACTERS, case_change_action="UPPER")
    assert upper == [simple(x.upper(), x.title(), x) for x in CHARACTERS]
    lower = run("StringNormalizer", TensorProto.STRING, CHARACTERS, case_change_action="LOWER")
    assert lower == [simple(x.lower(), x.lower()[0]) for x in CHARACTERS]


@pytest.mark.parametrize("word", "iIsk\u0130\u0131\u00df\u1e9e\u017f\u03c3\u01c5\u13f8")
def test_a_stop_word_removes_what_folds_to_the_same(word):
    def fold(x):
        return simple(x.casefold(), x.lower(), x)

    letters = [x for x in CHARACTERS if x.upper() != x.lower()]
    kept = run("StringNormalizer", TensorProto.STRING, letters, stopwords=[word])
    assert kept == [x for x in letters if fold(x) != fold(word)]


def test_each_character_is_in_its_category_and_an_unassigned_one_in_none():
    members = {}
    for character in CHARACTERS:
        members.setdefault(unicodedata.category(character), []).append(character)
    unassigned = members.pop("Cn")
    for name, characters in members.items():
        assert all(run("RegexFullMatch", TensorProto.BOOL, characters, pattern=rf"\p{{{name}}}")), (
            name
        )
    anything = "|".join(rf"\p{{{name}}}" for name in members)
    assert not any(run("RegexFullMatch", TensorProto.BOOL, unassigned, pattern=anything))
