"""Grows a valid graph a node at a time, from Hypothesis's choices.

A recipe looks at the arrays that exist so far and returns a node: (operator, inputs, attributes).
An input is the name of an earlier value, an array that becomes a constant, or "" to leave it out.
"""

import math

import numpy as np
from hypothesis import strategies as st

RECIPES = []


class Growth:
    def __init__(self, data):
        self.data = data
        self.random = np.random.default_rng(self.integer(0, 2**32 - 1))
        self.values = {}

    def integer(self, low, high):
        return self.data.draw(st.integers(low, high))

    def pick(self, *choices):
        return choices[self.integer(0, len(choices) - 1)]

    def floats(self, *shape):
        return self.random.standard_normal(shape, np.float32)

    def shape(self, rank):
        return [self.pick(1, 2, 3, 4, 5, 7, 17) for _ in range(rank)]

    def earlier(self, lowest_rank=0, highest_rank=4):
        """The name and shape of a value, the newest most often. LookupError if there is none."""
        names = [name for name, x in self.values.items() if lowest_rank <= x.ndim <= highest_rank]
        if not names:
            raise LookupError
        name = names[-1 - self.integer(0, min(len(names) - 1, 2))]
        return name, self.values[name].shape

    def partner(self, shape):
        """An earlier value or a constant that broadcasts to the shape."""
        equals = [name for name, x in self.values.items() if x.shape == shape]
        if self.pick(True, False):
            return self.pick(*equals)
        return self.floats(*(self.pick(n, 1) for n in shape[self.integer(0, len(shape)) :]))

    def axis(self, shape):
        return self.integer(-len(shape), len(shape) - 1)

    def window(self, lengths):
        kernel = [self.integer(1, min(length, 3)) for length in lengths]
        return {
            "kernel_shape": kernel,
            "strides": [self.integer(1, 2) for _ in lengths],
            "pads": [self.integer(0, length - 1) for length in kernel * 2],
        }


def recipe(function):
    RECIPES.append(function)
    return function


def ints(*values):
    return np.array(values, np.int64)


@recipe
def unary(g):
    names = "Relu Sigmoid Tanh Erf Exp Neg Abs Floor Ceil Round Sign Sin Cos Atan Asinh Softplus"
    names += " Softsign Elu Selu Celu LeakyRelu HardSigmoid HardSwish Gelu Mish Identity"
    return g.pick(*names.split()), [g.earlier()[0]], {}


@recipe
def binary(g):
    name, shape = g.earlier()
    inputs = [name, g.partner(shape)]
    return g.pick("Add", "Mul", "Sub", "Div", "Min", "Max"), inputs[:: g.pick(1, -1)], {}


@recipe
def clip(g):
    bounds = [g.pick("", np.array(bound, np.float32)) for bound in (g.pick(0, -1), g.pick(6, 0.5))]
    return "Clip", [g.earlier()[0], *bounds], {}


@recipe
def matmul(g):
    name, shape = g.earlier(1)
    batch = g.pick((), shape[:-2])
    return "MatMul", [name, g.floats(*batch, shape[-1], *g.shape(1))], {}


@recipe
def gemm(g):
    name, shape = g.earlier(2, 2)
    flip_a, flip_b, columns = g.integer(0, 1), g.integer(0, 1), g.shape(1)[0]
    weights = g.floats(*(shape[1 - flip_a], columns)[:: 1 - 2 * flip_b])
    attributes = {
        "transA": flip_a,
        "transB": flip_b,
        "alpha": g.pick(1.0, 0.5),
        "beta": g.pick(1.0, 2.0),
    }
    return "Gemm", [name, weights, g.floats(columns)], attributes


@recipe
def convolution(g):
    name, shape = g.earlier(3)
    groups, filters, window = g.pick(1, shape[1]), g.pick(1, 2, 5), g.window(shape[2:])
    weights = g.floats(groups * filters, shape[1] // groups, *window["kernel_shape"])
    return (
        "Conv",
        [name, weights, g.pick("", g.floats(groups * filters))],
        {"group": groups, **window},
    )


@recipe
def transposed_convolution(g):
    name, shape = g.earlier(3)
    window = g.window(shape[2:])
    return (
        "ConvTranspose",
        [name, g.floats(shape[1], g.pick(1, 3), *window["kernel_shape"])],
        window,
    )


@recipe
def pool(g):
    name, shape = g.earlier(3)
    op_type = g.pick("MaxPool", "AveragePool", "LpPool", "GlobalAveragePool", "GlobalMaxPool")
    return op_type, [name], {} if op_type.startswith("Global") else g.window(shape[2:])


@recipe
def resize(g):
    name, _ = g.earlier(4)
    scales = np.float32([1, 1, g.pick(1, 2, 3), g.pick(2, 1.5)])
    return "Resize", [name, "", scales], {"mode": g.pick("nearest", "linear")}


@recipe
def along_an_axis(g):
    name, shape = g.earlier(1)
    return g.pick("Softmax", "LogSoftmax", "Hardmax", "Flatten"), [name], {"axis": g.axis(shape)}


@recipe
def normalization(g):
    name, shape = g.earlier(1)
    axis = g.axis(shape)
    # With a small epsilon, a nearly constant row would magnify rounding without bound.
    inputs = [name, g.floats(*shape[axis:]), g.floats(*shape[axis:])]
    return "LayerNormalization", inputs, {"axis": axis, "epsilon": 0.1}


@recipe
def reduction(g):
    name, shape = g.earlier(1)
    kind = g.pick("Sum", "Mean", "Max", "Min", "L1", "L2", "SumSquare", "LogSumExp")
    axes = {g.axis(shape) % len(shape) for _ in range(2)}
    return f"Reduce{kind}", [name, ints(*axes)], {"keepdims": g.integer(0, 1)}


@recipe
def cumulative_sum(g):
    name, shape = g.earlier(1)
    attributes = {"exclusive": g.integer(0, 1), "reverse": g.integer(0, 1)}
    return "CumSum", [name, np.array(g.axis(shape))], attributes


@recipe
def transpose(g):
    name, shape = g.earlier(2)
    return "Transpose", [name], {"perm": g.data.draw(st.permutations(range(len(shape))))}


@recipe
def reshape(g):
    name, shape = g.earlier()
    cut = g.integer(0, len(shape))
    return "Reshape", [name, ints(*g.pick([], [1]), math.prod(shape[cut:]), *shape[:cut])], {}


@recipe
def slice_(g):
    name, shape = g.earlier(1)
    bounds = [g.integer(-6, 6), g.pick(100, -100, 3, -1), g.axis(shape), g.pick(1, 2, -1)]
    return "Slice", [name, *map(ints, bounds)], {}


@recipe
def expand(g):
    name, shape = g.earlier(0, 3)
    return "Expand", [name, ints(2, *(3 if n == 1 else 1 for n in shape))], {}


@recipe
def concatenate(g):
    name, shape = g.earlier(1)
    other = g.pick(*(other for other, x in g.values.items() if x.shape == shape))
    return "Concat", [name, other], {"axis": g.axis(shape)}


@recipe
def gather(g):
    name, shape = g.earlier(1)
    axis = g.axis(shape)
    indices = g.random.integers(-shape[axis], shape[axis], g.pick((), (3,)))
    return "Gather", [name, np.asarray(indices)], {"axis": axis}


@recipe
def pad(g):
    name, shape = g.earlier(1)
    pads = [g.integer(0, min(2, length - 1)) for length in shape * 2]
    return "Pad", [name, ints(*pads)], {"mode": g.pick("constant", "reflect", "edge")}
