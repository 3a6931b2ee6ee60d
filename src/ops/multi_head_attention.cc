// com.microsoft's MultiHeadAttention, whose queries, keys and values may come apart or packed.

#include "ops/multi_head.h"
#include "ops/registry.h"

namespace samebit::ops {
namespace {

class MultiHeadAttention : public Operator {
 public:
  explicit MultiHeadAttention(Setup& setup)
      : scoring_(setup, kMask, kScoreBias), head_count_(head_count(setup, "num_heads")) {
    setup.expect_inputs(1, kBeams + 1);
    if (setup.has_input(kPastLength) || setup.has_input(kBeams)) {
      fail(ErrorCode::kUnsupported, "past_sequence_length and cache_indirection are not supported");
    }
    const ElementType type = setup.input(kQuery, kNarrowFloatTypes);
    for (const Input index : {kKey, kValue, kBias, kScoreBias, kPastKey, kPastValue}) {
      setup.optional_input(index, {type});
    }
    if (setup.has_input(kValue) && !setup.has_input(kKey)) {
      fail(ErrorCode::kInvalidModel, "value cannot be given without key");
    }
    if (setup.has_input(kPastKey) != setup.has_input(kPastValue)) {
      fail(ErrorCode::kInvalidModel, "past_key and past_value must be given together");
    }
    declared_ = setup.declared_input(kQuery);
    has_scores_ = setup.has_output(kScores);
    for (const Output index : {kResult, kPresentKey, kPresentValue, kScores}) {
      setup.set_output(index, type);
    }
  }

  void infer(Shapes& shapes) const override {
    auto [queries, keys, values] = part_shapes(shapes);
    Shape scores = score_shape(queries, keys, values);
    if (shapes.has_input(kBias)) {
      expect_shape(shapes.input(kBias), {head_count_ * (2 * keys.back() + values.back())}, "bias");
    }
    if (shapes.has_input(kPastKey)) {
      keys = appended_shape(shapes.input(kPastKey), keys, "past_key");
      values = appended_shape(shapes.input(kPastValue), values, "past_value");
      scores = score_shape(queries, keys, values);
    }
    scoring_.check(shapes, scores);
    shapes.set_output(kResult, merged_shape(result_shape(queries, values)));
    shapes.set_output(kPresentKey, keys);
    shapes.set_output(kPresentValue, values);
    if (has_scores_) {
      shapes.set_output(kScores, scores);
    }
  }

  void run(Context& context) const override {
    ThreadPool& threads = context.threads();
    const PartShapes shapes = part_shapes(context.shapes());
    const Tensor keys =
        extend_cache(context, kPastKey, take(context, shapes, kKeys), kPresentKey, declared_);
    const Tensor values =
        extend_cache(context, kPastValue, take(context, shapes, kValues), kPresentValue, declared_);
    const AttentionProblem problem =
        scoring_.problem(context, take(context, shapes, kQueries), keys, values,
                         keys.shape()[kTokenAxis] - shapes[kKeys][kTokenAxis]);
    if (context.has_output(kResult)) {
      store_heads(attend(problem, threads), context.output(kResult), threads);
    }
    if (context.has_output(kScores)) {
      store_heads(attention_scores(problem, ScoreStage::kBiased, threads), context.output(kScores),
                  threads);
    }
  }

 private:
  enum Input : std::size_t {
    kQuery,
    kKey,
    kValue,
    kBias,
    kMask,
    kScoreBias,
    kPastKey,
    kPastValue,
    kPastLength,
    kBeams,
  };
  enum Output : std::size_t { kResult, kPresentKey, kPresentValue, kScores };

  /// The heads of each of the `parts` in an input of shape (batch, token, head, part, element).
  Shape packed_shape(const Shape& shape, std::int64_t parts, std::string_view name) const {
    expect_rank(shape, 5, name);
    expect_shape(shape, {shape[0], shape[1], head_count_, parts, shape[4]}, name);
    return {shape[0], head_count_, shape[1], shape[4]};
  }

  PartShapes part_shapes(const Shapes& shapes) const {
    if (!shapes.has_input(kKey)) {
      const Shape heads = packed_shape(shapes.input(kQuery), 3, "query, with no key,");
      return {heads, heads, heads};
    }
    const Shape queries = split_shape(shapes.input(kQuery), head_count_, "query");
    if (!shapes.has_input(kValue)) {
      const Shape heads = packed_shape(shapes.input(kKey), 2, "key, with no value,");
      return {queries, heads, heads};
    }
    return {queries, heads_shape(shapes.input(kKey), head_count_, "key"),
            heads_shape(shapes.input(kValue), head_count_, "value")};
  }

  /// One part's heads, with its share of the bias. Keys and values that arrive as heads come from
  /// a cache, and have had theirs.
  Tensor take(Context& context, const PartShapes& shapes, Part part) const {
    std::size_t index = part;
    while (!context.has_input(index)) {
      --index;
    }
    const Tensor& input = context.input(index);
    if (input.rank() == 4) {
      return input;
    }
    const std::int64_t size = shapes[part].back();
    const std::int64_t parts = input.rank() == 5 ? input.shape()[3] : 1;
    Tensor heads = take_heads(input, shapes[part], static_cast<std::int64_t>(part - index) * size,
                              parts * size, context.threads());
    if (!context.has_input(kBias)) {
      return heads;
    }
    const float* bias = context.input(kBias).elements<float>().data() +
                        static_cast<std::int64_t>(part) * head_count_ * shapes[kKeys].back();
    return plus(heads, Tensor::borrow(ElementType::kFloat32, {head_count_, 1, size}, bias),
                context.threads());
  }

  Scoring scoring_;
  std::int64_t head_count_;
  ElementType declared_;
  bool has_scores_;
};

}  // namespace

void register_multi_head_attention(Registry& registry) {
  registry.add<MultiHeadAttention>("com.microsoft.MultiHeadAttention");
}

}  // namespace samebit::ops
