// The kernels' own source, compiled for the CPU: first what it uses of CUDA C++, then all of it.
#include <bit>
#include <cmath>
#include <cstring>
#include <map>

#include "cuda/kernels/arguments.h"
#include "threads.h"

// NOLINTBEGIN(readability-identifier-naming): these names are CUDA's.
#define __device__
#define __forceinline__ inline
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)

namespace {

const stand_in::Coordinates& threadIdx = stand_in::current.thread;
const stand_in::Coordinates& blockIdx = stand_in::current.block;

void __syncthreads() {
  stand_in::wait_for_block();
}

template <class T>
T __shfl_xor_sync(unsigned /*all*/, T value, int distance) {
  return std::bit_cast<T>(
      stand_in::exchange_in_warp(std::bit_cast<std::uint32_t>(value), distance));
}

void __trap() {
  stand_in::reject("a kernel has trapped");
}

int __float_as_int(float value) {
  return std::bit_cast<int>(value);
}

float __int_as_float(int bits) {
  return std::bit_cast<float>(bits);
}

unsigned __umulhi(unsigned a, unsigned b) {
  return static_cast<unsigned>(std::uint64_t{a} * b >> 32U);
}

int __dp4a(int a, int b, int sum) {
  std::int64_t total = sum;
  for (int shift = 0; shift < 32; shift += 8) {
    total += static_cast<std::int8_t>(a >> shift) * static_cast<std::int8_t>(b >> shift);
  }
  return static_cast<int>(total);
}

template <class T>
T* pointer_to(samebit::cuda::Global<T> data) {
  return static_cast<T*>(stand_in::host_pointer(data.address));
}

void* shared_memory() {
  return stand_in::current.shared_memory;
}

}  // namespace
// NOLINTEND(readability-identifier-naming)

#include "cuda/kernels/module.cu"

const stand_in::KernelSource* stand_in::find_kernel(std::string_view name) {
#define SAMEBIT_SOURCE(name, Arguments)                                                           \
  {"samebit_" #name, {sizeof(samebit::cuda::Arguments), [](const void* arguments) {               \
                        samebit_##name(*static_cast<const samebit::cuda::Arguments*>(arguments)); \
                      }}},
  static const auto* const sources =
      new std::map<std::string_view, KernelSource>{SAMEBIT_CUDA_KERNELS(SAMEBIT_SOURCE)};
  const auto found = sources->find(name);
  return found == sources->end() ? nullptr : &found->second;
}
