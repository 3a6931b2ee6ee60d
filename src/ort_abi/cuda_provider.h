// CUDAExecutionProvider's options, in each of the forms that programs give them.
#pragma once

#include "ort_abi/options.h"

/// All but `device_id` and `gpu_mem_limit` are kept, and have no effect.
struct OrtCUDAProviderOptionsV2 {
  samebit::ConfigEntries entries;
};

namespace samebit::ort {

void update_cuda_options(OrtCUDAProviderOptionsV2& settings, const char* const* keys,
                         const char* const* values, std::size_t count);

/// Throws if that GPU cannot be used, so that a program can go on without it.
void append_cuda(OrtSessionOptions& options, const OrtCUDAProviderOptionsV2& settings);

void install_cuda_provider(OrtApi& api);

}  // namespace samebit::ort
