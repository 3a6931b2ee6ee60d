// Makes a run round differently, as another runtime would, to see what that alone does to it.
#pragma once

#include "diff/causes/cause.h"

namespace samebit::diagnose {

/// Up to this many ULP, a difference is rounding without further ado. Dot products of a few
/// thousand terms, summed in two orders, differ by about a fifth of it.
inline constexpr double kRoundingUlps = 128;

/// A `direction` of 0 moves the inputs, and the results of sums and functions, by an ULP or two at
/// random. 1 and -1 move the inputs up or down, and flip the quantization steps that are near a
/// tie.
Faults jitter(const Values& inputs, int direction, const Calculator& calculator);

/// Whether the node rounds to quantization steps.
bool is_quantizer(const Site& site);

/// Whether the node's result jumps at some threshold of a float input, as a comparison's does.
bool is_decision(const Site& site);

}  // namespace samebit::diagnose
