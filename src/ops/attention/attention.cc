// Attention and FlexAttention, the standard's two versions of scaled dot-product attention.

#include <algorithm>

#include "numerics/arithmetic.h"
#include "numerics/cast.h"
#include "ops/attention/attention_operator.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {
// Keeps the names of these inputs and outputs apart from those of the other attention operators.
namespace standard {

enum Input : std::size_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kKeyLengths };
enum Output : std::size_t { kResult, kPresentKey, kPresentValue, kScores };

/// float64 if an input or `softmax_precision` is, and else float32.
ElementType working_type(const Setup& setup, std::optional<ElementType> precision) {
  const bool is_wide = setup.input(kQuery) == ElementType::kFloat64 ||
                       setup.input(kValue) == ElementType::kFloat64 ||
                       precision == ElementType::kFloat64;
  return is_wide ? ElementType::kFloat64 : ElementType::kFloat32;
}

/// How many of `keys` a mask covers. A mask with a single column broadcasts to all.
std::int64_t keys_covered(const Shape& mask, std::int64_t keys) {
  return mask.rank() == 0 || mask.back() == 1 ? keys : std::min(mask.back(), keys);
}

class Attention : public AttentionOperator {
 public:
  explicit Attention(Setup& setup)
      : options_{.scale = setup.find<float>("scale"), .softcap = setup.real("softcap", 0)},
        query_heads_(head_count(setup, "q_num_heads", false)),
        key_heads_(head_count(setup, "kv_num_heads", false)) {
    setup.expect_inputs(3, setup.opset() < 24 ? 6 : 7);
    const ElementType key_type = setup.input(kKey, {setup.input(kQuery, kFloatTypes)});
    const ElementType value_type = setup.input(kValue, kFloatTypes);
    if (setup.has_input(kMask)) {
      mask_type_ = setup.input(kMask, kNumberTypes | TypeSet{ElementType::kBool});
    }
    setup.optional_input(kPastKey, {key_type});
    setup.optional_input(kPastValue, {value_type});
    setup.optional_input(kKeyLengths, {ElementType::kInt64});
    setup.expect_together(kPastKey, kPastValue, "past_key and past_value");
    if (setup.has_input(kPastKey) && setup.has_input(kKeyLengths)) {
      fail(ErrorCode::kInvalidModel, "nonpad_kv_seqlen cannot be given with past_key");
    }
    if (setup.opset() >= 25) {
      constexpr std::int64_t kUnbounded = AttentionOptions::kUnbounded;
      options_.keys_before =
          setup.integer_within("left_window_size", {.least = kUnbounded}, kUnbounded);
      options_.keys_after =
          setup.integer_within("right_window_size", {.least = kUnbounded}, kUnbounded);
    }
    if (setup.flag("is_causal")) {
      options_.keys_after = 0;
    }
    const std::int64_t mode = setup.integer_within("qk_matmul_output_mode",
                                                   {0, static_cast<int>(ScoreStage::kWeight)}, 0);
    if (setup.has_output(kScores)) {
      set_score_output({kScores, static_cast<ScoreStage>(mode)});
    }
    set_working_type(working_type(setup, setup.element_type("softmax_precision", kFloatTypes)));
    declared_keys_ = setup.declared_input(kKey);
    declared_values_ = setup.declared_input(kValue);
    setup.set_output(kResult, key_type);
    setup.set_output(kPresentKey, key_type);
    setup.set_output(kPresentValue, value_type);
    setup.set_output(kScores, key_type);
  }

  AttentionSpec spec(const Shapes& shapes) const override {
    const auto part = [&](Input index, std::int64_t count, std::string_view name) {
      return whole_part(shapes, index, heads_shape(shapes.input(index), count, name));
    };
    AttentionSpec spec = {.options = options_,
                          .parts = {part(kQuery, query_heads_, "Q"), part(kKey, key_heads_, "K"),
                                    part(kValue, key_heads_, "V")},
                          .keys = {kPastKey, kPresentKey, declared_keys_},
                          .values = {kPastValue, kPresentValue, declared_values_},
                          .merges_heads = shapes.input(kQuery).rank() == 3};
    spec.append_parts(shapes);
    if (shapes.has_input(kMask)) {
      Shape covered = spec.scores;
      covered.back() = keys_covered(shapes.input(kMask), covered.back());
      expect_broadcasts_to(shapes.input(kMask), covered, "attn_mask", "the scores'");
      spec.biases.push_back(broadcast_bias(kMask, shapes.input(kMask)));
      if (mask_type_ == ElementType::kBool) {
        spec.biases.back().filter = numerics::kLowest<float>;
      }
    }
    expect_shape(shapes, kKeyLengths, {spec.scores[kBatchAxis]}, "nonpad_kv_seqlen");
    return spec;
  }

  Sequence sequence(const Context& context, const AttentionSpec& spec,
                    std::int64_t index) const override {
    Sequence sequence = whole_sequence(spec);
    SequenceExtent& extent = sequence.extent;
    if (context.has_input(kKeyLengths)) {
      const std::int64_t length = context.input(kKeyLengths).elements<std::int64_t>()[index];
      extent.end_key = checked_length(length, extent.end_key, "nonpad_kv_seqlen", index);
      extent.first_position = length - extent.query_count;
    }
    if (context.has_input(kMask)) {
      extent.end_key = keys_covered(context.input(kMask).shape(), extent.end_key);
    }
    return sequence;
  }

  bool is_plain() const override {
    return AttentionOperator::is_plain() &&
           (mask_type_ == ElementType::kFloat32 || mask_type_ == ElementType::kBool);
  }

 private:
  AttentionOptions options_;
  std::int64_t query_heads_;
  std::int64_t key_heads_;
  ElementType mask_type_ = ElementType::kFloat32;
  ElementType declared_keys_;
  ElementType declared_values_;
};

/// A DynamicOperator, although its shapes are plain, because only those can run subgraphs.
class FlexAttention : public DynamicOperator {
 public:
  explicit FlexAttention(Setup& setup) : options_{.scale = setup.find<float>("scale")} {
    setup.expect_inputs(3);
    const ElementType type = setup.common_type(kFloatTypes);
    const std::optional<ElementType> precision =
        setup.element_type("softmax_precision", kFloatTypes);
    working_type_ = working_type(setup, precision);
    modifier_type_ = precision.value_or(working_type_);
    score_modifier_ = lower_modifier(setup, "score_mod");
    weight_modifier_ = lower_modifier(setup, "prob_mod");
    setup.set_output(kResult, type);
  }

  void run(Context& context) const override {
    const auto heads = [&](Input index, std::string_view name) {
      expect_rank(context.input(index).shape(), 4, name);
      return numerics::cast(context.input(index), working_type_);
    };
    AttentionProblem problem = {options_, heads(kQuery, "Q"), heads(kKey, "K"), heads(kValue, "V")};
    const Shape scores =
        score_shape(problem.queries.shape(), problem.keys.shape(), problem.values.shape());
    const ElementType type = context.input(kQuery).type();
    if (const Shape shape = result_shape(scores, problem.values.shape());
        shape.element_count() == 0) {
      context.set_output(kResult, Tensor(type, shape));
      return;
    }
    problem.sequences.assign(scores[kBatchAxis],
                             {.query_count = scores[kTokenAxis], .end_key = scores.back()});
    const Tensor result = score_modifier_ || weight_modifier_ ? attend_modified(context, problem)
                                                              : attend(problem, context);
    context.set_output(kResult, numerics::cast(result, type));
  }

 private:
  struct Modifier {
    std::string_view name;
    std::size_t subgraph;
  };

  std::optional<Modifier> lower_modifier(Setup& setup, std::string_view name) const {
    if (!setup.find<Subgraph>(name)) {
      return std::nullopt;
    }
    const std::vector<Type> types = {Type::tensor(modifier_type_)};
    const SubgraphInfo info = setup.subgraph(name, types);
    if (info.output_types != types) {
      fail(ErrorCode::kInvalidModel, "{} must have one output, of type {}", quote(name),
           modifier_type_);
    }
    return Modifier{name, info.index};
  }

  Tensor modified(Context& context, const std::optional<Modifier>& modifier,
                  const Tensor& matrices) const {
    if (!modifier) {
      return matrices;
    }
    const std::vector<Value> results = context.services().run_subgraph(
        modifier->subgraph, {numerics::cast(matrices, modifier_type_)});
    const Tensor& result = results[0].tensor();
    expect_shape(result.shape(), matrices.shape(),
                 message("the output of {}", quote(modifier->name)));
    return numerics::cast(result, working_type_);
  }

  Tensor attend_modified(Context& context, const AttentionProblem& problem) const {
    const Tensor scores =
        modified(context, score_modifier_, attention_scores(problem, ScoreStage::kScaled, context));
    const Tensor weights = modified(context, weight_modifier_, scores_to_weights(scores, context));
    return weigh_values(weights, problem.values, context);
  }

  AttentionOptions options_;
  ElementType working_type_;
  ElementType modifier_type_;
  std::optional<Modifier> score_modifier_;
  std::optional<Modifier> weight_modifier_;
};

}  // namespace standard
}  // namespace

void register_attention(Registry& registry) {
  registry.add<standard::Attention>("Attention");
  registry.add<standard::FlexAttention>("ai.onnx.preview.FlexAttention");
}

}  // namespace samebit::ops
