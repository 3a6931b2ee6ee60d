// Lays out buffers in one block of memory, so that those never in use together share it.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace samebit {

struct Lifetime {
  std::size_t size = 0;
  /// The first and the last kernel that use the buffer.
  std::size_t first = 0;
  std::size_t last = 0;
};

struct ArenaLayout {
  /// One for each buffer, each a multiple of kAlignment.
  std::vector<std::size_t> offsets;
  std::size_t size = 0;
};

ArenaLayout lay_out_arena(std::span<const Lifetime> buffers);

}  // namespace samebit
