using Test
using Samebit
using Samebit.CAPI

const A = Float32[7 9 11; 8 10 12]
const B = Float32[1 4; 2 5; 3 6]
const PRODUCT = Float32[58 139; 64 154]

matmul(; keywords...) = load_inference(testdatapath("matmul/model.onnx"); keywords...)

resident_bytes() = parse(Int, match(r"VmRSS:\s*(\d+)", read("/proc/self/status", String))[1]) * 1024

@testset "Samebit" verbose = true begin
    @testset "it is samebit that runs" begin
        @test startswith(GetBuildInfoString(GetApi()), "samebit ")
    end

    @testset "indices mean what they do in the model" begin
        model = matmul()
        @test (input_names(model), output_names(model)) == (["a", "b"], ["product"])
        @test model(Dict("a" => A, "b" => B)) == Dict("product" => PRODUCT)
        @test model((b = B, a = A)) == (product = PRODUCT,)
        @test model((a = B', b = view(A', :, 1:1)), :product).product == PRODUCT'[:, 1:1]
        @test size(model((a = A[1:0, :], b = B)).product) == (0, 2)
        @test load_inference(testdatapath())((input = A,)).output == A .+ 1
    end

    @testset "int16, strings and scalars" begin
        numbers = reshape(Int16.(-12:11), 2, 3, 4)
        words = ["α" "" "with\0zero"; "d" "e" "f"]
        result = load_inference(testdatapath("types.onnx"))((; numbers, words))
        @test result.first_plane isa Matrix{Int16}
        @test result.first_plane == numbers[1, :, :]
        @test result.turned == permutedims(words)
        @test result.least == fill(Int16(-12))
    end

    @testset "metadata" begin
        metadata = model_metadata(load_inference(testdatapath("types.onnx")))
        @test (metadata.producer_name, metadata.graph_name) == ("by text", "types")
        @test (metadata.description, metadata.domain, metadata.version) == ("Three types", "", 7)
        @test metadata.custom_metadata_map == Dict("rate" => "16000", "labels" => "yes,nö")
        @test isempty(model_metadata(matmul()).custom_metadata_map)
    end

    @testset "sequences and maps" begin
        model = load_inference(testdatapath("containers.onnx"))
        maps = model((parts = [Float32[1, 2], Float32[3, 4]],)).maps
        @test maps == [Dict(20 => 1, 10 => 2), Dict(20 => 3, 10 => 4)]
    end

    @testset "one model serves 10,000 calls from $(Threads.nthreads()) threads" begin
        model = matmul()
        products = Vector{Matrix{Float32}}(undef, 10_000)
        Threads.@threads for call in eachindex(products)
            products[call] = model((a = A .* call, b = B)).product
        end
        @test products == [PRODUCT .* call for call in eachindex(products)]
    end

    @testset "release gives the memory back" begin
        table_bytes = 4 * 2^26
        model = load_inference(testdatapath("table.onnx"))
        @test model((index = 5,)).entry == fill(1)
        loaded = resident_bytes()
        release(model)
        @test loaded - resident_bytes() > 0.9 * table_bytes
        @test release(model) === nothing
        @test_throws "has been released" model((index = 5,))
    end

    @testset "release lets the calls in progress end" begin
        model = matmul()
        started = Threads.Atomic{Int}(0)
        tasks = map(1:4) do _
            Threads.@spawn try
                while model((a = A, b = B)).product == PRODUCT
                    Threads.atomic_add!(started, 1)
                    yield()
                end
            catch error
                error
            end
        end
        timedwait(() -> started[] > 100, 60)
        release(model)
        @test all(error -> error isa ArgumentError, fetch.(tasks))
    end

    @testset "options and errors" begin
        options = (backend = "reference", seed = 3)
        @test matmul(; provider_options = options, threads = 1)((a = A, b = B)).product == PRODUCT
        @test_throws "no back end 'tpu'" matmul(; provider_options = Dict("backend" => "tpu"))
        @test_throws "no option colour" matmul(; provider_options = (colour = 1,))
        @test_throws "no provider 'ROCM'" matmul(; execution_provider = :rocm)
        @test_throws "device_id must be a whole number" matmul(;
            execution_provider = :cuda, provider_options = (device_id = "first",))
        @test_throws "does not exist" load_inference("absent.onnx")
        model = matmul()
        @test_throws "input 'b' is missing" model((a = A,))
        @test_throws "float64[2, 3]" model((a = Float64.(A), b = B))
        @test_throws "no tensors of Int128" model((a = Int128.(A), b = B))
        @test_throws "MatMul" model((a = A, b = A))
    end

    @testset "test data binds by the name inside a file" begin
        folder = testdatapath("matmul")
        inputs, outputs = @test_logs (:warn, r"input_0.pb.* holds \"b\"") (:warn, r"input_1.pb") begin
            load_test_data(folder)
        end
        @test inputs == Dict("a" => A, "b" => B)
        @test matmul()(inputs) == outputs
        mktempdir() do parent
            set = mkdir(joinpath(parent, "set"))
            @test_throws "holds no input_N.pb" load_test_data(set)
            write(joinpath(set, "input_0.pb"), "\x0a\xff")
            @test_throws "holds no tensor" load_test_data(set)
        end
    end

    @testset "the C API" begin
        api = GetApi()
        env = CreateEnv(api; name = "test")
        session = CreateSession(api, env, testdatapath(), CreateSessionOptions(api))
        release(env)
        memory = CreateCpuMemoryInfo(api)
        @test SessionGetInputName(api, session, 0, CreateAllocator(api, session, memory)) == "input"
        tensor = CreateTensorWithDataAsOrtValue(api, memory, Float32[1, 2, 3, 4, 5, 6], (2, 3))
        options = CreateRunOptions(api)
        (output,) = Run(api, session, options, ["input"], [tensor], ["output"])
        RunOptionsSetTerminate(api, options)
        @test_throws "cancelled" Run(api, session, options, ["input"], [tensor], ["output"])
        release(session)
        @test GetTensorMutableData(api, output) == [2 3 4; 5 6 7]
        @test_throws "has been released" SessionGetInputCount(api, session)
        @test_throws OrtException CreateTensorWithDataAsOrtValue(api, memory, Float32[1], (2, 3))
    end
end
