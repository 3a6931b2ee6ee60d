#include "ops/multi_head.h"

#include <algorithm>

#include "ops/broadcast.h"
#include "ops/elementwise.h"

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

void apply_bounds(std::span<const std::int32_t> bounds, std::vector<SequenceExtent>& sequences) {
  const bool has_beginnings = bounds.size() == 2 * sequences.size();
  for (std::size_t index = 0; index < sequences.size(); ++index) {
    SequenceExtent& extent = sequences[index];
    const auto bound = [&, keys = extent.end_key](std::size_t place) {
      if (bounds[place] < 0 || bounds[place] > keys) {
        fail(ErrorCode::kRunFailed, "element {} of the mask is {}, but must be from 0 to {}", place,
             bounds[place], keys);
      }
      return bounds[place];
    };
    extent.end_key = bound(index);
    extent.begin_key = has_beginnings ? bound(sequences.size() + index) : 0;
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

/// A mask of rank one narrows the sequences. Any other becomes a bias.
void apply_key_mask(const Tensor& mask, float filter, AttentionProblem& problem) {
  const std::span<const std::int32_t> flags = mask.elements<std::int32_t>();
  if (mask.rank() == 1) {
    apply_bounds(flags, problem.sequences);
    return;
  }
  const Shape& shape = mask.shape();
  const std::int64_t given_rows = mask.rank() == 2 ? 1 : shape[mask.rank() - 2];
  const std::int64_t rows = mask.rank() == 4 ? problem.queries.shape()[kTokenAxis] : given_rows;
  // With a row for each position, the queries are the last of the keys.
  const std::int64_t first_row = mask.rank() == 4 ? problem.keys.shape()[kTokenAxis] - rows : 0;
  const std::int64_t count = rows * shape.back();
  Tensor bias(ElementType::kFloat32, {shape[0], 1, rows, shape.back()});
  for (std::int64_t sequence = 0; sequence < shape[0]; ++sequence) {
    std::ranges::transform(flags.subspan((sequence * given_rows + first_row) * shape.back(), count),
                           bias.elements<float>().data() + sequence * count,
                           [&](std::int32_t flag) { return flag > 0 ? 0 : filter; });
  }
  problem.biases.push_back(bias);
}

}  // namespace

Scoring::Scoring(Setup& setup, std::size_t mask, std::size_t bias)
    : options_{.scale = nonzero_scale(setup),
               .keys_after = setup.flag("unidirectional") ? 0 : AttentionOptions::kUnbounded},
      filter_(setup.real("mask_filter_value", -10000)),
      mask_(mask),
      bias_(bias) {
  setup.optional_input(mask, {ElementType::kInt32});
}

void Scoring::check(const Shapes& shapes, const Shape& scores) const {
  if (shapes.has_input(mask_)) {
    expect_key_mask(shapes.input(mask_), scores);
  }
  if (shapes.has_input(bias_)) {
    expect_bias(shapes.input(bias_), scores, "attention_bias");
  }
}

AttentionProblem Scoring::problem(const Context& context, const Tensor& queries, const Tensor& keys,
                                  const Tensor& values, std::int64_t past_count) const {
  const Shape scores = score_shape(queries.shape(), keys.shape(), values.shape());
  // A lone query is the newest token, even if the model has joined its past to the keys itself.
  const std::int64_t first_position = scores[kTokenAxis] == 1 ? scores.back() - 1 : past_count;
  AttentionProblem problem = {options_, queries, keys, values,
                              whole_sequences(scores, first_position)};
  if (context.has_input(bias_)) {
    problem.biases.push_back(context.input(bias_));
  }
  if (context.has_input(mask_)) {
    apply_key_mask(context.input(mask_), filter_, problem);
  }
  return problem;
}

Tensor plus(const Tensor& tensor, const Tensor& addend, ThreadPool& threads) {
  Tensor result(ElementType::kFloat32, tensor.shape());
  map_pairs<float>(tensor, addend, result, threads, [](float a, float b) { return a + b; });
  return result;
}

}  // namespace samebit::ops
