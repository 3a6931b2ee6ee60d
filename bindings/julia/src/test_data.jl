# ONNX's test data. The library decodes each tensor, as the constant of a model that only returns it.

"""
    testdatapath(name = "increment2x3.onnx")

The path of a toy model that comes with this package. The default adds 1 to a 2×3 Float32 matrix.
"""
testdatapath(name::AbstractString = "increment2x3.onnx") =
    joinpath(pkgdir(@__MODULE__), "test", "data", name)

function varint(number::Integer)
    number < 0x80 && return UInt8[number]
    return UInt8[number % 0x80 + 0x80; varint(number >> 7)]
end

bytes_field(number::Integer, bytes) = UInt8[varint(8number + 2); varint(length(bytes)); bytes]

function read_varint(stream::IO)
    number = UInt64(0)
    for shift in 0:7:63
        byte = read(stream, UInt8)
        number |= UInt64(byte & 0x7f) << shift
        byte < 0x80 && break
    end
    return number
end

const TENSOR_NAME = 8

"The name in a TensorProto that is known to be sound."
function tensor_name(proto::Vector{UInt8})
    stream, name = IOBuffer(proto), ""
    while !eof(stream)
        field, encoding = divrem(read_varint(stream), 8)
        size = encoding in (0, 2) ? read_varint(stream) : (encoding == 1 ? 8 : 4)
        if field == TENSOR_NAME && encoding == 2
            name = String(read(stream, size))
        elseif encoding != 0
            skip(stream, size)
        end
    end
    return name
end

function read_tensor(path::AbstractString)
    proto = read(path)
    name = codeunits("tensor")
    # Of two names, the last counts.
    initializer = bytes_field(5, [proto; bytes_field(TENSOR_NAME, name)])
    output = bytes_field(12, bytes_field(1, name))
    array = try
        model = load_inference(bytes_field(7, [initializer; output]); threads = 1)
        tensor = model(Dict())["tensor"]
        release(model)
        tensor
    catch error
        error isa OrtException || rethrow()
        throw(OrtException(error.code, "$(repr(path)) holds no tensor: $(error.message)"))
    end
    return tensor_name(proto), array
end

"The files input_N.pb or output_N.pb, each with its N."
function data_files(folder::AbstractString, role::String)
    matches = [match(Regex("^$(role)_([0-9]{1,9})\\.pb\$"), file) for file in readdir(folder)]
    files = [parse(Int, x[1]) => joinpath(folder, x.match) for x in matches if !isnothing(x)]
    return sort(files)
end

is_data_set(folder) =
    isdir(folder) && any(role -> !isempty(data_files(folder, role)), ("input", "output"))

function first_data_set(folder::AbstractString)
    isdir(folder) || throw(ArgumentError("$(repr(folder)) is no folder"))
    is_data_set(folder) && return folder
    sets = filter(is_data_set, readdir(folder; join = true))
    isempty(sets) && throw(ArgumentError("$(repr(folder)) holds no input_N.pb or output_N.pb"))
    return argmin(set -> (length(set), set), sets)
end

"The input and output names of the model beside a data set; none if there is no model."
function declared_names(set::AbstractString)
    files = readdir(joinpath(set, ".."); join = true)
    models = filter(file -> endswith(file, r"\.(onnx|ort)") && isfile(file), files)
    isempty(models) && return String[], String[]
    path = argmax(file -> basename(file) == "model.onnx", models)
    model = load_inference(path; provider_options = (backend = "reference",), threads = 1)
    try
        for (names, kind) in
            (model.input_names => SessionGetInputType, model.output_names => SessionGetOutputType)
            for (index, name) in enumerate(names)
                kind(model.api, model.session, index - 1) === :tensor ||
                    throw(ArgumentError("load_test_data reads only tensors, and $(repr(name)) is none"))
            end
        end
    finally
        release(model)
    end
    return model.input_names, model.output_names
end

function bind_files(set::AbstractString, role::String, declared::Vector{String})
    bound = Dict{String,Any}()
    for (position, path) in data_files(set, role)
        inner, array = read_tensor(path)
        by_position = get(declared, position + 1, nothing)
        name = isempty(inner) ? by_position : inner
        isnothing(name) &&
            throw(ArgumentError("$(repr(path)) has no name, and no model has an $role at its place"))
        haskey(bound, name) && throw(ArgumentError("two files hold the $role $(repr(name))"))
        if !isnothing(by_position) && name != by_position
            @warn "$(repr(path)) holds $(repr(name)), though its place is that of $(repr(by_position))"
        end
        bound[name] = array
    end
    return bound
end

"""
    inputs, outputs = load_test_data(folder)

Two Dicts of arrays, from a data set in ONNX's test layout or, given a whole test case, from its
first. A file binds by the name inside it, and by its position only where it has none.
"""
function load_test_data(folder::AbstractString)
    set = first_data_set(folder)
    inputs, outputs = declared_names(set)
    return (inputs = bind_files(set, "input", inputs), outputs = bind_files(set, "output", outputs))
end
