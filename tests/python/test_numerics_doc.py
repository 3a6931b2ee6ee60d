"""A NumPy program written from docs/numerics.md alone, and proof that samebit gives its bits.

The program follows the page, not the engine. If the two disagree, one of those two is wrong.
"""

import math
import struct
from fractions import Fraction

import ml_dtypes
import numpy as np
import onnx
import pytest
import xxhash
from graphs import model_of

import samebit

DOT_BLOCK = 256
SUM_BLOCK = 4096
SUM_PARTIALS = 32
NAN_BITS = 0x7FC00000


@np.errstate(all="ignore")
def fma(a, b, c):
    """a * b + c in float32, rounded once.

    The product is exact in float64. The sum is rounded to odd there, so it lands on a float32 tie
    only if the exact value does.
    """
    product = a.astype(np.float64) * b
    total = product + c
    from_c = total - product
    error = (product - (total - from_c)) + (c - from_c)
    to_odd = np.isfinite(total) & (error != 0) & (total.view(np.int64) & 1 == 0)
    neighbour = np.nextafter(total, np.copysign(np.inf, error))
    return np.where(to_odd, neighbour, total).astype(np.float32)


@np.errstate(all="ignore")
def matmul(a, b, block_size=DOT_BLOCK, step=fma):
    """Section 2, for operands of rank 2 or more."""
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    total = np.zeros((*batch, a.shape[-2], b.shape[-1]), np.float32)
    n = a.shape[-1]
    for first in range(0, n, block_size):
        block = np.zeros_like(total)
        for k in range(first, min(first + block_size, n)):
            block = step(a[..., :, k, None], b[..., None, k, :], block)
        total = total + block
    return total


def conv(x, w, bias, pads, strides, dilations, group, channel_first=False, **order):
    """Section 2. With `channel_first`, terms take the order of the weights in memory instead."""
    rank = x.ndim - 2
    padded = np.pad(x, [(0, 0), (0, 0), *zip(pads[:rank], pads[rank:], strict=True)])
    spans = [(size - 1) * step + 1 for size, step in zip(w.shape[2:], dilations, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(padded, spans, range(2, x.ndim))
    windows = windows[(..., *(slice(None, None, step) for step in strides + dilations))]
    extents = windows.shape[2 : x.ndim]

    # Axes: batch, group, output position, channel, kernel position.
    taps = windows.reshape(len(x), group, w.shape[1], math.prod(extents), -1).swapaxes(2, 3)
    weights = w.reshape(group, len(w) // group, w.shape[1], -1)
    if not channel_first:
        taps, weights = taps.swapaxes(-1, -2), weights.swapaxes(-1, -2)
    taps, weights = taps.reshape(*taps.shape[:3], -1), weights.reshape(*weights.shape[:2], -1)
    total = matmul(weights, taps.swapaxes(-1, -2), **order).reshape(len(x), len(w), *extents)
    return total if bias is None else total + bias.reshape(-1, *[1] * rank)


def weight_steps(g):
    return [g[0], ((g[0] + g[2]) + g[1]) * 0.5, ((g[0] + g[2]) - g[1]) * 0.5, g[2]]


def input_steps(d):
    return [d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]]


def output_steps(m):
    return [(m[0] + m[1]) + m[2], (m[1] - m[2]) - m[3]]


def transformed(steps, squares):
    """The first two axes are a square's rows and columns."""
    return np.array([steps(row) for row in steps(squares)])


def winograd(x, w, bias, pads):
    """Section 2, for a 3x3 Conv."""
    height, width = (x.shape[2 + axis] + pads[axis] + pads[2 + axis] - 2 for axis in (0, 1))
    ends = [(pads[0], pads[2] + height % 2), (pads[1], pads[3] + width % 2)]
    padded = np.pad(x, [(0, 0), (0, 0), *ends])
    tiles = np.lib.stride_tricks.sliding_window_view(padded, (4, 4), (2, 3))[:, :, ::2, ::2]
    # Axes: the square's two, batch, the tile's two, and channel or filter.
    d = transformed(input_steps, tiles.transpose(4, 5, 0, 2, 3, 1))
    g = transformed(weight_steps, w.transpose(2, 3, 1, 0))
    y = transformed(output_steps, matmul(d, g[:, :, None, None])).transpose(2, 5, 3, 0, 4, 1)
    total = y.reshape(len(x), len(w), 2 * y.shape[2], -1)[:, :, :height, :width]
    return total if bias is None else total + bias[:, None, None]


def reduce_sum(x, axes, block_size=SUM_BLOCK, partials=SUM_PARTIALS, arrange=sorted):
    """Section 3, without the reduced axes in the result."""
    axes = arrange(axis % x.ndim for axis in axes)
    kept = x.ndim - len(axes)
    rows = np.moveaxis(x, axes, range(kept, x.ndim))
    rows = rows.reshape(*rows.shape[:kept], math.prod(rows.shape[kept:]))
    total = np.zeros(rows.shape[:-1], np.float32)
    for first in range(0, rows.shape[-1], block_size):
        block = rows[..., first : first + block_size]
        partial = np.zeros((*total.shape, partials), np.float32)
        for i in range(0, block.shape[-1], partials):
            elements = block[..., i : i + partials]
            partial[..., : elements.shape[-1]] += elements
        half = partials // 2
        while half:
            partial[..., :half] += partial[..., half : 2 * half]
            half //= 2
        total += partial[..., 0]
    return total


def numbers(*values):
    return struct.pack(f"<{len(values)}q", *values)


def stream(value):
    if value is None:
        return numbers(0)
    if isinstance(value, list):
        return numbers(2, len(value)) + b"".join(map(stream, value))
    if isinstance(value, dict):
        return numbers(3) + stream(np.array(list(value))) + stream(np.array(list(value.values())))
    element_type = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
    header = numbers(1, element_type, value.ndim, *value.shape)
    if element_type == onnx.TensorProto.STRING:
        texts = [text.encode() for text in value.flat]
        return header + b"".join(numbers(len(text)) + text for text in texts)
    if element_type == onnx.TensorProto.INT4:
        return header + (value.astype(np.int8) & 0xF).tobytes()
    return header + value.astype(value.dtype.newbyteorder("<")).tobytes()


def fingerprint(values):
    return f"{xxhash.xxh3_128_intdigest(b''.join(map(stream, values)), seed=0):032x}"


def bits(array):
    assert array.dtype == np.float32
    return array.view(np.uint32)


def normal(*shapes):
    random = np.random.default_rng(0)
    return [random.standard_normal(shape, np.float32) for shape in shapes]


def run(backend, node, inputs, constants):
    declared = ", ".join(f"float[{','.join(map(str, x.shape))}] {n}" for n, x in inputs.items())
    model = model_of(f"test ({declared}) => (float[] y) {{ y = {node} }}", **constants)
    session = samebit.InferenceSession(model.SerializeToString(), backend=backend)
    return session.run(None, inputs)[0]


def assert_samebit_gives(expected, node, x, **others):
    """Checks both back ends, with the other operands as constants and, if floats, as inputs."""
    expected = np.where(np.isnan(expected), np.uint32(NAN_BITS), bits(expected)).view(np.float32)
    feeds = [({"x": x}, others)]
    if all(other.dtype == np.float32 for other in others.values()):
        feeds.append(({"x": x, **others}, {}))
    for backend in ("cpu", "reference"):
        for inputs, constants in feeds:
            actual = run(backend, node, inputs, constants)
            where = f"{backend}, inputs {list(inputs)}"
            np.testing.assert_array_equal(bits(actual), bits(expected), where, strict=True)
            assert samebit.fingerprint([actual]) == fingerprint([expected]), where


def assert_close_but_other_bits(other, expected):
    np.testing.assert_allclose(other, expected, atol=1e-2)
    assert not np.array_equal(bits(other), bits(expected))


def fma_by_fractions(a, b, c):
    exact = Fraction(float(a)) * Fraction(float(b)) + Fraction(float(c))
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    if abs(exact) < Fraction(2) ** exponent:
        exponent -= 1
    ulp = Fraction(2) ** (max(exponent, -126) - 23)
    magnitude = round(abs(exact) / ulp) * ulp
    return math.copysign(math.inf if magnitude >= 2**128 else magnitude, exact)


def near_ties():
    """Operands whose product misses half an ULP of the addend by less than float64 can hold."""
    factors = [(1 + 2**-23, 1 - 2**-23), (641 / 2**9, 6700417 / 2**23)]  # 1 - 2^-46 and 1 + 2^-32
    addends = [(2**23 + i) * 2.0**scale for scale in (-149, -23, 60) for i in (-2, -1, 1, 2)]
    cases = [(a, b, c, max(math.frexp(c)[1] - 25, -150)) for a, b in factors for c in addends]
    cases += [(a, b, float(np.finfo(np.float32).max), 103) for a, b in factors]
    return np.float32(
        [
            (math.ldexp(a * a_sign, half_ulp // 2), math.ldexp(b, -(-half_ulp // 2)), c * c_sign)
            for a, b, c, half_ulp in cases
            for a_sign in (1, -1)
            for c_sign in (1, -1)
        ]
    ).T


def assert_fma_is_exact(a, b, c):
    expected = np.float32(list(map(fma_by_fractions, a, b, c)))
    np.testing.assert_array_equal(bits(fma(a, b, c)), bits(expected))


def test_fma_is_exact_where_float64_rounds_twice():
    a, b, c = near_ties()
    assert_fma_is_exact(a, b, c)
    with np.errstate(over="ignore"):
        rounded_twice = (a.astype(np.float64) * b + c).astype(np.float32)
    assert np.mean(rounded_twice != fma(a, b, c)) > 0.25


def test_fma_is_exact_on_ties_cancellation_and_underflow():
    a, b, c = normal(500, 500, 500)
    assert_fma_is_exact(a, b, c)
    assert_fma_is_exact(a, b, -(a * b))
    assert_fma_is_exact(np.ones_like(c), np.spacing(c) / 2, c)
    assert_fma_is_exact(np.ldexp(a, -74), np.ldexp(b, -74), np.ldexp(c, -149))


@pytest.mark.parametrize("n", [0, 1, 255, 256, 257, 512, 513, 1100])
def test_matmul_follows_the_page(n):
    x, w = normal((7, n), (n, 35))
    assert_samebit_gives(matmul(x, w), "MatMul(x, w)", x, w=w)


@pytest.mark.parametrize(
    "shapes", [((1, 600), (600, 70)), ((9, 600), (600, 1)), ((2, 1, 3, 600), (3, 600, 5))]
)
def test_thin_and_batched_matmuls_follow_the_page(shapes):
    x, w = normal(*shapes)
    assert_samebit_gives(matmul(x, w), "MatMul(x, w)", x, w=w)


@pytest.mark.parametrize("scale", [-68, -80], ids=["subnormal", "underflow to zero"])
def test_matmul_of_tiny_values_follows_the_page(scale):
    x, w = (np.ldexp(operand, scale) for operand in normal((5, 300), (300, 9)))
    assert_samebit_gives(matmul(x, w), "MatMul(x, w)", x, w=w)


def test_matmul_rounds_each_term_once():
    a, b, c = near_ties()
    x, w = np.stack([c, a], axis=1), np.stack([np.ones_like(b), b])
    assert_samebit_gives(matmul(x, w), "MatMul(x, w)", x, w=w)


OTHER_DOTS = {
    "one chain": {"block_size": 10**6},
    "blocks of 128": {"block_size": 128},
    "unfused": {"step": lambda a, b, c: a * b + c},
}


@pytest.mark.parametrize("order", OTHER_DOTS.values(), ids=OTHER_DOTS)
def test_matmul_in_another_order_gives_other_bits(order):
    x, w = normal((7, 513), (513, 35))
    assert_close_but_other_bits(
        matmul(x, w, **order), run("cpu", "MatMul(x, w)", {"x": x}, {"w": w})
    )


# The shapes of the input and the weights, then pads, strides, dilations and group.
CONVS = {
    "padded": ((2, 64, 6, 7), (10, 64, 3, 3), [1, 1, 1, 1], [1, 1], [1, 1], 1),
    "15 channels": ((1, 15, 6, 7), (16, 15, 3, 3), [1, 1, 1, 1], [1, 1], [1, 1], 1),
    "15 filters": ((1, 16, 6, 7), (15, 16, 3, 3), [1, 1, 1, 1], [1, 1], [1, 1], 1),
    "strided 3x3": ((1, 16, 6, 7), (16, 16, 3, 3), [1, 1, 1, 1], [1, 2], [1, 1], 1),
    "dilated 3x3": ((1, 16, 6, 7), (16, 16, 3, 3), [1, 1, 1, 1], [1, 1], [2, 1], 1),
    "grouped 3x3": ((1, 32, 6, 7), (32, 16, 3, 3), [1, 1, 1, 1], [1, 1], [1, 1], 2),
    "everything": ((2, 100, 9, 11), (6, 50, 2, 3), [2, 0, 1, 3], [2, 3], [3, 2], 2),
    "pointwise": ((1, 520, 4, 5), (17, 520, 1, 1), [0, 0, 0, 0], [1, 1], [1, 1], 1),
    "three channels": ((1, 3, 20, 20), (8, 3, 11, 11), [5, 5, 5, 5], [4, 4], [1, 1], 1),
    "depthwise": ((1, 19, 8, 9), (19, 1, 3, 3), [1, 1, 1, 1], [2, 1], [1, 1], 19),
    "long depthwise": ((1, 5, 12, 12), (5, 1, 17, 17), [4, 4, 4, 4], [1, 1], [1, 1], 5),
    "1-D": ((2, 60, 21), (5, 60, 5), [4, 1], [2], [2], 1),
    "3-D": ((1, 25, 4, 5, 4), (3, 25, 2, 3, 2), [1, 0, 1, 0, 1, 1], [1, 2, 1], [2, 1, 1], 1),
}


def conv_node(operands, pads, strides, dilations, group):
    return f"Conv<{pads=}, {strides=}, {dilations=}, {group=}>({operands})"


@pytest.mark.parametrize("case", CONVS.values(), ids=CONVS)
def test_conv_follows_the_page(case):
    x_shape, w_shape, *geometry = case
    x, w, b = normal(x_shape, w_shape, w_shape[0])
    assert_samebit_gives(conv(x, w, None, *geometry), conv_node("x, w", *geometry), x, w=w)
    assert_samebit_gives(conv(x, w, b, *geometry), conv_node("x, w, b", *geometry), x, w=w, b=b)


@pytest.mark.parametrize(
    ("x_shape", "filters", "pads"),
    [((2, 16, 6, 8), 16, [1, 1, 1, 1]), ((1, 300, 5, 7), 19, [2, 0, 0, 1])],
)
def test_winograd_follows_the_page(x_shape, filters, pads):
    x, w, b = normal(x_shape, (filters, x_shape[1], 3, 3), filters)
    assert_samebit_gives(winograd(x, w, None, pads), f"Conv<{pads=}>(x, w)", x, w=w)
    expected = winograd(x, w, b, pads)
    assert_samebit_gives(expected, f"Conv<{pads=}>(x, w, b)", x, w=w, b=b)
    assert_close_but_other_bits(conv(x, w, b, pads, [1, 1], [1, 1], 1), expected)


@pytest.mark.parametrize("unused_taps", [[5, 6, 7, 8], [0, 1, 2, 3, 5, 6, 7, 8], [4]])
def test_a_conv_with_an_unused_tap_is_direct_so_the_pixels_under_it_change_nothing(unused_taps):
    x, w = normal((1, 16, 8, 8), (16, 16, 3, 3))
    w.reshape(16, 16, 9)[..., unused_taps] = 0
    expected = conv(x, w, None, [1] * 4, [1, 1], [1, 1], 1)
    assert_samebit_gives(expected, "Conv<pads = [1, 1, 1, 1]>(x, w)", x, w=w)
    w[-1, -1] = 1
    assert_samebit_gives(winograd(x, w, None, [1] * 4), "Conv<pads = [1, 1, 1, 1]>(x, w)", x, w=w)


@pytest.mark.parametrize("name", ["padded", "depthwise"])
def test_padding_is_a_term_so_an_infinite_weight_makes_it_nan(name):
    x_shape, w_shape, *geometry = CONVS[name]
    x, w = normal(x_shape, w_shape)
    w[0, 0, 0, 0] = np.inf
    expected = conv(x, w, None, *geometry)
    assert np.isnan(expected[0, 0, 0, 0])
    assert_samebit_gives(expected, conv_node("x, w", *geometry), x, w=w)


OTHER_CONVS = {**OTHER_DOTS, "channel before position": {"channel_first": True}}


@pytest.mark.parametrize("order", OTHER_CONVS.values(), ids=OTHER_CONVS)
def test_conv_in_another_order_gives_other_bits(order):
    x_shape, w_shape, *geometry = CONVS["everything"]
    x, w = normal(x_shape, w_shape)
    actual = run("cpu", conv_node("x, w", *geometry), {"x": x}, {"w": w})
    assert_close_but_other_bits(conv(x, w, None, *geometry, **order), actual)


REDUCE_SUM = "ReduceSum<keepdims=0>(x, axes)"


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        *(((5, n), [1]) for n in (0, 1, 31, 33, 4095, 4096, 4097, 13000)),
        ((9000, 19), [0]),
        ((3, 4200, 5), [-2]),
        ((70, 6, 131), [0, 2]),
        ((70, 6, 131), [-1, 0]),
        ((2, 67, 3, 129, 2), [3, 1]),
        ((21, 22, 23), [1, 2, 0]),
    ],
)
def test_reduce_sum_follows_the_page(shape, axes):
    (x,) = normal(shape)
    assert_samebit_gives(reduce_sum(x, axes), REDUCE_SUM, x, axes=np.int64(axes))


@pytest.mark.parametrize("n", [1, 32, 4097])
def test_a_sum_of_negative_zeros_follows_the_page(n):
    x = np.full((2, n), -0.0, np.float32)
    assert_samebit_gives(reduce_sum(x, [1]), REDUCE_SUM, x, axes=np.int64([1]))


OTHER_SUMS = {
    "one block": {"block_size": 10**6},
    "16 partial sums": {"partials": 16},
    "axes as listed": {"arrange": list},
}


@pytest.mark.parametrize("order", OTHER_SUMS.values(), ids=OTHER_SUMS)
def test_reduce_sum_in_another_order_gives_other_bits(order):
    (x,) = normal((70, 6, 131))
    actual = run("cpu", REDUCE_SUM, {"x": x}, {"axes": np.int64([2, 0])})
    assert_close_but_other_bits(reduce_sum(x, [2, 0], **order), actual)


VALUE_LISTS = {
    "no values": [],
    "nothing": [None],
    "scalar": [np.array(-0.0, np.float32)],
    "empty tensor": [np.zeros((2, 0, 3), np.int64)],
    "several tensors": normal((2, 3), 5000),
    "column-major": [np.arange(6.0).reshape(2, 3).T],
    "narrow types": [np.array([1, 0, 3], dtype) for dtype in (bool, np.uint8, np.float16)],
    "4-bit": [np.array([-8, -1, 7], ml_dtypes.int4)],
    "strings": [np.array([["", "naïve"], ["a", "bc"]], object)],
    "sequences": [normal(2, (1, 3)), []],
    "map": [{1: np.float32(0.25), 7: np.float32(0.75)}],
    "map with unsorted keys": [{"b": np.float32(0.25), "a": np.float32(0.75)}],
    "sequence of maps": [[{7: np.float32(1), 1: np.float32(2)}, {2: np.float32(3)}]],
}


@pytest.mark.parametrize("values", VALUE_LISTS.values(), ids=VALUE_LISTS)
def test_fingerprint_follows_the_page(values):
    assert samebit.fingerprint(values) == fingerprint(values)


def test_fingerprint_tells_apart_values_with_the_same_bytes():
    x = np.zeros((2, 3), np.float32)
    lists = [[x], [x.reshape(3, 2)], [x.view(np.int32)], [[x]], [x, None], [x[0], x[1]]]
    assert len({fingerprint(values) for values in lists}) == len(lists)
