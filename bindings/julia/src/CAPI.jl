"""
ONNX Runtime's C API, as samebit's library has it. Each function takes the table from `GetApi()`
first, returns what the C function writes to its last argument, and throws an `OrtException` for a
status. Indices count from 0, as in C.

Objects are freed when they are collected, in any order, or at once by `release`.
"""
module CAPI

using Libdl

export GetApi, GetBuildInfoString, OrtException, release
export CreateEnv, CreateSessionOptions, SetIntraOpNumThreads, AddSessionConfigEntry
export SessionOptionsAppendExecutionProvider, CreateSession, CreateSessionFromArray
export SessionGetInputCount, SessionGetInputName, SessionGetInputType
export SessionGetOutputCount, SessionGetOutputName, SessionGetOutputType
export SessionGetModelMetadata, ModelMetadataGetProducerName, ModelMetadataGetGraphName
export ModelMetadataGetGraphDescription, ModelMetadataGetDomain, ModelMetadataGetDescription
export ModelMetadataGetVersion, ModelMetadataGetCustomMetadataMapKeys
export ModelMetadataLookupCustomMetadataMap
export CreateCpuMemoryInfo, GetAllocatorWithDefaultOptions, CreateAllocator
export CreateRunOptions, RunOptionsSetTerminate, RunOptionsUnsetTerminate, Run
export CreateTensorWithDataAsOrtValue, CreateStringTensor, CreateValue
export GetValueType, GetValueCount, GetValue, GetTensorMutableData

include("library.jl")
include("sessions.jl")
include("values.jl")

end
