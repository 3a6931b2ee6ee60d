// What a model says about itself: its inputs and outputs, and its metadata.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "samebit/export.h"
#include "samebit/value.h"

namespace samebit {

/// A declared dimension: a size, a symbolic name, or neither.
struct Dimension {
  std::optional<std::int64_t> size;
  std::string name;
};

/// A declared input or output.
struct ValueInfo {
  std::string name;
  Type type;
  /// Absent when not even the rank is declared.
  std::optional<std::vector<Dimension>> shape;
};

struct ModelMetadata {
  std::int64_t ir_version = 0;
  std::int64_t model_version = 0;
  std::string producer_name;
  std::string producer_version;
  std::string domain;
  std::string description;
  std::string graph_name;
  std::string graph_description;
  /// Versions by domain. The default domain is "".
  std::map<std::string, std::int64_t> opsets;
  std::map<std::string, std::string> properties;
};

/// Type and shape, such as "int64[batch, 128, ?]".
SAMEBIT_API std::string to_string(const ValueInfo& info);

}  // namespace samebit
