// libFuzzer's entry points. $SAMEBIT_FUZZ_TARGET names the target.
#include <algorithm>
#include <cstdint>
#include <stdexcept>

#include "base/system.h"
#include "targets.h"

namespace samebit::fuzz {
namespace {

const Target& chosen_target() {
  static const Target target = [] {
    set_small_limits();
    const auto found = std::ranges::find(
        all_targets(), environment_variable("SAMEBIT_FUZZ_TARGET").value_or("graph"),
        &Target::name);
    if (found == all_targets().end()) {
      throw std::invalid_argument("SAMEBIT_FUZZ_TARGET names no target");
    }
    return *found;
  }();
  return target;
}

std::string_view view_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

std::size_t deliver(std::string_view bytes, std::uint8_t* place, std::size_t room) {
  return bytes.size() > room ? 0 : std::ranges::copy(bytes, place).out - place;
}

}  // namespace

// NOLINTBEGIN(*-identifier-naming): libFuzzer's names.
extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  chosen_target().run(view_of(data, size));
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room,
                                    unsigned seed) {
  if (chosen_target().name != "graph" || seed % 16 == 0) {
    return LLVMFuzzerMutate(data, size, room);
  }
  return deliver(mutate_graph(view_of(data, size), {}, seed), data, room);
}

std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* data, std::size_t size,
                                      const std::uint8_t* other, std::size_t other_size,
                                      std::uint8_t* place, std::size_t room, unsigned seed) {
  if (chosen_target().name != "graph") {
    std::string joined(view_of(data, seed % (size + 1)));
    joined += view_of(other, other_size).substr((seed >> 16U) % (other_size + 1));
    return deliver(joined, place, room);
  }
  // Each of these is offered as often as a mutation, and most are refused for a wrong type.
  return deliver(
      mutate_graph(view_of(data, size), seed % 4 == 0 ? view_of(other, other_size) : "", seed),
      place, room);
}
}
// NOLINTEND(*-identifier-naming)

}  // namespace samebit::fuzz
