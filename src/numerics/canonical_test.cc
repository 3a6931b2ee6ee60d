#include "numerics/canonical.h"

#include <gtest/gtest.h>

#include <cstring>
#include <vector>

namespace samebit::numerics {
namespace {

struct NanCase {
  ElementType type;
  std::size_t part_size;
  std::uint64_t canonical;
  std::vector<std::uint64_t> nans;
  std::vector<std::uint64_t> others;
};

const std::vector<NanCase> kCases = {
    {ElementType::kFloat32, 4, 0x7FC00000, {0x7F800001, 0xFFC00000}, {0xFF800000, 0x80000000}},
    {ElementType::kComplex64, 4, 0x7FC00000, {0xFFFFFFFF}, {0x7F800000}},
    {ElementType::kFloat64, 8, 0x7FF8ULL << 48, {0xFFF0000000000001}, {0xFFF0ULL << 48}},
    {ElementType::kComplex128, 8, 0x7FF8ULL << 48, {0xFFF8ULL << 48}, {0x7FF0ULL << 48}},
    {ElementType::kFloat16, 2, 0x7E00, {0x7C01, 0xFE00}, {0x7C00, 0xFC00}},
    {ElementType::kBFloat16, 2, 0x7FC0, {0x7F81, 0xFFC0}, {0xFF80, 0x7E00}},
    {ElementType::kFloat8E4M3FN, 1, 0x7F, {0xFF}, {0x7E, 0xFE}},
    {ElementType::kFloat8E5M2, 1, 0x7E, {0x7D, 0xFE}, {0x7C, 0xFC}},
    {ElementType::kFloat8E4M3FNUZ, 1, 0x80, {}, {0x7F, 0xFF}},
    {ElementType::kInt32, 4, 0, {}, {0xFFC00000}},
};

/// Canonicalizes 37 zeros, but for `bits` in the last part of the last, and returns that part.
std::uint64_t after_canonicalizing(const NanCase& row, std::uint64_t bits) {
  Tensor tensor(row.type, {37});
  std::memset(tensor.data(), 0, tensor.byte_size());
  void* last = static_cast<char*>(tensor.data()) + tensor.byte_size() - row.part_size;
  std::memcpy(last, &bits, row.part_size);
  const bool announced = has_noncanonical_nan(tensor);
  canonicalize_nans(tensor);
  std::uint64_t result = 0;
  std::memcpy(&result, last, row.part_size);
  EXPECT_EQ(announced, result != bits);
  return result;
}

TEST(CanonicalizeNans, ChangesEveryNanAndNothingElse) {
  for (const NanCase& row : kCases) {
    SCOPED_TRACE(name_of(row.type));
    EXPECT_EQ(after_canonicalizing(row, row.canonical), row.canonical);
    for (const std::uint64_t bits : row.nans) {
      EXPECT_EQ(after_canonicalizing(row, bits), row.canonical);
    }
    for (const std::uint64_t bits : row.others) {
      EXPECT_EQ(after_canonicalizing(row, bits), bits);
    }
  }
}

}  // namespace
}  // namespace samebit::numerics
