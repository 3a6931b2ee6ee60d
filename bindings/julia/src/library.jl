# Finding the library, calling through its table, and the life of its objects.

const API_VERSION = 24

# The places in the table of the functions that are used here. They never change.
const SLOTS = (
    GetErrorCode = 1, GetErrorMessage = 2, CreateEnv = 3, CreateSession = 7,
    CreateSessionFromArray = 8, Run = 9, CreateSessionOptions = 10, SetIntraOpNumThreads = 24,
    SessionGetInputCount = 30, SessionGetOutputCount = 31, SessionGetInputTypeInfo = 33,
    SessionGetOutputTypeInfo = 34, SessionGetInputName = 36, SessionGetOutputName = 37,
    CreateRunOptions = 39, RunOptionsSetTerminate = 46, RunOptionsUnsetTerminate = 47,
    CreateTensorAsOrtValue = 48, CreateTensorWithDataAsOrtValue = 49, GetTensorMutableData = 51,
    GetOnnxTypeFromTypeInfo = 56, GetValueType = 67, CreateCpuMemoryInfo = 69, AllocatorFree = 76,
    GetAllocatorWithDefaultOptions = 78, GetValue = 80, GetValueCount = 81, CreateValue = 82,
    ReleaseEnv = 92, ReleaseStatus = 93, ReleaseMemoryInfo = 94, ReleaseSession = 95,
    ReleaseValue = 96, ReleaseRunOptions = 97, ReleaseTypeInfo = 98, ReleaseSessionOptions = 100,
    SessionGetModelMetadata = 111, ModelMetadataGetProducerName = 112,
    ModelMetadataGetGraphName = 113, ModelMetadataGetDomain = 114,
    ModelMetadataGetDescription = 115, ModelMetadataLookupCustomMetadataMap = 116,
    ModelMetadataGetVersion = 117, ReleaseModelMetadata = 118,
    ModelMetadataGetCustomMetadataMapKeys = 123, ModelMetadataGetGraphDescription = 158,
    GetStringTensorElementLength = 127, GetStringTensorElement = 128, AddSessionConfigEntry = 130,
    CreateAllocator = 131, ReleaseAllocator = 132, SessionOptionsAppendExecutionProvider = 216,
    GetResizedStringTensorElementBuffer = 252, GetBuildInfoString = 254,
    GetTensorElementTypeAndShapeDataReference = 414,
)

struct OrtApi
    table::Ptr{Ptr{Cvoid}}
end

slot(api::OrtApi, name::Symbol) = unsafe_load(api.table, SLOTS[name] + 1)

"An error from the library. `code` is an OrtErrorCode."
struct OrtException <: Exception
    code::Int
    message::String
end

Base.showerror(io::IO, error::OrtException) = print(io, "OrtException: ", error.message)

"`SAMEBIT_LIBRARY`, or else what `samebit info` says."
function library_path()
    given = get(ENV, "SAMEBIT_LIBRARY", "")
    isempty(given) || return given
    program = Sys.which("samebit")
    isnothing(program) && error(
        "cannot find samebit: put its executable on PATH, " *
        "or set SAMEBIT_LIBRARY to its libonnxruntime.so.1",
    )
    # The executable must not get the C++ runtime that comes with Julia.
    info = read(addenv(`$program info`, "LD_LIBRARY_PATH" => nothing), String)
    found = match(r"^ort library: +(/.*)$"m, info)
    isnothing(found) && error("$program was installed without its library; set SAMEBIT_LIBRARY")
    return String(found[1])
end

const LOADED = Ref{Union{Nothing,OrtApi}}(nothing)
const LOADING = ReentrantLock()

"The table of functions. The first call loads the library."
function GetApi()
    @lock LOADING begin
        if isnothing(LOADED[])
            path = library_path()
            base = ccall(dlsym(dlopen(path), :OrtGetApiBase), Ptr{Ptr{Cvoid}}, ())
            table = ccall(unsafe_load(base), Ptr{Ptr{Cvoid}}, (UInt32,), API_VERSION)
            table == C_NULL && error("$path does not have version $API_VERSION of the C API")
            LOADED[] = OrtApi(table)
        end
        return LOADED[]::OrtApi
    end
end

GetBuildInfoString(api::OrtApi) = unsafe_string(ccall(slot(api, :GetBuildInfoString), Cstring, ()))

function check(api::OrtApi, status::Ptr{Cvoid})
    status == C_NULL && return nothing
    code = ccall(slot(api, :GetErrorCode), Cint, (Ptr{Cvoid},), status)
    message = unsafe_string(ccall(slot(api, :GetErrorMessage), Cstring, (Ptr{Cvoid},), status))
    ccall(slot(api, :ReleaseStatus), Cvoid, (Ptr{Cvoid},), status)
    throw(OrtException(code, message))
end

"""
    @ort api Name(argument::Type, ...)
    @ort api Name(argument::Type, ...)::Result

Calls a function that returns a status. With a `Result`, passes a last argument for it to write.
"""
macro ort(api, call)
    has_result = call.head == :(::)
    name, arguments... = (has_result ? call.args[1] : call).args
    result = gensym(:result)
    has_result && push!(arguments, :($result::Ref{$(call.args[2])}))
    target = :(slot($api, $(QuoteNode(name))))
    types = Expr(:tuple, (argument.args[2] for argument in arguments)...)
    values = (argument.args[1] for argument in arguments)
    checked = :(check($api, ccall($target, Ptr{Cvoid}, $types, $(values...))))
    has_result || return esc(checked)
    return esc(:($result = Ref{$(call.args[2])}(); $checked; $result[]))
end

"One of the library's objects. `Kind` is its name in C, without Ort."
mutable struct Handle{Kind}
    @atomic pointer::Ptr{Cvoid}
    const api::OrtApi
    "Julia's memory that the object reads."
    const lender::Any

    function Handle{Kind}(api::OrtApi, pointer::Ptr{Cvoid}, lender = nothing) where {Kind}
        return finalizer(release, new{Kind}(pointer, api, lender))
    end
end

const Object = Ptr{Cvoid}

function Base.unsafe_convert(::Type{Object}, handle::Handle{Kind}) where {Kind}
    pointer = @atomic handle.pointer
    pointer == C_NULL && throw(ArgumentError("this Ort$Kind has been released"))
    return pointer
end

Base.show(io::IO, ::Handle{Kind}) where {Kind} = print(io, "Ort", Kind)

@generated releaser(::Handle{Kind}) where {Kind} = QuoteNode(Symbol(:Release, Kind))

"Frees an object now. Doing so again does nothing, and any other use of it is an error."
function release(handle::Handle)
    pointer = @atomicswap handle.pointer = C_NULL
    pointer == C_NULL || ccall(slot(handle.api, releaser(handle)), Cvoid, (Object,), pointer)
    return nothing
end

"Calls `action(handle)`, and then frees the handle."
function releasing(action, handle::Handle)
    try
        return action(handle)
    finally
        release(handle)
    end
end
