// com.microsoft's MultiHeadAttention, whose queries, keys and values may come apart or packed.

#include "ops/attention/multi_head.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

class MultiHeadAttention : public MultiHeadOperator {
 public:
  explicit MultiHeadAttention(Setup& setup) : MultiHeadOperator(setup, kMask, kScoreBias) {
    setup.expect_inputs(1, kBeams + 1);
    if (setup.has_input(kPastLength) || setup.has_input(kBeams)) {
      fail(ErrorCode::kUnsupported, "past_sequence_length and cache_indirection are not supported");
    }
    const ElementType type = setup.input(kQuery, kNarrowFloatTypes);
    setup.optional_inputs({kKey, kValue, kProjectionBias, kScoreBias, kPastKey, kPastValue},
                          {type});
    if (setup.has_input(kValue) && !setup.has_input(kKey)) {
      fail(ErrorCode::kInvalidModel, "value cannot be given without key");
    }
    setup.expect_together(kPastKey, kPastValue, "past_key and past_value");
    declared_ = setup.declared_input(kQuery);
    if (setup.has_output(kScores)) {
      set_score_output({kScores, ScoreStage::kBiased});
    }
    for (const Output index : {kResult, kPresentKey, kPresentValue, kScores}) {
      setup.set_output(index, type);
    }
  }

  AttentionSpec spec(const Shapes& shapes) const override {
    AttentionSpec spec = completed(shapes, {.parts = parts(shapes),
                                            .part_biases = kProjectionBias,
                                            .keys = {kPastKey, kPresentKey, declared_},
                                            .values = {kPastValue, kPresentValue, declared_}});
    if (shapes.has_input(kProjectionBias)) {
      std::int64_t count = 0;
      for (PartSource& part : spec.parts) {
        // Keys and values that arrive as heads come from a cache, and have had their biases.
        if (shapes.input(part.input).rank() != 4) {
          part.first_bias = count;
        }
        count += heads() * part.shape[kElementAxis];
      }
      expect_shape(shapes.input(kProjectionBias), {count}, "bias");
    }
    return spec;
  }

 private:
  enum Input : std::size_t {
    kQuery,
    kKey,
    kValue,
    kProjectionBias,
    kMask,
    kScoreBias,
    kPastKey,
    kPastValue,
    kPastLength,
    kBeams,
  };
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

  ElementType declared_;
};

}  // namespace

void register_multi_head_attention(Registry& registry) {
  registry.add<MultiHeadAttention>("com.microsoft.MultiHeadAttention");
}

}  // namespace samebit::ops
