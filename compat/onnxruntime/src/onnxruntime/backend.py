"""The `onnx.backend` interface."""

from samebit.backend import is_compatible, prepare, supports_device
from samebit.backend import run_model as run

__all__ = ["is_compatible", "prepare", "run", "supports_device"]
