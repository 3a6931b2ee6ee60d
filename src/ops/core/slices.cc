#include "ops/core/slices.h"

#include <utility>

#include "base/bends.h"
#include "base/elements.h"
#include "base/format.h"
#include "base/stoppable.h"
#include "base/strides.h"
#include "ops/core/axes.h"

namespace samebit::ops {
namespace {

/// Up to this many elements, planning a strided copy costs more than it can save.
constexpr std::int64_t kSmallSize = 4096;

void copy_rows(ElementType type, std::int64_t rows, std::int64_t width, const void* source,
               std::int64_t source_stride, void* target, std::int64_t target_stride,
               ThreadTeam& threads) {
  if (rows == 1 && width <= kSmallSize) {
    copy_elements(type, source, width, target);
  } else {
    copy_strided(type, {rows, width}, source, {source_stride, 1}, target, {target_stride, 1},
                 threads);
  }
}

/// PyTorch once had no other empty tensor, and still lets this one join any.
bool is_empty_list(const Shape& shape) {
  return shape.rank() == 1 && shape[0] == 0;
}

/// The part that the others must fit: the first with elements, or else the first that is not [0].
std::size_t leading_part(std::size_t count, FunctionRef<const Shape&(std::size_t)> shape_of) {
  std::size_t leader = 0;
  for (std::size_t index = 0; index < count; ++index) {
    if (shape_of(index).element_count() > 0) {
      return index;
    }
    if (is_empty_list(shape_of(leader))) {
      leader = index;
    }
  }
  return leader;
}

}  // namespace

Shape with_axis(const Shape& shape, std::size_t axis, std::int64_t length) {
  Shape result = shape.slice(0, axis);
  result.push_back(length);
  result.append(shape.slice(axis, shape.rank()));
  return result;
}

Shape without_axis(const Shape& shape, std::size_t axis) {
  Shape result = shape.slice(0, axis);
  result.append(shape.slice(axis + 1, shape.rank()));
  return result;
}

void fill_with_zeros(Tensor& tensor) {
  dispatch_by_size(tensor.type(), [&]<class Element>() {
    const Element zero{};
    fill_elements(tensor.type(), &zero, tensor.size(), tensor.data());
  });
}

void copy_tensor(const Tensor& source, Tensor& target, ThreadTeam& threads) {
  const std::int64_t size = source.size();
  if (source.data() != target.data()) {
    copy_rows(source.type(), 1, size, source.data(), size, target.data(), size, threads);
  }
}

Tensor transposed(const Tensor& tensor, const Shape& order, ThreadTeam& threads) {
  const Shape shape = permuted(tensor.shape(), order);
  const Strides strides = permuted(row_major_strides(tensor.shape()), order);
  const Strides dense = row_major_strides(shape);
  if (same_layout(shape, strides, dense)) {
    return tensor.reshaped(shape);
  }
  Tensor result(tensor.type(), shape);
  copy_strided(tensor.type(), shape, tensor.data(), strides, result.data(), dense, threads);
  return result;
}

Tensor cut(const Tensor& tensor, std::size_t axis, std::int64_t first, std::int64_t count,
           ThreadTeam& threads) {
  Shape shape = tensor.shape();
  shape[axis] = count;
  Tensor part(tensor.type(), std::move(shape));
  if (part.size() > 0) {
    const AxisSplit split = split_at(tensor.shape(), axis, axis + 1);
    const std::int64_t width = count * split.inner;
    copy_rows(tensor.type(), split.outer, width,
              advance(tensor.data(), tensor.type(), first * split.inner),
              split.length * split.inner, part.data(), width, threads);
  }
  return part;
}

Tensor slice_at(const Tensor& tensor, std::size_t axis, std::int64_t place, ThreadTeam& threads) {
  return cut(tensor, axis, place, 1, threads).reshaped(without_axis(tensor.shape(), axis));
}

Shape joined_shape(std::size_t count, FunctionRef<const Shape&(std::size_t)> shape_of,
                   std::int64_t axis, std::string_view noun) {
  const std::size_t leader = leading_part(count, shape_of);
  Shape joined = shape_of(leader);
  const std::size_t along = resolve_axis(axis, joined.rank());
  std::int64_t total = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const Shape& part = shape_of(index);
    const bool has_same_rank = part.rank() == joined.rank();
    if (has_same_rank) {
      joined[along] = part[along];
    }
    if (part == joined) {
      if (__builtin_add_overflow(total, part[along], &total)) {
        fail(ErrorCode::kOutOfMemory, "the lengths on axis {} add up to more than 2^63", along);
      }
    } else if (has_same_rank ? part[along] == 0 : is_empty_list(part)) {
      note_bend("{} {} is empty and does not fit the others, so it is left out", noun, index);
    } else {
      fail(ErrorCode::kRunFailed,
           "{} {} has the shape {} and {} {} has {}, but they may differ only on axis {}", noun,
           leader, shape_of(leader), noun, index, part, along);
    }
  }
  joined[along] = total;
  return joined;
}

// With the axes before `axis` as rows, the tensors are matrices that lie side by side.
void join_into(std::size_t count, FunctionRef<const Tensor&(std::size_t)> part, std::size_t axis,
               Tensor& output, ThreadTeam& threads) {
  if (output.size() == 0) {
    return;
  }
  const ElementType type = output.type();
  const std::int64_t rows = output.shape().slice(0, axis).element_count();
  void* target = output.data();
  for (const std::size_t index : stoppable(count, kSmallSize)) {
    const Tensor& source = part(index);
    const std::int64_t width = source.size() / rows;
    copy_rows(type, rows, width, source.data(), width, target, output.size() / rows, threads);
    target = advance(target, type, width);
  }
}

Tensor stack(std::span<const Tensor> parts, std::size_t axis, std::string_view noun,
             ThreadTeam& threads) {
  const Shape& shape = parts.front().shape();
  for (std::size_t index = 1; index < parts.size(); ++index) {
    // The types can differ only where an observer has replaced a result.
    if (parts[index].type() != parts.front().type()) {
      fail(ErrorCode::kRunFailed, "{} and {} cannot be stacked", parts.front(), parts[index]);
    }
    if (parts[index].shape() != shape) {
      fail(ErrorCode::kRunFailed,
           "{} 0 has the shape {} and {} {} has {}, but they must be the same to be stacked", noun,
           shape, noun, index, parts[index].shape());
    }
  }
  Tensor output(parts.front().type(), with_axis(shape, axis, std::ssize(parts)));
  const auto part = [&](std::size_t index) -> const Tensor& { return parts[index]; };
  join_into(parts.size(), part, axis, output, threads);
  return output;
}

}  // namespace samebit::ops
