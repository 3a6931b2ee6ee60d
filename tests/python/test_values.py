"""How Python's values enter and leave a model."""

import gc
import sys

import ml_dtypes
import numpy as np
import pytest
from graphs import identity_of, model_of, small_network
from onnx import TensorProto, helper

import samebit

FLOAT6_TYPES = [TensorProto.FLOAT6E2M3, TensorProto.FLOAT6E3M2]
NUMERIC_TYPES = [
    code
    for code in TensorProto.DataType.values()
    if code not in (TensorProto.UNDEFINED, TensorProto.STRING, *FLOAT6_TYPES)
]


def tensor_type(code):
    return helper.make_tensor_type_proto(code, None)


def identity(value_type):
    return samebit.InferenceSession(identity_of(value_type).SerializeToString())


def round_trip(value_type, value):
    return identity(value_type).run(None, {"x": value})[0]


@pytest.mark.parametrize("code", NUMERIC_TYPES, ids=TensorProto.DataType.Name)
def test_every_numeric_type_keeps_its_name_dtype_and_bytes(code):
    session = identity(tensor_type(code))
    array = np.array([[1, 1, 1], [1, 0, 1]], np.float32).astype(
        helper.tensor_dtype_to_np_dtype(code)
    )
    (result,) = session.run(None, {"x": array})
    assert session.get_inputs()[0].type == f"tensor({TensorProto.DataType.Name(code).lower()})"
    assert (result.dtype, result.shape) == (array.dtype, array.shape)
    assert result.tobytes() == array.tobytes()


@pytest.mark.parametrize("code", FLOAT6_TYPES, ids=TensorProto.DataType.Name)
def test_float6_is_refused_by_name(code):
    with pytest.raises(samebit.Unsupported, match=TensorProto.DataType.Name(code).lower()):
        identity(tensor_type(code))


def read_only(array):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def misaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


class ForeignArray:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


LAYOUTS = {
    "fortran": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 3, axis=1)[:, ::3],
    "reversed": lambda array: array[::-1].copy()[::-1],
    "byte-swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "read-only": read_only,
    "misaligned": misaligned,
    "nested lists": lambda array: array.tolist(),
    "list of rows": list,
    "foreign": lambda array: ForeignArray(np.asfortranarray(array)),
}


@pytest.mark.parametrize("arrange", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_gives_the_bits_of_a_contiguous_input(arrange):
    session = samebit.InferenceSession(small_network().SerializeToString())
    x = np.random.default_rng(2).standard_normal((7, 4), np.float32)
    (expected,) = session.run(None, {"x": x})
    assert session.run(None, {"x": arrange(x)})[0].tobytes() == expected.tobytes()


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1,) * 9])
def test_scalars_and_empty_arrays_keep_their_shape(shape):
    assert round_trip(tensor_type(TensorProto.INT32), np.ones(shape, np.int32)).shape == shape


@pytest.mark.parametrize(
    ("code", "given", "expected"),
    [
        (TensorProto.FLOAT, 1.5, np.array(1.5, np.float32)),
        (TensorProto.FLOAT, np.float32(1.5), np.array(1.5, np.float32)),
        (TensorProto.FLOAT16, [1, 0.1], np.array([1, 0.1], np.float16)),
        (TensorProto.BFLOAT16, (1, 2.5), np.array([1, 2.5], ml_dtypes.bfloat16)),
        (TensorProto.INT32, [[1, 2.0]], np.array([[1, 2]], np.int32)),
        (TensorProto.INT64, [], np.array([], np.int64)),
        (TensorProto.INT64, np.array([5], np.longlong), np.array([5], np.int64)),
        (TensorProto.UINT64, [2**64 - 1], np.array([2**64 - 1], np.uint64)),
        (TensorProto.BOOL, [1, False], np.array([True, False])),
    ],
)
def test_python_numbers_take_the_type_of_the_input(code, given, expected):
    np.testing.assert_array_equal(round_trip(tensor_type(code), given), expected, strict=True)


def test_spare_bits_of_narrow_elements_are_cleared():
    raw = np.array([0, 2, 0xFF], np.uint8)
    assert round_trip(tensor_type(TensorProto.BOOL), raw.view(bool)).tobytes() == b"\0\1\1"
    assert (
        round_trip(tensor_type(TensorProto.INT4), raw.view(ml_dtypes.int4)).tobytes() == b"\0\2\x0f"
    )


@pytest.mark.parametrize("place", [0, 63, 64, 127, 128, 149])
def test_one_spare_bit_is_found_anywhere_in_a_long_mask(place):
    raw = np.zeros(150, np.uint8)
    raw[place] = 2
    result = round_trip(tensor_type(TensorProto.BOOL), raw.view(bool))
    assert result.tobytes() == (raw // 2).tobytes()


WORDS = [["", "naïve"], ["猫", "a\0b"]]


@pytest.mark.parametrize(
    "given",
    [
        WORDS,
        np.array(WORDS),
        np.array(WORDS, object).T.copy().T,
        np.array(WORDS, np.dtypes.StringDType()),
        np.char.encode(WORDS, "utf-8"),
    ],
    ids=["lists", "str", "objects", "StringDType", "bytes"],
)
def test_strings_come_back_as_an_array_of_str(given):
    result = round_trip(tensor_type(TensorProto.STRING), given)
    assert (result.dtype, result.tolist()) == (object, WORDS)


def test_bytes_that_are_not_utf8_survive_as_surrogates():
    strings = tensor_type(TensorProto.STRING)
    result = round_trip(strings, round_trip(strings, [b"\xff"]))
    assert result[0].encode(errors="surrogateescape") == b"\xff"


def test_a_sequence_is_a_list():
    session = identity(helper.make_sequence_type_proto(tensor_type(TensorProto.INT32)))
    assert session.get_inputs()[0].type == "seq(tensor(int32))"
    (items,) = session.run(None, {"x": [np.array([1, 2], np.int32), [[3]]]})
    assert [(item.dtype, item.tolist()) for item in items] == [
        (np.int32, [1, 2]),
        (np.int32, [[3]]),
    ]
    assert session.run(None, {"x": []}) == [[]]


def test_a_map_is_a_dict():
    model = identity_of(
        helper.make_map_type_proto(TensorProto.STRING, tensor_type(TensorProto.FLOAT))
    )
    del model.graph.node[:]
    model.graph.output[0].name = "x"
    session = samebit.InferenceSession(model.SerializeToString())
    assert session.get_inputs()[0].type == "map(string,tensor(float))"
    assert session.run(None, {"x": {"a": 0.5, "b": 2}}) == [{"a": 0.5, "b": 2.0}]


def test_an_optional_is_its_content_or_none():
    optional = helper.make_optional_type_proto(tensor_type(TensorProto.FLOAT))
    assert round_trip(optional, None) is None
    assert round_trip(optional, [1, 2]).tolist() == [1, 2]


def test_outputs_share_memory_with_nothing_and_outlive_the_session():
    graph = "g (float[2] x) => (float[2] y, float[2] z) { y = Identity(x) z = Identity(w) }"
    session = samebit.InferenceSession(
        model_of(graph, w=np.ones(2, np.float32)).SerializeToString()
    )
    x = np.ones(2, np.float32)
    for output in session.run(["y", "z", "y"], {"x": x}):
        assert output.tolist() == [1, 1]
        output[:] = 9
    later = session.run(None, {"x": x})
    del session
    gc.collect()
    assert [output.tolist() for output in later] == [[1, 1], [1, 1]]


def test_runs_and_failures_hold_no_reference_to_their_arrays():
    session = identity(tensor_type(TensorProto.FLOAT))
    x = np.ones(3, np.float32)
    before = sys.getrefcount(x), sys.getrefcount(x.dtype)
    for _ in range(100):
        session.run(None, {"x": x})
        with pytest.raises(samebit.InvalidArgument):
            session.run(None, {"x": x, "other": x})
    assert (sys.getrefcount(x), sys.getrefcount(x.dtype)) == before


def test_a_fingerprint_depends_on_types_shapes_and_bits_but_not_on_layout():
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert samebit.fingerprint([x]) == samebit.fingerprint((np.asfortranarray(x),))
    variants = [
        [x],
        [x.view(np.int32)],
        [x.reshape(3, 2)],
        [np.where(x == 0, -x, x)],
        [x, x],
        [[x]],
    ]
    assert len({samebit.fingerprint(values) for values in variants}) == len(variants)
