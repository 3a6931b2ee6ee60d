// LayerNormalization, which has exactly the bits of the graph that exporters decompose it into, and
// the relatives of it that back ends have kernels for.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/core/operator.h"
#include "ops/normalization/standardise.h"

namespace samebit::ops {

/// What LayerNormalization and RMSNormalization share. Input 1 is the scale, input 2 a bias, and
/// later outputs than the first are statistics.
class RowNormalization : public Operator {
 public:
  /// A row spans this axis, which may count from the end, and all later ones.
  std::int64_t axis() const { return axis_; }
  float epsilon() const { return epsilon_; }
  Centring centring() const { return centring_; }

  Expression tail(const KnownInputs& inputs) const override {
    const Expression scaled = Expression::result() * Expression::input(1);
    return inputs.has(2) ? scaled + Expression::input(2) : scaled;
  }

 protected:
  RowNormalization(Setup& setup, Centring centring)
      : axis_(setup.integer("axis", -1)),
        epsilon_(setup.real("epsilon", 1e-5F)),
        centring_(centring) {}

  RowStatistics standardise_rows(const Tensor& input, Tensor& output, ThreadTeam& threads) const;

 private:
  std::int64_t axis_;
  float epsilon_;
  Centring centring_;
};

/// Over the n elements of a row, with sums by rule 3, every step rounded and no fma:
///
///   mean = sum(x) / n,  d = x - mean,  variance = sum(d * d) / n,
///   y = (d / sqrt(variance + epsilon)) * scale + bias.
///
/// Scale and bias may have any shape that broadcasts to the input's.
class LayerNormalization : public RowNormalization {
 public:
  explicit LayerNormalization(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;
};

/// SkipLayerNormalization: LayerNormalization of (input + bias) + skip along the last axis. Without
/// centring, it is SkipSimplifiedLayerNormalization, which has no beta.
class SkipNormalization : public Operator {
 public:
  enum Input : std::uint8_t { kSkip = 1, kGamma, kBeta };
  enum Output : std::uint8_t { kMean = 1, kInverseDeviation, kSum };

  SkipNormalization(Setup& setup, Centring centring);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  float epsilon() const { return epsilon_; }
  Centring centring() const { return centring_; }
  std::size_t bias_input() const { return centring_ == Centring::kMean ? kBeta + 1 : kBeta; }

 private:
  Centring centring_;
  float epsilon_;
};

}  // namespace samebit::ops
