#include <cstdint>
#include <string>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(Logic, GivesTheTruthTables) {
  const std::vector<Tensor> inputs = {bools({2, 1}, {false, true}), bools({2}, {false, true})};
  expect_outputs({
      {"And", 7, {}, inputs, {bools({2, 2}, {false, false, false, true})}},
      {"Or", 7, {}, inputs, {bools({2, 2}, {false, true, true, true})}},
      {"Xor", 7, {}, inputs, {bools({2, 2}, {false, true, true, false})}},
      {"Not", 1, {}, {inputs[1]}, {bools({2}, {true, false})}},
  });
}

TEST(Where, BroadcastsAllThreeInputsForElementsOfEverySize) {
  const Tensor condition = bools({2}, {true, false});
  const std::string long_text(100, 'x');
  expect_outputs({
      {"Where",
       16,
       {},
       {condition, floats({2, 1}, {-0.0F, 2}), floats({}, {-kInfinity})},
       {floats({2, 2}, {-0.0F, -kInfinity, 2, -kInfinity})}},
      {"Where", 9, {}, {bools({}, {false}), list({1}), list({2, 3})}, {list({2, 3})}},
      {"Where",
       16,
       {},
       {condition, bools({}, {false}), bools({}, {true})},
       {bools({2}, {false, true})}},
      {"Where",
       16,
       {},
       {condition, int16s({}, {-300}), int16s({2}, {1, 2})},
       {int16s({2}, {-300, 2})}},
      {"Where",
       16,
       {},
       {condition, strings({}, {long_text}), strings({2}, {"a", "b"})},
       {strings({2}, {long_text, "b"})}},
      {"Where", 16, {}, {bools({0}, {}), list({1}), list({2})}, {list({})}},
  });
}

TEST(Logic, RefusesWhatItCannotRun) {
  const Tensor condition = bools({2}, {true, false});
  expect_errors({
      {"And", 7, {}, {list({1}), list({1})}, "input 0 is int64, but must be bool"},
      {"Where",
       16,
       {},
       {condition, list({1}), floats({}, {1})},
       "input 2 is float32, but must be int64"},
      {"Where", 16, {}, {condition, list({1}), list({1, 2, 3})}, "cannot broadcast [2] with [3]"},
  });
}

}  // namespace
}  // namespace samebit::testing
