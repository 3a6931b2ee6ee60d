// Sliding windows over one or two spatial axes, in the channels-last layout. There, a pixel's
// channels fill the vectors, and the terms of a convolution lie in the order of rule 2.
#pragma once

#include <span>

#include "cpu/chain.h"
#include "ops/window.h"

namespace samebit::cpu {

/// Images without their data. One spatial axis is treated as two, of which the first has length 1.
Images images_of(std::span<const ops::WindowAxis> axes, Index channels);

/// A row for each pixel.
RowLayout pixel_rows(const Shape& shape);

/// Binds a kernel that works on each channel apart, and then `tail`.
void bind_window(const Kernels& kernels, Binder& binder, const Node& node,
                 WindowOperation operation, std::span<const ops::WindowAxis> axes,
                 const Chain& tail, const float* weights = nullptr, const float* bias = nullptr);

}  // namespace samebit::cpu
