// The two halves of layer normalisation, standardise() and scale_and_shift(), from which its
// relatives are built too. Tensors are float32 or float64, all of one type.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ops/core/context.h"

namespace samebit::ops {

/// With kNone, as in RMS normalisation, the mean counts as +0.
enum class Centring : std::uint8_t { kMean, kNone };

/// One element for each row.
struct RowStatistics {
  Tensor means;
  Tensor inverse_deviations;
};

/// Cuts `input` into `rows` equal runs. Over the n elements of each, with sums by rule 3:
///
///   mean = sum(x) / n,  d = x - mean,  y = d / sqrt(sum(d * d) / n + epsilon).
///
/// `output` may be `input`.
RowStatistics standardise(const Tensor& input, std::int64_t rows, Centring centring, float epsilon,
                          Tensor& output, ThreadTeam& threads);

/// values = values * scale + bias, in two roundings and with broadcasting. `bias` may be null.
void scale_and_shift(Tensor& values, const Tensor& scale, const Tensor* bias, ThreadTeam& threads);

/// The shape of a statistic of rows that span axis `first` and all later ones.
Shape statistics_shape(const Shape& input, std::size_t first);

/// Rounds a statistic into an output of any float type, if the node has that output.
void store_statistic(const Tensor& statistic, Context& context, std::size_t output);

}  // namespace samebit::ops
