"""Reads a digit from an 8x8 image: python predict.py [IMAGE.npy]"""

import sys
from pathlib import Path

import numpy as np

import samebit

folder = Path(__file__).parent
image = np.load(sys.argv[1] if len(sys.argv) > 1 else folder / "seven.npy")

session = samebit.InferenceSession(folder / "model.onnx")
digit, probabilities = session.run(["digit", "probabilities"], {"image": image})

print(f"digit {digit[0]} with probability {probabilities[0, digit[0]]:.3f}")
print(f"fingerprint {samebit.fingerprint([digit, probabilities])}")
