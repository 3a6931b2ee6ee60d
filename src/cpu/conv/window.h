// Sliding windows in the channels-last layout. There, a pixel's channels fill the vectors, and the
// terms of a convolution lie in the order of rule 2.
#pragma once

#include <span>

#include "cpu/elementwise/chain.h"
#include "ops/core/window.h"

namespace samebit::cpu {

Slide slide_of(const ops::WindowAxis& axis);

/// Leaves `data` null. One spatial axis is treated as two, of which the first has length 1.
Images images_of(std::span<const ops::WindowAxis> axes, Index channels);

/// The channels-last layout: a row of channels for each pixel.
RowLayout pixel_rows(const Shape& shape);

/// Shares an output's pixels among threads. `body` stores a range of them, to which the rest of the
/// tail is then applied. `taps`, about how many terms make one element, estimates the cost.
void for_pixels(const Kernels& kernels, const Frame& frame, const FusedOutput& output, Index pixels,
                Index channels, Index taps, FunctionRef<void(Index first, Index count)> body);

}  // namespace samebit::cpu
