// The cuda back end: kernels of our own for the heavy operators, and the cpu back end for the rest.
// This header is the same in a build without nvcc, whose functions say that they cannot.
#pragma once

#include <cstdint>
#include <memory>

#include "cpu/target.h"
#include "plan/backend.h"

namespace samebit::cuda {

/// Whether NVIDIA's driver library loads. This does not start the driver, so a fork is still safe.
bool has_driver();

/// Whether GPU 0 can be used.
bool has_gpu();

/// Throws, saying what is missing, unless that GPU can be used.
void expect_gpu(int device_id);

/// The same. A `memory_limit` of 0 is none.
std::unique_ptr<Backend> make_backend(const cpu::Target& target, int device_id,
                                      std::uint64_t memory_limit);

}  // namespace samebit::cuda
