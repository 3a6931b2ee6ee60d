// usage: client MODEL
// Asks for the GPU in each way that ONNX Runtime has, and prints what came of it. A limit that is
// too low shows that the options have arrived.
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <iostream>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" OrtStatus* OrtSessionOptionsAppendExecutionProvider_CUDA(OrtSessionOptions*, int);

int main(int /*count*/, char** arguments) {
  const Ort::Env environment;
  const auto load = [&](const auto& configure) {
    try {
      Ort::SessionOptions options;
      configure(options);
      const Ort::Session session(environment, arguments[1], options);
      std::cout << "loaded\n";
    } catch (const Ort::Exception& error) {
      std::cout << error.what() << '\n';
    }
  };
  std::cout << Ort::GetAvailableProviders().front() << '\n';

  Ort::CUDAProviderOptions pairs;
  pairs.Update(
      {{"device_id", "1"}, {"gpu_mem_limit", "100"}, {"cudnn_conv_use_max_workspace", "1"}});
  std::cout << pairs.GetCUDAProviderOptionsAsString() << '\n';
  load([&](Ort::SessionOptions& options) { options.AppendExecutionProvider_CUDA_V2(*pairs); });

  OrtCUDAProviderOptions fields;
  fields.gpu_mem_limit = 100;
  load([&](Ort::SessionOptions& options) { options.AppendExecutionProvider_CUDA(fields); });
  load([](Ort::SessionOptions& options) {
    options.AppendExecutionProvider("CUDA", {{"gpu_mem_limit", "100"}});
  });
  for (const int device : {7, 0}) {
    load([&](Ort::SessionOptions& options) {
      Ort::ThrowOnError(OrtSessionOptionsAppendExecutionProvider_CUDA(options, device));
    });
  }
}
