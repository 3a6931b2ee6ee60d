// The C ABI's OrtMemoryInfo and default allocator, and helpers that return results in memory from a
// caller's allocator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "ort_abi/table.h"

struct OrtMemoryInfo {
  std::string name = "Cpu";
  OrtAllocatorType allocator_type = OrtDeviceAllocator;
  int id = 0;
  OrtMemType memory_type = OrtMemTypeDefault;
  OrtMemoryInfoDeviceType device_type = OrtMemoryInfoDeviceType_CPU;
  OrtDeviceMemoryType device_memory_type = OrtDeviceMemoryType_DEFAULT;
  std::uint32_t vendor = 0;
};

namespace samebit::ort {

const OrtMemoryInfo& cpu_memory(OrtAllocatorType allocator_type = OrtDeviceAllocator);

/// Throws unless the CPU can read memory of this kind.
void expect_host_memory(const OrtMemoryInfo& memory);

/// Lives for ever, so releasing it does nothing and what it gave may be freed at any time.
OrtAllocator& default_allocator();

struct Freer {
  OrtAllocator* allocator;
  void operator()(void* block) const { allocator->Free(allocator, block); }
};

/// Memory for a result, which goes back to its allocator unless it is released to the caller.
template <class T>
using Block = std::unique_ptr<T, Freer>;

void* allocate_or_throw(OrtAllocator& allocator, std::size_t size);

/// Null if `count` is 0.
template <class T>
Block<T> allocate(OrtAllocator& allocator, std::size_t count) {
  void* block = count == 0 ? nullptr : allocate_or_throw(allocator, count * sizeof(T));
  return {static_cast<T*>(block), {&allocator}};
}

/// A zero-terminated copy, which the caller frees.
char* copy_text(std::string_view text, OrtAllocator& allocator);

/// An array of such copies, or null if there are none.
char** copy_texts(std::span<const std::string> texts, OrtAllocator& allocator);

}  // namespace samebit::ort
