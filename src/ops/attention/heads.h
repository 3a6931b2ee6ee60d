// The attention code calls a dense tensor of shape (batch, head, token, element) "heads". This file
// takes heads out of the layouts that operators use, puts them back, and fills caches.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ops/core/arguments.h"
#include "ops/core/operator.h"

namespace samebit::ops {

enum HeadAxis : std::size_t { kBatchAxis, kHeadAxis, kTokenAxis, kElementAxis };

/// An attribute that counts heads. It is 0 if absent and not required.
std::int64_t head_count(Setup& setup, std::string_view name, bool is_required = true);

/// The shape of the heads in an input of shape (batch, token, `count` * element).
Shape split_shape(const Shape& shape, std::int64_t count, std::string_view name);

/// As split_shape(), but an input of rank 4 is heads already, and a `count` of 0 then fits any.
Shape heads_shape(const Shape& shape, std::int64_t count, std::string_view name);

/// (batch, token, head * element).
Shape merged_shape(const Shape& heads);

/// Strides that read a tensor of (batch, token, ...) as heads that lie `head_stride` apart.
Strides token_major_strides(const Shape& shape, std::int64_t head_stride);

/// Strides that read a tensor of rank 3 or 4 as the heads that heads_shape() found in it.
Strides heads_strides(const Shape& shape, const Shape& heads);

Tensor take_heads(const Tensor& tensor, const Shape& heads, const View& view, ThreadTeam& threads);

/// The heads of an input that heads_shape() accepted. They may share its elements.
Tensor to_heads(const Tensor& tensor, const Shape& heads, ThreadTeam& threads);

/// Writes heads to an output of their shape or of their merged shape, in the output's type.
void store_heads(const Tensor& heads, Tensor& output, ThreadTeam& threads);

/// A float32 tensor rounded to `declared` if that is a half type, and else the tensor itself.
Tensor rounded_to(const Tensor& tensor, ElementType declared);

/// The shape of a cache once `fresh` has joined `past`. Throws unless they agree.
Shape appended_shape(const Shape& past, const Shape& fresh, std::string_view name);

/// Copies `count` tokens of each head of one sequence, from token `first` on, to `cache`, from
/// token `position` on, and rounds them to `declared`.
void store_tokens(const Tensor& source, std::int64_t sequence, std::int64_t count, Tensor& cache,
                  std::int64_t position, ElementType declared, std::int64_t first = 0);

/// The sum of two float32 tensors, of which the second broadcasts to the first.
Tensor plus(const Tensor& tensor, const Tensor& addend, ThreadTeam& threads);

}  // namespace samebit::ops
