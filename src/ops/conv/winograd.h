// Winograd's F(2×2, 3×3) makes four outputs with 16 multiplications in place of 36. It rounds
// differently from the direct sum, so it is itself the definition of the convolutions that it
// suits. Rule 2 of docs/numerics.md says which those are, and gives the steps.
#pragma once

#include <span>

#include "base/thread_team.h"
#include "ops/core/window.h"
#include "samebit/tensor.h"

namespace samebit::ops {

/// With fewer channels or filters, the transforms cost what the products save.
inline constexpr std::int64_t kLeastWinogradChannels = 16;

/// Whether one of the nine taps is zero for all channels and filters. Winograd's method would let
/// the pixels under that tap change the result, by rounding. The weights may be misaligned.
bool has_unused_tap(const void* weights, std::int64_t count);

/// The transformed weights, by filter, element of the tile, and channel.
Tensor winograd_weights(const Tensor& weights);

/// For float32 tensors. `bias` may be null.
void convolve_by_winograd(std::span<const WindowAxis> axes, const Tensor& input,
                          const Tensor& weights, const float* bias, Tensor& output,
                          ThreadTeam& threads);

}  // namespace samebit::ops
