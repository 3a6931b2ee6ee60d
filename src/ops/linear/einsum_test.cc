#include <cstdint>
#include <string>
#include <vector>

#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

OperatorCase einsum(const std::string& equation, const std::vector<Tensor>& inputs,
                    const Tensor& output) {
  return {"Einsum", 12, {{"equation", equation}}, inputs, {output}};
}

TEST(Einsum, TransposesSumsAndTakesDiagonals) {
  const Tensor square = counting({2, 2});
  expect_outputs({
      einsum("aB", {square}, floats({2, 2}, {1, 3, 2, 4})),
      einsum("ii", {square}, floats({}, {5})),
      einsum("...ii -> ...i", {counting({2, 2, 2})}, floats({2, 2}, {1, 4, 5, 8})),
      einsum("i...->i", {square}, floats({2}, {3, 7})),
      einsum("", {floats({}, {3})}, floats({}, {3})),
  });
}

TEST(Einsum, ContractsAndBroadcastsAnyNumberOfOperands) {
  const Tensor square = counting({2, 2});
  const Tensor pair = counting({2});
  expect_outputs({
      einsum("ij,jk", {square, square}, floats({2, 2}, {7, 10, 15, 22})),
      einsum("i,j->ji", {pair, counting({3})}, floats({3, 2}, {1, 2, 2, 4, 3, 6})),
      einsum("i,ij,j", {pair, square, pair}, floats({}, {27})),
      einsum("i,i,i->i", {pair, pair, pair}, floats({2}, {1, 8})),
      einsum("ij,k->i", {square, pair}, floats({2}, {9, 21})),
      einsum("...i,...i", {square, counting({1, 1, 2})}, floats({1, 2}, {5, 11})),
      einsum("ij,jk", {floats({1, 0}, {}), floats({0, 2}, {})}, floats({1, 2}, {0, 0})),
  });
}

TEST(Einsum, KeepsIntegersExactAndWraps) {
  const auto bytes = Tensor::of<std::int8_t>;
  const auto words = Tensor::of<std::uint64_t>;
  expect_outputs({
      einsum("i,i", {bytes({2}, {100, 1}), bytes({2}, {2, 1})}, bytes({}, {-55})),
      einsum("i->", {words({2}, {0x8000000000000001, 2})}, words({}, {0x8000000000000003})),
  });
}

TEST(Einsum, HasTheBitsOfMatMul) {
  std::vector<float> numbers;
  for (int index = 1; index <= 1800; ++index) {
    numbers.push_back(1 / static_cast<float>(index % 2 == 0 ? index : -index));
  }
  Sketch sketch;
  const std::string a = sketch.input(floats({3, 600}, numbers));
  const std::string b = sketch.input(floats({600, 3}, numbers));
  sketch.output(sketch.node("Einsum", {a, b}, {{"equation", "ij,jk->ik"}}));
  sketch.output(sketch.node("MatMul", {a, b}));
  const std::vector<Value> outputs = run_everywhere(sketch);
  EXPECT_TRUE(same_tensor(outputs[0].tensor(), outputs[1].tensor()));
}

TEST(Einsum, RefusesBadEquationsAndShapes) {
  const Tensor matrix = counting({2, 3});
  expect_errors({
      {"Einsum", 12, {{"equation", "i.j"}}, {matrix}, "must consist of letters"},
      {"Einsum", 12, {{"equation", "ij->ii"}}, {matrix}, "'i' more than once"},
      {"Einsum", 12, {{"equation", "ij,j"}}, {matrix}, "its equation has 2"},
      {"Einsum", 12, {{"equation", "i"}}, {matrix}, "its term names 1 axes"},
      {"Einsum", 12, {{"equation", "ii"}}, {matrix}, "axis 1 must have length 2"},
      {"Einsum", 12, {{"equation", "ij,jk"}}, {matrix, matrix}, "axis 0 must have length 3"},
  });
}

}  // namespace
}  // namespace samebit::testing
