// usage: embed MODEL OUTPUT TOKEN...
// Like each program in the folders beside this one, it writes the first output's bytes to a file
// and prints the map of its process, which shows whose library ran.
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <array>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  std::vector<std::int64_t> tokens;
  for (int index = 3; index < argc; ++index) {
    tokens.push_back(std::stoll(argv[index]));
  }
  std::vector<std::int64_t> mask(tokens.size(), 1);
  std::vector<std::int64_t> segments(tokens.size(), 0);

  const Ort::Env environment(ORT_LOGGING_LEVEL_WARNING, "embed");
  Ort::SessionOptions options;
  options.SetIntraOpNumThreads(2).SetGraphOptimizationLevel(ORT_ENABLE_ALL);
  Ort::Session session(environment, argv[1], options);

  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const std::array<std::int64_t, 2> shape = {1, argc - 3};
  std::vector<Ort::Value> inputs;
  for (std::vector<std::int64_t>* row : {&tokens, &mask, &segments}) {
    inputs.push_back(Ort::Value::CreateTensor(memory, row->data(), row->size(), shape.data(), 2));
  }
  const std::array names = {"input_ids", "attention_mask", "token_type_ids"};
  const auto name = session.GetOutputNameAllocated(0, Ort::AllocatorWithDefaultOptions());
  const char* output_name = name.get();
  const auto outputs = session.Run({}, names.data(), inputs.data(), inputs.size(), &output_name, 1);

  std::ofstream(argv[2], std::ios::binary)
      .write(static_cast<const char*>(outputs[0].GetTensorRawData()),
             static_cast<std::streamsize>(outputs[0].GetTensorSizeInBytes()));
  std::cout << std::ifstream("/proc/self/maps").rdbuf();
}
