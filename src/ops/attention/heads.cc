#include "ops/attention/heads.h"

#include <limits>

#include "base/elements.h"
#include "base/stoppable.h"
#include "numerics/cast.h"
#include "ops/elementwise/elementwise.h"

namespace samebit::ops {
namespace {

void round_in_place(std::span<float> elements, ElementType declared) {
  const numerics::FloatFormat& format = *numerics::format_of(declared);
  for (float& element : stoppable(elements)) {
    element = numerics::decode(format, numerics::encode(format, element));
  }
}

}  // namespace

std::int64_t head_count(Setup& setup, std::string_view name, bool is_required) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max();
  return is_required ? setup.integer_within(name, {1, kMost})
                     : setup.integer_within(name, {0, kMost}, 0);
}

Shape split_shape(const Shape& shape, std::int64_t count, std::string_view name) {
  expect_rank(shape, 3, name);
  if (count == 0) {
    fail(ErrorCode::kRunFailed, "{} has rank 3, so an attribute must give its number of heads",
         name);
  }
  if (shape[2] % count != 0) {
    fail(ErrorCode::kRunFailed, "{} has {} elements for each token, which {} heads cannot share",
         name, shape[2], count);
  }
  Shape heads = {shape[0], count, shape[1], shape[2] / count};
  heads.element_count();  // Heads of no elements can be too many.
  return heads;
}

Shape heads_shape(const Shape& shape, std::int64_t count, std::string_view name) {
  if (shape.rank() == 3) {
    return split_shape(shape, count, name);
  }
  if (shape.rank() != 4) {
    fail(ErrorCode::kRunFailed, "{} has shape {}, but must have rank 3 or 4", name, shape);
  }
  if (count != 0 && shape[kHeadAxis] != count) {
    fail(ErrorCode::kRunFailed, "{} has {} heads, but the attribute says {}", name,
         shape[kHeadAxis], count);
  }
  return shape;
}

Shape merged_shape(const Shape& heads) {
  return {heads[kBatchAxis], heads[kTokenAxis],
          Shape{heads[kHeadAxis], heads[kElementAxis]}.element_count()};
}

Strides token_major_strides(const Shape& shape, std::int64_t head_stride) {
  const Strides strides = row_major_strides(shape);
  return {strides[0], head_stride, strides[1], 1};
}

Strides heads_strides(const Shape& shape, const Shape& heads) {
  return shape.rank() == 4 ? row_major_strides(shape)
                           : token_major_strides(shape, heads[kElementAxis]);
}

Tensor take_heads(const Tensor& tensor, const Shape& heads, const View& view, ThreadTeam& threads) {
  Tensor result(tensor.type(), heads);
  if (result.size() > 0) {
    copy_strided(tensor.type(), heads, advance(tensor.data(), tensor.type(), view.offset),
                 view.strides, result.data(), row_major_strides(heads), threads);
  }
  return result;
}

Tensor to_heads(const Tensor& tensor, const Shape& heads, ThreadTeam& threads) {
  return tensor.rank() == 4
             ? tensor
             : take_heads(tensor, heads, {0, heads_strides(tensor.shape(), heads)}, threads);
}

void store_heads(const Tensor& heads, Tensor& output, ThreadTeam& threads) {
  if (output.size() == 0) {
    return;
  }
  const Shape& shape = heads.shape();
  const Tensor converted = numerics::cast(heads, output.type());
  copy_strided(output.type(), shape, converted.data(), row_major_strides(shape), output.data(),
               heads_strides(output.shape(), shape), threads);
}

Tensor rounded_to(const Tensor& tensor, ElementType declared) {
  if (!kHalfTypes.contains(declared)) {
    return tensor;
  }
  Tensor result = tensor.clone();
  round_in_place(result.elements<float>(), declared);
  return result;
}

Shape appended_shape(const Shape& past, const Shape& fresh, std::string_view name) {
  expect_rank(past, 4, name);
  Shape shape = fresh;
  shape[kTokenAxis] = past[kTokenAxis];
  expect_shape(past, shape, name);
  shape[kTokenAxis] += fresh[kTokenAxis];
  return shape;
}

void store_tokens(const Tensor& source, std::int64_t sequence, std::int64_t count, Tensor& cache,
                  std::int64_t position, ElementType declared, std::int64_t first) {
  const ElementType type = cache.type();
  const std::int64_t heads = cache.shape()[kHeadAxis];
  const std::int64_t size = cache.shape()[kElementAxis];
  if (count * size == 0) {
    return;
  }
  StopMeter meter;
  for (std::int64_t head = sequence * heads; head < (sequence + 1) * heads; ++head) {
    meter.add(count * size);
    const std::int64_t from = (head * source.shape()[kTokenAxis] + first) * size;
    const std::int64_t to = (head * cache.shape()[kTokenAxis] + position) * size;
    copy_elements(type, advance(source.data(), type, from), count * size,
                  advance(cache.data(), type, to));
    if (kHalfTypes.contains(declared)) {
      round_in_place(cache.elements<float>().subspan(to, count * size), declared);
    }
  }
}

Tensor plus(const Tensor& tensor, const Tensor& addend, ThreadTeam& threads) {
  Tensor result(ElementType::kFloat32, tensor.shape());
  map_pairs<float>(tensor, addend, result, threads, [](float a, float b) { return a + b; });
  return result;
}

}  // namespace samebit::ops
