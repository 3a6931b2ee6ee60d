#include <cstdint>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(MinAndMax, PropagateNanAndOrderZeros) {
  const Tensor first = floats({5}, {kNan, 1, 0, -0.0F, 2});
  const Tensor second = floats({5}, {1, kNan, -0.0F, 0, 3});
  expect_outputs({
      {"Max", 13, {}, {first, second}, {floats({5}, {kNan, kNan, 0, 0, 3})}},
      {"Min", 13, {}, {first, second}, {floats({5}, {kNan, kNan, -0.0F, -0.0F, 2})}},
  });
}

TEST(MinAndMax, OrderIntegersOfEveryWidth) {
  const Tensor first = list({0x80000000, 0x1'80000000, -1});
  const Tensor second = list({1, 0x1'00000001, 0xFFFFFFFF});
  expect_outputs({
      {"Min",
       13,
       {},
       {int16s({3}, {-32768, 5, 300}), int16s({}, {7})},
       {int16s({3}, {-32768, 5, 7})}},
      {"Max", 13, {}, {first, second}, {list({0x80000000, 0x1'80000000, 0xFFFFFFFF})}},
      {"Min", 13, {}, {first, second}, {list({1, 0x1'00000001, -1})}},
  });
}

TEST(Variadic, FoldsBroadcastInputsFromTheLeft) {
  const Tensor one = floats({}, {1});
  const Tensor large = floats({}, {0x1p24F});
  const std::vector<Tensor> three = {one, floats({2}, {2, 5}), floats({2, 1}, {0, 3})};
  expect_outputs({
      {"Sum", 13, {}, three, {floats({2, 2}, {3, 6, 6, 9})}},
      {"Mean", 8, {}, three, {floats({2, 2}, {1, 2, 2, 3})}},
      {"Max", 8, {}, three, {floats({2, 2}, {2, 5, 3, 5})}},
      {"Sum", 13, {}, {large, one, one}, {large}},
      {"Sum", 6, {}, {floats({1}, {-0.0F})}, {floats({1}, {-0.0F})}},
      {"Min", 13, {}, {floats({0}, {}), one}, {floats({0}, {})}},
  });
}

TEST(Variadic, RefusesWhatItCannotRun) {
  const Tensor two = floats({2}, {1, 2});
  expect_errors({
      {"Sum", 13, {}, {two, two, floats({3}, {1, 2, 3})}, "cannot broadcast [2] with [3]"},
      {"Max", 13, {}, {two, two, list({1})}, "input 2 is int64, but must be float32"},
      {"Mean", 13, {}, {}, "input 0 is required"},
  });
}

}  // namespace
}  // namespace samebit::testing
