# Environments, options, sessions and runs.

const LOG_WARNINGS = 2

"The kinds of value, in the order of the C API's ONNXType."
const VALUE_KINDS = (:unknown, :tensor, :sequence, :map, :opaque, :sparse_tensor, :optional)

CreateEnv(api::OrtApi; name::AbstractString = "julia") =
    Handle{:Env}(api, @ort api CreateEnv(LOG_WARNINGS::Cint, name::Cstring)::Object)

CreateSessionOptions(api::OrtApi) =
    Handle{:SessionOptions}(api, @ort api CreateSessionOptions()::Object)

SetIntraOpNumThreads(api::OrtApi, options::Handle{:SessionOptions}, threads::Integer) =
    @ort api SetIntraOpNumThreads(options::Object, threads::Cint)

AddSessionConfigEntry(api::OrtApi, options::Handle{:SessionOptions}, key, value) =
    @ort api AddSessionConfigEntry(options::Object, key::Cstring, value::Cstring)

"`settings` is a Dict or a NamedTuple."
function SessionOptionsAppendExecutionProvider(
    api::OrtApi, options::Handle{:SessionOptions}, name::AbstractString, settings = (;)
)
    names = String[string(key) for key in keys(settings)]
    texts = String[string(value) for value in values(settings)]
    @ort api SessionOptionsAppendExecutionProvider(
        options::Object, name::Cstring, names::Ptr{Cstring}, texts::Ptr{Cstring},
        length(names)::Csize_t,
    )
end

function CreateSession(
    api::OrtApi, env::Handle{:Env}, path::AbstractString, options::Handle{:SessionOptions}
)
    session = @ort api CreateSession(env::Object, path::Cstring, options::Object)::Object
    return Handle{:Session}(api, session)
end

function CreateSessionFromArray(
    api::OrtApi, env::Handle{:Env}, bytes::Vector{UInt8}, options::Handle{:SessionOptions}
)
    session = @ort api CreateSessionFromArray(
        env::Object, bytes::Ptr{UInt8}, length(bytes)::Csize_t, options::Object
    )::Object
    return Handle{:Session}(api, session)
end

CreateCpuMemoryInfo(api::OrtApi) =
    Handle{:MemoryInfo}(api, @ort api CreateCpuMemoryInfo(0::Cint, 0::Cint)::Object)

"It lives for ever, so it is a plain pointer."
GetAllocatorWithDefaultOptions(api::OrtApi) = @ort api GetAllocatorWithDefaultOptions()::Object

CreateAllocator(api::OrtApi, session::Handle{:Session}, memory::Handle{:MemoryInfo}) =
    Handle{:Allocator}(api, @ort api CreateAllocator(session::Object, memory::Object)::Object)

"Reads a C string that the allocator gave, and frees it."
function take_text(api::OrtApi, allocator, copy::Ptr{UInt8})
    text = unsafe_string(copy)
    @ort api AllocatorFree(allocator::Object, copy::Ptr{Cvoid})
    return text
end

for role in (:Input, :Output)
    count, name, type, info = Symbol.(:SessionGet, role, (:Count, :Name, :Type, :TypeInfo))
    @eval begin
        $count(api::OrtApi, session::Handle{:Session}) =
            Int(@ort api $count(session::Object)::Csize_t)

        function $name(
            api::OrtApi, session::Handle{:Session}, index::Integer,
            allocator = GetAllocatorWithDefaultOptions(api),
        )
            copy = @ort api $name(session::Object, index::Csize_t, allocator::Object)::Ptr{UInt8}
            return take_text(api, allocator, copy)
        end

        "The kind of value, such as `:tensor`."
        function $type(api::OrtApi, session::Handle{:Session}, index::Integer)
            described = @ort api $info(session::Object, index::Csize_t)::Object
            return releasing(Handle{:TypeInfo}(api, described)) do handle
                VALUE_KINDS[1 + @ort api GetOnnxTypeFromTypeInfo(handle::Object)::Cint]
            end
        end
    end
end

SessionGetModelMetadata(api::OrtApi, session::Handle{:Session}) =
    Handle{:ModelMetadata}(api, @ort api SessionGetModelMetadata(session::Object)::Object)

ModelMetadataGetVersion(api::OrtApi, metadata::Handle{:ModelMetadata}) =
    @ort api ModelMetadataGetVersion(metadata::Object)::Int64

for field in (:ProducerName, :GraphName, :GraphDescription, :Domain, :Description)
    name = Symbol(:ModelMetadataGet, field)
    @eval function $name(api::OrtApi, metadata::Handle{:ModelMetadata})
        allocator = GetAllocatorWithDefaultOptions(api)
        copy = @ort api $name(metadata::Object, allocator::Object)::Ptr{UInt8}
        return take_text(api, allocator, copy)
    end
end

function ModelMetadataGetCustomMetadataMapKeys(api::OrtApi, metadata::Handle{:ModelMetadata})
    allocator = GetAllocatorWithDefaultOptions(api)
    copies = Ref{Ptr{Ptr{UInt8}}}()
    count = @ort api ModelMetadataGetCustomMetadataMapKeys(
        metadata::Object, allocator::Object, copies::Ref{Ptr{Ptr{UInt8}}}
    )::Int64
    keys = String[take_text(api, allocator, unsafe_load(copies[], index)) for index in 1:count]
    @ort api AllocatorFree(allocator::Object, copies[]::Ptr{Cvoid})
    return keys
end

"`nothing` if there is no such key."
function ModelMetadataLookupCustomMetadataMap(
    api::OrtApi, metadata::Handle{:ModelMetadata}, key::AbstractString
)
    allocator = GetAllocatorWithDefaultOptions(api)
    copy = @ort api ModelMetadataLookupCustomMetadataMap(
        metadata::Object, allocator::Object, key::Cstring
    )::Ptr{UInt8}
    return copy == C_NULL ? nothing : take_text(api, allocator, copy)
end

CreateRunOptions(api::OrtApi) = Handle{:RunOptions}(api, @ort api CreateRunOptions()::Object)

RunOptionsSetTerminate(api::OrtApi, options::Handle{:RunOptions}) =
    @ort api RunOptionsSetTerminate(options::Object)

RunOptionsUnsetTerminate(api::OrtApi, options::Handle{:RunOptions}) =
    @ort api RunOptionsUnsetTerminate(options::Object)

"Returns a value for each output name. `options` may be `nothing`."
function Run(
    api::OrtApi, session::Handle{:Session}, options::Union{Nothing,Handle{:RunOptions}},
    input_names, inputs, output_names,
)
    given = collect(String, input_names)
    wanted = collect(String, output_names)
    length(given) == length(inputs) ||
        throw(ArgumentError("there are $(length(given)) input names but $(length(inputs)) inputs"))
    outputs = fill(C_NULL, length(wanted))
    GC.@preserve inputs begin
        pointers = Object[Base.unsafe_convert(Object, input::Handle{:Value}) for input in inputs]
        @ort api Run(
            session::Object, something(options, C_NULL)::Object, given::Ptr{Cstring},
            pointers::Ptr{Object}, length(given)::Csize_t, wanted::Ptr{Cstring},
            length(wanted)::Csize_t, outputs::Ptr{Object},
        )
    end
    return [Handle{:Value}(api, output) for output in outputs]
end
