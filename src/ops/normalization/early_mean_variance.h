// MeanVarianceNormalization before opset 9, when it was experimental and had the attributes
// across_channels and normalize_variance.
#pragma once

#include <memory>

#include "ops/core/operator.h"
#include "ops/core/upgrade.h"

namespace samebit::ops {

/// Turns across_channels into axes.
void upgrade_mean_variance(Upgrade& upgrade);

/// Null unless the node only subtracts the mean.
std::unique_ptr<Operator> create_mean_subtraction(Setup& setup);

template <class Normalization>
std::unique_ptr<Operator> create_mean_variance(Setup& setup) {
  std::unique_ptr<Operator> subtraction = create_mean_subtraction(setup);
  return subtraction != nullptr ? std::move(subtraction) : std::make_unique<Normalization>(setup);
}

}  // namespace samebit::ops
