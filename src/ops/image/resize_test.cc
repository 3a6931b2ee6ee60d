#include <cstdint>
#include <string>
#include <vector>

#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

Tensor row(const std::vector<float>& elements) {
  return floats({std::ssize(elements)}, elements);
}

OperatorCase to_size(const Attributes& attributes, const Tensor& input, const Tensor& output,
                     double tolerance = 0) {
  const Ints sizes(output.shape().begin(), output.shape().end());
  return {"Resize", 19, attributes, {input, Tensor(), Tensor(), list(sizes)}, {output}, tolerance};
}

Attributes linear(const std::string& transformation) {
  return {{"mode", "linear"}, {"coordinate_transformation_mode", transformation}};
}

TEST(Resize, BreaksExactTiesByNearestMode) {
  // From 14 elements to 3, the coordinates are 11/6, 13/2 and 67/6.
  const Tensor input = counting({14});
  expect_outputs({
      to_size({}, input, row({3, 7, 12})),
      to_size({{"nearest_mode", "round_prefer_ceil"}}, input, row({3, 8, 12})),
      to_size({{"nearest_mode", "floor"}}, input, row({2, 7, 12})),
      to_size({{"nearest_mode", "ceil"}}, input, row({3, 8, 13})),
  });
}

TEST(Resize, TakesAFloatScaleAtItsOwnPrecision) {
  const Attributes floors = {{"coordinate_transformation_mode", "asymmetric"},
                             {"nearest_mode", "floor"}};
  expect_outputs({
      {"Resize", 13, floors, {counting({9}), Tensor(), row({1.0F / 3})}, {row({1, 4, 7})}},
      {"Resize", 11, floors, {counting({10}), row({}), row({0.7F})}, {row({1, 2, 3, 5, 6, 8, 9})}},
  });
}

TEST(Resize, TakesScalesThatComeAsAMatrixOfOneRow) {
  const Tensor scales = floats({1, 2}, {1, 2});
  expect_outputs({
      {"Resize", 13, {}, {counting({1, 2}), Tensor(), scales}, {floats({1, 4}, {1, 1, 2, 2})}},
  });
}

TEST(Resize, FollowsEachTransformation) {
  const Tensor input = row({0, 12});
  expect_outputs({
      to_size(linear("half_pixel"), input, row({0, 3, 9, 12})),
      to_size(linear("asymmetric"), input, row({0, 6, 12, 12})),
      to_size(linear("tf_half_pixel_for_nn"), input, row({3, 9, 12, 12})),
      to_size(linear("align_corners"), input, row({0, 3, 6, 9, 12})),
      to_size(linear("half_pixel"), input, row({6})),
      to_size(linear("pytorch_half_pixel"), input, row({0})),
      {"Resize",
       19,
       linear("half_pixel_symmetric"),
       {input, Tensor(), row({1.25})},
       {row({1.2F, 10.8F})},
       1e-6},
  });
}

TEST(Resize, FiltersWithCubicsAndAntialiasing) {
  // The cubic's weights half way are -3/32 and 19/32, and the stretched triangle's 1/8 and 3/8.
  const Tensor input = row({32, 0, 0, 64});
  expect_outputs({
      to_size({{"mode", "cubic"}}, input, row({16, 32})),
      to_size({{"mode", "cubic"}, {"exclude_outside", 1}}, row({35, 0, 0, 70}), row({19, 38}),
              1e-6),
      to_size({{"mode", "linear"}, {"antialias", 1}}, input, row({16, 32})),
      to_size({{"mode", "linear"}, {"antialias", 1}}, row({0, 8, 16, 0}), row({5, 7})),
      to_size(linear("asymmetric"), row({1, kInfinity}), row({1, kInfinity, kInfinity, kInfinity})),
  });
}

TEST(Resize, CopiesAnImageWhoseScalesLeaveItsShapeAlone) {
  const Tensor image = counting({1, 1, 1, 4});
  const Tensor scales = floats({4}, {1, 1, 1, 1.2});
  const Attributes nearest = {{"coordinate_transformation_mode", "asymmetric"},
                              {"nearest_mode", "floor"}};
  expect_outputs({
      {"Resize", 19, linear("half_pixel"), {image, Tensor(), scales}, {image}},
      {"Resize", 19, nearest, {image, Tensor(), scales}, {image}},
      {"Resize",
       19,
       nearest,
       {counting({1, 1, 4}), Tensor(), floats({3}, {1, 1, 1.2})},
       {floats({1, 1, 4}, {1, 1, 2, 3})}},
  });
}

// The values are those of PyTorch's interpolate with scale_factor and align_corners.
TEST(Resize, AlignsTheCornersOfTheWholeOutputWhenAScaleLeavesAFraction) {
  expect_outputs({
      {"Resize",
       19,
       linear("align_corners"),
       {row({0, 1, 2, 3, 4, 5, 6}), Tensor(), row({0.5})},
       {row({0, 3, 6})}},
      {"Resize",
       19,
       linear("align_corners"),
       {row({0, 3, 6}), Tensor(), row({1.5})},
       {row({0, 2, 4, 6})},
       1e-6},
  });
}

TEST(Resize, InterpolatesSeveralAxesAndRoundsIntegers) {
  expect_outputs({
      to_size(linear("align_corners"), doubles({2, 2}, {0, 2, 4, 10}),
              doubles({3, 3}, {0, 1, 2, 2, 4, 6, 4, 7, 10})),
      to_size(linear("half_pixel"), Tensor::of<std::uint8_t>({2}, {0, 255}),
              Tensor::of<std::uint8_t>({4}, {0, 64, 191, 255})),
      to_size(linear("half_pixel"),
              from_bits(ElementType::kComplex64, {2}, {0x40000000, 0x4000000000000000}),
              from_bits(ElementType::kComplex64, {1}, {0x3F8000003F800000})),
      to_size(linear("half_pixel"), floats({0, 1}, {}), floats({0, 3}, {})),
  });
}

TEST(Resize, KeepsTheAspectRatioOfTheListedAxes) {
  const std::vector<Tensor> inputs = {counting({1, 1, 2}), Tensor(), Tensor(), list({2, 2})};
  const auto policy = [](const std::string& name) -> Attributes {
    return {{"axes", Ints{-1, 1}}, {"keep_aspect_ratio_policy", name}};
  };
  expect_outputs({
      {"Resize", 18, policy("not_larger"), inputs, {counting({1, 1, 2})}},
      {"Resize", 18, policy("not_smaller"), inputs, {floats({1, 2, 4}, {1, 1, 2, 2, 1, 1, 2, 2})}},
      to_size({}, Tensor::of<std::string>({2}, {"a", "b"}),
              Tensor::of<std::string>({3}, {"a", "a", "b"})),
  });
}

TEST(Resize, ExtrapolatesOutsideACrop) {
  Attributes crop = linear("tf_crop_and_resize");
  crop.set("extrapolation_value", 9.0F);
  expect_outputs({
      {"Resize",
       19,
       crop,
       {counting({2, 2}), row({0.5, 0, 1.5, 1}), Tensor(), list({3, 2})},
       {floats({3, 2}, {2, 3, 3, 4, 9, 9})}},
      {"Resize", 19, crop, {counting({4}), row({0, 0.5}), row({1})}, {row({1, 2.5})}},
  });
}

TEST(Upsample, ReadsEveryOpset) {
  expect_outputs({
      {"Upsample",
       1,
       {{"height_scale", 1.0F}, {"width_scale", 2.0F}, {"mode", "bilinear"}},
       {counting({1, 1, 1, 2})},
       {floats({1, 1, 1, 4}, {1, 1.5, 2, 2})}},
      {"Upsample", 7, {{"scales", std::vector<float>{1.5}}}, {counting({2})}, {row({1, 1, 2})}},
      {"Upsample", 9, {}, {counting({2}), row({2})}, {row({1, 1, 2, 2})}},
      {"Resize", 10, {}, {counting({4}), row({0.6F})}, {row({1, 3})}},
  });
}

TEST(Resize, RefusesArgumentsThatDoNotFit) {
  const Tensor input = counting({2});
  expect_errors({
      {"Resize", 19, {}, {input}, "but has neither"},
      {"Resize", 19, {}, {input, Tensor(), row({2}), list({4})}, "but has both"},
      {"Resize", 19, {}, {input, Tensor(), row({2, 2})}, "'scales' has shape [2], but needs [1]"},
      {"Resize", 19, {}, {input, Tensor(), row({-1})}, "must be positive and finite"},
      {"Resize", 19, {}, {input, Tensor(), row({1e30F})}, "axis 0 would be resized from 2"},
      {"Resize", 19, {}, {row({}), Tensor(), Tensor(), list({1})}, "axis 0 is empty"},
  });
}

}  // namespace
}  // namespace samebit::testing
