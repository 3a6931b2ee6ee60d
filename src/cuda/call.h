// Builds the launch of a GPU kernel. A step fills in the kernel's structure of arguments when it is
// bound, but gives Addresses for the pointers, which each run resolves just before it launches.
#pragma once

#include <cstddef>
#include <cstring>
#include <vector>

#include "base/index.h"
#include "base/memory.h"
#include "cuda/kernels/arguments.h"
#include "cuda/stream.h"

namespace samebit::cuda {

/// Throws if a size is too large for the kernels' 32-bit arithmetic.
int narrow(Index size);

/// A `value` of 0 counts as 1, since no kernel ever divides by a length of 0.
Divisor divisor(Index value);

/// A kernel, and the shared memory that it needs.
template <class Arguments>
struct Entry {
  int number;
  unsigned shared_bytes = 0;
};

namespace entry {
#define SAMEBIT_NUMBER(name, Arguments) name##_number,
enum Number : std::uint8_t { SAMEBIT_CUDA_KERNELS(SAMEBIT_NUMBER) };
#define SAMEBIT_CONSTANT(name, Arguments) inline constexpr Entry<Arguments> name{name##_number};
SAMEBIT_CUDA_KERNELS(SAMEBIT_CONSTANT)  // NOLINT(*-identifier-naming): the kernels' names.
}  // namespace entry

/// The pointer fields of one structure of arguments, each with the Address that it is to get.
class Pointers {
 public:
  struct Pointer {
    std::ptrdiff_t offset;
    Address address;
  };

  explicit Pointers(const void* arguments) : start_(static_cast<const std::byte*>(arguments)) {}
  Pointers(const Pointers&) = delete;
  Pointers& operator=(const Pointers&) = delete;

  /// `field` must be one of the structure's.
  template <class T>
  void point(Global<T>& field, Address address) {
    pointers_.push_back({reinterpret_cast<const std::byte*>(&field) - start_, address});
  }

 protected:
  std::vector<Pointer> pointers_;

 private:
  const std::byte* start_;
};

template <class Arguments>
class Call : public Arguments, public Pointers {
 public:
  Call() : Arguments{}, Pointers(static_cast<const Arguments*>(this)) {}

  Kernel kernel(Entry<Arguments> entry, Index threads) const {
    const int blocks = narrow(divide_rounding_up<Index>(threads, kBlockThreads));
    return [entry, blocks, given = static_cast<const Arguments&>(*this),
            pointers = pointers_](const Frame& frame) {
      Arguments arguments = given;
      for (const auto& [offset, address] : pointers) {
        const std::uint64_t place = device_address(frame.at<std::byte>(address));
        std::memcpy(reinterpret_cast<std::byte*>(&arguments) + offset, &place, sizeof(place));
      }
      static_cast<Stream*>(frame.queue)
          ->launch(entry.number, blocks, entry.shared_bytes, &arguments);
    };
  }

  void emit(Binder& binder, const char* name, Entry<Arguments> entry, Index threads,
            double flops = 0) const {
    for (const Pointer& pointer : pointers_) {
      binder.use_again(pointer.address);
    }
    binder.emit(name, flops, kernel(entry, threads));
  }
};

}  // namespace samebit::cuda
