// Weights that the caller gives in place of those that a model holds, or keeps in files beside it.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "formats/source.h"
#include "graph/graph.h"

namespace samebit::formats {

class Supplies {
 public:
  /// A model need not have an initializer that is not `required`: one set may serve several models.
  /// Throws if the name has been given before.
  void add_initializer(const std::string& name, Tensor tensor, bool is_required);
  /// The contents of a file of external data, under the relative path that the model gives.
  void add_file(const std::filesystem::path& location, SharedBytes contents);

  /// Throws if the caller's tensor is not of this type and shape.
  std::optional<Tensor> find_initializer(const std::string& name, ElementType type,
                                         const Shape& shape) const;
  const SharedBytes* find_file(const std::filesystem::path& location) const;

  /// Throws if the main graph lacks a required initializer.
  void expect_used_by(const Graph& graph) const;

 private:
  struct Initializer {
    Tensor tensor;
    bool is_required;
  };

  std::map<std::string, Initializer> initializers_;
  std::map<std::filesystem::path, SharedBytes> files_;
};

}  // namespace samebit::formats
