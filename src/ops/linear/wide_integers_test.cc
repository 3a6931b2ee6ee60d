#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(MatMulInteger16, SumsExactlyAndWrapsIn32Bits) {
  const std::string name = "com.microsoft.MatMulInteger16";
  const Tensor lowest = int16s({2}, {-32768, -32768});
  expect_outputs({
      {name,
       1,
       {},
       {int16s({1, 2}, {300, -2}), int16s({2, 1}, {400, 7})},
       {int32s({1, 1}, {119986})}},
      {name, 1, {}, {lowest, lowest}, {int32s({}, {std::numeric_limits<std::int32_t>::min()})}},
      {name, 1, {}, {uint16s({1}, {65535}), uint16s({1}, {65535})}, {uint32s({}, {4294836225})}},
  });
  expect_errors({{name, 1, {}, {lowest, int16s({1}, {1})}, "cannot multiply"}});
}

}  // namespace
}  // namespace samebit::testing
