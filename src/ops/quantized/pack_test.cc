#include <cstdint>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(Pack, PutsLowBitsFirstAndUnpackUndoesIt) {
  struct Case {
    Attributes attributes;
    Tensor codes;
    Tensor words;
    std::int64_t count;
  };
  const std::vector<Case> cases = {
      {{{"bits", 3}}, uint8s({8}, {0, 1, 2, 3, 4, 5, 6, 7}), uint8s({3}, {136, 198, 250}), 8},
      {{{"bits", 5}}, uint8s({2, 3}, {1, 2, 3, 31, 0, 16}), uint8s({2, 2}, {65, 12, 31, 64}), 3},
      {{{"bits", 5}, {"axis", 0}},
       uint8s({3, 2}, {1, 31, 2, 0, 3, 16}),
       uint8s({2, 2}, {65, 31, 12, 64}),
       3},
      {{{"bits", 5}}, uint8s({3}, {1, 2, 3}), uint32s({1}, {3137}), 3},
      {{{"bits", 5}}, uint8s({2, 0}, {}), uint8s({2, 0}, {}), 0},
      {{{"radix", 3}, {"group_size", 5}},
       uint8s({7}, {0, 1, 2, 0, 1, 1, 2}),
       uint8s({2}, {102, 7}),
       7},
      {{{"radix", 256}, {"group_size", 7}},
       uint8s({8}, {1, 2, 3, 4, 5, 6, 255, 8}),
       uint32s({4}, {0x04030201, 0x08FF0605, 0, 0}),
       8},
  };
  for (const auto& [attributes, codes, words, count] : cases) {
    Attributes with_type = attributes;
    with_type.set("output_type", static_cast<std::int64_t>(words.type()));
    expect_outputs({
        {"Pack", 29, with_type, {codes}, {words}},
        {"Unpack", 29, attributes, {words, int64s({}, {count})}, {codes}},
    });
  }
}

TEST(Unpack, IgnoresPadding) {
  expect_outputs({{"Unpack",
                   29,
                   {{"bits", 3}},
                   {uint8s({1}, {255}), int64s({}, {2})},
                   {uint8s({2}, {7, 7})}}});
}

TEST(Pack, ChecksAttributesLengthsAndCodes) {
  const Tensor byte = uint8s({1}, {243});
  const Attributes ternary = {{"radix", 3}, {"group_size", 5}};
  expect_errors({
      {"Pack", 29, {{"radix", 3}}, {byte}, "either the attribute 'bits', or both"},
      {"Pack", 29, {{"bits", 1}, {"radix", 2}}, {byte}, "either the attribute 'bits', or both"},
      {"Pack", 29, {{"bits", 9}}, {byte}, "'bits' is 9, but must be from 1 to 8"},
      {"Pack", 29, {{"radix", 8}, {"group_size", 21}}, {byte}, "must be below 2^63"},
      {"Pack", 29, ternary, {byte}, "holds 243, but codes must be below 3"},
      {"Unpack", 29, ternary, {byte, int64s({}, {5})}, "a group holds 243"},
      {"Unpack", 29, ternary, {byte, int64s({}, {6})}, "6 codes take 2 words"},
      {"Unpack", 29, ternary, {byte, int64s({}, {-1})}, "must be at least 0"},
      {"Unpack",
       29,
       {{"radix", 256}, {"group_size", 5}},
       {byte, int64s({}, {INT64_MAX})},
       "2^63 or more"},
  });
}

}  // namespace
}  // namespace samebit::testing
