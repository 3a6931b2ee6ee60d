// Runs a grid of GPU threads on one CPU thread. Each has a stack of its own, and runs until it has
// to wait for its warp or its block.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

namespace stand_in {

/// Device addresses have this bit, so that the host faults if it follows one.
inline constexpr std::uint64_t kDeviceBit = std::uint64_t{1} << 54U;

/// Prints why, and aborts: a real GPU would give wrong answers or hang.
[[noreturn]] void reject(std::string_view mistake);

/// Rejects an address that is not the device's.
void* host_pointer(std::uint64_t device_address);

struct Coordinates {
  unsigned x;
};

/// Those of the thread that is running.
struct ThreadView {
  Coordinates thread;
  Coordinates block;
  void* shared_memory;
};
extern ThreadView current;

/// Blocks and threads run first to last in one launch and last to first in the next, and shared
/// memory starts as NaN, so that a missing barrier changes the result.
void run_grid(unsigned blocks, unsigned thread_count, std::size_t shared_bytes,
              const std::function<void()>& kernel);

void wait_for_block();

/// Returns what the lane with this number xor `distance` gave. All of the warp must call it.
std::uint32_t exchange_in_warp(std::uint32_t word, unsigned distance);

struct KernelSource {
  std::size_t argument_size;
  void (*run)(const void* arguments);
};

/// Null if there is none of that name.
const KernelSource* find_kernel(std::string_view name);

}  // namespace stand_in
