// The cuda back end: fusions that claim the heavy operators for kernels of our own on a GPU. In a
// build without nvcc, absent.cc defines these functions, and they report that there is no GPU.
#pragma once

#include <cstdint>

#include "fuse/backend.h"

namespace samebit::cuda {

/// Whether NVIDIA's driver library loads. This does not start the driver, so a fork is still safe.
bool has_driver();

/// Whether GPU 0 can be used.
bool has_gpu();

/// Throws, saying what is missing, unless that GPU can be used.
void expect_gpu(int device_id);

/// Throws as expect_gpu() does. A `memory_limit` of 0 is none.
FusionTable fusion_table(int device_id, std::uint64_t memory_limit);

}  // namespace samebit::cuda
