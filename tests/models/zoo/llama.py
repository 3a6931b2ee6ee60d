"""A small Llama-shaped decoder with seeded 4-bit weights, in ONNX Runtime's own operators."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from zoo.session import Array, Session

LAYERS = 3
HEADS = 8
KEY_HEADS = 2
HEAD_SIZE = 32
WIDTH = HEADS * HEAD_SIZE
INNER_WIDTH = 704
VOCABULARY = 500
POSITIONS = 512
BLOCK = 32
MICROSOFT = "com.microsoft"

CACHES = [f"{layer}.{kind}" for layer in range(LAYERS) for kind in ("key", "value")]


class _Builder:
    def __init__(self, accuracy_level: int) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.random = np.random.default_rng(0)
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
        return self.weight(self.random.uniform(0.5, 1.5, WIDTH))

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
        packed = self.project(x, WIDTH, (HEADS + 2 * KEY_HEADS) * HEAD_SIZE)
        past = [f"past.{layer}.key", f"past.{layer}.value"]
        heads = self.node(
            "GroupQueryAttention",
            [packed, "", "", *past, "last_positions", "length", *rotation],
            [f"present.{layer}.key", f"present.{layer}.value"],
            domain=MICROSOFT,
            num_heads=HEADS,
            kv_num_heads=KEY_HEADS,
            do_rotary=1,
        )
        return self.project(heads, WIDTH, WIDTH)

    def feed_forward(self, x: str) -> str:
        gate, up = self.project(x, WIDTH, INNER_WIDTH), self.project(x, WIDTH, INNER_WIDTH)
        silu = self.node("Mul", [gate, self.node("Sigmoid", [gate])])
        return self.project(self.node("Mul", [silu, up]), INNER_WIDTH, WIDTH)

    def add_and_normalize(self, residual: str, x: str) -> tuple[str, str]:
        total = f"residual{len(self.nodes)}"
        return total, self.node(
            "SkipSimplifiedLayerNormalization",
            [residual, x, self.gain()],
            ["", "", total],
            domain=MICROSOFT,
            epsilon=1e-5,
        )


def build(accuracy_level: int) -> onnx.ModelProto:
    """At accuracy level 4, MatMulNBits quantizes its activations to 8 bits."""
    builder = _Builder(accuracy_level)
    angles = np.outer(np.arange(POSITIONS), 10000 ** -np.arange(0, 1, 2 / HEAD_SIZE))
    rotation = [builder.weight(np.cos(angles)), builder.weight(np.sin(angles))]
    table = builder.weight(builder.random.standard_normal((VOCABULARY, WIDTH)))

    residual = builder.node("Gather", [table, "tokens"])
    x = builder.node("SimplifiedLayerNormalization", [residual, builder.gain()], epsilon=1e-5)
    for layer in range(LAYERS):
        residual, x = builder.add_and_normalize(residual, builder.attend(x, layer, rotation))
        residual, x = builder.add_and_normalize(residual, builder.feed_forward(x))
    logits = builder.project(x, WIDTH, VOCABULARY)

    declare = helper.make_tensor_value_info

    def caches(when: str) -> list[onnx.ValueInfoProto]:
        shape: list[int | str] = [1, KEY_HEADS, when, HEAD_SIZE]
        return [declare(f"{when}.{name}", TensorProto.FLOAT, shape) for name in CACHES]

    inputs = [
        declare("tokens", TensorProto.INT64, [1, "new"]),
        declare("last_positions", TensorProto.INT32, [1]),
        declare("length", TensorProto.INT32, []),
        *caches("past"),
    ]
    outputs = [declare(logits, TensorProto.FLOAT, [1, "new", VOCABULARY]), *caches("present")]
    graph = helper.make_graph(builder.nodes, "llama", inputs, outputs, builder.weights)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid(MICROSOFT, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def logits(session: Session, pieces: Sequence[Array]) -> Array:
    """Runs each piece of a sequence with the cache of those before, and gives a row per token."""
    caches = [np.zeros((1, KEY_HEADS, 0, HEAD_SIZE), np.float32)] * len(CACHES)
    rows = []
    for piece in pieces:
        length = caches[0].shape[2] + len(piece)
        inputs = {
            "tokens": piece[np.newaxis],
            "last_positions": np.array([length - 1], np.int32),
            "length": np.array(length, np.int32),
        }
        inputs |= {f"past.{name}": cache for name, cache in zip(CACHES, caches, strict=True)}
        new, *caches = session.run(None, inputs)
        rows.append(new[0])
    return np.concatenate(rows)
