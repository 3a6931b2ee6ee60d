#include <cmath>
#include <cstdint>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(Unary, IsExactWhereIeeeIs) {
  const Tensor input = floats({5}, {-0.25, -0.0F, 4, kInfinity, kNan});
  expect_outputs({
      {"Neg", 13, {}, {input}, {floats({5}, {0.25, 0, -4, -kInfinity, kNan})}},
      {"Abs", 13, {}, {input}, {floats({5}, {0.25, 0, 4, kInfinity, kNan})}},
      {"Sign", 13, {}, {input}, {floats({5}, {-1, 0, 1, 1, kNan})}},
      {"Sqrt", 13, {}, {input}, {floats({5}, {kNan, -0.0F, 2, kInfinity, kNan})}},
      {"Reciprocal", 13, {}, {input}, {floats({5}, {-4, -kInfinity, 0.25, 0, kNan})}},
      {"Floor", 13, {}, {input}, {floats({5}, {-1, -0.0F, 4, kInfinity, kNan})}},
      {"Ceil",
       1,
       {{"consumed_inputs", Ints{0}}},
       {input},
       {floats({5}, {-0.0F, -0.0F, 4, kInfinity, kNan})}},
  });
}

TEST(Unary, KeepsIntegersExactAndWraps) {
  expect_outputs({
      {"Neg", 13, {}, {int8s({2}, {-128, 5})}, {int8s({2}, {-128, -5})}},
      {"Abs", 13, {}, {list({INT64_MIN, -INT64_MAX})}, {list({INT64_MIN, INT64_MAX})}},
      {"Abs", 13, {}, {uint8s({1}, {200})}, {uint8s({1}, {200})}},
      {"Sign", 13, {}, {list({0x80000000, -0x1'00000000, 0})}, {list({1, -1, 0})}},
      {"Sign", 9, {}, {uint8s({2}, {200, 0})}, {uint8s({2}, {1, 0})}},
      {"Erf", 9, {}, {list({-100, 1, 100})}, {list({-1, 0, 1})}},
  });
}

TEST(Unary, AgreesWithTheSystemsFunctionsInBothPrecisions) {
  const std::vector<std::pair<std::string, double>> results = {
      {"Exp", std::exp(0.75)}, {"Log", std::log(0.75)}, {"Sin", std::sin(0.75)},
      {"Cos", std::cos(0.75)}, {"Erf", std::erf(0.75)},
  };
  for (const auto& [op_type, result] : results) {
    expect_outputs({
        {op_type, 13, {}, {floats({}, {0.75})}, {floats({}, {static_cast<float>(result)})}, 4e-7},
        {op_type, 13, {}, {doubles({}, {0.75})}, {doubles({}, {result})}, 1e-15},
    });
  }
}

TEST(Unary, RefusesTypesOutsideItsSchema) {
  expect_errors({
      {"Sqrt", 13, {}, {list({4})}, "input 0 is int64"},
      {"Neg", 13, {}, {uint8s({1}, {4})}, "input 0 is uint8"},
  });
}

TEST(Round, SendsTiesToEvenAndKeepsTheSign) {
  expect_outputs({
      {"Round",
       11,
       {},
       {floats({5}, {-0.5, 0.49999997F, 1.5, 2.5, 8388609})},
       {floats({5}, {-0.0F, 0, 2, 2, 8388609})}},
      {"Round", 22, {}, {doubles({2}, {-3.5, kInfinity})}, {doubles({2}, {-4, kInfinity})}},
  });
}

TEST(IsInf, DetectsTheChosenSignsInEveryFloatType) {
  constexpr auto bools = Tensor::of<bool>;
  const Tensor x = floats({3}, {-kInfinity, kNan, kInfinity});
  expect_outputs({
      {"IsInf", 10, {{"detect_negative", 0}}, {x}, {bools({3}, {false, false, true})}},
      {"IsInf", 10, {{"detect_positive", 0}}, {x}, {bools({3}, {true, false, false})}},
      {"IsInf", 20, {}, {doubles({2}, {1e300, kInfinity})}, {bools({2}, {false, true})}},
      {"IsInf",
       20,
       {},
       {from_bits(ElementType::kFloat8E5M2, {2}, {0x7B, 0xFC})},
       {bools({2}, {false, true})}},
      {"IsInf", 20, {}, {from_bits(ElementType::kFloat8E4M3FN, {}, {0x7F})}, {bools({}, {false})}},
  });
}

TEST(Trigonometry, EachOperatorAppliesItsOwnFunction) {
  const auto number = [](double value) { return doubles({}, {value}); };
  expect_outputs({
      {"Tan", 22, {}, {number(0.5)}, {number(std::tan(0.5))}, 1e-15},
      {"Asin", 22, {}, {number(0.5)}, {number(std::asin(0.5))}, 1e-15},
      {"Acos", 22, {}, {number(0.5)}, {number(std::acos(0.5))}, 1e-15},
      {"Atan", 22, {}, {number(0.5)}, {number(std::atan(0.5))}, 1e-15},
      {"Sinh", 22, {}, {number(0.5)}, {number(std::sinh(0.5))}, 1e-15},
      {"Cosh", 22, {}, {number(0.5)}, {number(std::cosh(0.5))}, 1e-15},
      {"Asinh", 22, {}, {number(0.5)}, {number(std::asinh(0.5))}, 1e-15},
      {"Acosh", 22, {}, {number(1.5)}, {number(std::acosh(1.5))}, 1e-15},
      {"Atanh", 22, {}, {number(0.5)}, {number(std::atanh(0.5))}, 1e-15},
  });
}

TEST(Log1pAndExpm1, KeepSmallResultsAndSignedZeros) {
  const Tensor small = floats({3}, {1e-8F, 0, -0.0F});
  expect_outputs({
      {"Log1p", 29, {}, {small}, {small}},
      {"Expm1", 29, {}, {small}, {small}},
      {"Log1p",
       29,
       {},
       {floats({3}, {-1, -2, kInfinity})},
       {floats({3}, {-kInfinity, kNan, kInfinity})}},
      {"Expm1", 29, {}, {floats({2}, {-kInfinity, 100})}, {floats({2}, {-1, kInfinity})}},
      {"Log1p", 29, {}, {doubles({}, {2})}, {doubles({}, {1.0986122886681098})}, 1e-15},
      {"Expm1", 29, {}, {doubles({}, {2})}, {doubles({}, {6.38905609893065})}, 1e-15},
  });
}

}  // namespace
}  // namespace samebit::testing
