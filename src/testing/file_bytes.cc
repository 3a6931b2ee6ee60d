#include "testing/file_bytes.h"

#include <random>

#include "samebit/error.h"

namespace samebit::testing {
namespace {

constexpr int kMutations = 5000;

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7U) {
    bytes += static_cast<char>(value | 0x80U);
  }
  return bytes + static_cast<char>(value);
}

}  // namespace

std::string number_field(int number, std::int64_t value) {
  return varint(std::uint64_t{8} * number) + varint(static_cast<std::uint64_t>(value));
}

std::string bytes_field(int number, const std::string& bytes) {
  return varint(std::uint64_t{8} * number + 2) + varint(bytes.size()) + bytes;
}

::testing::AssertionResult error_of(FunctionRef<void()> action, std::string_view part) {
  try {
    action();
  } catch (const Error& error) {
    const bool has_part = std::string_view(error.what()).find(part) != std::string_view::npos;
    return ::testing::AssertionResult(has_part) << "the message is: " << error.what();
  }
  return ::testing::AssertionFailure() << "nothing was thrown, where expected: " << part;
}

int for_each_damaged(const std::string& bytes, FunctionRef<void(const std::string&)> read) {
  int errors = 0;
  const auto attempt = [&](const std::string& damaged) {
    try {
      read(damaged);
    } catch (const Error&) {
      ++errors;
    }
  };
  for (std::size_t length = 0; length < bytes.size(); ++length) {
    attempt(bytes.substr(0, length));
  }
  std::mt19937 random(1);  // NOLINT(cert-*): the same mutations in every run.
  for (int mutation = 0; mutation < kMutations; ++mutation) {
    std::string damaged = bytes;
    for (int change = 0; change <= mutation % 3; ++change) {
      const std::size_t place = random() % damaged.size();
      damaged[place] = static_cast<char>(random());
    }
    attempt(damaged);
  }
  return errors;
}

}  // namespace samebit::testing
