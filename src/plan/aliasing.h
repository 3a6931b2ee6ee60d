// Decides where a binding's buffers lie. Those that a kernel updates in place become one, and those
// that are never in use together share an arena.
#pragma once

#include <cstddef>
#include <span>

#include "plan/arena.h"
#include "plan/binding.h"

namespace samebit {

/// A launch that may be given one buffer for its `source` and its `target`.
struct InPlaceUpdate {
  std::size_t launch;
  std::size_t source;
  std::size_t target;
  std::size_t size;
};

/// Gives each arena buffer its offset, and fills in the arenas' sizes and the uses of inputs and
/// outputs. `lifetimes` has one for each buffer, and `updates` are in the order of their launches.
void place_buffers(Binding& binding, std::span<Lifetime> lifetimes,
                   std::span<const InPlaceUpdate> updates);

}  // namespace samebit
