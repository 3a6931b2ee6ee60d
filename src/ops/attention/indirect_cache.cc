#include "ops/attention/indirect_cache.h"

#include <algorithm>

#include "base/stoppable.h"
#include "ops/attention/quantized_cache.h"
#include "ops/core/slices.h"
#include "ops/quantized/matmul_nbits.h"

namespace samebit::ops {
namespace {

/// Calls `body(row, element, scale)` for each element of heads. A row is one token of one head.
template <class Body>
void for_scaled_elements(const Shape& heads, const Tensor& scales, const Body& body) {
  const std::int64_t size = heads.back();
  const std::span<const float> factors = scales.elements<float>();
  for (const std::int64_t index : stoppable(heads.element_count(), 10)) {
    const std::int64_t row = index / size;
    const std::int64_t channel = row / heads[kTokenAxis] % heads[kHeadAxis] * size + index % size;
    body(row, index % size, factors[factors.size() == 1 ? 0 : channel]);
  }
}

Tensor quantize_heads(const Tensor& heads, const Cache& cache, const Tensor& scales) {
  Tensor stored(cache.bits == 8 ? ElementType::kInt8 : ElementType::kUInt8,
                cache.stored_shape(heads.shape()));
  fill_with_zeros(stored);
  const std::int64_t size = heads.shape().back();
  for_scaled_elements(
      heads.shape(), scales, [&](std::int64_t row, std::int64_t element, float scale) {
        store_cached_integer(
            quantize_for_cache(heads.elements<float>()[row * size + element], scale, cache.bits),
            cache.bits, element,
            static_cast<std::uint8_t*>(stored.data()) + row * stored.shape().back());
      });
  return stored;
}

Tensor dequantize_heads(const Tensor& stored, const Shape& shape, const Tensor& scales) {
  Tensor heads(ElementType::kFloat32, shape);
  const std::int64_t width = stored.shape().back();
  for_scaled_elements(shape, scales, [&](std::int64_t row, std::int64_t element, float scale) {
    const int integer =
        stored.type() == ElementType::kInt8
            ? stored.elements<std::int8_t>()[row * width + element]
            : unpack_bits(&stored.elements<std::uint8_t>()[row * width], element, 4) -
                  kCachedNibbleOffset;
    heads.elements<float>()[row * shape.back() + element] = static_cast<float>(integer) * scale;
  });
  return heads;
}

}  // namespace

Tensor fill_staged_cache(Context& context, const Cache& cache, const Tensor& fresh,
                         std::span<const Sequence> sequences) {
  const bool is_quantized = cache.bits != 0;
  const Tensor added =
      is_quantized ? quantize_heads(fresh, cache, context.input(cache.scales)) : fresh;
  const ElementType declared = is_quantized ? added.type() : cache.declared;
  Shape shape = cache.shape;
  if (cache.slides) {
    shape[kTokenAxis] += fresh.shape()[kTokenAxis];
  }
  Tensor staged(added.type(), cache.stored_shape(shape));
  fill_with_zeros(staged);
  if (context.has_output(cache.present)) {
    fill_with_zeros(context.output(cache.present));
  }
  for (const std::int64_t index : stoppable(std::ssize(sequences))) {
    const Sequence& sequence = sequences[index];
    if (sequence.past_count > 0) {
      store_tokens(context.input(cache.past), index, sequence.past_count, staged, 0, declared);
    }
    store_tokens(added, index, sequence.fresh_count, staged, sequence.past_count, declared);
    if (context.has_output(cache.present)) {
      const std::int64_t count = sequence.past_count + sequence.fresh_count;
      const std::int64_t kept = cache.slides ? sequence.kept_count : count;
      store_tokens(staged, index, kept, context.output(cache.present), 0, staged.type(),
                   count - kept);
    }
  }
  return is_quantized ? dequantize_heads(staged, shape, context.input(cache.scales)) : staged;
}

void expect_beam_sources(const Shape& sources, const AttentionSpec& spec) {
  expect_rank(sources, 3, "cache_indirection");
  const std::int64_t past = spec.scores.back() - spec.parts[kKeys].shape[kTokenAxis];
  if (sources.slice(0, 2).element_count() != spec.scores[kBatchAxis] || sources[2] < past) {
    fail(ErrorCode::kRunFailed,
         "cache_indirection has shape {}, but there are {} beams in all, with {} past tokens",
         sources, spec.scores[kBatchAxis], past);
  }
}

void check_beam_sources(const Tensor& sources, std::span<const Sequence> sequences) {
  const Shape& shape = sources.shape();
  for (const std::int64_t beam : stoppable(std::ssize(sequences), shape[2])) {
    for (const std::int64_t token : stoppable(sequences[beam].past_count)) {
      const std::int64_t place = beam * shape[2] + token;
      checked_length(sources.elements<std::int32_t>()[place], shape[1] - 1, "cache_indirection",
                     place);
    }
  }
}

Tensor follow_beams(const Tensor& cache, const Tensor& sources,
                    std::span<const Sequence> sequences) {
  Tensor result = cache.clone();
  const Strides strides = row_major_strides(cache.shape());
  const std::int64_t width = sources.shape()[1];
  StopMeter meter;
  for (std::int64_t beam = 0; beam < std::ssize(sequences) && cache.size() > 0; ++beam) {
    for (std::int64_t token = 0; token < sequences[beam].past_count; ++token) {
      const std::int64_t source =
          beam / width * width +
          sources.elements<std::int32_t>()[beam * sources.shape()[2] + token];
      for (std::int64_t head = 0; head < cache.shape()[kHeadAxis]; ++head) {
        meter.add(cache.shape().back());
        const std::int64_t place = head * strides[kHeadAxis] + token * strides[kTokenAxis];
        stoppable_copy(&cache.elements<float>()[source * strides[kBatchAxis] + place],
                       cache.shape().back(),
                       &result.elements<float>()[beam * strides[kBatchAxis] + place]);
      }
    }
  }
  return result;
}

}  // namespace samebit::ops
