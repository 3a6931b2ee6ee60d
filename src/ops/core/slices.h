// Cuts tensors apart and joins them along an axis, for elements of any type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/function_ref.h"
#include "base/thread_team.h"
#include "samebit/tensor.h"

namespace samebit::ops {

/// `shape` with a new axis of this length at place `axis`.
Shape with_axis(const Shape& shape, std::size_t axis, std::int64_t length);
Shape without_axis(const Shape& shape, std::size_t axis);

/// Makes every element zero, false or the empty string.
void fill_with_zeros(Tensor& tensor);

/// Copies all of `source` to `target`, which has as many elements.
void copy_tensor(const Tensor& source, Tensor& target, ThreadTeam& threads);

/// A copy of `count` places along `axis`, from `first`.
Tensor cut(const Tensor& tensor, std::size_t axis, std::int64_t first, std::int64_t count,
           ThreadTeam& threads);

/// A copy of one place along `axis`, without that axis.
Tensor slice_at(const Tensor& tensor, std::size_t axis, std::int64_t place, ThreadTeam& threads);

/// The shape rule for joining one or more parts along an axis that the first has. Messages call
/// each part a `noun`.
Shape joined_shape(std::size_t count, FunctionRef<const Shape&(std::size_t)> shape_of,
                   std::size_t axis, std::string_view noun);

/// Fills `output` with the parts, one after another along `axis`. A part of length one on that axis
/// need not have the axis.
void join_into(std::size_t count, FunctionRef<const Tensor&(std::size_t)> part, std::size_t axis,
               Tensor& output, ThreadTeam& threads);

/// One or more parts of one shape, along a new axis. Messages call each part a `noun`.
Tensor stack(std::span<const Tensor> parts, std::size_t axis, std::string_view noun,
             ThreadTeam& threads);

}  // namespace samebit::ops
