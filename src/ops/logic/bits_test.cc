#include <bit>
#include <cstdint>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

Attributes to(ElementType type) {
  return {{"to", static_cast<std::int64_t>(type)}};
}

TEST(Bitwise, CombinesTwosComplementBitsWithBroadcasting) {
  const Tensor a = int8s({2}, {0b1100, -1});
  const Tensor b = int8s({}, {0b1010});
  expect_outputs({
      {"BitwiseAnd", 18, {}, {a, b}, {int8s({2}, {0b1000, 0b1010})}},
      {"BitwiseOr", 18, {}, {a, b}, {int8s({2}, {0b1110, -1})}},
      {"BitwiseXor", 18, {}, {a, b}, {int8s({2}, {0b0110, -11})}},
      {"BitwiseNot", 18, {}, {list({0, INT64_MIN})}, {list({-1, INT64_MAX})}},
  });
}

TEST(BitShift, GivesZeroOnceEveryBitIsGone) {
  const Attributes left = {{"direction", "LEFT"}};
  const Attributes right = {{"direction", "RIGHT"}};
  const Tensor distances = uint8s({4}, {1, 7, 8, 32});
  expect_outputs({
      {"BitShift", 11, left, {uint8s({}, {129}), distances}, {uint8s({4}, {2, 128, 0, 0})}},
      {"BitShift", 11, right, {uint8s({}, {129}), distances}, {uint8s({4}, {64, 1, 0, 0})}},
      {"BitShift",
       11,
       left,
       {uint64s({}, {1}), uint64s({2}, {63, 64})},
       {uint64s({2}, {0x8000000000000000, 0})}},
  });
}

TEST(BitCast, KeepsBitsButReadsOneNanOnly) {
  using enum ElementType;
  const Tensor odd_nan = floats({2}, {1, std::bit_cast<float>(0xFFC00123)});
  expect_outputs({
      {"BitCast", 26, to(kUInt32), {odd_nan}, {from_bits(kUInt32, {2}, {0x3F800000, 0x7FC00000})}},
      {"BitCast",
       26,
       to(kUInt16),
       {from_bits(kFloat16, {2}, {0x3C01, 0xFC01})},
       {from_bits(kUInt16, {2}, {0x3C01, 0x7E00})}},
      {"BitCast",
       26,
       to(kBFloat16),
       {from_bits(kFloat16, {}, {0x3C01})},
       {from_bits(kBFloat16, {}, {0x3C01})}},
      {"BitCast", 26, to(kUInt4), {from_bits(kInt4, {}, {0xF})}, {from_bits(kUInt4, {}, {0xF})}},
      {"BitCast", 26, to(kBool), {uint8s({2}, {0, 2})}, {Tensor::of<bool>({2}, {false, true})}},
      {"BitCast", 26, to(kFloat64), {list({})}, {doubles({0}, {})}},
  });
}

TEST(BitCast, ReadsAComputedHalfAsItRounds) {
  Sketch sketch(26);
  const std::string one = sketch.input(from_bits(ElementType::kFloat16, {}, {0x3C00}));
  const std::string three = sketch.input(from_bits(ElementType::kFloat16, {}, {0x4200}));
  sketch.output(
      sketch.node("BitCast", {sketch.node("Div", {one, three})}, to(ElementType::kUInt16)));
  EXPECT_TRUE(same_tensor(run_everywhere(sketch)[0].tensor(),
                          from_bits(ElementType::kUInt16, {}, {0x3555})));
}

TEST(Bits, RefuseWhatTheyCannotRun) {
  const Tensor byte = uint8s({}, {1});
  expect_errors({
      {"BitShift", 11, {}, {byte, byte}, "attribute 'direction' is required"},
      {"BitShift", 11, {{"direction", "UP"}}, {byte, byte}, "must be one of LEFT, RIGHT"},
      {"BitwiseNot", 18, {}, {floats({}, {1})}, "input 0 is float32"},
      {"BitCast", 26, {}, {byte}, "attribute 'to' is required"},
      {"BitCast", 26, to(ElementType::kInt4), {byte}, "uint8 has 8 bits, but int4 has 4"},
  });
}

TEST(BitShift, ExtendsTheSignOfSignedIntegers) {
  const Tensor x = int8s({2, 1}, {-127, 65});
  const Tensor distances = int8s({4}, {1, 7, 8, -1});
  expect_outputs({
      {"BitShift",
       28,
       {{"direction", "LEFT"}},
       {x, distances},
       {int8s({2, 4}, {2, -128, 0, 0, -126, -128, 0, 0})}},
      {"BitShift",
       28,
       {{"direction", "RIGHT"}},
       {x, distances},
       {int8s({2, 4}, {-64, -1, -1, -1, 32, 0, 0, 0})}},
  });
}

}  // namespace
}  // namespace samebit::testing
