// A graph with what its file says about it.
#pragma once

#include <functional>
#include <string>

#include "graph/graph.h"
#include "samebit/model_info.h"

namespace samebit {

struct Model {
  Graph graph;
  ModelMetadata metadata;
  /// The file's path, for messages. Empty for a model that came from memory.
  std::string path;
  /// Tells the system that the mapped pages read so far may go, once the weights in them are
  /// packed. They stay readable. Empty for a model that maps no file.
  std::function<void()> release_pages;
};

}  // namespace samebit
