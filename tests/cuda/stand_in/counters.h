// What the stand-in has been asked to do, for tests to read.
#pragma once

#include <cstdint>

namespace stand_in {

struct Counters {
  // Now.
  std::int64_t bytes_held = 0;
  /// References to contexts, modules, streams and graphs.
  std::int64_t objects_held = 0;
  // So far.
  std::int64_t bytes_uploaded = 0;
  std::int64_t kernel_launches = 0;
  std::int64_t large_tile_launches = 0;
  std::int64_t graph_launches = 0;
};

[[gnu::visibility("default")]] Counters counters();

}  // namespace stand_in
