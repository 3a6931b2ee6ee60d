# Tensors, sequences and maps. The library's tensors are row-major, and Julia's arrays column-major.

"In the order of the C API's numbers for them, from 1."
const ELEMENT_TYPES = (
    Float32, UInt8, Int8, UInt16, Int16, Int32, Int64, String, Bool, Float16, Float64, UInt32,
    UInt64, ComplexF32, ComplexF64,
)

function element_code(T::Type)
    code = findfirst(==(T), ELEMENT_TYPES)
    isnothing(code) && throw(ArgumentError("ONNX has no tensors of $T"))
    return code
end

"Turns row-major order into column-major, and back."
reverse_axes(array::AbstractArray) =
    ndims(array) < 2 ? Array(array) : permutedims(Array(array), ndims(array):-1:1)

"A tensor that reads `data` in place. That holds the elements in row-major order."
function CreateTensorWithDataAsOrtValue(
    api::OrtApi, memory::Handle{:MemoryInfo}, data::Vector{T}, shape
) where {T}
    code = element_code(T)
    sizes = collect(Int64, shape)
    value = @ort api CreateTensorWithDataAsOrtValue(
        memory::Object, data::Ptr{Cvoid}, sizeof(data)::Csize_t, sizes::Ptr{Int64},
        length(sizes)::Csize_t, code::Cint,
    )::Object
    return Handle{:Value}(api, value, data)
end

"A tensor with a copy of `strings`, which are in row-major order."
function CreateStringTensor(api::OrtApi, strings::AbstractVector{<:AbstractString}, shape)
    sizes = collect(Int64, shape)
    prod(sizes) == length(strings) ||
        throw(ArgumentError("$(length(strings)) strings do not have the shape $shape"))
    value = Handle{:Value}(api, @ort api CreateTensorAsOrtValue(
        GetAllocatorWithDefaultOptions(api)::Object, sizes::Ptr{Int64}, length(sizes)::Csize_t,
        element_code(String)::Cint,
    )::Object)
    for (index, text) in enumerate(Iterators.map(String, strings))
        GC.@preserve value text begin
            buffer = @ort api GetResizedStringTensorElementBuffer(
                value::Object, (index - 1)::Csize_t, sizeof(text)::Csize_t
            )::Ptr{UInt8}
            unsafe_copyto!(buffer, pointer(text), sizeof(text))
        end
    end
    return value
end

"A `:sequence` of copies of the items, or a `:map` from a tensor of keys and one of values."
function CreateValue(api::OrtApi, items, kind::Symbol)
    code = findfirst(==(kind), VALUE_KINDS)
    isnothing(code) && throw(ArgumentError("$kind is neither :sequence nor :map"))
    GC.@preserve items begin
        pointers = Object[Base.unsafe_convert(Object, item::Handle{:Value}) for item in items]
        value = @ort api CreateValue(
            pointers::Ptr{Object}, length(pointers)::Csize_t, (code - 1)::Cint
        )::Object
    end
    return Handle{:Value}(api, value)
end

"`:tensor`, `:sequence`, `:map`, or `:unknown` for an optional without content."
GetValueType(api::OrtApi, value::Handle{:Value}) =
    VALUE_KINDS[1 + @ort api GetValueType(value::Object)::Cint]

GetValueCount(api::OrtApi, value::Handle{:Value}) =
    Int(@ort api GetValueCount(value::Object)::Csize_t)

function GetValue(api::OrtApi, value::Handle{:Value}, index::Integer)
    allocator = GetAllocatorWithDefaultOptions(api)
    item = @ort api GetValue(value::Object, index::Cint, allocator::Object)::Object
    return Handle{:Value}(api, item)
end

function read_string(api::OrtApi, value::Handle{:Value}, index::Integer)
    size = @ort api GetStringTensorElementLength(value::Object, index::Csize_t)::Csize_t
    bytes = Vector{UInt8}(undef, size)
    @ort api GetStringTensorElement(value::Object, size::Csize_t, index::Csize_t, bytes::Ptr{UInt8})
    return String(bytes)
end

"A copy of a tensor, as an Array in which [i, j] means what it does in the model."
function GetTensorMutableData(api::OrtApi, value::Handle{:Value})
    code, sizes = Ref{Cint}(), Ref{Ptr{Int64}}()
    GC.@preserve value begin
        rank = @ort api GetTensorElementTypeAndShapeDataReference(
            value::Object, code::Ref{Cint}, sizes::Ref{Ptr{Int64}}
        )::Csize_t
        code[] <= length(ELEMENT_TYPES) ||
            throw(ArgumentError("Julia has no type for ONNX's element type $(code[])"))
        T = ELEMENT_TYPES[code[]]
        reversed = Array{T}(undef, (unsafe_load(sizes[], axis) for axis in Int(rank):-1:1)...)
        if T === String
            map!(index -> read_string(api, value, index - 1), vec(reversed), eachindex(vec(reversed)))
        else
            data = @ort api GetTensorMutableData(value::Object)::Object
            GC.@preserve reversed unsafe_copyto!(pointer(reversed), Ptr{T}(data), length(reversed))
        end
    end
    return reverse_axes(reversed)
end
