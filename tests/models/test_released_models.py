"""Downloaded models keep the bits that the release's reference back end gave.

Their inputs come from integer arithmetic alone, so they are the same on every machine.
"""

import math

import numpy as np
import pytest
import released

import samebit
from zoo import cache, file_types, ocr, speech, text


def integers(bound, *shape):
    """Scattered numbers from 0 to `bound` - 1."""
    places = np.arange(1, math.prod(shape) + 1, dtype=np.int64)
    return (places * places % 65521 * 40503 % 65537 % bound).reshape(shape)


def floats(*shape):
    """Multiples of 1/128 from -1 to 1, which float32 holds exactly."""
    return (integers(257, *shape) - 128).astype(np.float32) / np.float32(128)


def minilm(file):
    ids = integers(20000, 2, 16) + 1000
    mask = (np.arange(16) < np.array([[16], [11]])).astype(np.int64)
    feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    return text.MINILM.file(file), feed


def silero(rate, samples):
    path = cache.wheel("silero-vad", "6.3") / "silero_vad/data/silero_vad.onnx"
    return path, speech.chunk_inputs(floats(1, samples), rate, floats(2, 1, 128))


def piper():
    return speech.PIPER.file(speech.VOICE), speech.voice_inputs("^bits.$")


def magika():
    return file_types.path(), file_types.inputs([b"int main() { return 0; }\n", bytes(range(256))])


CASES = {
    "magika": magika,
    "minilm": lambda: minilm("onnx/model.onnx"),
    "minilm-int8": lambda: minilm("onnx/model_quantized.onnx"),
    "ocr-detector": lambda: (ocr.path(ocr.DETECTOR), {"x": floats(1, 3, 64, 128)}),
    "ocr-orienter": lambda: (ocr.path(ocr.ORIENTER), {"x": floats(2, 3, 48, 192)}),
    "ocr-reader": lambda: (ocr.path(ocr.READER), {"x": floats(1, 3, 48, 160)}),
    "piper": piper,
    "silero-16k": lambda: silero(16000, 576),
    "silero-8k": lambda: silero(8000, 288),
}


def outputs_of(name, backend="cpu"):
    path, feed = CASES[name]()
    return samebit.InferenceSession(path, backend=backend).run(None, feed)


@pytest.mark.parametrize("name", released.read("models"))
def test_a_downloaded_model_keeps_its_bits(name):
    released.assert_unchanged("models", {name: samebit.fingerprint(outputs_of(name))})
