// com.microsoft's GroupQueryAttention: a decoder's attention, with a cache in which each sequence
// has its own length.

#include <algorithm>
#include <array>
#include <utility>

#include "ops/arguments.h"
#include "ops/attention_core.h"
#include "ops/axes.h"
#include "ops/outputs.h"
#include "ops/registry.h"
#include "ops/rotary.h"

namespace samebit::ops {
namespace {

enum Input : std::size_t {
  kQuery,
  kKey,
  kValue,
  kPastKey,
  kPastValue,
  kLastPositions,
  kTotalLength,
  kCosines,
  kSines,
  kPositions,
  kBias,
  kSinks,
  kKeyScale,
  kValueScale,
  kQueryNorm,
  kKeyNorm,
  kQueryCounts,
  kInputCount,
};
enum Output : std::size_t { kResult, kPresentKey, kPresentValue, kScores };

void refuse_unsupported(Setup& setup) {
  setup.choice<int>("k_quant_type", {"NONE"});
  setup.choice<int>("v_quant_type", {"NONE"});
  if (setup.has_input(kKeyScale) || setup.has_input(kValueScale)) {
    fail(ErrorCode::kUnsupported, "a quantized cache is not supported");
  }
  if (setup.has_input(kQueryNorm) || setup.has_input(kKeyNorm)) {
    fail(ErrorCode::kUnsupported, "q_norm_weight and k_norm_weight are not supported");
  }
  if (setup.flag("sliding_window_cache")) {
    fail(ErrorCode::kUnsupported, "sliding_window_cache is not supported");
  }
  // These matter only to what is refused above.
  for (const char* name :
       {"kv_cache_bit_width", "qk_norm_epsilon", "q_norm_epsilon", "k_norm_epsilon"}) {
    setup.ignore(name);
  }
}

void check_inputs(Setup& setup) {
  setup.expect_inputs(1, kInputCount);
  const ElementType type = setup.input(kQuery, kNarrowFloatTypes);
  for (const Input index : {kKey, kValue, kPastKey, kPastValue, kCosines, kSines, kBias, kSinks}) {
    setup.optional_input(index, {type});
  }
  setup.input(kLastPositions, {ElementType::kInt32});
  setup.input(kTotalLength, {ElementType::kInt32});
  setup.shape_argument(kTotalLength);
  setup.optional_input(kPositions, {ElementType::kInt64});
  setup.optional_input(kQueryCounts, {ElementType::kInt32});
  for (const auto& [first, names] :
       {std::pair(kKey, "key and value"), std::pair(kPastKey, "past_key and past_value"),
        std::pair(kCosines, "cos_cache and sin_cache")}) {
    if (setup.has_input(first) != setup.has_input(first + 1)) {
      fail(ErrorCode::kInvalidModel, "{} must be given together", names);
    }
  }
}

class GroupQueryAttention : public Operator {
 public:
  explicit GroupQueryAttention(Setup& setup)
      : options_{.scale = nonzero_scale(setup), .softcap = setup.real("softcap", 0)},
        query_heads_(head_count(setup, "num_heads")),
        key_heads_(head_count(setup, "kv_num_heads")),
        rotates_(setup.flag("do_rotary")),
        is_interleaved_(setup.flag("rotary_interleaved")),
        is_smooth_(setup.integer("smooth_softmax", 0) == 1) {
    refuse_unsupported(setup);
    check_inputs(setup);
    if (rotates_ && !setup.has_input(kCosines)) {
      fail(ErrorCode::kInvalidModel, "do_rotary needs cos_cache and sin_cache");
    }
    const bool is_causal = setup.flag("causal", true);
    const std::int64_t window = setup.integer("local_window_size", -1);
    if (window != -1 && (window < 1 || !is_causal)) {
      fail(ErrorCode::kInvalidModel,
           "attribute 'local_window_size' is {}, but must be -1, or positive with 'causal'",
           window);
    }
    options_.keys_before = window > 0 ? window - 1 : AttentionOptions::kUnbounded;
    options_.keys_after = is_causal ? 0 : AttentionOptions::kUnbounded;
    const std::int64_t mode = setup.integer("qk_output", 0);
    if (setup.has_output(kScores)) {
      if (mode != 1 && mode != 2) {
        fail(ErrorCode::kInvalidModel, "attribute 'qk_output' is {}, but output_qk needs 1 or 2",
             mode);
      }
      stage_ = mode == 1 ? ScoreStage::kBiased : ScoreStage::kWeight;
    }
    declared_ = setup.declared_input(kQuery);
    for (const Output index : {kResult, kPresentKey, kPresentValue, kScores}) {
      setup.set_output(index, setup.input(kQuery));
    }
  }

  void infer(Shapes& shapes) const override {
    const Sizes sizes = measure(shapes);
    const std::int64_t batch = sizes.queries[kBatchAxis];
    if (shapes.input(kLastPositions).element_count() != batch) {
      expect_shape(shapes.input(kLastPositions), {batch}, "seqlens_k");
    }
    if (shapes.has_input(kQueryCounts)) {
      expect_shape(shapes.input(kQueryCounts), {batch}, "query_seqlens");
    }
    if (rotates_) {
      expect_rotary_tables(shapes.input(kCosines), shapes.input(kSines), sizes.queries.back());
      if (shapes.has_input(kPositions)) {
        expect_shape(shapes.input(kPositions), {batch, sizes.queries[kTokenAxis]}, "position_ids");
      }
    }
    if (shapes.has_input(kBias)) {
      // A bias may be as wide as a cache that has room to spare.
      const Shape& bias = shapes.input(kBias);
      expect_rank(bias, 4, "attention_bias");
      Shape scores = sizes.scores;
      scores.back() = std::max(scores.back(), bias.back());
      expect_bias(bias, scores, "attention_bias");
    }
    if (shapes.has_input(kSinks)) {
      expect_shape(shapes.input(kSinks), {query_heads_}, "head_sink");
    }
    shapes.set_output(kResult, merged_shape(sizes.queries));
    shapes.set_output(kPresentKey, sizes.cache);
    shapes.set_output(kPresentValue, sizes.cache);
    if (stage_) {
      shapes.set_output(kScores, sizes.scores);
    }
  }

  void run(Context& context) const override {
    ThreadPool& threads = context.threads();
    const Sizes sizes = measure(context.shapes());
    AttentionProblem problem = {.options = options_, .sequences = extents(context, sizes)};
    auto [queries, keys, values] = unpack(context, sizes);
    if (rotates_) {
      const Ints rows = positions(context, sizes, problem.sequences);
      for (Tensor* heads : {&queries, &keys}) {
        *heads =
            rotate(*heads, context.input(kCosines), context.input(kSines), rows, is_interleaved_);
      }
    }
    problem.queries = queries;
    problem.keys = fill_cache(context, kPastKey, keys, kPresentKey, sizes, problem.sequences);
    problem.values =
        fill_cache(context, kPastValue, values, kPresentValue, sizes, problem.sequences);
    if (context.has_input(kBias)) {
      problem.biases.push_back(context.input(kBias));
    }
    if (context.has_input(kSinks)) {
      problem.sinks = context.input(kSinks);
    } else if (is_smooth_) {
      problem.sinks = Tensor::of<float>({query_heads_}, std::vector<float>(query_heads_));
    }
    if (context.has_output(kResult)) {
      store_heads(attend(problem, threads), context.output(kResult), threads);
    }
    if (context.has_output(kScores) && context.output(kScores).size() > 0) {
      // The cache may have more keys than the output has columns.
      const Tensor scores = attention_scores(problem, *stage_, threads, /*unseen=*/0);
      copy_strided(scores.type(), sizes.scores, scores.data(), row_major_strides(scores.shape()),
                   context.output(kScores).data(), row_major_strides(sizes.scores), threads);
    }
  }

 private:
  struct Sizes {
    Shape queries;
    /// Of the new keys, and of the new values.
    Shape fresh;
    Shape cache;
    /// With total_sequence_length keys.
    Shape scores;
    std::int64_t past_capacity = 0;
  };

  Sizes measure(const Shapes& shapes) const {
    Sizes sizes;
    if (shapes.has_input(kKey)) {
      sizes.queries = split_shape(shapes.input(kQuery), query_heads_, "query");
      sizes.fresh = split_shape(shapes.input(kKey), key_heads_, "key");
      expect_shape(shapes.input(kValue), shapes.input(kKey), "value");
      if (sizes.fresh[kTokenAxis] != 0 && sizes.fresh[kTokenAxis] != sizes.queries[kTokenAxis]) {
        fail(ErrorCode::kRunFailed, "key has {} tokens, but must have none or query's {}",
             sizes.fresh[kTokenAxis], sizes.queries[kTokenAxis]);
      }
    } else {
      sizes.queries = split_shape(shapes.input(kQuery), query_heads_ + 2 * key_heads_, "query");
      sizes.fresh = sizes.queries;
      sizes.queries[kHeadAxis] = query_heads_;
      sizes.fresh[kHeadAxis] = key_heads_;
    }
    sizes.scores = score_shape(sizes.queries, sizes.fresh, sizes.fresh);
    if (shapes.has_input(kPastKey)) {
      appended_shape(shapes.input(kPastKey), sizes.fresh, "past_key");
      expect_shape(shapes.input(kPastValue), shapes.input(kPastKey), "past_value");
      sizes.past_capacity = shapes.input(kPastKey)[kTokenAxis];
    }
    expect_one_element(shapes.input(kTotalLength), "total_sequence_length");
    const std::int64_t total = to_integers(shapes.argument(kTotalLength))[0];
    if (total < sizes.fresh[kTokenAxis]) {
      fail(ErrorCode::kRunFailed, "total_sequence_length is {}, but there are {} new tokens", total,
           sizes.fresh[kTokenAxis]);
    }
    sizes.scores.back() = total;
    sizes.cache = sizes.fresh;
    sizes.cache[kTokenAxis] = std::max(total, sizes.past_capacity);
    return sizes;
  }

  /// How many of a sequence's keys come from this step.
  static std::int64_t fresh_count(const Sizes& sizes, const SequenceExtent& extent) {
    return std::min(sizes.fresh[kTokenAxis], extent.query_count);
  }

  static std::vector<SequenceExtent> extents(const Context& context, const Sizes& sizes) {
    std::vector<SequenceExtent> sequences = whole_sequences(sizes.scores, 0);
    for (std::size_t index = 0; index < sequences.size(); ++index) {
      SequenceExtent& extent = sequences[index];
      const std::int64_t last = context.input(kLastPositions).elements<std::int32_t>()[index];
      if (last < -1 || last >= extent.end_key) {
        fail(ErrorCode::kRunFailed, "seqlens_k[{}] is {}, but total_sequence_length is {}", index,
             last, extent.end_key);
      }
      extent.end_key = last + 1;
      extent.query_count = std::min(extent.query_count, extent.end_key);
      if (context.has_input(kQueryCounts)) {
        const std::int64_t count = context.input(kQueryCounts).elements<std::int32_t>()[index];
        if (count < 0 || count > extent.query_count) {
          fail(ErrorCode::kRunFailed, "query_seqlens[{}] is {}, but must be from 0 to {}", index,
               count, extent.query_count);
        }
        extent.query_count = count;
      }
      extent.first_position = extent.end_key - extent.query_count;
      if (const std::int64_t past = extent.end_key - fresh_count(sizes, extent);
          past > sizes.past_capacity) {
        fail(ErrorCode::kRunFailed,
             "seqlens_k[{}] is {}, which needs {} past tokens, but past_key holds {}", index, last,
             past, sizes.past_capacity);
      }
    }
    return sequences;
  }

  std::array<Tensor, 3> unpack(Context& context, const Sizes& sizes) const {
    const std::int64_t size = sizes.queries[kElementAxis];
    const auto take = [&](Input index, const Shape& heads, std::int64_t first_packed_head) {
      const bool is_packed = !context.has_input(index);
      return take_heads(context.input(is_packed ? kQuery : index), heads,
                        is_packed ? first_packed_head * size : 0, size, context.threads());
    };
    return {take(kQuery, sizes.queries, 0), take(kKey, sizes.fresh, query_heads_),
            take(kValue, sizes.fresh, query_heads_ + key_heads_)};
  }

  /// Padding gets position 0, so that the tables need not cover it.
  static Ints positions(const Context& context, const Sizes& sizes,
                        const std::vector<SequenceExtent>& sequences) {
    const std::int64_t tokens = sizes.queries[kTokenAxis];
    const Ints given =
        context.has_input(kPositions) ? to_integers(context.input(kPositions)) : Ints();
    Ints rows(sequences.size() * tokens);
    for (std::size_t index = 0; index < sequences.size(); ++index) {
      const SequenceExtent& extent = sequences[index];
      for (std::int64_t token = 0; token < extent.query_count; ++token) {
        const std::size_t row = index * tokens + token;
        rows[row] = given.empty() ? extent.first_position + token : given[row];
      }
    }
    return rows;
  }

  /// Each sequence's past tokens, then its new ones, and then zeros.
  Tensor fill_cache(Context& context, Input past, const Tensor& fresh, Output present,
                    const Sizes& sizes, const std::vector<SequenceExtent>& sequences) const {
    Tensor cache = output_or_scratch(context, present, fresh.type(), sizes.cache);
    std::ranges::fill(cache.elements<float>(), 0.0F);
    for (std::int64_t index = 0; index < std::ssize(sequences); ++index) {
      const std::int64_t count = fresh_count(sizes, sequences[index]);
      const std::int64_t past_count = sequences[index].end_key - count;
      if (past_count > 0) {
        store_tokens(context.input(past), index, past_count, cache, 0, declared_);
      }
      store_tokens(fresh, index, count, cache, past_count, declared_);
    }
    return cache;
  }

  AttentionOptions options_;
  std::int64_t query_heads_;
  std::int64_t key_heads_;
  bool rotates_;
  bool is_interleaved_;
  bool is_smooth_;
  /// Absent if the scores are no output.
  std::optional<ScoreStage> stage_;
  ElementType declared_;
};

}  // namespace

void register_group_query_attention(Registry& registry) {
  registry.add<GroupQueryAttention>("com.microsoft.GroupQueryAttention");
}

}  // namespace samebit::ops
