"""pip builds the wheel in Debian 13's Python for RISC-V, under QEMU, and the module runs there."""

import demo
import foreign_python
import numpy as np

import samebit

NETWORK = demo.ROOT / "tests" / "exported" / "linear_relu" / "model.onnx"


def test_the_wheel_runs_a_network_with_the_bits_of_the_host(tmp_path):
    python = foreign_python.with_samebit("riscv64")
    x = np.linspace(-3, 3, 11, dtype=np.float32).reshape(-1, 1)
    np.save(tmp_path / "x.npy", x)
    script = """
import platform, sys, numpy as np, samebit
np.save("y.npy", samebit.InferenceSession(sys.argv[1]).run(None, {"x": np.load("x.npy")})[0])
print(platform.machine())
"""
    assert demo.output_of(python, "-c", script, NETWORK, cwd=tmp_path) == "riscv64\n"
    expected = samebit.InferenceSession(NETWORK).run(None, {"x": x})[0]
    assert np.load(tmp_path / "y.npy").tobytes() == expected.tobytes()
