// com.microsoft's GroupQueryAttention: a decoder's attention, with a cache in which each sequence
// has its own length.

#include <algorithm>
#include <cmath>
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

enum class Quantization : std::uint8_t { kNone, kPerTensor, kPerChannel };

Quantization read_quantization(Setup& setup, std::string_view name) {
  return setup.choice<Quantization>(name, {"NONE", "PER_TENSOR", "PER_CHANNEL"});
}

float read_epsilon(Setup& setup, std::string_view name) {
  const float epsilon = setup.real(name, setup.real("qk_norm_epsilon", 1e-6F));
  if (setup.has_input(kQueryNorm) && !(epsilon > 0 && std::isfinite(epsilon))) {
    fail(ErrorCode::kInvalidModel, "the norms' epsilon is {}, but must be finite and positive",
         epsilon);
  }
  return epsilon;
}

void check_inputs(Setup& setup) {
  setup.expect_inputs(1, kInputCount);
  const ElementType type = setup.input(kQuery, kNarrowFloatTypes);
  setup.optional_inputs(
      {kKey, kValue, kCosines, kSines, kAttentionBias, kSinks, kQueryNorm, kKeyNorm}, {type});
  setup.input(kLastPositions, {ElementType::kInt32});
  setup.input(kTotalLength, {ElementType::kInt32});
  setup.shape_argument(kTotalLength);
  setup.optional_input(kPositions, {ElementType::kInt64});
  setup.optional_input(kQueryCounts, {ElementType::kInt32});
  setup.expect_together(kKey, kValue, "key and value");
  setup.expect_together(kPastKey, kPastValue, "past_key and past_value");
  setup.expect_together(kCosines, kSines, "cos_cache and sin_cache");
  setup.expect_together(kQueryNorm, kKeyNorm, "q_norm_weight and k_norm_weight");
}

class GroupQueryAttention : public AttentionOperator {
 public:
  explicit GroupQueryAttention(Setup& setup)
      : options_{.scale = nonzero_scale(setup), .softcap = setup.real("softcap", 0)},
        query_heads_(head_count(setup, "num_heads")),
        key_heads_(head_count(setup, "kv_num_heads")),
        rotates_(setup.flag("do_rotary")),
        is_interleaved_(setup.flag("rotary_interleaved")),
        is_smooth_(setup.integer("smooth_softmax", 0) == 1),
        window_(setup.integer("local_window_size", -1)),
        slides_(setup.flag("sliding_window_cache")),
        query_epsilon_(read_epsilon(setup, "q_norm_epsilon")),
        key_epsilon_(read_epsilon(setup, "k_norm_epsilon")),
        key_quantization_(read_quantization(setup, "k_quant_type")),
        value_quantization_(read_quantization(setup, "v_quant_type")) {
    check_inputs(setup);
    if (rotates_ && !setup.has_input(kCosines)) {
      fail(ErrorCode::kInvalidModel, "do_rotary needs cos_cache and sin_cache");
    }
    const bool is_causal = setup.flag("causal", true);
    if (window_ >= 0 && !is_causal) {
      fail(ErrorCode::kInvalidModel,
           "attribute 'local_window_size' is {}, but must be -1 without 'causal'", window_);
    }
    if (slides_ && (window_ < 1 || !setup.has_input(kPastKey) || setup.has_output(kScores))) {
      fail(ErrorCode::kInvalidModel,
           "sliding_window_cache needs a positive local_window_size, a past, and no output_qk");
    }
    options_.keys_before = window_ > 0 ? window_ - 1 : AttentionOptions::kUnbounded;
    options_.keys_after = is_causal ? 0 : AttentionOptions::kUnbounded;
    const std::int64_t mode = setup.integer("qk_output", 0);
    if (setup.has_output(kScores)) {
      if (mode != 1 && mode != 2) {
        fail(ErrorCode::kInvalidModel, "attribute 'qk_output' is {}, but output_qk needs 1 or 2",
             mode);
      }
      set_score_output({kScores, mode == 1 ? ScoreStage::kBiased : ScoreStage::kWeight, 0});
    }
    is_biased_ = setup.has_input(kAttentionBias);
    scores_have_total_ = is_biased_ || setup.has_output(kScores) || !setup.has_input(kPastKey);
    if (!scores_have_total_) {
      setup.length_argument(kTotalLength);
    }
    declared_ = setup.declared_input(kQuery);
    const ElementType stored = read_cache_type(setup);
    setup.optional_inputs({kPastKey, kPastValue}, {stored});
    setup.set_output(kResult, setup.input(kQuery));
    setup.set_output(kPresentKey, stored);
    setup.set_output(kPresentValue, stored);
    setup.set_output(kScores, setup.input(kQuery));
  }

  bool is_plain() const override {
    return AttentionOperator::is_plain() && !(slides_ && is_biased_);
  }

  Lengths lengths_alike(const Shapes& shapes) const override {
    const std::int64_t total = total_length(shapes.argument(kTotalLength));
    const std::int64_t fresh =
        grouped_parts(shapes, query_heads_, key_heads_)[kKeys].shape[kTokenAxis];
    const std::int64_t capacity =
        std::min(shapes.input(kPastKey)[kTokenAxis], shapes.input(kPastValue)[kTokenAxis]);
    if (slides_) {
      return {.lowest = fresh};
    }
    return total > capacity ? Lengths{total, total} : Lengths{fresh, capacity};
  }

  AttentionSpec spec(const Shapes& shapes) const override {
    AttentionSpec spec = {.options = options_,
                          .parts = grouped_parts(shapes, query_heads_, key_heads_),
                          .keys = {kPastKey, kPresentKey, declared_},
                          .values = {kPastValue, kPresentValue, declared_}};
    describe_norm(shapes, spec.parts[kQueries], kQueryNorm, query_epsilon_, "q_norm_weight");
    describe_norm(shapes, spec.parts[kKeys], kKeyNorm, key_epsilon_, "k_norm_weight");
    const std::int64_t channels = key_heads_ * spec.parts[kKeys].shape.back();
    describe_storage(shapes, spec.keys, kKeyScale, key_quantization_, channels, "k_scale");
    describe_storage(shapes, spec.values, kValueScale, value_quantization_, channels, "v_scale");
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
    const std::int64_t total = context.input(kTotalLength).elements<std::int32_t>()[0];
    if (last < -1 || last >= total) {
      fail(ErrorCode::kRunFailed, "seqlens_k[{}] is {}, but total_sequence_length is {}", index,
           last, total);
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
    if (slides_) {
      slide(sequence, spec.keys.past_capacity);
    }
    if (window_ == 0) {
      extent.begin_key = extent.end_key;
    }
    if (sequence.past_count > spec.keys.past_capacity) {
      fail(ErrorCode::kRunFailed,
           "seqlens_k[{}] is {}, which needs {} past tokens, but past_key holds {}", index, last,
           sequence.past_count, spec.keys.past_capacity);
    }
    return sequence;
  }

 private:
  ElementType read_cache_type(Setup& setup) {
    const std::int64_t bits = setup.integer("kv_cache_bit_width", 0);
    if (key_quantization_ == Quantization::kNone && value_quantization_ == Quantization::kNone) {
      return setup.input(kQuery);
    }
    if (key_quantization_ == Quantization::kNone || value_quantization_ == Quantization::kNone ||
        (bits != 4 && bits != 8) || !setup.has_input(kKeyScale) || !setup.has_input(kValueScale)) {
      fail(ErrorCode::kInvalidModel,
           "a quantized cache needs k_quant_type, v_quant_type, k_scale, v_scale, and a "
           "kv_cache_bit_width of 4 or 8");
    }
    setup.optional_inputs({kKeyScale, kValueScale}, {ElementType::kFloat32});
    bits_ = bits;
    return bits == 8 ? ElementType::kInt8 : ElementType::kUInt8;
  }

  static void describe_norm(const Shapes& shapes, PartSource& part, Input weights, float epsilon,
                            std::string_view name) {
    expect_shape(shapes, weights, {part.shape.back()}, name);
    part.norm_weights = weights;
    part.norm_epsilon = epsilon;
  }

  void describe_storage(const Shapes& shapes, Cache& cache, Input scales, Quantization quantization,
                        std::int64_t channels, std::string_view name) const {
    const std::int64_t count = quantization == Quantization::kPerChannel ? channels : 1;
    if (bits_ != 0 && shapes.input(scales).element_count() != count) {
      fail(ErrorCode::kRunFailed, "{} has shape {}, but must have {} elements", name,
           shapes.input(scales), count);
    }
    cache.bits = bits_;
    cache.scales = scales;
    cache.slides = slides_;
  }

  /// Leaves out the tokens that a sliding cache has dropped. Whenever it would overflow, it drops
  /// all but the window, so what it holds depends only on the sequence's length.
  void slide(Sequence& sequence, std::int64_t capacity) const {
    const std::int64_t stride = capacity - window_ + 1;
    const auto dropped_at = [&](std::int64_t length) {
      return length <= capacity ? 0 : ((length - capacity - 1) / stride + 1) * stride;
    };
    SequenceExtent& extent = sequence.extent;
    sequence.kept_count = extent.end_key - dropped_at(extent.end_key);
    extent.dropped_keys = dropped_at(sequence.past_count);
    sequence.past_count -= extent.dropped_keys;
    extent.first_position -= extent.dropped_keys;
    extent.end_key -= extent.dropped_keys;
  }

  static std::int64_t total_length(const Tensor& input) {
    return only_element<std::int64_t>(input, "total_sequence_length");
  }

  /// A cache keeps any room that it has to spare.
  void measure_caches(const Shapes& shapes, AttentionSpec& spec) const {
    spec.append_parts(shapes);
    if (slides_ && spec.keys.past_capacity < window_) {
      fail(ErrorCode::kRunFailed, "past_key has room for {} tokens, but local_window_size is {}",
           spec.keys.past_capacity, window_);
    }
    const std::int64_t total = total_length(shapes.argument(kTotalLength));
    const std::int64_t fresh = spec.parts[kKeys].shape[kTokenAxis];
    if (total < fresh) {
      fail(ErrorCode::kRunFailed, "total_sequence_length is {}, but there are {} new tokens", total,
           fresh);
    }
    for (Cache* cache : {&spec.keys, &spec.values}) {
      cache->shape[kTokenAxis] =
          slides_ ? cache->past_capacity : std::max(total, cache->past_capacity);
    }
    const std::int64_t room = spec.keys.shape[kTokenAxis] + (slides_ ? fresh : 0);
    spec.scores.back() = scores_have_total_ ? total : room;
  }

  AttentionOptions options_;
  std::int64_t query_heads_;
  std::int64_t key_heads_;
  bool rotates_;
  bool is_interleaved_;
  bool is_smooth_;
  std::int64_t window_;
  bool slides_;
  bool is_biased_ = false;
  /// The scores have total_sequence_length keys, and not as many as the cache has room for.
  bool scores_have_total_ = false;
  float query_epsilon_;
  float key_epsilon_;
  Quantization key_quantization_;
  Quantization value_quantization_;
  std::int64_t bits_ = 0;
  ElementType declared_;
};

}  // namespace grouped
}  // namespace

void register_group_query_attention(Registry& registry) {
  registry.add<grouped::GroupQueryAttention>("com.microsoft.GroupQueryAttention");
}

}  // namespace samebit::ops
