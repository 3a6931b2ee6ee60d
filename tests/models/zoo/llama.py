"""A Llama-shaped decoder with seeded 4-bit weights, in ONNX Runtime's own operators."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from zoo import cache, frameworks
from zoo.session import Array, Session, Tensors

POSITIONS = 512
BLOCK = 32
MICROSOFT = "com.microsoft"


@dataclass(frozen=True)
class Size:
    layers: int
    heads: int
    key_heads: int
    head_size: int
    inner_width: int
    vocabulary: int

    @property
    def width(self) -> int:
        return self.heads * self.head_size

    def caches(self, when: str) -> list[str]:
        """The names of the "past" inputs or of the "present" outputs."""
        return [f"{when}.{i}.{kind}" for i in range(self.layers) for kind in ("key", "value")]


SMALL = Size(layers=3, heads=8, key_heads=2, head_size=32, inner_width=704, vocabulary=500)
SMOLLM2_135M = Size(
    layers=30, heads=9, key_heads=3, head_size=64, inner_width=1536, vocabulary=49152
)


class _Builder:
    def __init__(self, size: Size, accuracy_level: int) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.random = np.random.default_rng(0)
        self._size = size
        self._accuracy_level = accuracy_level

    def weight(self, values: Array) -> str:
        name = f"weight{len(self.weights)}"
        stored = values.astype(np.float32) if values.dtype == np.float64 else values
        self.weights.append(numpy_helper.from_array(stored, name))
        return name

    def node(self, operator: str, inputs: list[str], more: Sequence[str] = (), **rest: Any) -> str:
        """Adds a node, and returns the name of its first output. `more` names the others."""
        name = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name, *more], name, **rest))
        return name

    def gain(self) -> str:
        return self.weight(self.random.uniform(0.5, 1.5, self._size.width))

    def project(self, x: str, terms: int, columns: int) -> str:
        blocks = (columns, terms // BLOCK)
        packed = self.weight(self.random.integers(0, 256, (*blocks, BLOCK // 2), np.uint8))
        scales = self.weight(self.random.uniform(-0.4, 0.4, blocks) / np.sqrt(terms))
        return self.node(
            "MatMulNBits",
            [x, packed, scales],
            domain=MICROSOFT,
            K=terms,
            N=columns,
            bits=4,
            block_size=BLOCK,
            accuracy_level=self._accuracy_level,
        )

    def attend(self, x: str, layer: int, rotation: list[str]) -> str:
        size = self._size
        packed = self.project(x, size.width, (size.heads + 2 * size.key_heads) * size.head_size)
        past = [f"past.{layer}.key", f"past.{layer}.value"]
        heads = self.node(
            "GroupQueryAttention",
            [packed, "", "", *past, "last_positions", "length", *rotation],
            [f"present.{layer}.key", f"present.{layer}.value"],
            domain=MICROSOFT,
            num_heads=size.heads,
            kv_num_heads=size.key_heads,
            do_rotary=1,
        )
        return self.project(heads, size.width, size.width)

    def feed_forward(self, x: str) -> str:
        width, inner_width = self._size.width, self._size.inner_width
        gate, up = self.project(x, width, inner_width), self.project(x, width, inner_width)
        silu = self.node("Mul", [gate, self.node("Sigmoid", [gate])])
        return self.project(self.node("Mul", [silu, up]), inner_width, width)

    def add_and_normalize(self, residual: str, x: str) -> tuple[str, str]:
        total = f"residual{len(self.nodes)}"
        return total, self.node(
            "SkipSimplifiedLayerNormalization",
            [residual, x, self.gain()],
            ["", "", total],
            domain=MICROSOFT,
            epsilon=1e-5,
        )


def build(size: Size, accuracy_level: int) -> onnx.ModelProto:
    """At accuracy level 4, MatMulNBits quantizes its activations to 8 bits."""
    builder = _Builder(size, accuracy_level)
    angles = np.outer(np.arange(POSITIONS), 10000 ** -np.arange(0, 1, 2 / size.head_size))
    rotation = [builder.weight(np.cos(angles)), builder.weight(np.sin(angles))]
    table = builder.weight(builder.random.standard_normal((size.vocabulary, size.width)))

    residual = builder.node("Gather", [table, "tokens"])
    x = builder.node("SimplifiedLayerNormalization", [residual, builder.gain()], epsilon=1e-5)
    for layer in range(size.layers):
        residual, x = builder.add_and_normalize(residual, builder.attend(x, layer, rotation))
        residual, x = builder.add_and_normalize(residual, builder.feed_forward(x))
    logits = builder.project(x, size.width, size.vocabulary)

    declare = helper.make_tensor_value_info

    def caches(when: str) -> list[onnx.ValueInfoProto]:
        shape: list[int | str] = [1, size.key_heads, when, size.head_size]
        return [declare(name, TensorProto.FLOAT, shape) for name in size.caches(when)]

    inputs = [
        declare("tokens", TensorProto.INT64, [1, "new"]),
        declare("last_positions", TensorProto.INT32, [1]),
        declare("length", TensorProto.INT32, []),
        *caches("past"),
    ]
    outputs = [declare(logits, TensorProto.FLOAT, [1, "new", size.vocabulary]), *caches("present")]
    graph = helper.make_graph(builder.nodes, "llama", inputs, outputs, builder.weights)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def path(size: Size, accuracy_level: int) -> Path:
    """Returns the model's file, after building it if the cache lacks it."""

    def fill(folder: Path) -> None:
        onnx.save(build(size, accuracy_level), folder / "model.onnx")

    recipe = frameworks.digest(Path(__file__).read_bytes(), size, accuracy_level)
    return cache.entry(f"llama-{recipe}", fill) / "model.onnx"


def step_inputs(tokens: Array, past: int) -> Tensors:
    """All inputs but the caches, for `tokens` that follow `past` others."""
    length = past + len(tokens)
    return {
        "tokens": tokens[np.newaxis],
        "last_positions": np.array([length - 1], np.int32),
        "length": np.array(length, np.int32),
    }


def logits(session: Session, size: Size, pieces: Sequence[Array]) -> Array:
    """Runs each piece of a sequence with the cache of those before, and gives a row per token."""
    names = size.caches("past")
    caches = [np.zeros((1, size.key_heads, 0, size.head_size), np.float32)] * len(names)
    rows = []
    for piece in pieces:
        inputs = step_inputs(piece, caches[0].shape[2]) | dict(zip(names, caches, strict=True))
        new, *caches = session.run(None, inputs)
        rows.append(new[0])
    return np.concatenate(rows)
