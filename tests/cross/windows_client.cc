// usage: windows_client MODEL X
// A Windows program for ONNX Runtime. It prints the bits of the output y for one number x.
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <array>
#include <bit>
#include <cstdint>
#include <iostream>
#include <string>

int wmain(int /*count*/, ORTCHAR_T** arguments) {
  const Ort::Env environment;
  Ort::Session session(environment, arguments[1], Ort::SessionOptions());
  float x = std::stof(arguments[2]);
  const std::array<std::int64_t, 2> shape = {1, 1};
  const Ort::Value input = Ort::Value::CreateTensor(
      Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault), &x, 1, shape.data(), 2);
  const char* input_name = "x";
  const char* output_name = "y";
  const auto outputs = session.Run({}, &input_name, &input, 1, &output_name, 1);
  for (std::size_t index = 0; index < outputs[0].GetTensorSizeInBytes() / sizeof(float); ++index) {
    std::cout << std::bit_cast<std::uint32_t>(outputs[0].GetTensorData<float>()[index]) << '\n';
  }
  return 0;
}
