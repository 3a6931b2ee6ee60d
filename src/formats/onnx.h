// Reads ONNX models. Weights are not copied: the tensors point into the file or the bytes.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "graph/model.h"

namespace samebit::formats {

/// Maps the file, and any external data beside it.
Model read_model(const std::filesystem::path& path);

/// Copies the bytes once. External data is looked for in `data_folder`, and refused without one.
Model parse_model(std::span<const std::byte> bytes, const std::filesystem::path& data_folder = {});

}  // namespace samebit::formats
