#include <cstdint>
#include <string>
#include <vector>

#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

using Names = std::vector<std::string>;

TEST(Rnn, RunsEachDirectionToTheSequencesEnd) {
  // h = relu(x + 2 h), over the first two steps.
  const std::vector<Tensor> inputs = {counting({3, 1, 1}), floats({2, 1, 1}, {1, 1}),
                                      floats({2, 1, 1}, {2, 2}), Tensor(),
                                      Tensor::of<std::int32_t>({1}, {2})};
  expect_outputs({
      {"RNN",
       22,
       {{"direction", "bidirectional"}, {"activations", Names{"Relu", "Relu"}}},
       inputs,
       {floats({3, 2, 1, 1}, {1, 5, 4, 2, 0, 0}), floats({2, 1, 1}, {4, 5})}},
  });
}

TEST(Rnn, ClipsAndIgnoresASecondActivationInOneDirection) {
  const Tensor one = floats({1, 1, 1}, {1});
  expect_outputs({
      {"RNN",
       14,
       {{"activations", Names{"Relu", "Tanh"}}, {"clip", 6.0F}, {"layout", 1}},
       {counting({1, 2, 1}), one, one, floats({1, 2}, {1, 2})},
       {floats({1, 2, 1, 1}, {4, 6})}},
  });
}

TEST(Gru, ResetsBeforeOrAfterTheRecurrentProduct) {
  // z = 1/4 and r = 1/2. The candidate is 9 + (2 * (r * 4) + 16), or 9 + r * (2 * 4 + 16).
  const std::vector<Tensor> inputs = {doubles({1, 1, 1}, {1}),
                                      doubles({1, 3, 1}, {0.25, 0.5, 8}),
                                      doubles({1, 3, 1}, {0, 0, 2}),
                                      doubles({1, 6}, {0, 0, 1, 0, 0, 16}),
                                      Tensor(),
                                      doubles({1, 1, 1}, {4})};
  const Names relus = {"Relu", "Relu"};
  expect_outputs({
      {"GRU", 22, {{"activations", relus}}, inputs, {doubles({1, 1, 1, 1}, {22.75})}},
      {"GRU",
       7,
       {{"activations", relus}, {"linear_before_reset", 1}},
       inputs,
       {doubles({1, 1, 1, 1}, {16.75})}},
  });
}

TEST(Gru, DefaultsToSigmoidAndTanh) {
  // tanh(1) / 2.
  expect_outputs({
      {"GRU",
       22,
       {},
       {counting({1, 1, 1}), floats({1, 3, 1}, {0, 0, 1}), counting({1, 3, 1})},
       {floats({1, 1, 1, 1}, {0.38079708F})},
       1e-6},
  });
  const Tensor one = counting({1, 1, 1});
  expect_errors({{"GRU", 22, {}, {one, one, one}, "must have [1, 3, 1]"}});
}

}  // namespace
}  // namespace samebit::testing
