#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

using Reals = std::vector<float>;
constexpr const char* kBinarizer = "ai.onnx.ml.Binarizer";
constexpr const char* kExtractor = "ai.onnx.ml.ArrayFeatureExtractor";
constexpr const char* kImputer = "ai.onnx.ml.Imputer";
constexpr const char* kNormalizer = "ai.onnx.ml.Normalizer";
constexpr const char* kScaler = "ai.onnx.ml.Scaler";
constexpr const char* kVectorizer = "ai.onnx.ml.FeatureVectorizer";
constexpr std::int64_t kHuge = std::int64_t{1} << 60;

TEST(Scaler, SubtractsAndThenMultipliesAlongTheLastAxis) {
  expect_outputs({
      {kScaler,
       1,
       {{"offset", Reals{1, 2}}, {"scale", Reals{10, 100}}},
       {floats({2, 2}, {1, 3, 2, 4})},
       {floats({2, 2}, {0, 100, 10, 200})}},
      {kScaler,
       1,
       {{"offset", Reals{0x1p24}}, {"scale", Reals{2}}},
       {int32s({1}, {0x1000001})},
       {floats({1}, {2})}},
  });
}

TEST(Imputer, ReplacesOnlyTheNamedValue) {
  expect_outputs({
      {kImputer,
       1,
       {{"imputed_value_floats", Reals{7, 8}}, {"replaced_value_float", kNan}},
       {doubles({2, 2}, {kNan, 0, 1, kNan})},
       {doubles({2, 2}, {7, 0, 1, 8})}},
      {kImputer,
       1,
       {{"imputed_value_floats", Reals{7}}},
       {floats({2}, {kNan, 0})},
       {floats({2}, {kNan, 7})}},
      {kImputer,
       1,
       {{"imputed_value_int64s", Ints{7}}, {"replaced_value_int64", kHuge}},
       {list({kHuge, kHuge + 1})},
       {list({7, kHuge + 1})}},
  });
}

TEST(Normalizer, DividesEachRowByItsNormUnlessThatIsZero) {
  const Tensor input = floats({2, 2}, {3, -4, 0, 0});
  expect_outputs({
      {kNormalizer, 1, {}, {input}, {floats({2, 2}, {1, -4.0F / 3, 0, 0})}},
      {kNormalizer, 1, {{"norm", "L1"}}, {input}, {floats({2, 2}, {3.0F / 7, -4.0F / 7, 0, 0})}},
      {kNormalizer, 1, {{"norm", "L2"}}, {input}, {floats({2, 2}, {0.6F, -0.8F, 0, 0})}},
      {kNormalizer, 1, {{"norm", "L2"}}, {floats({2}, {3e38F, 0})}, {floats({2}, {1, 0})}},
      {kNormalizer, 1, {}, {floats({2, 0}, {})}, {floats({2, 0}, {})}},
  });
}

TEST(Binarizer, ComparesExactly) {
  expect_outputs({
      {kBinarizer, 1, {}, {floats({3}, {0, 1e-45F, kNan})}, {floats({3}, {0, 1, 0})}},
      {kBinarizer, 1, {{"threshold", 0x1p60F}}, {list({kHuge, kHuge + 1})}, {list({0, 1})}},
      {kBinarizer, 1, {{"threshold", -0.5F}}, {int32s({2}, {-1, 0})}, {int32s({2}, {0, 1})}},
  });
}

TEST(ArrayFeatureExtractor, PicksAlongTheLastAxis) {
  expect_outputs({
      {kExtractor,
       1,
       {},
       {int64s({2, 2}, {1, 2, 3, 4}), int64s({3, 1}, {1, 1, 0})},
       {int64s({2, 3}, {2, 2, 1, 4, 4, 3})}},
      {kExtractor, 1, {}, {strings({2}, {"a", "b"}), list({1})}, {strings({1, 1}, {"b"})}},
      {kExtractor, 1, {}, {floats({1, 1}, {1}), list({})}, {floats({1, 0}, {})}},
  });
}

TEST(FeatureVectorizer, CutsOrPadsEachInputToItsWidth) {
  const Tensor matrix = int32s({2, 2}, {1, 2, 3, 4});
  expect_outputs({
      {kVectorizer,
       1,
       {{"inputdimensions", Ints{1, 3}}},
       {matrix, matrix},
       {floats({2, 4}, {1, 1, 2, 0, 3, 3, 4, 0})}},
      {kVectorizer, 1, {}, {list({1, 2}), list({3})}, {floats({1, 3}, {1, 2, 3})}},
  });
}

TEST(Features, RefuseListsAndIndicesThatDoNotFit) {
  const Tensor row = floats({1, 3}, {1, 2, 3});
  expect_errors({
      {kScaler, 1, {{"scale", Reals{1, 2}}}, {row}, "a row has 3 features, but there are 2 scales"},
      {kImputer, 1, {{"imputed_value_floats", Reals{}}}, {row}, "there are 0 imputed values"},
      {kImputer, 1, {{"imputed_value_int64s", Ints{1}}}, {row}, "input 0 is float32, but must be"},
      {kImputer,
       1,
       {{"imputed_value_int64s", Ints{kHuge}}},
       {int32s({1}, {0})},
       "does not fit in int32"},
      {kExtractor, 1, {}, {row, list({3})}, "index 3 is out of range for 3 features"},
      {kExtractor, 1, {}, {row, list({-1})}, "index -1 is out of range"},
      {kVectorizer, 1, {}, {row, floats({2, 1}, {1, 2})}, "input 1 has 2 rows, but input 0 has 1"},
      {kVectorizer, 1, {{"inputdimensions", Ints{-1}}}, {row}, "cannot take -1 columns"},
  });
}

TEST(Features, TakeRowsThatHaveSeveralAxes) {
  const Tensor stack = floats({2, 2, 1}, {1, 2, 3, 4});
  expect_outputs({
      {kVectorizer, 1, {}, {stack}, {stack.reshaped({2, 2})}},
      {kScaler, 1, {{"scale", Reals{1, 10}}}, {stack}, {floats({2, 2, 1}, {1, 20, 3, 40})}},
  });
}

}  // namespace
}  // namespace samebit::testing
