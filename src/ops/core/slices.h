// Cuts tensors apart and joins them along an axis, for elements of any type. Concat, the loops and
// the sequence operators are built from these copies and shape rules.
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

/// Copies `source` to `target`, which has as many elements. Does nothing if they are one memory.
void copy_tensor(const Tensor& source, Tensor& target, ThreadTeam& threads);

/// The tensor with its axes put in `order`. It shares the tensor's elements if none has to move.
Tensor transposed(const Tensor& tensor, const Shape& order, ThreadTeam& threads);

/// A copy of `count` slices along `axis`, from index `first` on.
Tensor cut(const Tensor& tensor, std::size_t axis, std::int64_t first, std::int64_t count,
           ThreadTeam& threads);

/// A copy of the slice at index `place` along `axis`, without that axis.
Tensor slice_at(const Tensor& tensor, std::size_t axis, std::int64_t place, ThreadTeam& threads);

/// The shape of one or more tensors joined along `axis`, which may count from the end. One that
/// adds nothing along it need not fit the others. Messages call each tensor a `noun`, such as
/// "input".
Shape joined_shape(std::size_t count, FunctionRef<const Shape&(std::size_t)> shape_of,
                   std::int64_t axis, std::string_view noun);

/// Fills `output` with the tensors `part(0)` to `part(count - 1)`, one after another along `axis`.
/// A tensor of length one on that axis need not have the axis.
void join_into(std::size_t count, FunctionRef<const Tensor&(std::size_t)> part, std::size_t axis,
               Tensor& output, ThreadTeam& threads);

/// Joins one or more tensors of one shape along a new axis. `noun` is as for joined_shape().
Tensor stack(std::span<const Tensor> parts, std::size_t axis, std::string_view noun,
             ThreadTeam& threads);

}  // namespace samebit::ops
