#include <vector>

#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(RoiAlign, PoolsSamplesFromEitherOrigin) {
  const Tensor image = counting({2, 1, 2, 2});
  const auto pooled = [&](int opset, const Attributes& attributes, const std::vector<float>& region,
                          float value) -> OperatorCase {
    return {"RoiAlign",
            opset,
            attributes,
            {image, floats({1, 4}, region), list({1})},
            {floats({1, 1, 1, 1}, {value})}};
  };
  expect_outputs({
      pooled(22, {}, {0, 0, 1, 1}, 5),
      pooled(10, {}, {0, 0, 1, 1}, 6.5),
      pooled(22, {{"spatial_scale", 0.5F}}, {0, 0, 4, 2}, 5.5),
      pooled(22, {{"mode", "max"}}, {0, 0, 2, 2}, 8),
      pooled(22, {{"sampling_ratio", 2}}, {0, 0, 6, 1}, 3.125),
      pooled(22, {{"mode", "max"}}, {9, 9, 10, 10}, 0),
  });
}

TEST(MaxRoiPool, GivesZeroForBinsOffTheImage) {
  expect_outputs({
      {"MaxRoiPool",
       22,
       {{"pooled_shape", Ints{1, 2}}},
       {counting({1, 1, 2, 3}), floats({2, 5}, {0, 0, 0, 2, 0, 0, 1.5, 0, 4, 1})},
       {floats({2, 1, 1, 2}, {2, 3, 6, 0})}},
  });
}

// In float32, 7 * (57 / 7) is just above 57, so torchvision's last bin takes one more pixel.
TEST(MaxRoiPool, RoundsTheEdgesOfBinsInFloat32) {
  expect_outputs({
      {"MaxRoiPool",
       22,
       {{"pooled_shape", Ints{1, 7}}},
       {counting({1, 1, 1, 60}), floats({1, 5}, {0, 0, 0, 56, 0})},
       {floats({1, 1, 1, 7}, {9, 17, 25, 33, 41, 49, 58})}},
  });
}

TEST(RoiPools, RefuseRegionsThatTheyCannotRead) {
  const Tensor image = counting({1, 1, 1, 1});
  expect_errors({
      {"RoiAlign",
       22,
       {},
       {image, counting({1, 4}), list({1})},
       "names image 1, but the batch has 1"},
      {"RoiAlign", 22, {}, {image, floats({1, 4}, {0, 0, kNan, 1}), list({0})}, "must be finite"},
      {"RoiAlign", 22, {}, {image, floats({1, 4}, {0, 0, 1e30F, 1}), list({0})}, "samples"},
      {"RoiAlign", 22, {}, {image, counting({1, 4}), list({0, 0})}, "there are 1 regions"},
      {"MaxRoiPool", 22, {{"pooled_shape", Ints{1, 1}}}, {image, counting({1, 4})}, "[regions, 5]"},
      {"MaxRoiPool", 22, {{"pooled_shape", Ints{0, 1}}}, {image, counting({1, 5})}, "pooled shape"},
  });
}

}  // namespace
}  // namespace samebit::testing
