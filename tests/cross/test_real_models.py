"""Real models give the host's fingerprints on emulated boards. This runs in build/models-venv."""

import json

import numpy as np
import pytest
from machines import MACHINES

import samebit
from zoo import models

BOARDS = ["aarch64-cortex-a53", "aarch64-cortex-a76", "aarch64-max", "riscv64", "riscv64-rvv256"]


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.parametrize("name", ["minilm-int8", "resnet18"])
def test_a_real_model_has_the_fingerprint_of_the_host(name, board, tmp_path):
    model = models.load(name)
    expected = samebit.fingerprint(samebit.InferenceSession(model.path).run(None, model.inputs))
    np.savez(tmp_path / "inputs.npz", **model.inputs)
    report = MACHINES[board].samebit("run", model.path, "--data", tmp_path / "inputs.npz", "--json")
    assert json.loads(report)["fingerprint"] == expected
