"""
Runs ONNX models on samebit, with the same bits on every machine.

    model = Samebit.load_inference(Samebit.testdatapath())
    model(Dict("input" => Float32[1 2 3; 4 5 6]))["output"]
"""
module Samebit

export load_inference, input_names, output_names, model_metadata, release, load_test_data, testdatapath

include("CAPI.jl")
using .CAPI

include("model.jl")
include("test_data.jl")

end
