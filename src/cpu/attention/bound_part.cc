#include "cpu/attention/bound_part.h"

#include <algorithm>

namespace samebit::cpu {

BoundPart::BoundPart(const Kernels& kernels, Binder& binder, const ops::AttentionSpec& spec,
                     ops::Part part, const BoundInputs& inputs, Address source, Address present)
    : kernels_(kernels), is_cached_(part != ops::kQueries) {
  const ops::PartSource& own = spec.parts[part];
  const ops::Cache& cache = part == ops::kKeys ? spec.keys : spec.values;
  const Shape& shape = is_cached_ ? cache.shape : own.shape;
  size_ = shape[ops::kElementAxis];
  capacity_ = shape[ops::kTokenAxis];
  source_ = {advanced(source, own.view.offset), own.view.strides};
  if (own.first_bias) {
    biases_ = advanced(inputs.address(spec.part_biases), *own.first_bias);
  }
  if (spec.rotary && part != ops::kValues) {
    cosines_ = inputs.address(spec.rotary->cosines);
    sines_ = inputs.address(spec.rotary->cosines + 1);
    pairs_ = inputs.shape(spec.rotary->cosines).back();
    is_interleaved_ = spec.rotary->is_interleaved;
  }
  if (is_cached_) {
    const Shape past = cache.past_shape();
    past_ = {advanced(inputs.address(cache.past), cache.start(past)), row_major_strides(past)};
    if (cache.declared != ElementType::kFloat32) {
      rounding_ =
          cache.declared == ElementType::kFloat16 ? HalfFormat::kFloat16 : HalfFormat::kBFloat16;
    }
  }
  const bool has_past = is_cached_ && (cache.past_capacity > 0 || shape != own.shape);
  if (present.buffer >= 0) {
    target_ = {advanced(present, cache.start(shape)), row_major_strides(shape)};
  } else if (has_past || own.first_bias || pairs_ > 0 || rounding_) {
    target_ = {binder.scratch(shape.element_count() * sizeof(float)), row_major_strides(shape)};
  } else {
    is_in_place_ = true;
    target_ = source_;
  }
}

void BoundPart::prepare(const Frame& frame, Index index, Index head, const ops::Sequence& sequence,
                        const Index* positions) const {
  if (work() == 0) {
    return;
  }
  const auto find = [&](const Matrices& heads) {
    return frame.at<float>(heads.address) + index * heads.strides[ops::kBatchAxis] +
           head * heads.strides[ops::kHeadAxis];
  };
  const Index past = is_cached_ ? sequence.past_count : 0;
  const Index fresh = is_cached_ ? sequence.fresh_count : capacity_;
  float* const target = find(target_);
  if (past > 0) {
    std::copy_n(find(past_), past * size_, target);
  }
  if (fresh > 0) {
    write_fresh(frame, find(source_), head, fresh, positions, target + past * size_);
  }
  const Index written = (past + fresh) * size_;
  if (rounding_) {
    kernels_.attention->round(*rounding_, target, written, target);
  }
  std::fill(target + written, target + work(), 0.0F);
}

void BoundPart::write_fresh(const Frame& frame, const float* source, Index head, Index count,
                            const Index* positions, float* target) const {
  Index stride = source_.row_stride();
  if (const float* const biases = frame.at<float>(biases_); biases != nullptr) {
    kernels_.map(Primitive::kAdd, {source, stride}, {biases + head * size_}, count, size_, target,
                 size_);
    if (pairs_ == 0) {
      return;
    }
    source = target;
    stride = size_;
  }
  // A rotation of no pairs is a copy.
  for (Index token = 0; token < count; ++token) {
    const Index row = pairs_ > 0 ? positions[token] * pairs_ : 0;
    kernels_.attention->rotate(
        {frame.at<float>(cosines_) + row, frame.at<float>(sines_) + row, pairs_, is_interleaved_},
        1, size_, source + token * stride, 0, target + token * size_, 0);
  }
}

}  // namespace samebit::cpu
