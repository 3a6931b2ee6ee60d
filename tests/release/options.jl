# The released options of Samebit.jl that its own tests do not use. `make test-clients` runs this.
using Test
using Samebit

@testset "released options reach the library" begin
    path = testdatapath()
    @test_throws "target 'abacus'" load_inference(
        path; execution_provider = :cpu, provider_options = (target = "abacus",))
    @test_throws "gpu_mem_limit must be a whole number" load_inference(
        path; execution_provider = :cuda, provider_options = (gpu_mem_limit = "all",))
end
