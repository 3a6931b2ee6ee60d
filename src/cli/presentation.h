// Shows values, sizes and tables to people and to programs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "formats/data/json_type.h"
#include "samebit/value.h"

namespace samebit::cli {

/// Lines that give a small value in full, and the statistics and first elements of a large one.
std::string show_value(const NamedValue& named);

/// As show_value(), but as a JSON object.
formats::Json value_to_json(const NamedValue& named);

/// Such as "1.5 MiB".
std::string show_bytes(std::uint64_t bytes);

using Row = std::vector<std::string>;

/// Indented lines with aligned columns, of which the first `numeric_columns` are set to the right.
std::string show_table(const std::vector<Row>& rows, std::size_t numeric_columns = 0);

}  // namespace samebit::cli
