// One estimate in 16,384 lies so near to a tie that the definition must decide, which is too few
// for the generated models to meet.

#include <bit>
#include <limits>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(Estimates, GiveTheDefinitionsBitsOverASweepOfMagnitudes) {
  constexpr std::int64_t kCount = 200'000;
  std::vector<float> arguments;
  for (std::uint32_t index = 0; index < kCount; ++index) {
    // From 2^-12 to 2^8, with alternating signs.
    const auto size = std::bit_cast<float>(std::bit_cast<std::uint32_t>(0x1p-12F) + index * 839);
    arguments.push_back(index % 2 == 0 ? size : -size);
  }
  for (const char* function :
       {"Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh", "Elu"}) {
    SCOPED_TRACE(function);
    Sketch sketch;
    sketch.output(sketch.node(function, {sketch.input(Tensor::of({kCount}, arguments))}));
    EXPECT_EQ(error_of([&] { run_everywhere(sketch, {1}); }), "");
  }
}

TEST(Estimates, OfWholePowersGiveTheDefinitionsBits) {
  // The bases span a factor of two, so their powers have every fraction.
  constexpr std::int64_t kCount = 30'000;
  std::vector<double> bases;
  for (std::int64_t index = 0; index < kCount; ++index) {
    bases.push_back((index % 2 == 0 ? 1 : -1) * (0.7 + static_cast<double>(index) / 41'011));
  }
  for (const double exponent : {3, 4, 5, 7, 16, 17}) {
    SCOPED_TRACE(exponent);
    Sketch sketch;
    const std::string x = sketch.input(Tensor::of({kCount}, bases));
    sketch.output(sketch.node("Pow", {x, sketch.constant(Tensor::of<double>({}, {exponent}))}));
    EXPECT_EQ(error_of([&] { run_everywhere(sketch, {1}); }), "");
  }
}

TEST(Estimates, OfSvmKernelsGiveTheDefinitionsBits) {
  // The two vectors are neighbours with opposite weights, so the more of their kernels cancels, the
  // fewer rows an estimate settles.
  using Reals = std::vector<float>;
  using Limits = std::numeric_limits<float>;
  Reals rows{0,
             -0.0F,
             Limits::infinity(),
             -Limits::infinity(),
             Limits::quiet_NaN(),
             Limits::max(),
             Limits::denorm_min()};
  for (int index = -3000; index < 3000; ++index) {
    rows.push_back(static_cast<float>(index) * (index % 8 == 0 ? 0.011F : 0.00071F));
  }
  for (const float degree : {0.0F, 2.0F, 3.0F, 16.0F}) {
    for (const float gap : {0x1p-2F, 0x1p-12F, 0x1p-16F, 0x1p-20F, 0x1p-23F}) {
      const Attributes shared{{"kernel_type", std::string(degree == 0 ? "SIGMOID" : "POLY")},
                              {"kernel_params", Reals{0.7F, 0, degree}},
                              {"support_vectors", Reals{1, 1 + gap}},
                              {"coefficients", Reals{3, -3}},
                              {"rho", Reals{0}}};
      Attributes regressor = shared;
      regressor.set("n_supports", std::int64_t{2});
      Attributes classifier = shared;
      classifier.set("classlabels_ints", Ints{1, 2});
      classifier.set("vectors_per_class", Ints{1, 1});
      Sketch sketch;
      const std::string x = sketch.input(Tensor::of({std::ssize(rows), 1}, rows));
      sketch.output(sketch.node("ai.onnx.ml.SVMRegressor", {x}, regressor));
      for (const std::string& output :
           sketch.node_with_outputs(2, "ai.onnx.ml.SVMClassifier", {x}, classifier)) {
        sketch.output(output);
      }
      EXPECT_EQ(error_of([&] { run_everywhere(sketch, {1, 2}); }), "") << degree << ", " << gap;
    }
  }
}

TEST(Estimates, OfNormalNumbersGiveTheDefinitionsBits) {
  // The mean cancels some of the numbers, whose estimates are then too coarse.
  Sketch sketch;
  sketch.output(sketch.node("RandomNormal", {}, {{"shape", Ints{500'000}}, {"mean", 1.0F}}));
  EXPECT_EQ(error_of([&] { run_everywhere(sketch, {1, 2}); }), "");
}

}  // namespace
}  // namespace samebit::testing
