#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(ConvTransposeWithDynamicPads, CutsThePadsFromTheWholeResult) {
  const std::string name = "com.microsoft.ConvTransposeWithDynamicPads";
  const Tensor x = floats({1, 1, 2}, {1, 2});
  const Tensor w = floats({1, 1, 3}, {1, 10, 100});
  expect_outputs({
      {name, 1, {}, {x, w}, {floats({1, 1, 4}, {1, 12, 120, 200})}},
      {name, 1, {}, {x, w, list({1, 0}), floats({1}, {5})}, {floats({1, 1, 3}, {17, 125, 205})}},
      {name, 1, {{"strides", Ints{2}}}, {x, w, list({0, 2})}, {floats({1, 1, 3}, {1, 10, 102})}},
  });
  expect_errors({{name, 1, {}, {x, w, list({3, 3})}, "cannot pad axis 2"}});
}

}  // namespace
}  // namespace samebit::testing
