#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(ReverseSequence, ReversesTheStartOfEachRow) {
  const Attributes batch_major = {{"batch_axis", 0}, {"time_axis", 1}};
  expect_outputs_for_every_type({
      {"ReverseSequence",
       10,
       {},
       {counting({3, 3}), list({3, 2, 0})},
       {floats({3, 3}, {7, 5, 3, 4, 2, 6, 1, 8, 9})}},
      {"ReverseSequence",
       10,
       batch_major,
       {counting({2, 2, 2}), list({1, 2})},
       {floats({2, 2, 2}, {1, 2, 3, 4, 7, 8, 5, 6})}},
  });
  expect_errors({
      {"ReverseSequence", 10, {}, {counting({2, 1}), list({3})}, "is 3, but must be from 0 to 2"},
      {"ReverseSequence",
       10,
       {},
       {counting({2, 1}), list({1, 1})},
       "has shape [2], but must have [1]"},
      {"ReverseSequence", 10, {}, {counting({2}), list({1})}, "needs at least 2"},
      {"ReverseSequence",
       10,
       {{"batch_axis", 0}},
       {counting({1, 1}), list({1})},
       "one must be 0 and the other 1"},
  });
}

}  // namespace
}  // namespace samebit::testing
