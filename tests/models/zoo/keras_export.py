"""Converts a Keras network with random weights by tf2onnx, and records Keras's outputs.

Usage: keras_export.py NAME FOLDER. Reads inputs.npz from the folder and writes beside it.
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf2onnx
from keras import layers, ops

VOCABULARY = 100
LENGTH = 16
WIDTH = 64
HEADS = 4


def lstm() -> keras.Model:
    ids = keras.Input((None,), dtype="int32", name="input_ids")
    x = layers.Embedding(VOCABULARY, WIDTH, embeddings_initializer="he_normal")(ids)
    x = layers.Bidirectional(layers.LSTM(48, return_sequences=True))(x)
    return keras.Model([ids], layers.Dense(40)(layers.LSTM(32)(x)))


def lstm_in_float64(model: keras.Model, ids: np.ndarray) -> np.ndarray:
    """The same network in NumPy, since onnx.reference misshapes the outputs of its Loop nodes."""

    def layer(
        x: np.ndarray, kernel: np.ndarray, recurrent: np.ndarray, bias: np.ndarray
    ) -> np.ndarray:
        hidden = cell = np.zeros((x.shape[1], len(recurrent)))
        steps = []
        for step in x:
            gates = np.stack(np.split(step @ kernel + hidden @ recurrent + bias, 4, axis=1))
            admit, keep, _, emit = 1 / (1 + np.exp(-gates))
            cell = keep * cell + admit * np.tanh(gates[2])
            hidden = emit * np.tanh(cell)
            steps.append(hidden)
        return np.stack(steps)

    table, *weights, kernel, bias = (x.astype(np.float64) for x in model.get_weights())
    x = table[ids.T]
    x = np.concatenate([layer(x, *weights[:3]), layer(x[::-1], *weights[3:6])[::-1]], axis=2)
    return layer(x, *weights[6:])[-1] @ kernel + bias


def attention(x: keras.KerasTensor, mask: keras.KerasTensor) -> keras.KerasTensor:
    """Stands in for Keras's own attention layer, whose Einsum needs opset 12."""
    query, key, value = (
        ops.transpose(layers.Reshape((LENGTH, HEADS, -1))(layers.Dense(WIDTH)(x)), (0, 2, 1, 3))
        for _ in range(3)
    )
    scores = ops.matmul(query, ops.transpose(key, (0, 1, 3, 2))) / (WIDTH / HEADS) ** 0.5
    weights = ops.softmax(scores - 10000 * (1 - ops.cast(mask, "float32"))[:, None, None, :])
    heads = ops.transpose(ops.matmul(weights, value), (0, 2, 1, 3))
    return layers.Dense(WIDTH)(layers.Reshape((LENGTH, WIDTH))(heads))


def bert() -> keras.Model:
    ids = keras.Input((LENGTH,), dtype="int32", name="input_ids")
    mask = keras.Input((LENGTH,), dtype="int32", name="attention_mask")
    positions = np.random.default_rng(0).normal(0, 0.02, (1, LENGTH, WIDTH)).astype(np.float32)
    x = layers.LayerNormalization()(layers.Embedding(VOCABULARY, WIDTH)(ids) + positions)
    for _ in range(2):
        x = layers.LayerNormalization()(x + attention(x, mask))
        hidden = ops.gelu(layers.Dense(4 * WIDTH)(x), approximate=True)
        x = layers.LayerNormalization()(x + layers.Dense(WIDTH)(hidden))
    return keras.Model([ids, mask], x)


def main(name: str, folder: Path) -> None:
    build, opset = {"keras-lstm": (lstm, 15), "keras-bert": (bert, 10)}[name]
    keras.utils.set_random_seed(0)
    model = build()
    signature = [tf.TensorSpec(x.shape, x.dtype, x.name) for x in model.inputs]
    function = tf.function(lambda *arguments: {"output": model(list(arguments))}, autograph=False)
    tf2onnx.convert.from_function(
        function, signature, opset=opset, output_path=str(folder / "model.onnx")
    )
    with np.load(folder / "inputs.npz") as archive:
        inputs = [archive[x.name] for x in model.inputs]
    np.savez(folder / "float32.npz", output=function(*inputs)["output"].numpy())
    if build is lstm:
        np.savez(folder / "float64.npz", output=lstm_in_float64(model, *inputs))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
