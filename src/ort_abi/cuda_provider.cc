#include "ort_abi/cuda_provider.h"

#include <algorithm>
#include <limits>

#include "cuda/fusions.h"
#include "ort_abi/allocator.h"

namespace samebit::ort {
namespace {

void use_gpu(OrtSessionOptions& options, int device_id, std::uint64_t memory_limit) {
  cuda::expect_gpu(device_id);
  options.engine.backend = "cuda";
  options.engine.device_id = device_id;
  options.engine.gpu_mem_limit = memory_limit;
}

std::uint64_t number_in(const ConfigEntries& entries, std::string_view key) {
  const char* text = find_entry(entries, key);
  return text == nullptr ? 0 : parse_entry_number(key, text);
}

/// Programs take a failure here to mean that there is no CUDA, as in ONNX Runtime's CPU builds.
std::unique_ptr<OrtCUDAProviderOptionsV2> create_cuda_options() {
  if (!cuda::has_driver()) {
    cuda::expect_gpu(0);
  }
  return std::make_unique<OrtCUDAProviderOptionsV2>();
}

char* cuda_options_as_text(const OrtCUDAProviderOptionsV2& settings, OrtAllocator& allocator) {
  std::vector<std::string> pairs;
  for (const auto& [key, value] : settings.entries) {
    pairs.push_back(message("{}={}", key, value));
  }
  return copy_text(join(pairs, ";"), allocator);
}

}  // namespace

void update_cuda_options(OrtCUDAProviderOptionsV2& settings, const char* const* keys,
                         const char* const* values, std::size_t count) {
  const std::vector<std::string> names = texts_of(keys, count, "a key");
  const std::vector<std::string> texts = texts_of(values, count, "a value");
  for (std::size_t index = 0; index < count; ++index) {
    settings.entries[names[index]] = texts[index];
  }
}

void append_cuda(OrtSessionOptions& options, const OrtCUDAProviderOptionsV2& settings) {
  const std::uint64_t device_id = std::min<std::uint64_t>(number_in(settings.entries, "device_id"),
                                                          std::numeric_limits<int>::max());
  use_gpu(options, static_cast<int>(device_id), number_in(settings.entries, "gpu_mem_limit"));
}

void install_cuda_provider(OrtApi& api) {
  define<&OrtApi::CreateCUDAProviderOptions>(api, create_cuda_options);
  define<&OrtApi::ReleaseCUDAProviderOptions>(api, destroy<OrtCUDAProviderOptionsV2>);
  define<&OrtApi::UpdateCUDAProviderOptions>(api, update_cuda_options);
  define<&OrtApi::GetCUDAProviderOptionsAsString>(api, cuda_options_as_text);
  define<&OrtApi::SessionOptionsAppendExecutionProvider_CUDA_V2>(api, append_cuda);
  define<&OrtApi::SessionOptionsAppendExecutionProvider_CUDA>(
      api, [](OrtSessionOptions& options, const OrtCUDAProviderOptions& settings) {
        use_gpu(options, settings.device_id, settings.gpu_mem_limit);
      });
}

}  // namespace samebit::ort
