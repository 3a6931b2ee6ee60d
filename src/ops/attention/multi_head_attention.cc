// com.microsoft's MultiHeadAttention, whose queries, keys and values may come apart or packed, and
// DecoderMaskedMultiHeadAttention, which is the same with its inputs in another order.

#include "ops/attention/indirect_cache.h"
#include "ops/attention/multi_head.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

class MultiHeadAttention : public MultiHeadOperator {
 public:
  /// The indices of the inputs that the two operators number differently.
  struct Places {
    std::size_t part_biases;
    std::size_t mask;
    std::size_t score_bias;
    /// past_value follows it.
    std::size_t past_key;
    std::size_t past_length;
    std::size_t beam_sources;
    std::size_t count;
  };

  MultiHeadAttention(Setup& setup, const Places& places)
      : MultiHeadOperator(setup, places.mask, places.score_bias, places.past_length),
        places_(places),
        follows_beams_(setup.has_input(places.beam_sources) && setup.has_input(places.past_key)) {
    setup.expect_inputs(1, places.count);
    const ElementType type = setup.input(kQuery, kNarrowFloatTypes);
    setup.optional_inputs(
        {kKey, kValue, places.part_biases, places.score_bias, places.past_key, places.past_key + 1},
        {type});
    setup.optional_input(places.beam_sources, {ElementType::kInt32});
    if (setup.has_input(kValue) && !setup.has_input(kKey)) {
      fail(ErrorCode::kInvalidModel, "value cannot be given without key");
    }
    setup.expect_together(places.past_key, places.past_key + 1, "past_key and past_value");
    declared_ = setup.declared_input(kQuery);
    if (setup.has_output(kScores)) {
      set_score_output({kScores, ScoreStage::kBiased});
    }
    for (const Output index : {kResult, kPresentKey, kPresentValue, kScores}) {
      setup.set_output(index, type);
    }
  }

  bool is_plain() const override { return MultiHeadOperator::is_plain() && !follows_beams_; }

  AttentionSpec spec(const Shapes& shapes) const override {
    AttentionSpec spec =
        completed(shapes, {.parts = parts(shapes),
                           .part_biases = places_.part_biases,
                           .keys = {places_.past_key, kPresentKey, declared_},
                           .values = {places_.past_key + 1, kPresentValue, declared_}});
    if (follows_beams_) {
      spec.beam_sources = places_.beam_sources;
      expect_beam_sources(shapes.input(spec.beam_sources), spec);
    }
    if (shapes.has_input(spec.part_biases)) {
      std::int64_t count = 0;
      for (PartSource& part : spec.parts) {
        // Keys and values that arrive as heads come from a cache, and have had their biases.
        if (shapes.input(part.input).rank() != 4) {
          part.first_bias = count;
        }
        count += heads() * part.shape[kElementAxis];
      }
      expect_shape(shapes.input(spec.part_biases), {count}, "bias");
    }
    return spec;
  }

 private:
  enum Input : std::size_t { kQuery, kKey, kValue };
  enum Output : std::size_t { kResult, kPresentKey, kPresentValue, kScores };

  /// Queries, keys or values: index `place` on axis 3 of (batch, token, head, `count`, element).
  PartSource packed_part(const Shapes& shapes, Input input, std::int64_t place, std::int64_t count,
                         std::string_view name) const {
    const Shape& shape = shapes.input(input);
    expect_rank(shape, 5, name);
    const std::int64_t size = shape[4];
    expect_shape(shape, {shape[0], shape[1], heads(), count, size}, name);
    return {input,
            {shape[0], heads(), shape[1], size},
            {place * size, token_major_strides(shape, count * size)}};
  }

  std::array<PartSource, 3> parts(const Shapes& shapes) const {
    if (!shapes.has_input(kKey)) {
      if (shapes.input(kQuery).rank() == 3) {
        return grouped_parts(shapes, heads(), heads());
      }
      const auto part = [&](std::int64_t place) {
        return packed_part(shapes, kQuery, place, 3, "query, with no key,");
      };
      return {part(0), part(1), part(2)};
    }
    const PartSource queries =
        whole_part(shapes, kQuery, split_shape(shapes.input(kQuery), heads(), "query"));
    if (!shapes.has_input(kValue)) {
      const auto part = [&](std::int64_t place) {
        return packed_part(shapes, kKey, place, 2, "key, with no value,");
      };
      return {queries, part(0), part(1)};
    }
    return {queries, whole_part(shapes, kKey, heads_shape(shapes.input(kKey), heads(), "key")),
            whole_part(shapes, kValue, heads_shape(shapes.input(kValue), heads(), "value"))};
  }

  Places places_;
  bool follows_beams_;
  ElementType declared_;
};

std::unique_ptr<Operator> create_multi_head_attention(Setup& setup) {
  return std::make_unique<MultiHeadAttention>(setup, MultiHeadAttention::Places{.part_biases = 3,
                                                                                .mask = 4,
                                                                                .score_bias = 5,
                                                                                .past_key = 6,
                                                                                .past_length = 8,
                                                                                .beam_sources = 9,
                                                                                .count = 10});
}

std::unique_ptr<Operator> create_decoder_masked_attention(Setup& setup) {
  constexpr std::size_t kBeamWidth = 8;  // cache_indirection has it as an axis.
  setup.optional_input(kBeamWidth, {ElementType::kInt32});
  setup.ignore("output_qk");
  const bool has_room = setup.flag("past_present_share_buffer");
  const MultiHeadAttention::Places places = {
      .part_biases = 10,
      .mask = 3,
      .score_bias = 4,
      .past_key = 5,
      .past_length = has_room ? 7 : kAbsent,
      .beam_sources = setup.has_input(kBeamWidth) ? 9 : kAbsent,
      .count = 11};
  if (has_room && setup.has_input(places.past_key) && !setup.has_input(places.past_length)) {
    fail(ErrorCode::kInvalidModel, "past_present_share_buffer needs past_sequence_length");
  }
  return std::make_unique<MultiHeadAttention>(setup, places);
}

}  // namespace

void register_multi_head_attention(Registry& registry) {
  registry.add("com.microsoft.MultiHeadAttention", create_multi_head_attention);
  registry.add("com.microsoft.DecoderMaskedMultiHeadAttention", create_decoder_masked_attention);
}

}  // namespace samebit::ops
