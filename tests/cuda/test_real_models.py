"""Real models on the stand-in for the GPU. This runs in build/models-venv."""

import json

import demo
import numpy as np
import pytest

import samebit
from zoo import models

NAMES = ["resnet18", "resnet50", "mobilenetv2", "minilm", "minilm-int8", "distilbert"]


@pytest.mark.parametrize("name", NAMES)
def test_a_model_stays_on_the_gpu_and_gives_the_bits_of_the_cpu(name, tmp_path):
    model = models.load(name)
    expected = samebit.fingerprint(samebit.InferenceSession(model.path).run(None, model.inputs))
    np.savez(tmp_path / "inputs.npz", **model.inputs)
    options = [
        "--data",
        tmp_path / "inputs.npz",
        "--backend=cuda",
        "--profile",
        "--runs=1",
        "--json",
    ]
    report = json.loads(demo.output_of("build/cuda/samebit", "bench", model.path, *options))
    assert report["fingerprint"] == expected
    kernels = [step["kernel"] for step in report["steps"]]
    assert kernels.count("download") == len(model.output_names)
    on_host = {step["kernel"] for step in report["steps"] if step["device"] == "cpu"}
    assert on_host <= {"upload", "download", "check indices"}
