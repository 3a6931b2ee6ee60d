// Reads an input from CSV or other text. Such a file has no type and only two axes, so both come
// from what the model declares.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "samebit/model_info.h"

namespace samebit::formats {

/// Adds to `notes` what it leaves out.
Tensor parse_table(std::string_view bytes, const ValueInfo& input, std::vector<std::string>& notes);

}  // namespace samebit::formats
