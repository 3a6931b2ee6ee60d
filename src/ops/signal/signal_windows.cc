// The weights that go with a Fourier transform: the Hann, Hamming and Blackman windows, and
// MelWeightMatrix. They are computed in float64 and then cast.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/elements.h"
#include "base/memory.h"
#include "base/stoppable.h"
#include "numerics/cast.h"
#include "numerics/math.h"
#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/registry.h"
#include "ops/elementwise/routines.h"
#include "ops/signal/fft.h"

namespace samebit::ops {
namespace {

/// The window constant - first * cos(t) + second * cos(2 t).
struct CosineSum {
  double constant;
  double first;
  double second;
};

constexpr CosineSum kHann = {0.5, 0.5, 0};
constexpr CosineSum kHamming = {25.0 / 46, 21.0 / 46, 0};
constexpr CosineSum kBlackman = {0.42, 0.5, 0.08};

void set_output_type(Setup& setup) {
  setup.set_output(
      0, setup.element_type("output_datatype", kNumberTypes).value_or(ElementType::kFloat32));
}

class CosineWindow : public Operator {
 public:
  CosineWindow(Setup& setup, const CosineSum* terms) : CosineWindow(setup, *terms) {}

  CosineWindow(Setup& setup, const CosineSum& terms)
      : terms_(terms), is_periodic_(setup.flag("periodic", true)) {
    setup.expect_inputs(1);
    setup.shape_argument(0);
    set_output_type(setup);
  }

  void infer(Shapes& shapes) const override {
    shapes.set_output(0, {integer_at_least(0, shapes.argument(0), "size")});
  }

  void run(Context& context) const override {
    Tensor window(ElementType::kFloat64, context.output(0).shape());
    const std::span<double> values = window.elements<double>();
    const std::int64_t period = is_periodic_ ? window.size() : window.size() - 1;
    const std::vector<double> cosines = cosines_of(period);
    for (const std::int64_t index : stoppable(window.size())) {
      // In this order, Blackman's ends are exactly 0 and its middle exactly 1.
      values[index] = period == 0
                          ? 1
                          : (terms_.constant + terms_.second * cosines[2 * index % period]) -
                                terms_.first * cosines[index % period];
    }
    numerics::cast_into(window, context.output(0));
  }

 private:
  /// The real parts of the roots of unity. They are symmetric, except on the eighths of a turn.
  static std::vector<double> cosines_of(std::int64_t period) {
    std::vector<double> cosines = stoppable_vector<double>(period);
    for (const std::int64_t k : stoppable(period, 20)) {
      const bool is_mirrored = 2 * k > period && 8 * k % period != 0;
      cosines[k] = is_mirrored ? cosines[period - k] : unit_root(k, period).real;
    }
    return cosines;
  }

  CosineSum terms_;
  bool is_periodic_;
};

/// Opset 29 makes the coefficients attributes, whose defaults are not the earlier values.
class HammingWindow : public CosineWindow {
 public:
  explicit HammingWindow(Setup& setup)
      : CosineWindow(setup, setup.opset() < 29 ? kHamming
                                               : CosineSum{setup.real("alpha", 0.54F),
                                                           setup.real("beta", 0.46F), 0}) {}
};

class MelWeightMatrix : public Operator {
 public:
  explicit MelWeightMatrix(Setup& setup) {
    setup.expect_inputs(5);
    setup.shape_argument(kBands);
    setup.shape_argument(kLength);
    setup.input(kRate, kIndexTypes);
    setup.input(kLower, kFloatTypes);
    setup.input(kUpper, kFloatTypes);
    set_output_type(setup);
  }

  void infer(Shapes& shapes) const override {
    shapes.set_output(0, {integer_at_least(0, shapes.argument(kLength), "dft_length") / 2 + 1,
                          integer_at_least(0, shapes.argument(kBands), "num_mel_bins")});
  }

  void run(Context& context) const override {
    const auto lower = only_element<double>(context.input(kLower), "lower_edge_hertz");
    const auto upper = only_element<double>(context.input(kUpper), "upper_edge_hertz");
    if (lower < 0 || upper < lower || !std::isfinite(lower + upper)) {
      fail(ErrorCode::kRunFailed,
           "the edges are {} and {} Hz, but must be finite, in order and not negative", lower,
           upper);
    }
    const auto rate = static_cast<double>(integer_at_least(1, context.input(kRate), "sample_rate"));
    const auto length = static_cast<double>(to_integers(context.input(kLength))[0]);
    Tensor& output = context.output(0);
    const std::int64_t bins = output.shape()[0];
    const std::int64_t bands = output.shape()[1];
    if (bands == 0) {
      return;
    }
    // Equal steps in mels are equal ratios of 700 + hertz.
    const Tensor growths =
        powers_towards((700 + upper) / (700 + lower), bands + 2, context.routines());
    const auto edge = [&](std::int64_t index) {
      const double growth = growths.elements<double>()[index];
      return std::floor((length + 1) * ((700 + lower) * growth - 700) / rate);
    };
    const auto bin_near = [&](double x) {
      return static_cast<std::int64_t>(std::clamp(x, 0.0, static_cast<double>(bins - 1)));
    };
    // Nearly all weights are 0, so only those under each band's triangle are computed and cast.
    stoppable_fill(static_cast<std::uint8_t*>(output.data()),
                   static_cast<std::int64_t>(output.byte_size()), std::uint8_t{0});
    Tensor column(ElementType::kFloat64, {bins});
    Tensor converted(output.type(), {bins});
    const std::span<double> weights = column.elements<double>();
    double peak = edge(0);
    double right = edge(1);
    for (const std::int64_t band : stoppable(bands, 100 + bins)) {
      const double left = std::exchange(peak, right);
      right = edge(band + 2);
      const std::int64_t first = bin_near(std::min(left, peak));
      const std::int64_t count = bin_near(std::max(peak, right)) + 1 - first;
      for (const std::int64_t index : stoppable(count)) {
        weights[index] = triangle(static_cast<double>(first + index), left, peak, right);
      }
      numerics::cast_elements(ElementType::kFloat64, weights.data(), output.type(),
                              converted.data(), count);
      dispatch_by_size(output.type(), [&]<class Element>() {
        Element* const top = static_cast<Element*>(output.data()) + first * bands + band;
        for (const std::int64_t index : stoppable(count)) {
          top[index * bands] = static_cast<const Element*>(converted.data())[index];
        }
      });
    }
  }

 private:
  enum Input : std::uint8_t { kBands, kLength, kRate, kLower, kUpper };

  /// pow(ratio, index / count), for each index below `count`.
  static Tensor powers_towards(double ratio, std::int64_t count, const Routines& routines) {
    constexpr std::int64_t kPiece = 128;
    const ElementLoop loop = find_loop(routines, Primitive::kPow, ElementType::kFloat64);
    std::array<double, kPiece> bases{};
    bases.fill(ratio);
    Tensor powers(ElementType::kFloat64, {count});
    for (const std::int64_t piece : stoppable(divide_rounding_up(count, kPiece), 100 * kPiece)) {
      std::int64_t index = piece * kPiece;
      const auto own = powers.elements<double>().subspan(index, std::min(kPiece, count - index));
      for (double& power : own) {
        const double exponent = static_cast<double>(index++) / static_cast<double>(count);
        power = loop == nullptr ? numerics::pow(ratio, exponent) : exponent;
      }
      if (loop != nullptr) {
        const std::array<const void*, 2> inputs{bases.data(), own.data()};
        loop(inputs.data(), std::ssize(own), own.data());
      }
    }
    return powers;
  }

  static double triangle(double x, double left, double peak, double right) {
    if (x == peak) {
      return 1;
    }
    if (x <= left || x >= right) {
      return 0;
    }
    return x < peak ? (x - left) / (peak - left) : (right - x) / (right - peak);
  }
};

}  // namespace

void register_signal_windows(Registry& registry) {
  registry.add<CosineWindow, &kBlackman>("BlackmanWindow");
  registry.add<HammingWindow>("HammingWindow");
  registry.add<CosineWindow, &kHann>("HannWindow");
  registry.add<MelWeightMatrix>("MelWeightMatrix");
}

}  // namespace samebit::ops
