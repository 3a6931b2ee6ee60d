
#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(Det, PivotsAndKeepsItsExponentApart) {
  const double large = 0x1p600;
  expect_outputs({
      {"Det",
       22,
       {},
       {floats({3, 2, 2}, {1, 2, 3, 4, 1, 2, 2, 4, 0, kNan, 0, 1})},
       {floats({3}, {-2, 0, kNan})}},
      {"Det", 11, {}, {floats({3, 3}, {0, 2, 1, 3, 0, 4, 5, 6, 0})}, {floats({}, {58})}},
      {"Det",
       22,
       {},
       {doubles({3, 3}, {large, 0, 0, 0, large, 0, 0, 0, 1 / large})},
       {doubles({}, {large})}},
      {"Det", 22, {}, {floats({0, 0}, {})}, {floats({}, {1})}},
  });
  expect_errors({{"Det", 22, {}, {counting({2, 3})}, "must hold square matrices"}});
}

}  // namespace
}  // namespace samebit::testing
