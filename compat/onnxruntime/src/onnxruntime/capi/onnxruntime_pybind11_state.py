"""samebit's exceptions and options, under ONNX Runtime's names."""

import samebit

# ONNX Runtime raises this one for faults of many kinds, so here it catches them all.
Fail = samebit.Error
InvalidArgument = samebit.InvalidArgument
InvalidGraph = samebit.InvalidModel
InvalidProtobuf = samebit.MalformedFile
NoSuchFile = samebit.FileNotFound
NotImplemented = samebit.Unsupported
RuntimeException = samebit.RunFailed


class EPFail(samebit.Error):
    """Never raised."""


class EngineError(samebit.Error):
    """Never raised."""


class ModelLoaded(samebit.Error):
    """Never raised."""


class NoModel(samebit.Error):
    """Never raised."""


ExecutionMode = samebit.ExecutionMode
ExecutionOrder = samebit.ExecutionOrder
GraphOptimizationLevel = samebit.GraphOptimizationLevel
ModelMetadata = samebit.ModelMetadata
NodeArg = samebit.NodeArg
OrtValue = samebit.OrtValue
OrtValueVector = samebit.OrtValueVector
RunOptions = samebit.RunOptions
SessionOptions = samebit.SessionOptions
get_all_providers = samebit.get_all_providers
get_available_providers = samebit.get_available_providers
get_device = samebit.get_device
