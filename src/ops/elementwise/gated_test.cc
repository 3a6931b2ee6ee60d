#include <cstdint>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

TEST(Gated, MultipliesTheActivatedGateByTheValue) {
  const Tensor a = floats({2}, {1, -2});
  const Tensor b = floats({2}, {2, 10});
  expect_outputs({
      {"SwiGLU", 28, {}, {a, b}, {floats({2}, {1.4621172, -2.3840584})}, 1e-6},
      {"SwiGLU", 28, {{"alpha", 0.0F}}, {a, b}, {floats({2}, {1, -10})}},
      {"GeGLU", 29, {}, {a, b}, {floats({2}, {1.6826895, -0.4550026})}, 1e-6},
      // Far into the negative tail, where tanh(u) + 1 would have three digits left.
      {"GeGLU",
       29,
       {{"approximate", "tanh"}},
       {floats({}, {-4}), floats({}, {-2e4})},
       {floats({}, {1.404919})},
       1e-5},
      {"GeGLU", 29, {{"approximate", "tanh"}}, {a, b}, {floats({2}, {1.682384, -0.4540231})}, 1e-6},
      {"GeGLU", 29, {}, {doubles({}, {40}), doubles({}, {2})}, {doubles({}, {80})}},
      {"SwiGLU", 28, {}, {floats({0, 2}, {}), floats({0, 2}, {})}, {floats({0, 2}, {})}},
  });
}

TEST(Gated, RefusesToBroadcast) {
  const Tensor one = floats({1}, {1});
  const Tensor two = floats({2}, {1, 2});
  expect_errors({
      {"SwiGLU", 28, {}, {one, two}, "A has shape [1] and B has shape [2]"},
      {"GeGLU", 29, {}, {two, one}, "A has shape [2] and B has shape [1]"},
      {"GeGLU", 29, {{"approximate", "fast"}}, {one, one}, "must be one of none, tanh"},
  });
}

}  // namespace
}  // namespace samebit::testing
