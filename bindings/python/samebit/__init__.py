"""An ONNX inference engine that gives the same bits on every machine.

session = samebit.InferenceSession("model.onnx")
outputs = session.run(None, {"x": x})
print(samebit.fingerprint(outputs))
"""

from samebit._data import DataSet, fingerprint, load_test_data
from samebit._diagnosis import Finding, Report, check, diff, trace
from samebit._errors import (
    Cancelled,
    Error,
    FileNotFound,
    InvalidArgument,
    InvalidModel,
    IoFailed,
    LimitExceeded,
    MalformedFile,
    OutOfMemory,
    RunFailed,
    Unsupported,
)
from samebit._generation.generator import TextGenerator
from samebit._generation.sampler import Sampler
from samebit._io_binding import IOBinding
from samebit._limits import limits, set_limit
from samebit._native import backends, numerics_version, operators, targets
from samebit._native import version as __version__
from samebit._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from samebit._providers import get_all_providers, get_available_providers, get_device
from samebit._selftest import Selftest, SelftestResult, selftest
from samebit._session import InferenceSession, ModelMetadata, NodeArg
from samebit._values import OrtValue, OrtValueVector

__all__ = [
    "Cancelled",
    "DataSet",
    "Error",
    "ExecutionMode",
    "ExecutionOrder",
    "FileNotFound",
    "Finding",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "InvalidArgument",
    "InvalidModel",
    "IoFailed",
    "LimitExceeded",
    "MalformedFile",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "OrtValueVector",
    "OutOfMemory",
    "Report",
    "RunFailed",
    "RunOptions",
    "Sampler",
    "Selftest",
    "SelftestResult",
    "SessionOptions",
    "TextGenerator",
    "Unsupported",
    "__version__",
    "backends",
    "check",
    "diff",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "fingerprint",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_device",
    "limits",
    "load_test_data",
    "numerics_version",
    "operators",
    "selftest",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_limit",
    "targets",
    "trace",
]


def get_build_info() -> str:
    return f"samebit {__version__}, numerics {numerics_version}"


def set_default_logger_verbosity(verbosity: int) -> None:
    """For code written for ONNX Runtime. samebit logs nothing."""


def enable_telemetry_events() -> None:
    """For code written for ONNX Runtime. samebit has no telemetry to enable."""


def set_default_logger_severity(severity: int) -> None:
    """For code written for ONNX Runtime. samebit logs nothing at any severity."""


def disable_telemetry_events() -> None:
    """For code written for ONNX Runtime. samebit never opens a network connection."""
