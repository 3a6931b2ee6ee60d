#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

using enum ElementType;

Attributes to(ElementType type, Attributes more = {}) {
  more.set("to", static_cast<std::int64_t>(type));
  return more;
}

Tensor reals(const std::vector<float>& elements) {
  return floats({std::ssize(elements)}, elements);
}

Tensor texts(const std::vector<std::string>& elements) {
  return Tensor::of({std::ssize(elements)}, elements);
}

Tensor codes(ElementType type, const std::vector<std::uint64_t>& elements) {
  return from_bits(type, {std::ssize(elements)}, elements);
}

OperatorCase cast(const Tensor& input, const Tensor& output, const Attributes& more = {},
                  int opset = 25) {
  return {"Cast", opset, to(output.type(), more), {input}, {output}};
}

TEST(Cast, TurnsOneIntoOneBetweenEveryPairOfTypes) {
  const std::vector<Tensor> ones = {
      reals({1}),
      doubles({1}, {1}),
      texts({"1"}),
      codes(kFloat16, {0x3C00}),
      codes(kBFloat16, {0x3F80}),
      codes(kFloat8E4M3FN, {0x38}),
      codes(kFloat8E4M3FNUZ, {0x40}),
      codes(kFloat8E5M2, {0x3C}),
      codes(kFloat8E5M2FNUZ, {0x40}),
      codes(kFloat8E8M0, {0x7F}),
      codes(kFloat4E2M1, {0x2}),
      codes(kBool, {1}),
      codes(kInt2, {1}),
      codes(kUInt2, {1}),
      codes(kInt4, {1}),
      codes(kUInt4, {1}),
      codes(kInt8, {1}),
      codes(kUInt8, {1}),
      codes(kInt16, {1}),
      codes(kUInt16, {1}),
      codes(kInt32, {1}),
      codes(kUInt32, {1}),
      codes(kInt64, {1}),
      codes(kUInt64, {1}),
  };
  for (const Tensor& input : ones) {
    for (const Tensor& output : ones) {
      SCOPED_TRACE(to_string(input) + " to " + to_string(output));
      expect_outputs({cast(input, output)});
    }
  }
}

TEST(Cast, TruncatesAndSaturatesFloatsButWrapsIntegers) {
  const Tensor input = reals({-2.9F, 2.9F, 1e20F, -kInfinity, kNan});
  expect_outputs({
      cast(input, Tensor::of<std::int8_t>({5}, {-2, 2, 127, -128, 0})),
      cast(input, Tensor::of<std::uint16_t>({5}, {0, 2, 65535, 0, 0})),
      cast(input, list({-2, 2, INT64_MAX, INT64_MIN, 0})),
      cast(list({200, -129, 0x100000001}), Tensor::of<std::int8_t>({3}, {-56, 127, 1})),
      cast(list({-1}), codes(kUInt64, {UINT64_MAX})),
      cast(codes(kUInt64, {0x8000000000000001}), list({INT64_MIN + 1})),
      cast(floats({2, 0}, {}), int64s({2, 0}, {})),
  });
}

TEST(Cast, SaturatesFloatsFromTheEndsOfTheRangeOn) {
  expect_outputs({
      cast(reals({126.9F, 127.5F, 128, -127.5F, -128, -129}),
           Tensor::of<std::int8_t>({6}, {126, 127, 127, -127, -128, -128})),
      cast(reals({0x1.fffffep30F, 0x1p31F, -0x1p31F}),
           Tensor::of<std::int32_t>({3}, {0x7FFFFF80, INT32_MAX, INT32_MIN})),
      cast(reals({0x1.fffffep62F, 0x1p63F, -0x1p63F}),
           list({0x7FFFFF8000000000, INT64_MAX, INT64_MIN})),
      cast(doubles({3}, {0x1.fffffffffffffp62, 0x1p63, -0x1p63}),
           list({0x7FFFFFFFFFFFFC00, INT64_MAX, INT64_MIN})),
  });
}

TEST(Cast, GivesTrueForAllButZero) {
  expect_outputs({
      cast(reals({0, -0.0F, 0.5, 1e-45F, kNan}), codes(kBool, {0, 0, 1, 1, 1})),
      cast(list({0, 256, INT64_MIN}), codes(kBool, {0, 1, 1})),
      cast(doubles({2}, {-0.0, 1e-300}), codes(kBool, {0, 1})),
  });
}

TEST(Cast, KeepsTheLowBitsForSubByteIntegers) {
  expect_outputs({
      cast(reals({-9, -1.5, 7, 8}), codes(kInt4, {7, 0xF, 7, 8})),
      cast(list({-3, -1, 2}), codes(kUInt2, {1, 3, 2})),
      cast(codes(kInt4, {8, 0xF, 7}), reals({-8, -1, 7})),
      cast(codes(kUInt4, {8, 0xF}), list({8, 15})),
      cast(codes(kInt2, {2, 3, 1}), codes(kInt4, {0xE, 0xF, 1})),
  });
}

TEST(Cast, RoundsOnce) {
  // Each input is just above a tie, and would land on it if it passed through another float.
  expect_outputs({
      cast(doubles({1}, {1 + 0x1p-11 + 0x1p-40}), codes(kFloat16, {0x3C01})),
      cast(list({0x4000004000000001}), reals({0x1.000002p62F})),
      cast(codes(kUInt64, {0x8000008000000001}), reals({0x1.000002p63F})),
      cast(list({0x4040000000000001}), codes(kBFloat16, {0x5E81})),
      cast(list({0x4000000000000001}), codes(kFloat8E8M0, {127 + 63})),
  });
}

TEST(Cast, ConvertsLongTensors) {
  std::vector<std::int16_t> integers;
  for (std::int16_t value = -700; value < 700; ++value) {
    integers.push_back(value);
  }
  expect_outputs(
      {cast(Tensor::of({1400}, integers), doubles({1400}, {integers.begin(), integers.end()}))});
}

TEST(Cast, SaturatesOnlyFloat8AndOnlyWhenAsked) {
  const Tensor input = reals({1e6, -kInfinity, kNan});
  const Attributes unsaturated = {{"saturate", 0}};
  expect_outputs({
      cast(input, codes(kFloat16, {0x7C00, 0xFC00, 0x7E00})),
      cast(input, codes(kFloat8E4M3FN, {0x7E, 0xFE, 0x7F})),
      cast(input, codes(kFloat8E4M3FN, {0x7F, 0x7F, 0x7F}), unsaturated),
      cast(input, codes(kFloat8E5M2, {0x7B, 0xFB, 0x7E}), {}, 19),
      cast(input, codes(kFloat8E5M2, {0x7C, 0xFC, 0x7E}), unsaturated),
      cast(input, codes(kFloat8E4M3FNUZ, {0x7F, 0xFF, 0x80}), {}, 24),
      cast(input, codes(kFloat8E4M3FNUZ, {0x7F, 0x80, 0x80}), {}, 23),
      cast(input, codes(kFloat4E2M1, {0x7, 0xF, 0x8}), unsaturated),
  });
}

TEST(Cast, RoundsToE8m0ByMode) {
  const Tensor input = reals({0, 1.25, 1.5});
  expect_outputs({
      cast(input, codes(kFloat8E8M0, {0, 128, 128})),
      cast(input, codes(kFloat8E8M0, {0, 127, 127}), {{"round_mode", "down"}}),
      cast(input, codes(kFloat8E8M0, {255, 127, 128}),
           {{"round_mode", "nearest"}, {"saturate", 0}}),
  });
}

TEST(Cast, WritesAndReadsText) {
  const Tensor input = reals({0.1F, -3, 1e30F, kInfinity, kNan});
  const Tensor text = texts({"0.1", "-3", "1e+30", "INF", "NaN"});
  expect_outputs({
      cast(input, text),
      cast(text, input),
      cast(doubles({1}, {1.0 / 3}), texts({"0.3333333333333333"})),
      cast(codes(kUInt64, {UINT64_MAX}), texts({"18446744073709551615"})),
      cast(codes(kInt8, {0x80}), texts({"-128"})),
      cast(texts({"9007199254740993", "100.5", "-1E2", "1e99"}),
           list({9007199254740993, 100, -100, INT64_MAX})),
      cast(texts({"18446744073709551614"}), codes(kUInt64, {UINT64_MAX - 1})),
      cast(texts({"0", "0.5"}), codes(kBool, {0, 1})),
      cast(texts({"-0"}), doubles({1}, {-0.0})),
  });
}

TEST(Cast, TakesTheNameOfATypeBeforeOpset6) {
  expect_outputs({{"Cast", 1, {{"to", "INT64"}}, {reals({2.5})}, {list({2})}}});
}

TEST(Cast, RefusesWhatItCannotRun) {
  expect_errors({
      {"Cast", 13, {}, {reals({1})}, "attribute 'to' must name an element type"},
      {"Cast", 13, {{"to", 99}}, {reals({1})}, "99, which is no known element type"},
      {"Cast", 1, {{"to", "REAL"}}, {reals({1})}, "'REAL', which is no type of opset 1"},
      {"Cast", 13, to(kComplex64), {reals({1})}, "attribute 'to' is complex64"},
      {"Cast", 13, to(kFloat32), {codes(kComplex64, {0})}, "input 0 is complex64"},
      {"Cast", 24, to(kFloat8E8M0, {{"round_mode", "odd"}}), {reals({1})}, "one of up, down"},
      {"Cast", 13, to(kInt32), {texts({"1", "two"})}, "element 1 is 'two', which is not a number"},
  });
}

TEST(CastLike, TakesItsTypeFromTheSecondInput) {
  const Tensor input = reals({1.0001F, 1e6});
  expect_outputs({
      {"CastLike", 15, {}, {input, list({})}, {list({1, 1000000})}},
      {"CastLike", 15, {}, {input, codes(kFloat16, {0})}, {codes(kFloat16, {0x3C00, 0x7C00})}},
      {"CastLike",
       19,
       {{"saturate", 0}},
       {input, codes(kFloat8E5M2, {0})},
       {codes(kFloat8E5M2, {0x3C, 0x7C})}},
  });
  expect_errors({
      {"CastLike", 15, {}, {input}, "input 1 must be a tensor"},
      {"CastLike", 15, {}, {input, input, input}, "takes at most 2"},
      {"CastLike", 15, {}, {input, codes(kComplex64, {0})}, "input 1 is complex64"},
  });
}

TEST(Cast, RefusesTheFloat6TypesByName) {
  expect_errors({
      {"Cast", 28, {{"to", 27}}, {floats({}, {1})}, "float6e2m3 is not supported"},
      {"Cast", 28, {{"to", 28}}, {floats({}, {1})}, "float6e3m2 is not supported"},
  });
}

}  // namespace
}  // namespace samebit::testing
