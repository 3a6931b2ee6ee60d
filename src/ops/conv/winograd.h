// Winograd's F(2×2, 3×3), which is the definition of the convolutions that it suits: it makes four
// outputs with 16 multiplications in place of 36, and rounds differently. docs/numerics.md has the
// steps.
#pragma once

#include <span>

#include "base/thread_team.h"
#include "ops/core/window.h"
#include "samebit/tensor.h"

namespace samebit::ops {

/// With fewer channels or filters, the transforms cost what the products save.
inline constexpr std::int64_t kLeastWinogradChannels = 16;

/// Whether one of the nine taps is zero for all channels and filters. The method would let the
/// pixels under that tap change the result, by rounding. The weights may be misaligned.
bool has_unused_tap(const void* weights, std::int64_t count);

/// The transformed weights, by filter, element of the tile, and channel.
Tensor winograd_weights(const Tensor& weights);

/// For float32 tensors. `bias` may be null.
void convolve_by_winograd(std::span<const WindowAxis> axes, const Tensor& input,
                          const Tensor& weights, const float* bias, Tensor& output,
                          ThreadTeam& threads);

}  // namespace samebit::ops
