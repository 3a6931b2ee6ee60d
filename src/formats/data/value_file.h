// Files of inputs and outputs. What a file holds decides its format, and its name only where the
// content leaves that open.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "base/function_ref.h"
#include "formats/data/zip.h"
#include "samebit/model_info.h"

namespace samebit::formats {

/// Reads the value of `input` from an .npy, .pb, JSON or CSV file, or from an .npz archive that
/// holds either one array or one of that name.
Value read_value(const std::filesystem::path& path, const ValueInfo& input,
                 std::vector<std::string>& notes);

/// Reads an .npz archive or a JSON object. `declaration_of` gives what a name stands for, or null
/// to leave it out, or throws.
std::vector<NamedValue> read_values(
    const std::filesystem::path& path,
    FunctionRef<const ValueInfo*(const std::string& name)> declaration_of);

/// The items of a sequence `s` are saved as `s.0`, `s.1` and so on, a map `m` as `m.keys` and
/// `m.values`, and an empty optional not at all.
void write_npz(const std::filesystem::path& path, std::span<const NamedValue> values);

}  // namespace samebit::formats
