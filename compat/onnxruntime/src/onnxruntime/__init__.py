"""samebit under the name of ONNX Runtime. `get_build_info()` tells the two apart."""

try:
    from samebit import (
        ExecutionMode,
        ExecutionOrder,
        GraphOptimizationLevel,
        InferenceSession,
        IOBinding,
        ModelMetadata,
        NodeArg,
        OrtValue,
        OrtValueVector,
        RunOptions,
        SessionOptions,
        disable_telemetry_events,
        enable_telemetry_events,
        get_all_providers,
        get_available_providers,
        get_build_info,
        get_device,
        set_default_logger_severity,
        set_default_logger_verbosity,
    )
except ModuleNotFoundError as error:
    if error.name != "samebit":
        raise
    raise ImportError(
        "this onnxruntime is another name for samebit, which is not installed; "
        "run `pip install .` in samebit's checkout"
    ) from None

from onnxruntime import _absent, capi

__version__ = "1.31.0"

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "OrtValueVector",
    "RunOptions",
    "SessionOptions",
    "__version__",
    "capi",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "get_version_string",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]


def __getattr__(name: str) -> object:
    raise AttributeError(_absent.explain(f"onnxruntime.{name}"))


def get_version_string() -> str:
    return __version__


def preload_dlls(*arguments: object, **keywords: object) -> None:
    """Has nothing to load."""
