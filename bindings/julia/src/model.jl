# A loaded model that is called like a function.

using .CAPI: Handle, OrtApi, releasing, reverse_axes
import .CAPI: release

"""
What `load_inference` returns. Call it with a Dict or a NamedTuple of inputs, and optionally the
names of the outputs to compute; the result is of the same kind. Any number of tasks may do so at once.
"""
mutable struct InferenceSession
    const api::OrtApi
    const session::Handle{:Session}
    const input_names::Vector{String}
    const output_names::Vector{String}
    const lock::ReentrantLock
    "The calls in progress. The last of them frees a model that was released meanwhile."
    calls::Int
    is_released::Bool
end

const CPU_SETTINGS = ("backend", "target", "seed")

function configure(api::OrtApi, options, provider::Symbol, settings, threads::Integer)
    threads >= 0 || throw(ArgumentError("threads is $threads, but must be 0 or more"))
    SetIntraOpNumThreads(api, options, threads)
    if provider !== :cpu
        name = uppercase(String(provider))
        return SessionOptionsAppendExecutionProvider(api, options, name, settings)
    end
    for (key, value) in pairs(settings)
        string(key) in CPU_SETTINGS ||
            throw(ArgumentError("there is no option $key; :cpu has $(join(CPU_SETTINGS, ", "))"))
        AddSessionConfigEntry(api, options, "samebit.$key", string(value))
    end
end

"""
    load_inference(path; execution_provider = :cpu, provider_options = (;), threads = 0)

Loads an .onnx or .ort file, or the bytes of one. The options of `:cpu` are `backend`, `target` and
`seed`, and those of `:cuda` are `device_id` and `gpu_mem_limit`. `threads` is for one call, and 0 means one for each CPU.
"""
function load_inference(
    source::Union{AbstractString,Vector{UInt8}};
    execution_provider::Symbol = :cpu, provider_options = (;), threads::Integer = 0,
)
    api = GetApi()
    create = source isa AbstractString ? CreateSession : CreateSessionFromArray
    session = releasing(CreateSessionOptions(api)) do options
        configure(api, options, execution_provider, provider_options, threads)
        releasing(env -> create(api, env, source, options), CreateEnv(api))
    end
    names(count, name) = String[name(api, session, index - 1) for index in 1:count(api, session)]
    inputs = names(SessionGetInputCount, SessionGetInputName)
    outputs = names(SessionGetOutputCount, SessionGetOutputName)
    return InferenceSession(api, session, inputs, outputs, ReentrantLock(), 0, false)
end

"The inputs that every call must give."
input_names(model::InferenceSession) = copy(model.input_names)

output_names(model::InferenceSession) = copy(model.output_names)

"""
    release(model)

Frees the model now, or as soon as the calls in progress end. Later calls are errors.
"""
function release(model::InferenceSession)
    @lock model.lock begin
        model.is_released = true
        model.calls == 0 && release(model.session)
    end
    return nothing
end

function Base.show(io::IO, model::InferenceSession)
    print(io, "InferenceSession(", model.input_names, " => ", model.output_names)
    print(io, model.is_released ? ", released)" : ")")
end

function while_loaded(action, model::InferenceSession)
    @lock model.lock begin
        model.is_released && throw(ArgumentError("the model has been released; load it again"))
        model.calls += 1
    end
    try
        return action()
    finally
        @lock model.lock begin
            model.calls -= 1
            model.is_released && release(model)
        end
    end
end

"""
    model_metadata(model)

A NamedTuple of `producer_name`, `graph_name`, `graph_description`, `domain`, `description` and
`version`, and of `custom_metadata_map`, a Dict of strings.
"""
function model_metadata(model::InferenceSession)
    api = model.api
    releasing(while_loaded(() -> SessionGetModelMetadata(api, model.session), model)) do metadata
        return (
            producer_name = ModelMetadataGetProducerName(api, metadata),
            graph_name = ModelMetadataGetGraphName(api, metadata),
            graph_description = ModelMetadataGetGraphDescription(api, metadata),
            domain = ModelMetadataGetDomain(api, metadata),
            description = ModelMetadataGetDescription(api, metadata),
            version = ModelMetadataGetVersion(api, metadata),
            custom_metadata_map = Dict{String,String}(
                key => ModelMetadataLookupCustomMetadataMap(api, metadata, key) for
                key in ModelMetadataGetCustomMetadataMapKeys(api, metadata)
            ),
        )
    end
end

to_value(api::OrtApi, scalar::Union{Number,AbstractString}) = to_value(api, fill(scalar))

to_value(api::OrtApi, strings::AbstractArray{<:AbstractString}) =
    CreateStringTensor(api, vec(reverse_axes(strings)), size(strings))

to_value(api::OrtApi, numbers::AbstractArray{<:Number}) =
    releasing(CreateCpuMemoryInfo(api)) do memory
        CreateTensorWithDataAsOrtValue(api, memory, vec(reverse_axes(numbers)), size(numbers))
    end

to_value(api::OrtApi, items::AbstractVector{<:Union{AbstractArray,AbstractDict}}) =
    with_values(parts -> CreateValue(api, parts, :sequence), api, items)

to_value(api::OrtApi, map::AbstractDict) =
    with_values(parts -> CreateValue(api, parts, :map), api, collect.((keys(map), values(map))))

to_value(::OrtApi, other) = throw(ArgumentError("a $(typeof(other)) cannot be a model's input"))

function with_values(action, api::OrtApi, objects)
    handles = Handle{:Value}[]
    try
        foreach(object -> push!(handles, to_value(api, object)), objects)
        return action(handles)
    finally
        foreach(release, handles)
    end
end

"Frees the value."
function from_value(api::OrtApi, value::Handle{:Value})
    releasing(value) do _
        kind = GetValueType(api, value)
        kind === :tensor && return GetTensorMutableData(api, value)
        kind === :unknown && return nothing
        count = GetValueCount(api, value)
        items = [from_value(api, GetValue(api, value, index - 1)) for index in 1:count]
        return kind === :map ? Dict(zip(items...)) : items
    end
end

function compute(model::InferenceSession, inputs, wanted::Vector{String})
    api = model.api
    # An optional input without content is one that is left out.
    given = [string(name) => value for (name, value) in pairs(inputs) if !isnothing(value)]
    outputs = while_loaded(model) do
        with_values(api, last.(given)) do handles
            Run(api, model.session, nothing, first.(given), handles, wanted)
        end
    end
    return [from_value(api, output) for output in outputs]
end

names_of(name::Union{AbstractString,Symbol}) = [string(name)]
names_of(names) = String[string(name) for name in names]

function (model::InferenceSession)(inputs::AbstractDict, outputs = model.output_names)
    wanted = names_of(outputs)
    return Dict{String,Any}(zip(wanted, compute(model, inputs, wanted)))
end

function (model::InferenceSession)(inputs::NamedTuple, outputs = model.output_names)
    wanted = names_of(outputs)
    return (; zip(Symbol.(wanted), compute(model, inputs, wanted))...)
end
