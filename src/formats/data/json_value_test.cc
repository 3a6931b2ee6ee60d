#include "formats/data/json_value.h"

#include <gtest/gtest.h>

#include "formats/data/json.h"
#include "testing/file_bytes.h"

namespace samebit::formats {
namespace {

using enum ElementType;
using testing::error_of;

struct Case {
  ElementType type;
  std::string text;
  std::string expected;
};

Tensor read(const Case& entry) {
  return value_from_json(parse_json(entry.text), Type::tensor(entry.type)).tensor();
}

TEST(JsonValue, ConvertsExactlyOrToTheNearestFloat) {
  const Case cases[] = {
      {kInt64, "[9007199254740993, -9223372036854775808]",
       "[9007199254740993,-9223372036854775808]"},
      {kUInt64, "18446744073709551615", "18446744073709551615"},
      {kInt64, "[3.0, 1.2e+1, 0.0, 9007199254740993.0]", "[3,12,0,9007199254740993]"},
      {kInt4, "[-8, 7]", "[-8,7]"},
      {kBool, "[True, false, 1, 0]", "[true,false,true,false]"},
      {kFloat32, "[-0, NaN, -Infinity, 1e-60]", R"([-0.0,"nan","-inf",0.0])"},
      // Just above the tie between 1 and its neighbour, by less than a double can hold.
      {kFloat32, "1.00000005960464477539062500001", "1.0000001"},
      {kFloat16, "[2049, 65504]", "[2048.0,65504.0]"},
      {kComplex64, "[[1, 2]]", "[[1.0,2.0]]"},
      {kString, R"(["nan \" True", "é\u001b"])", R"(["nan \" True","\u00e9\u001b"])"},
      {kFloat32, "\xEF\xBB\xBF[[], []]\r\n", "[[],[]]"},
  };
  for (const Case& entry : cases) {
    EXPECT_EQ(to_line(tensor_to_json(read(entry))), entry.expected);
  }
}

TEST(JsonValue, NarrowsNothing) {
  const Case cases[] = {
      {kUInt8, "[[1, 256]]", "at [0, 1], '256' does not fit uint8"},
      {kUInt8, "-1", "from 0 to 255"},
      {kInt64, "9223372036854775808", "does not fit int64"},
      {kInt32, "1.5", "whole numbers"},
      {kInt32, "1.00000000000000000001", "whole numbers"},
      {kBool, "2", "does not fit bool"},
      {kFloat32, "1e39", "range of float32"},
      {kFloat16, "65520", "range of float16"},
      {kFloat8E4M3FN, "inf", "range of float8_e4m3fn"},
      {kFloat32, "[true]", "not of type float32"},
      {kFloat32, "[null]", "not of type float32"},
      {kFloat32, R"(["1"])", "not of type float32"},
      {kString, "1", "not of type string"},
      {kFloat32, "[[1, 2], [3]]", "ragged"},
      {kFloat32, "[1, [2]]", "ragged"},
      {kFloat32, "[1 2]", "not JSON"},
      {kFloat32, R"({"a": 1, "a": 2})", "'a' comes twice"},
      {kFloat32, std::string(100000, '['), "nested 129 deep"},
  };
  for (const Case& entry : cases) {
    EXPECT_TRUE(error_of([&] { read(entry); }, entry.expected));
  }
}

TEST(JsonValue, ReadsSequencesMapsAndOptionals) {
  const Type map = {Type::Kind::kMap, kInt64, {Type::tensor(kFloat32)}};
  const Type sequence = {Type::Kind::kSequence, kUndefined, {map}};
  const Type optional = {Type::Kind::kOptional, kUndefined, {sequence}};
  const Value value = value_from_json(parse_json(R"([{"7": 0.5}])"), optional);
  EXPECT_EQ(value.sequence().at(0).map().keys.elements<std::int64_t>()[0], 7);
  EXPECT_EQ(value.sequence().at(0).map().values.elements<float>()[0], 0.5F);
  EXPECT_TRUE(value_from_json(parse_json("null"), optional).is_none());
}

TEST(JsonValue, DamagedTextLoadsOrGivesAnError) {
  const auto read_text = [](const std::string& text) { read({kInt16, text}); };
  EXPECT_GT(testing::for_each_damaged("[[1, -2.50e1], [300, 4E+2]]", read_text), 0);
}

}  // namespace
}  // namespace samebit::formats
