#include "cpu/attention/staged_cache.h"

#include <algorithm>
#include <cstring>

#include "base/stoppable.h"
#include "cpu/quantized/kernels.h"
#include "numerics/canonical.h"
#include "ops/attention/quantized_cache.h"

namespace samebit::cpu {

void canonicalize_nans(const Kernels& kernels, float* elements, Index count) {
  if (count > 0 && kernels.has_nan(elements, count)) {
    Tensor tensor = Tensor::borrow(ElementType::kFloat32, {count}, elements);
    numerics::canonicalize_nans(tensor);
  }
}

StagedCache::StagedCache(const Kernels& kernels, const ops::Cache& cache, const BoundInputs& inputs,
                         Address present)
    : kernels_(kernels),
      cache_(cache),
      size_(cache.shape.back()),
      row_bytes_(cache.stored_shape(cache.shape).back() *
                 (cache.bits == 0 ? Index{sizeof(float)} : 1)),
      past_(inputs.address(cache.past)),
      present_(present) {
  if (cache.bits != 0) {
    scales_ = inputs.address(cache.scales);
    scale_step_ = inputs.shape(cache.scales).element_count() == 1 ? 0 : 1;
  }
}

void StagedCache::exchange(const Frame& frame, Index index, Index head,
                           const ops::Sequence& sequence, float* staged,
                           FunctionRef<void(Index)> round) const {
  const auto find = [&](Address address, Index capacity) -> std::uint8_t* {
    const Index rows = (index * cache_.shape[ops::kHeadAxis] + head) * capacity;
    return address.buffer < 0 ? nullptr : frame.at<std::uint8_t>(address) + rows * row_bytes_;
  };
  const Index capacity = cache_.shape[ops::kTokenAxis];
  const std::uint8_t* const past = find(past_, cache_.past_capacity);
  std::uint8_t* const present = find(present_, capacity);
  const Index count = sequence.past_count + sequence.fresh_count;
  const Index dropped = cache_.slides ? count - sequence.kept_count : 0;
  const bool is_in_place = present == past && cache_.past_capacity == capacity;
  // The first of the staged tokens that the present does not yet have in its place.
  const Index first = is_in_place && dropped == 0 ? sequence.past_count : dropped;

  if (cache_.bits == 0) {
    std::copy_n(reinterpret_cast<const float*>(past), sequence.past_count * size_, staged);
    round(count * size_);
    if (present != nullptr) {
      canonicalize_nans(kernels_, staged + first * size_, (count - first) * size_);
      std::memcpy(present + (first - dropped) * row_bytes_, staged + first * size_,
                  (count - first) * row_bytes_);
    }
  } else {
    const Scales scales{frame.at<float>(scales_) + head * size_ * scale_step_, scale_step_};
    dequantize(past, sequence.past_count, scales, staged);
    if (present != nullptr && first < sequence.past_count) {
      std::memmove(present, past + first * row_bytes_, (sequence.past_count - first) * row_bytes_);
    }
    for (const Index token : stoppable(sequence.fresh_count, size_)) {
      const Index row = sequence.past_count + token;
      const bool is_kept = present != nullptr && row >= dropped;
      quantize(staged + row * size_, scales,
               is_kept ? present + (row - dropped) * row_bytes_ : nullptr);
    }
  }
  if (present != nullptr && !is_in_place) {
    std::fill(present + (count - dropped) * row_bytes_, present + capacity * row_bytes_, 0);
  }
}

void StagedCache::dequantize(const std::uint8_t* stored, Index rows, Scales scales,
                             float* staged) const {
  // So many rows stay in the L1 cache between becoming floats and being scaled.
  constexpr Index kRowsAtOnce = 32;
  constexpr Dequantization kSignedBytes{.scale = 1, .zero_point = 128, .flip = 0x80};
  StopMeter meter;
  for (Index first = 0; first < rows; first += kRowsAtOnce) {
    const Index count = std::min(kRowsAtOnce, rows - first);
    const std::uint8_t* const bytes = stored + first * row_bytes_;
    float* const floats = staged + first * size_;
    meter.add(count * size_);
    if (cache_.bits == 8) {
      kernels_.integer->dequantize(bytes, count * size_, kSignedBytes, floats);
    } else {
      for (Index row = 0; row < count; ++row) {
        ops::unpack_cached_nibbles(bytes + row * row_bytes_, size_, floats + row * size_);
      }
    }
    kernels_.map(Primitive::kMul, {floats, size_}, {scales.data, 0, scales.step == 0}, count, size_,
                 floats, size_);
  }
}

void StagedCache::quantize(float* row, Scales scales, std::uint8_t* stored) const {
  if (stored != nullptr) {
    std::fill_n(stored, row_bytes_, 0);
  }
  for (Index element = 0; element < size_; ++element) {
    const float scale = scales.data[element * scales.step];
    const int integer = ops::quantize_for_cache(row[element], scale, cache_.bits);
    row[element] = static_cast<float>(integer) * scale;
    if (stored != nullptr) {
      ops::store_cached_integer(integer, cache_.bits, element, stored);
    }
  }
}

}  // namespace samebit::cpu
