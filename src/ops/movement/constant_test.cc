#include <array>
#include <cstring>
#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

template <class T>
std::vector<Tensor> scalars(T start, T limit, T delta) {
  return {Tensor::of<T>({}, {start}), Tensor::of<T>({}, {limit}), Tensor::of<T>({}, {delta})};
}

TEST(Constant, TakesItsValueInEveryForm) {
  const Tensor halves = from_bits(ElementType::kFloat16, {2}, {0x3C00, 0x0001});
  const std::vector<std::string> words = {"a", ""};
  expect_outputs({
      {"Constant", 1, {{"value", counting({2, 2})}}, {}, {counting({2, 2})}},
      {"Constant", 9, {{"value", halves}}, {}, {halves}},
      {"Constant", 11, {{"sparse_value", list({0, 7})}}, {}, {list({0, 7})}},
      {"Constant", 12, {{"value_int", kLowest}}, {}, {int64s({}, {kLowest})}},
      {"Constant", 12, {{"value_ints", Ints{}}}, {}, {list({})}},
      {"Constant", 12, {{"value_float", -0.0F}}, {}, {floats({}, {-0.0F})}},
      {"Constant", 12, {{"value_floats", std::vector<float>{1, 2}}}, {}, {counting({2})}},
      {"Constant",
       12,
       {{"value_string", std::string("a")}},
       {},
       {Tensor::of<std::string>({}, {"a"})}},
      {"Constant", 12, {{"value_strings", words}}, {}, {Tensor::of({2}, words)}},
  });
  expect_errors({
      {"Constant", 12, {}, {}, "exactly one value attribute, but has 0"},
      {"Constant", 12, {{"value_int", 1}, {"value_float", 1.0F}}, {}, "but has 2"},
  });
}

TEST(ConstantOfShape, FillsWithItsValueOrElseFloatZero) {
  const auto halves = [](Shape shape) {
    return from_bits(ElementType::kBFloat16, std::move(shape), {0x3F80, 0x3F80});
  };
  expect_outputs({
      {"ConstantOfShape", 9, {}, {list({1, 2})}, {floats({1, 2}, {0, 0})}},
      {"ConstantOfShape", 9, {{"value", list({7})}}, {list({3})}, {list({7, 7, 7})}},
      {"ConstantOfShape", 9, {{"value", list({7})}}, {list({})}, {int64s({}, {7})}},
      {"ConstantOfShape", 20, {{"value", halves({1})}}, {list({2})}, {halves({2})}},
      {"ConstantOfShape", 9, {}, {list({2, 0})}, {counting({2, 0})}},
  });
  expect_errors({
      {"ConstantOfShape", 9, {}, {list({2, -1})}, "[2, -1], but must have no negative entry"},
      {"ConstantOfShape", 9, {}, {list({kHighest, 2})}, "too many elements"},
      {"ConstantOfShape", 9, {{"value", list({})}}, {list({1})}, "one element, but is int64[0]"},
  });
}

TEST(Constant, ReadsAMisalignedAttribute) {
  alignas(8) std::array<std::byte, 9> bytes{};
  std::memcpy(&bytes[1], &kHighest, sizeof(kHighest));
  const Tensor value = Tensor::borrow(ElementType::kInt64, {1}, &bytes[1]);
  expect_outputs({
      {"Constant", 9, {{"value", value}}, {}, {list({kHighest})}},
      {"ConstantOfShape", 9, {{"value", value}}, {list({2})}, {list({kHighest, kHighest})}},
  });
}

TEST(Range, CountsIntegersExactly) {
  constexpr std::int64_t kLarge = (std::int64_t{1} << 60) + 1;
  expect_outputs({
      {"Range", 11, {}, scalars<std::int64_t>(3, 9, 3), {list({3, 6})}},
      {"Range",
       11,
       {},
       scalars<std::int32_t>(10, 5, -2),
       {Tensor::of<std::int32_t>({3}, {10, 8, 6})}},
      {"Range",
       11,
       {},
       scalars<std::int16_t>(-30000, 32767, 30000),
       {Tensor::of<std::int16_t>({3}, {-30000, 0, 30000})}},
      {"Range", 11, {}, scalars<std::int64_t>(5, 0, 1), {list({})}},
      {"Range", 11, {}, scalars(kLarge, kLarge + 2, std::int64_t{1}), {list({kLarge, kLarge + 1})}},
      {"Range", 11, {}, scalars(kLowest, kHighest, kHighest), {list({kLowest, -1, kHighest - 1})}},
      {"Range", 11, {}, scalars(kHighest, kLowest, kLowest), {list({kHighest, -1})}},
  });
}

TEST(Range, DoesNotAccumulateRoundingErrors) {
  // Adding 1 to the float32 2^24 leaves it unchanged.
  constexpr float kStart = 0x1p24F;
  const auto half = [](std::uint64_t bits) { return from_bits(ElementType::kFloat16, {}, {bits}); };
  expect_outputs({
      {"Range",
       11,
       {},
       scalars(kStart, kStart + 4, 1.0F),
       {floats({4}, {kStart, kStart, kStart + 2, kStart + 4})}},
      {"Range", 11, {}, scalars(1.0, 0.1, -0.5), {doubles({2}, {1, 0.5})}},
      {"Range", 11, {}, scalars(1.0, 0.0, 0.5), {doubles({0}, {})}},
      {"Range",
       27,
       {{"stash_type", 1}},
       {half(0), half(0x4000), half(0x3C00)},
       {from_bits(ElementType::kFloat16, {2}, {0, 0x3C00})}},
  });
}

TEST(Range, RefusesARangeWithoutALength) {
  expect_errors({
      {"Range", 11, {}, scalars(0, 5, 0), "'delta' is 0, so the range from 0 to 5 has no length"},
      {"Range", 11, {}, scalars(0.0F, kInfinity, 1.0F), "from 0 to inf cannot be counted"},
      {"Range", 11, {}, scalars(0.0F, 1.0F, kNan), "cannot be counted"},
      {"Range", 11, {}, scalars(kLowest, kHighest, std::int64_t{1}), "cannot be counted"},
      {"Range", 11, {}, {list({0}), list({}), list({1})}, "'limit' must have one element"},
      {"Range", 11, {}, {list({0}), counting({}), list({1})}, "is float32, but must be int64"},
  });
}

}  // namespace
}  // namespace samebit::testing
