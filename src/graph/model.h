// A model as it was read: its graph, its metadata, and the files that it came from.
#pragma once

#include <string>
#include <vector>

#include "base/os.h"
#include "graph/graph.h"
#include "samebit/model_info.h"

namespace samebit {

/// A file of external data, as it was when it was read.
struct DataFile {
  /// The relative path, as the model gives it.
  std::string location;
  os::FileStamp stamp;
};

struct Model {
  Graph graph;
  ModelMetadata metadata;
  /// The file's path, for messages. Empty for a model that came from memory.
  std::string path;
  std::vector<DataFile> data_files;
};

}  // namespace samebit
