"""usage: predict.py MODEL IMAGE OUTPUT"""

import sys

import numpy as np
import onnxruntime

model, image, output = sys.argv[1:]
np.savez(output, *onnxruntime.InferenceSession(model).run(None, {"image": np.load(image)}))
print(onnxruntime.get_build_info())
