// Reads models, as .onnx or .ort, whatever their file is called. The weights' tensors point into
// the bytes that were read.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "formats/model/supplies.h"
#include "graph/model.h"

namespace samebit::formats {

/// Copies the file and any external data beside it into memory, or else maps them.
Model read_model(const std::filesystem::path& path, bool copies_files = true,
                 const Supplies& supplies = {});

/// Copies the bytes once. External data is looked for in `data_folder`, and refused without one.
Model parse_model(std::span<const std::byte> bytes, const std::filesystem::path& data_folder = {},
                  bool copies_files = true, const Supplies& supplies = {});

/// As above, without copying the bytes.
Model parse_model(const SharedBytes& bytes, const std::filesystem::path& data_folder = {},
                  bool copies_files = true, const Supplies& supplies = {});

/// Writes a model's bytes to a file, unless the model could not be loaded from there.
void save_model(std::string_view bytes, const std::filesystem::path& path,
                const Supplies& supplies = {});

}  // namespace samebit::formats
