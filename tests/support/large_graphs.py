"""Graphs of any number of nodes, in each of the forms that could make an engine quadratic."""

import numpy as np
from graphs import model_of


def each(count, text, separator="\n"):
    return separator.join(text.format(n=n, next=n + 1) for n in range(count))


def from_x0(body, result, inputs=""):
    return f"g (float[1, 4] x0 {inputs}) => (float[a, b] {result}) {{ {body} }}"


def chain(link, nodes_in_link=1):
    def graph(size):
        count = size // nodes_in_link
        return from_x0(each(count, link), f"x{count}")

    return graph


def fan(size):
    joined = f"y = Concat<axis = 0>({each(size, 'a{n}', ', ')})"
    return from_x0(each(size, "a{n} = Neg(x0)") + joined, "y")


def fan_that_leaves_gaps(size):
    """Every other small buffer dies, and then come larger ones that fit none of the holes."""
    count = size // 3
    kept, dying, large = (each(count, name + "{n}", ", ") for name in "abc")
    body = each(count, "a{n} = Floor(x0) b{n} = Ceil(x0)")
    body += f" d = Sum({dying}) wide = Concat<axis = 0>(d, d, d, d, d) "
    body += each(count, "c{n} = Floor(wide)") + f" y = Concat<axis = 0>({kept}, {large})"
    return from_x0(body, "y")


def many_initializers(size):
    weights = each(size, "float[4] w{n} = {{{n}, 1, 2, 3}}", ", ")
    body = each(size, "x{next} = Add(x{n}, w{n})")
    return f"g (float[1, 4] x0) => (float[1, 4] x{size}) <{weights}> {{ {body} }}"


def many_inputs(size, default=""):
    inputs = each(size, ", float[1, 4] i{n}" + default, "")
    return from_x0(f"y = Sum({each(size, 'i{n}', ', ')})", "y", inputs)


def many_outputs(size):
    outputs = each(size, "float[1, 4] y{n}", ", ")
    return f"g (float[1, 4] x0) => ({outputs}) {{ {each(size, 'y{n} = Neg(x0)')} }}"


def wide_branch(size):
    count = size // 2
    results = each(count, "float[1, 4] b{n}", ", ")
    branch = f"branch () => ({results}) {{ {each(count, 'b{n} = Abs(a{n})')} }}"
    outputs = each(count, "y{n}", ", ")
    body = each(count, "a{n} = Neg(x0)") + " c = Constant<value = bool {1}>() "
    return from_x0(
        f"{body} {outputs} = If(c) <then_branch = {branch}, else_branch = {branch}>", "y0"
    )


def loop_over_sequence(step):
    def graph(size):
        body = f"""
            count = Constant<value = int64 {{{size}}}>()
            zero = Constant<value = int64 {{0}}>()
            shape = Constant<value = int64[2] {{{size}, 4}}>()
            rows = Expand(x0, shape)
            outer = SplitToSequence(rows)
            start = SequenceEmpty()
            items = Loop(count, "", start) <body = body (
                int64 i, bool going, seq(float[1, 4]) old) => (bool on, seq(float[1, 4]) new) {{
                on = Identity(going)
                {step}
            }}>
            y = ConcatFromSequence<axis = 0>(items)"""
        return from_x0(body, "y")

    return graph


GRAPHS: dict = {
    "elementwise run": chain("x{next} = Neg(x{n})"),
    "definitions": chain("x{next} = Hardmax(x{n})"),
    "views": chain("x{next} = Transpose(x{n})"),
    "residuals": chain("s{n} = Softmax(x{n}) x{next} = Add(s{n}, x{n})", 2),
    "shape arithmetic": chain("s{n} = Shape(x{n}) x{next} = Reshape(x{n}, s{n})", 2),
    "stages": chain("s{n} = NonZero(x0) x{next} = Cast<to = 1>(s{n})", 2),
    "fan": fan,
    "fan that leaves gaps": fan_that_leaves_gaps,
    "initializers": many_initializers,
    "inputs": many_inputs,
    "overridden initializers": lambda size: many_inputs(size, " = {{1, 2, 3, 4}}"),
    "outputs": many_outputs,
    "wide branch": wide_branch,
    "append": loop_over_sequence("more = SequenceInsert(old, x0) new = Identity(more)"),
    "read and append": loop_over_sequence("x = SequenceAt(outer, i) new = SequenceInsert(old, x)"),
    "append in a branch": loop_over_sequence(
        """new = If(going) <
            then_branch = yes () => (seq(float[1, 4]) more) { more = SequenceInsert(old, x0) },
            else_branch = no () => (seq(float[1, 4]) same) { same = Identity(old) }>"""
    ),
}


def build(name: str, size: int) -> tuple[bytes, dict[str, np.ndarray]]:
    """The serialized model, and its inputs."""
    model = model_of(GRAPHS[name](size))
    feed = {value.name: np.ones((1, 4), np.float32) for value in model.graph.input}
    return model.SerializeToString(), feed
