// For tests of file readers: encodes protobuf fields, damages files, and checks error messages.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/function_ref.h"

namespace samebit::testing {

std::string number_field(int number, std::int64_t value);
std::string bytes_field(int number, const std::string& bytes);

/// Succeeds if `action` throws an Error whose message holds `part`.
::testing::AssertionResult error_of(FunctionRef<void()> action, std::string_view part);

/// Reads every truncation of `bytes` and some thousand seeded mutations, and returns how many gave
/// an Error. Any other exception passes through.
int for_each_damaged(const std::string& bytes, FunctionRef<void(const std::string&)> read);

}  // namespace samebit::testing
