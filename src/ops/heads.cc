#include "ops/heads.h"
#include "ops/outputs.h"

#include <limits>

#include "base/elements.h"
#include "numerics/cast.h"

namespace samebit::ops {
namespace {

void round_in_place(std::span<float> elements, ElementType declared) {
  const numerics::FloatFormat& format =
      declared == ElementType::kFloat16 ? numerics::kFloat16Format : numerics::kBFloat16Format;
  for (float& element : elements) {
    element = numerics::decode(format, numerics::encode(format, element));
  }
}

/// Shows a tensor whose first axes are batch and token as heads.
Strides token_major_strides(const Shape& shape, std::int64_t head_stride) {
  const Strides strides = row_major_strides(shape);
  return {strides[0], head_stride, strides[1], 1};
}

}  // namespace

std::int64_t head_count(Setup& setup, std::string_view name, bool is_required) {
  constexpr std::int64_t kMost = std::numeric_limits<std::int32_t>::max();
  const std::int64_t least = is_required ? 1 : 0;
  const std::int64_t count =
      is_required ? setup.required<std::int64_t>(name) : setup.integer(name, 0);
  if (count < least || count > kMost) {
    fail(ErrorCode::kInvalidModel, "attribute {} is {}, but must be from 1 to {}", quote(name),
         count, kMost);
  }
  return count;
}

void expect_rank(const Shape& shape, std::size_t rank, std::string_view name) {
  if (shape.rank() != rank) {
    fail(ErrorCode::kRunFailed, "{} has shape {}, but must have rank {}", name, shape, rank);
  }
}

void expect_shape(const Shape& shape, const Shape& expected, std::string_view name) {
  if (shape != expected) {
    fail(ErrorCode::kRunFailed, "{} has shape {}, but must have shape {}", name, shape, expected);
  }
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

Tensor take_heads(const Tensor& tensor, const Shape& heads, std::int64_t first,
                  std::int64_t head_stride, ThreadPool& threads) {
  Tensor result(tensor.type(), heads);
  if (result.size() > 0) {
    copy_strided(tensor.type(), heads, advance(tensor.data(), tensor.type(), first),
                 token_major_strides(tensor.shape(), head_stride), result.data(),
                 row_major_strides(heads), threads);
  }
  return result;
}

Tensor to_heads(const Tensor& tensor, const Shape& heads, ThreadPool& threads) {
  return tensor.rank() == 4 ? tensor : take_heads(tensor, heads, 0, heads[kElementAxis], threads);
}

void store_heads(const Tensor& heads, Tensor& output, ThreadPool& threads) {
  if (output.size() == 0) {
    return;
  }
  const Shape& shape = heads.shape();
  const Strides dense = row_major_strides(shape);
  const Tensor converted = numerics::cast(heads, output.type());
  copy_strided(
      output.type(), shape, converted.data(), dense, output.data(),
      output.rank() == 4 ? dense : token_major_strides(output.shape(), shape[kElementAxis]),
      threads);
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
                  std::int64_t position, ElementType declared) {
  const ElementType type = cache.type();
  const std::int64_t heads = cache.shape()[kHeadAxis];
  const std::int64_t size = cache.shape()[kElementAxis];
  if (count * size == 0) {
    return;
  }
  for (std::int64_t head = sequence * heads; head < (sequence + 1) * heads; ++head) {
    const std::int64_t from = head * source.shape()[kTokenAxis] * size;
    const std::int64_t to = (head * cache.shape()[kTokenAxis] + position) * size;
    copy_elements(type, advance(source.data(), type, from), count * size,
                  advance(cache.data(), type, to));
    if (kHalfTypes.contains(declared)) {
      round_in_place(cache.elements<float>().subspan(to, count * size), declared);
    }
  }
}

void append_tokens(const Tensor& past, const Tensor& fresh, Tensor& cache, ElementType declared) {
  const std::int64_t fresh_count = fresh.shape()[kTokenAxis];
  const std::int64_t past_count = cache.shape()[kTokenAxis] - fresh_count;
  const std::int64_t batch = cache.size() == 0 ? 0 : cache.shape()[kBatchAxis];
  for (std::int64_t sequence = 0; sequence < batch; ++sequence) {
    store_tokens(past, sequence, past_count, cache, 0, declared);
    store_tokens(fresh, sequence, fresh_count, cache, past_count, declared);
  }
}

Tensor extend_cache(Context& context, std::size_t past, const Tensor& fresh, std::size_t present,
                    ElementType declared) {
  if (!context.has_input(past) && !context.has_output(present)) {
    return rounded_to(fresh, declared);
  }
  const Tensor earlier = context.has_input(past) ? context.input(past) : Tensor();
  Shape shape = fresh.shape();
  shape[kTokenAxis] += context.has_input(past) ? earlier.shape()[kTokenAxis] : 0;
  Tensor cache = output_or_scratch(context, present, fresh.type(), shape);
  append_tokens(earlier, fresh, cache, declared);
  return cache;
}

}  // namespace samebit::ops
