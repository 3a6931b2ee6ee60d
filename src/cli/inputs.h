// Reads the values that --input and --data point to, as the types that the model declares.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "samebit/session.h"

namespace samebit::cli {

/// Reads NAME=FILE or NAME=LITERAL.
NamedValue read_assignment(const std::string& assignment, const Session& session,
                           std::vector<std::string>& notes);

/// Reads a file of named values, leaving out the model's outputs, or a test case's folder.
std::vector<NamedValue> read_data(const std::filesystem::path& path, const Session& session,
                                  std::vector<std::string>& notes);

/// The sizes that the given inputs set for the model's named dimensions.
std::map<std::string, std::int64_t> named_sizes(const std::vector<NamedValue>& inputs,
                                                const Session& session);

}  // namespace samebit::cli
