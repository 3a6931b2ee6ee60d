// com.microsoft's SparseAttention: grouped causal attention in which each head sees only some
// square blocks of the scores.

#include <algorithm>

#include "ops/attention/attention_operator.h"
#include "ops/attention/rotary.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"

namespace samebit::ops {
namespace {

class SparseAttention : public AttentionOperator {
 public:
  explicit SparseAttention(Setup& setup)
      : options_{.scale = nonzero_scale(setup), .keys_after = 0},
        query_heads_(head_count(setup, "num_heads")),
        key_heads_(head_count(setup, "kv_num_heads")),
        block_size_(setup.integer_within("sparse_block_size", {.least = 1})),
        rotates_(setup.flag("do_rotary")),
        is_interleaved_(setup.flag("rotary_interleaved")) {
    setup.expect_inputs(1, kSines + 1);
    const ElementType type = setup.input(kQuery, kNarrowFloatTypes);
    setup.optional_inputs({kKey, kValue}, {type});
    setup.expect_together(kKey, kValue, "key and value");
    for (const Input index : {kPastKey, kPastValue}) {
      setup.input(index, {type});
    }
    for (const Input index : {kRowStarts, kColumns, kTotalLength, kLengths}) {
      setup.input(index, {ElementType::kInt32});
    }
    if (rotates_) {
      setup.input(kCosines, {type});
      setup.input(kSines, {type});
    }
    declared_ = setup.declared_input(kQuery);
    for (const Output index : {kResult, kPresentKey, kPresentValue}) {
      setup.set_output(index, type);
    }
  }

  bool is_plain() const override { return false; }

  AttentionSpec spec(const Shapes& shapes) const override {
    AttentionSpec spec = {.options = options_,
                          .parts = grouped_parts(shapes, query_heads_, key_heads_),
                          .keys = {kPastKey, kPresentKey, declared_},
                          .values = {kPastValue, kPresentValue, declared_}};
    spec.append_parts(shapes);
    spec.scores.back() = spec.keys.past_capacity;
    for (Cache* cache : {&spec.keys, &spec.values}) {
      cache->shape[kTokenAxis] = cache->past_capacity;
    }
    expect_one_element(shapes.input(kTotalLength), "total_sequence_length");
    expect_shape(shapes, kLengths, {spec.scores[kBatchAxis]}, "key_total_sequence_lengths");
    const Shape& starts = shapes.input(kRowStarts);
    const Shape& columns = shapes.input(kColumns);
    if (starts.rank() != 2 || columns.rank() != 2 || starts[0] != columns[0] ||
        starts.element_count() == 0) {
      fail(ErrorCode::kRunFailed,
           "block_row_indices has shape {} and block_col_indices {}, but each needs a row for each "
           "layout",
           starts, columns);
    }
    if (rotates_) {
      expect_rotary_tables(shapes.input(kCosines), shapes.input(kSines), spec.queries().back());
      spec.rotary = {kCosines, kAbsent, is_interleaved_};
    }
    return spec;
  }

  Sequence sequence(const Context& context, const AttentionSpec& spec,
                    std::int64_t index) const override {
    const std::int64_t keys =
        checked_length(context.input(kLengths).elements<std::int32_t>()[index],
                       spec.keys.past_capacity, "key_total_sequence_lengths", index);
    if (keys > 0 && (keys - 1) / block_size_ >= block_count(context)) {
      fail(ErrorCode::kRunFailed, "a sequence has {} keys, but the layouts cover {} blocks of {}",
           keys, block_count(context), block_size_);
    }
    const std::int64_t queries = std::min(spec.scores[kTokenAxis], keys);
    const std::int64_t fresh = std::min(spec.parts[kKeys].shape[kTokenAxis], queries);
    return {.extent = {.query_count = queries, .first_position = keys - queries, .end_key = keys},
            .past_count = keys - fresh,
            .fresh_count = fresh};
  }

 private:
  enum Input : std::size_t {
    kQuery,
    kKey,
    kValue,
    kPastKey,
    kPastValue,
    kRowStarts,
    kColumns,
    kTotalLength,
    kLengths,
    kCosines,
    kSines,
  };
  enum Output : std::size_t { kResult, kPresentKey, kPresentValue };

  static std::int64_t block_count(const Context& context) {
    return context.input(kRowStarts).shape()[1] - 1;
  }

  /// Each layout is a matrix of blocks, in compressed sparse rows.
  std::optional<BlockMask> block_mask(const Context& context) const override {
    const Tensor& columns = context.input(kColumns);
    const std::int64_t width = columns.shape()[1];
    const std::int64_t blocks = block_count(context);
    Tensor is_seen(ElementType::kBool, {columns.shape()[0], blocks, blocks});
    fill_with_zeros(is_seen);
    const auto start = [&](std::int64_t place) {
      return checked_length(context.input(kRowStarts).elements<std::int32_t>()[place], width,
                            "block_row_indices", place);
    };
    for (const std::int64_t row : stoppable(columns.shape()[0] * blocks, width)) {
      const std::int64_t layout = row / blocks;
      const std::int64_t first = start(row + layout);
      for (const std::int64_t entry : stoppable(start(row + layout + 1) - first)) {
        const std::int64_t place = layout * width + first + entry;
        const std::int64_t column = checked_length(columns.elements<std::int32_t>()[place],
                                                   blocks - 1, "block_col_indices", place);
        is_seen.elements<bool>()[row * blocks + column] = true;
      }
    }
    return BlockMask{is_seen, block_size_};
  }

  AttentionOptions options_;
  std::int64_t query_heads_;
  std::int64_t key_heads_;
  std::int64_t block_size_;
  bool rotates_;
  bool is_interleaved_;
  ElementType declared_;
};

}  // namespace

void register_sparse_attention(Registry& registry) {
  registry.add<SparseAttention>("com.microsoft.SparseAttention");
}

}  // namespace samebit::ops
