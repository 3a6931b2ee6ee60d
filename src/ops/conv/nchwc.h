// The operators of com.microsoft.nchwc, which ONNX Runtime's optimiser writes on x86. There,
// channels lie in blocks of 8 or 16. Here such a tensor is a plain one whose channels are padded to
// whole blocks, so each operator is a standard one, and only the filters have to be put back in
// order.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/thread_team.h"
#include "samebit/tensor.h"

namespace samebit::ops {

inline constexpr std::string_view kNchwcDomain = "com.microsoft.nchwc";

/// Files lack this attribute. Lowering gives it to each node of the domain.
inline constexpr std::string_view kNchwcBlockSize = "block_size";

/// Whether filters of this shape can lie in blocks of that size.
bool fills_blocks(const Shape& filters, std::int64_t block_size);

/// The filters in Conv's order. Their shape must fill the blocks.
Tensor unblocked_filters(const Tensor& filters, std::int64_t block_size, ThreadTeam& threads);

}  // namespace samebit::ops
