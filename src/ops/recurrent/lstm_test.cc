#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "testing/operator_tester.h"

namespace samebit::testing {
namespace {

constexpr std::int64_t kSteps = 3;
constexpr std::int64_t kBatch = 2;
constexpr std::int64_t kInput = 4;
constexpr std::int64_t kHidden = 5;

struct Variant {
  std::string direction = "forward";
  bool batch_major = false;
  bool has_bias_and_state = false;
  bool has_peepholes = false;
  bool input_forget = false;
  float clip = kInfinity;
  /// Empty if every sequence is whole.
  std::vector<std::int32_t> lengths;
};

/// ONNX's equations in float64 with the system's functions, on random numbers.
class Equations {
 public:
  explicit Equations(const Variant& variant)
      : variant_(variant), directions_(variant.direction == "bidirectional" ? 2 : 1) {
    const Shape state = ordered(directions_, kBatch, kHidden);
    x_ = noise(ordered(kSteps, kBatch, kInput));
    w_ = noise({directions_, 4 * kHidden, kInput});
    r_ = noise({directions_, 4 * kHidden, kHidden});
    b_ = variant.has_bias_and_state ? noise({directions_, 8 * kHidden}) : Tensor();
    h_ = variant.has_bias_and_state ? noise(state) : Tensor();
    c_ = variant.has_bias_and_state ? noise(state) : Tensor();
    p_ = variant.has_peepholes ? noise({directions_, 3 * kHidden}) : Tensor();
    outputs_ = {zeros(variant.batch_major ? Shape{kBatch, kSteps, directions_, kHidden}
                                          : Shape{kSteps, directions_, kBatch, kHidden}),
                zeros(state), zeros(state)};
    for (std::int64_t sequence = 0; sequence < directions_ * kBatch; ++sequence) {
      run(sequence / kBatch, sequence % kBatch);
    }
  }

  OperatorCase as_case() const {
    Attributes attributes = {{"direction", variant_.direction},
                             {"hidden_size", kHidden},
                             {"layout", variant_.batch_major ? 1 : 0},
                             {"input_forget", variant_.input_forget ? 1 : 0}};
    if (variant_.clip != kInfinity) {
      attributes.set("clip", variant_.clip);
    }
    const Tensor lengths =
        variant_.lengths.empty() ? Tensor() : Tensor::of({kBatch}, variant_.lengths);
    return {"LSTM", 22, attributes, {x_, w_, r_, b_, lengths, h_, c_, p_}, outputs_, 2e-6};
  }

 private:
  static Tensor zeros(const Shape& shape) {
    return floats(shape, std::vector<float>(shape.element_count()));
  }

  /// An input that is left out counts as zeros.
  static double at(const Tensor& tensor, std::int64_t place) {
    return tensor.size() == 0 ? 0 : tensor.elements<float>()[place];
  }

  Tensor noise(const Shape& shape) {
    Tensor tensor = zeros(shape);
    for (float& element : tensor.elements<float>()) {
      element = static_cast<float>(random_() % 2001) / 1000 - 1;
    }
    return tensor;
  }

  Shape ordered(std::int64_t other, std::int64_t batch, std::int64_t last) const {
    return variant_.batch_major ? Shape{batch, other, last} : Shape{other, batch, last};
  }

  /// The place of a row in a tensor whose other leading axes make `count` positions.
  std::int64_t place(std::int64_t position, std::int64_t count, std::int64_t row) const {
    return variant_.batch_major ? row * count + position : position * kBatch + row;
  }

  double gate(std::int64_t direction, std::int64_t gate, std::int64_t unit, std::int64_t x_row,
              const std::vector<double>& h, double c) const {
    const std::int64_t line = (direction * 4 + gate) * kHidden + unit;
    const std::int64_t bias = (direction * 8 + gate) * kHidden + unit;
    double total = at(b_, bias) + at(b_, bias + 4 * kHidden);
    for (std::int64_t term = 0; term < kInput; ++term) {
      total += at(x_, x_row * kInput + term) * at(w_, line * kInput + term);
    }
    for (std::int64_t term = 0; term < kHidden; ++term) {
      total += h[term] * at(r_, line * kHidden + term);
    }
    total += gate == 3 ? 0 : c * at(p_, (direction * 3 + gate) * kHidden + unit);
    total = std::clamp<double>(total, -variant_.clip, variant_.clip);
    return gate == 3 ? std::tanh(total) : 1 / (1 + std::exp(-total));
  }

  void store(std::size_t output, std::int64_t row, const std::vector<double>& values) {
    std::ranges::copy(values, outputs_[output].elements<float>().begin() + row * kHidden);
  }

  void run(std::int64_t direction, std::int64_t row) {
    const std::int64_t state = place(direction, directions_, row);
    const std::int64_t length = variant_.lengths.empty() ? kSteps : variant_.lengths[row];
    const bool backward = direction == 1 || variant_.direction == "reverse";
    std::vector<double> h(kHidden);
    std::vector<double> c(kHidden);
    for (std::int64_t unit = 0; unit < kHidden; ++unit) {
      h[unit] = at(h_, state * kHidden + unit);
      c[unit] = at(c_, state * kHidden + unit);
    }
    for (std::int64_t count = 0; count < length; ++count) {
      const std::int64_t step = backward ? length - 1 - count : count;
      const std::vector<double> previous = h;
      for (std::int64_t unit = 0; unit < kHidden; ++unit) {
        const auto value = [&](std::int64_t index) {
          return gate(direction, index, unit, place(step, kSteps, row), previous, c[unit]);
        };
        const double forget = variant_.input_forget ? 1 - value(0) : value(2);
        c[unit] = forget * c[unit] + value(0) * value(3);
        h[unit] = value(1) * std::tanh(c[unit]);
      }
      store(0, place(step * directions_ + direction, kSteps * directions_, row), h);
    }
    store(1, state, h);
    store(2, state, c);
  }

  Variant variant_;
  std::int64_t directions_;
  std::mt19937 random_{1};
  Tensor x_, w_, r_, b_, h_, c_, p_;
  std::vector<Tensor> outputs_;
};

TEST(Lstm, FollowsOnnxsEquationsInEveryDirectionAndLayout) {
  const std::vector<Variant> variants = {
      {},
      {.has_bias_and_state = true},
      {.has_bias_and_state = true, .lengths = {2, 3}},
      {.has_bias_and_state = true, .lengths = {1, 0}},
      {.has_bias_and_state = true, .has_peepholes = true},
      {.has_bias_and_state = true, .input_forget = true},
      {.has_bias_and_state = true, .has_peepholes = true, .clip = 0.5},
  };
  for (const char* direction : {"forward", "reverse", "bidirectional"}) {
    for (const bool batch_major : {false, true}) {
      SCOPED_TRACE(std::string(direction) + (batch_major ? ", batch first" : ""));
      std::vector<OperatorCase> cases;
      for (Variant variant : variants) {
        variant.direction = direction;
        variant.batch_major = batch_major;
        cases.push_back(Equations(variant).as_case());
      }
      expect_outputs(cases);
    }
  }
}

TEST(Lstm, AddsEachBiasToItsOwnProductFirst) {
  // The candidate is (2^24 - 2^24) + (1 + 0). Adding the products first would lose the 1.
  const Tensor one = floats({1, 1, 1}, {1});
  const Tensor w = floats({1, 4, 1}, {1, 1, 1, 0x1p24F});
  const Tensor r = floats({1, 4, 1}, {0, 0, 0, 1});
  const Tensor b = floats({1, 8}, {0, 0, 0, -0x1p24F, 0, 0, 0, 0});
  const Attributes linear = {{"activations", std::vector<std::string>(3, "Relu")}};
  expect_outputs(
      {{"LSTM", 22, linear, {one, w, r, b, Tensor(), one}, {floats({1, 1, 1, 1}, {1})}}});
}

TEST(Lstm, KeepsItsInitialStateOverNoSteps) {
  const Tensor weights = floats({1, 4, 1}, {1, 1, 1, 1});
  const Tensor x = floats({0, 1, 1}, {});
  const Tensor y = floats({0, 1, 1, 1}, {});
  const Tensor h = floats({1, 1, 1}, {2});
  const Tensor c = floats({1, 1, 1}, {3});
  const Tensor zero = floats({1, 1, 1}, {0});
  expect_outputs({
      {"LSTM", 22, {}, {x, weights, weights, Tensor(), Tensor(), h, c}, {y, h, c}},
      {"LSTM", 1, {{"output_sequence", 1}}, {x, weights, weights}, {y, zero, zero}},
      {"LSTM", 22, {}, {floats({2, 0, 1}, {}), weights, weights}, {floats({2, 1, 0, 1}, {})}},
  });
}

}  // namespace
}  // namespace samebit::testing
