"""The installed executable, and the real ONNX Runtime's library beside it."""

import json
import platform
import subprocess
import sys
from pathlib import Path

import onnxruntime
import pytest

EXECUTABLE = Path(sys.executable).with_name("samebit")
LIBRARY = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so*"))
# AVX2 without VNNI, on any x86 machine.
ON_HASWELL = ["qemu-x86_64", "-cpu", "Haswell", EXECUTABLE]
only_on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86 libraries")


def report_of(*command, status):
    result = subprocess.run([*command, "--json"], capture_output=True, text=True)
    assert result.returncode == status, result.stdout[:3000] + result.stderr
    return json.loads(result.stdout)
