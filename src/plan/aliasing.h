// Decides where a binding's buffers lie. A kernel that updates in place gets one buffer for its
// input and output, and buffers that are never in use together share memory in an arena.
#pragma once

#include <cstddef>
#include <span>

#include "plan/arena.h"
#include "plan/binding.h"

namespace samebit {

/// A kernel whose `target` buffer, of `size` bytes, may take over the memory of its `source`.
struct InPlaceUpdate {
  std::size_t launch;
  std::size_t source;
  std::size_t target;
  std::size_t size;
  /// See Binder::allow_cache_in_place.
  bool is_cache;
};

/// Gives each arena buffer its offset, and fills in the arenas' sizes and the uses of inputs and
/// outputs. `lifetimes` has one for each buffer, and `updates` are in the order of their launches.
void place_buffers(Binding& binding, std::span<Lifetime> lifetimes,
                   std::span<const InPlaceUpdate> updates);

}  // namespace samebit
