// com.microsoft's GroupQueryAttention: a decoder's attention, with a cache in which each sequence
// has its own length.

#include <algorithm>
#include <array>
#include <utility>

#include "ops/attention/attention_operator.h"
#include "ops/attention/rotary.h"
#include "ops/core/arguments.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {
// Keeps the names of these inputs and outputs apart from those of the other attention operators.
namespace grouped {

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
  kAttentionBias,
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
  setup.optional_inputs(
      {kKey, kValue, kPastKey, kPastValue, kCosines, kSines, kAttentionBias, kSinks}, {type});
  setup.input(kLastPositions, {ElementType::kInt32});
  setup.input(kTotalLength, {ElementType::kInt32});
  setup.shape_argument(kTotalLength);
  setup.optional_input(kPositions, {ElementType::kInt64});
  setup.optional_input(kQueryCounts, {ElementType::kInt32});
  setup.expect_together(kKey, kValue, "key and value");
  setup.expect_together(kPastKey, kPastValue, "past_key and past_value");
  setup.expect_together(kCosines, kSines, "cos_cache and sin_cache");
}

class GroupQueryAttention : public AttentionOperator {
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
      set_score_output({kScores, mode == 1 ? ScoreStage::kBiased : ScoreStage::kWeight, 0});
    }
    declared_ = setup.declared_input(kQuery);
    for (const Output index : {kResult, kPresentKey, kPresentValue, kScores}) {
      setup.set_output(index, setup.input(kQuery));
    }
  }

  AttentionSpec spec(const Shapes& shapes) const override {
    AttentionSpec spec = {.options = options_,
                          .parts = shapes.has_input(kKey) ? separate(shapes) : packed(shapes),
                          .keys = {kPastKey, kPresentKey, declared_},
                          .values = {kPastValue, kPresentValue, declared_}};
    measure_caches(shapes, spec);
    const Shape& queries = spec.queries();
    const std::int64_t batch = queries[kBatchAxis];
    if (shapes.input(kLastPositions).element_count() != batch) {
      expect_shape(shapes.input(kLastPositions), {batch}, "seqlens_k");
    }
    expect_shape(shapes, kQueryCounts, {batch}, "query_seqlens");
    if (rotates_) {
      expect_rotary_tables(shapes.input(kCosines), shapes.input(kSines), queries.back());
      expect_shape(shapes, kPositions, {batch, queries[kTokenAxis]}, "position_ids");
      spec.rotary = {kCosines, kPositions, is_interleaved_};
    }
    if (shapes.has_input(kAttentionBias)) {
      // A bias may be as wide as a cache that has room to spare.
      const Shape& bias = shapes.input(kAttentionBias);
      expect_rank(bias, 4, "attention_bias");
      Shape scores = spec.scores;
      scores.back() = std::max(scores.back(), bias.back());
      expect_broadcasts_to(bias, scores, "attention_bias", "the scores'");
      spec.biases.push_back(broadcast_bias(kAttentionBias, bias));
    }
    expect_shape(shapes, kSinks, {query_heads_}, "head_sink");
    if (shapes.has_input(kSinks) || is_smooth_) {
      spec.sinks = kSinks;
    }
    return spec;
  }

  Sequence sequence(const Context& context, const AttentionSpec& spec,
                    std::int64_t index) const override {
    Sequence sequence = whole_sequence(spec);
    SequenceExtent& extent = sequence.extent;
    const std::int64_t last = context.input(kLastPositions).elements<std::int32_t>()[index];
    if (last < -1 || last >= extent.end_key) {
      fail(ErrorCode::kRunFailed, "seqlens_k[{}] is {}, but total_sequence_length is {}", index,
           last, extent.end_key);
    }
    extent.end_key = last + 1;
    extent.query_count = std::min(extent.query_count, extent.end_key);
    if (context.has_input(kQueryCounts)) {
      const std::int64_t count = context.input(kQueryCounts).elements<std::int32_t>()[index];
      extent.query_count = checked_length(count, extent.query_count, "query_seqlens", index);
    }
    extent.first_position = extent.end_key - extent.query_count;
    sequence.fresh_count = std::min(sequence.fresh_count, extent.query_count);
    sequence.past_count = extent.end_key - sequence.fresh_count;
    if (sequence.past_count > spec.keys.past_capacity) {
      fail(ErrorCode::kRunFailed,
           "seqlens_k[{}] is {}, which needs {} past tokens, but past_key holds {}", index, last,
           sequence.past_count, spec.keys.past_capacity);
    }
    return sequence;
  }

 private:
  std::array<PartSource, 3> separate(const Shapes& shapes) const {
    const Shape queries = split_shape(shapes.input(kQuery), query_heads_, "query");
    const Shape fresh = split_shape(shapes.input(kKey), key_heads_, "key");
    expect_shape(shapes.input(kValue), shapes.input(kKey), "value");
    if (fresh[kTokenAxis] != 0 && fresh[kTokenAxis] != queries[kTokenAxis]) {
      fail(ErrorCode::kRunFailed, "key has {} tokens, but must have none or query's {}",
           fresh[kTokenAxis], queries[kTokenAxis]);
    }
    return {whole_part(shapes, kQuery, queries), whole_part(shapes, kKey, fresh),
            whole_part(shapes, kValue, fresh)};
  }

  std::array<PartSource, 3> packed(const Shapes& shapes) const {
    const Shape all = split_shape(shapes.input(kQuery), query_heads_ + 2 * key_heads_, "query");
    const auto part = [&](std::int64_t first_head, std::int64_t count) {
      PartSource source = whole_part(shapes, kQuery, all);
      source.shape[kHeadAxis] = count;
      source.view.offset = first_head * all[kElementAxis];
      return source;
    };
    return {part(0, query_heads_), part(query_heads_, key_heads_),
            part(query_heads_ + key_heads_, key_heads_)};
  }

  /// The scores have total_sequence_length keys, and a cache keeps any room that it has to spare.
  static void measure_caches(const Shapes& shapes, AttentionSpec& spec) {
    spec.append_parts(shapes);
    const auto total =
        only_element<std::int64_t>(shapes.argument(kTotalLength), "total_sequence_length");
    if (const std::int64_t fresh = spec.parts[kKeys].shape[kTokenAxis]; total < fresh) {
      fail(ErrorCode::kRunFailed, "total_sequence_length is {}, but there are {} new tokens", total,
           fresh);
    }
    spec.scores.back() = total;
    for (Cache* cache : {&spec.keys, &spec.values}) {
      cache->shape[kTokenAxis] = std::max(total, cache->past_capacity);
    }
  }

  AttentionOptions options_;
  std::int64_t query_heads_;
  std::int64_t key_heads_;
  bool rotates_;
  bool is_interleaved_;
  bool is_smooth_;
  ElementType declared_;
};

}  // namespace grouped
}  // namespace

void register_group_query_attention(Registry& registry) {
  registry.add<grouped::GroupQueryAttention>("com.microsoft.GroupQueryAttention");
}

}  // namespace samebit::ops
