#include "ops/attention/multi_head.h"

#include "ops/core/broadcast.h"

namespace samebit::ops {
namespace {

bool fits(const Shape& mask, const Shape& scores) {
  const std::int64_t batch = scores[kBatchAxis];
  const std::int64_t queries = scores[kTokenAxis];
  const std::int64_t keys = scores.back();
  switch (mask.rank()) {
    case 1:
      return mask[0] == batch || mask[0] == 2 * batch || mask[0] == 3 * batch + 2;
    case 2:
      return broadcasts_to(mask, {batch, keys});
    case 3:
      return broadcasts_to(mask, {batch, queries, keys});
    case 4:
      return mask == Shape{batch, 1, mask[3], mask[3]} && mask[3] >= keys && keys >= queries;
    default:
      return false;
  }
}

void expect_key_mask(const Shape& mask, const Shape& scores) {
  if (!fits(mask, scores)) {
    fail(ErrorCode::kRunFailed,
         "the mask has shape {}, which is no form of mask for a batch of {} with {} queries and {} "
         "keys",
         mask, scores[kBatchAxis], scores[kTokenAxis], scores.back());
  }
}

/// For a mask of rank two or more.
BiasSource key_mask_bias(std::size_t input, const Shape& mask, const Shape& scores, float filter) {
  const std::int64_t rows = mask.rank() == 2 ? 1 : mask[mask.rank() - 2];
  BiasSource bias = broadcast_bias(input, {mask[0], 1, rows, mask.back()}, filter);
  if (mask.rank() == 4) {
    // With a row for each position, the queries are the last of the keys.
    bias.view.offset = (scores.back() - scores[kTokenAxis]) * mask.back();
  }
  return bias;
}

/// For a past of which only the first `length` tokens are in use.
void keep_capacity(std::int64_t length, AttentionSpec& spec) {
  const std::int64_t fresh = spec.parts[kKeys].shape[kTokenAxis];
  if (length < 0 || length > spec.keys.past_capacity - fresh) {
    fail(ErrorCode::kRunFailed,
         "past_sequence_length is {} and there are {} new tokens, but the past has room for {}",
         length, fresh, spec.keys.past_capacity);
  }
  spec.scores.back() = length + fresh;
  for (Cache* cache : {&spec.keys, &spec.values}) {
    cache->shape[kTokenAxis] = cache->past_capacity;
  }
}

}  // namespace

MultiHeadOperator::MultiHeadOperator(Setup& setup, std::size_t mask, std::size_t bias,
                                     std::size_t past_length)
    : options_{.scale = nonzero_scale(setup),
               .keys_after =
                   setup.integer("unidirectional", 0) == 1 ? 0 : AttentionOptions::kUnbounded},
      filter_(setup.real("mask_filter_value", -10000)),
      head_count_(head_count(setup, "num_heads")),
      mask_(mask),
      bias_(bias),
      past_length_(past_length) {
  setup.shape_argument(past_length, {ElementType::kInt32});
  setup.optional_input(mask, {ElementType::kInt32});
}

AttentionSpec MultiHeadOperator::completed(const Shapes& shapes, AttentionSpec spec) const {
  spec.options = options_;
  spec.append_parts(shapes);
  if (shapes.has_input(past_length_) && shapes.has_input(spec.keys.past)) {
    keep_capacity(only_element<std::int64_t>(shapes.argument(past_length_), "past_sequence_length"),
                  spec);
  }
  if (shapes.has_input(bias_)) {
    expect_broadcasts_to(shapes.input(bias_), spec.scores, "attention_bias", "the scores'");
    spec.biases.push_back(broadcast_bias(bias_, shapes.input(bias_)));
  }
  if (shapes.has_input(mask_)) {
    const Shape& mask = shapes.input(mask_);
    expect_key_mask(mask, spec.scores);
    if (mask.rank() > 1) {
      spec.biases.push_back(key_mask_bias(mask_, mask, spec.scores, filter_));
    }
  }
  return spec;
}

Sequence MultiHeadOperator::sequence(const Context& context, const AttentionSpec& spec,
                                     std::int64_t index) const {
  Sequence sequence = whole_sequence(spec);
  SequenceExtent& extent = sequence.extent;
  const std::int64_t keys = extent.end_key;
  sequence.past_count = keys - sequence.fresh_count;
  extent.first_position = sequence.past_count;
  // A lone query is the newest token, even if the model has joined its past to the keys itself.
  if (extent.query_count == 1) {
    extent.first_position = keys - 1;
  }
  if (!context.has_input(mask_) || context.input(mask_).rank() != 1) {
    return sequence;
  }
  const std::span<const std::int32_t> bounds = context.input(mask_).elements<std::int32_t>();
  const auto bound = [&](std::int64_t place) {
    return checked_length(bounds[place], keys, "the mask", place);
  };
  const std::int64_t batch = spec.scores[kBatchAxis];
  extent.end_key = bound(index);
  extent.begin_key = std::ssize(bounds) == 2 * batch ? bound(batch + index) : 0;
  return sequence;
}

}  // namespace samebit::ops
