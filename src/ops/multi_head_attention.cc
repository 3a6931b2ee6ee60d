// com.microsoft's MultiHeadAttention, and its Attention and QAttention, which first project their
// input to queries, keys and values.

#include <algorithm>
#include <array>
#include <utility>

#include "numerics/cast.h"
#include "ops/arguments.h"
#include "ops/elementwise.h"
#include "ops/key_mask.h"
#include "ops/matmul.h"
#include "ops/registry.h"

namespace samebit::ops {
namespace {

/// Queries, keys and values, in that order.
enum Part : std::size_t { kQueries, kKeys, kValues };
using PartShapes = std::array<Shape, 3>;

/// The attributes that the three operators share, and the inputs that hide or favour keys.
class Scoring {
 public:
  /// The indices are those of the mask and of the attention bias.
  Scoring(Setup& setup, std::size_t mask, std::size_t bias)
      : options_{.scale = nonzero_scale(setup),
                 .keys_after = setup.flag("unidirectional") ? 0 : AttentionOptions::kUnbounded},
        filter_(setup.real("mask_filter_value", -10000)),
        mask_(mask),
        bias_(bias) {
    setup.optional_input(mask, {ElementType::kInt32});
  }

  void check(const Shapes& shapes, const Shape& scores) const {
    if (shapes.has_input(mask_)) {
      expect_key_mask(shapes.input(mask_), scores, "the mask");
    }
    if (shapes.has_input(bias_)) {
      expect_bias(shapes.input(bias_), scores, "attention_bias");
    }
  }

  AttentionProblem problem(const Context& context, const Tensor& queries, const Tensor& keys,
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

 private:
  AttentionOptions options_;
  float filter_;
  std::size_t mask_;
  std::size_t bias_;
};

Tensor plus(const Tensor& tensor, const Tensor& addend, ThreadPool& threads) {
  Tensor result(ElementType::kFloat32, tensor.shape());
  map_pairs<float>(tensor, addend, result, threads, [](float a, float b) { return a + b; });
  return result;
}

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
    const Tensor heads =
        take_heads(input, shapes[part], static_cast<std::int64_t>(part - index) * size,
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

/// Attention among the tokens of one input. The past and the present hold keys, and then values.
class SelfAttention : public Operator {
 public:
  void infer(Shapes& shapes) const override {
    auto [queries, keys, values] = part_shapes(shapes);
    if (shapes.has_input(kBias)) {
      expect_shape(shapes.input(kBias), {shapes.input(kWeights)[1]}, "bias");
    }
    if (shapes.has_input(past_)) {
      const Shape& past = shapes.input(past_);
      expect_rank(past, 5, "past");
      expect_shape(past, {2, keys[kBatchAxis], head_count_, past[3], keys.back()}, "past");
      keys[kTokenAxis] += past[3];
      values[kTokenAxis] += past[3];
    }
    scoring_.check(shapes, score_shape(queries, keys, values));
    shapes.set_output(kResult, merged_shape(result_shape(queries, values)));
    shapes.set_output(kPresent, {2, keys[kBatchAxis], head_count_, keys[kTokenAxis], keys.back()});
  }

  void run(Context& context) const final {
    ThreadPool& threads = context.threads();
    const PartShapes shapes = part_shapes(context.shapes());
    Tensor projected = project(context);
    if (context.has_input(kBias)) {
      projected = plus(projected, context.input(kBias), threads);
    }
    const auto take = [&](Part part) {
      return take_heads(projected, shapes[part],
                        static_cast<std::int64_t>(part) * head_count_ * shapes[kKeys].back(),
                        shapes[part].back(), threads);
    };
    const std::int64_t past_count = context.has_input(past_) ? context.input(past_).shape()[3] : 0;
    const AttentionProblem problem =
        scoring_.problem(context, take(kQueries), cached(context, 0, take(kKeys)),
                         cached(context, 1, take(kValues)), past_count);
    if (context.has_output(kResult)) {
      store_heads(attend(problem, threads), context.output(kResult), threads);
    }
  }

 protected:
  static constexpr std::size_t kInput = 0;
  static constexpr std::size_t kWeights = 1;
  static constexpr std::size_t kBias = 2;
  static constexpr std::size_t kNoInput = Setup::kAnyNumber;

  /// Where the inputs lie that the two operators number differently.
  struct Places {
    /// An input that has the output's type.
    std::size_t model_float;
    std::size_t mask;
    std::size_t past;
    std::size_t score_bias;
  };

  /// `widths` is empty, or has the number of columns that each part takes of the weights.
  SelfAttention(Setup& setup, const Places& places, Ints widths)
      : scoring_(setup, places.mask, places.score_bias),
        head_count_(head_count(setup, "num_heads")),
        widths_(std::move(widths)),
        past_(places.past) {
    for (const char* name : {"do_rotary", "past_present_share_buffer"}) {
      if (setup.flag(name)) {
        fail(ErrorCode::kUnsupported, "attribute {} is not supported", quote(name));
      }
    }
    const ElementType type = setup.input(places.model_float, kNarrowFloatTypes);
    for (const std::size_t index : {kBias, places.past, places.score_bias}) {
      setup.optional_input(index, {type});
    }
    check_widths(setup);
    declared_ = setup.declared_input(places.model_float);
    setup.set_output(kResult, type);
    setup.set_output(kPresent, type);
  }

  static Tensor product(const Tensor& input, const Tensor& weights, ThreadPool& threads) {
    Tensor result(input.type(), matmul_shapes(input.shape(), weights.shape()).output);
    if (result.size() > 0) {
      matmul(input, weights, result, threads);
    }
    return result;
  }

 private:
  enum Output : std::size_t { kResult, kPresent };

  /// The input times the weights, in float32.
  virtual Tensor project(Context& context) const = 0;

  void check_widths(const Setup& setup) const {
    if (widths_.empty()) {
      return;
    }
    const auto is_shared = [&](std::int64_t width) {
      return width > 0 && width % head_count_ == 0;
    };
    if (widths_.size() != 3 || widths_[kQueries] != widths_[kKeys] || !is_shared(widths_[kKeys]) ||
        !is_shared(widths_[kValues])) {
      fail(ErrorCode::kInvalidModel,
           "attribute 'qkv_hidden_sizes' is {}, but must be three positive multiples of {}, of "
           "which the first two are equal",
           Shape(widths_), head_count_);
    }
    if (widths_[kKeys] != widths_[kValues] &&
        (setup.has_input(past_) || setup.has_output(kPresent))) {
      fail(ErrorCode::kInvalidModel,
           "attribute 'qkv_hidden_sizes' is {}, but past and present need equal sizes",
           Shape(widths_));
    }
  }

  PartShapes part_shapes(const Shapes& shapes) const {
    expect_rank(shapes.input(kInput), 3, "input");
    expect_rank(shapes.input(kWeights), 2, "weights");
    const Shape projected = matmul_shapes(shapes.input(kInput), shapes.input(kWeights)).output;
    const std::int64_t columns = projected.back();
    const Ints widths = widths_.empty() ? Ints(3, columns / 3) : widths_;
    if (widths[kKeys] > columns || columns - 2 * widths[kKeys] != widths[kValues]) {
      fail(ErrorCode::kRunFailed, "weights has {} columns, which do not split into {}", columns,
           Shape(widths));
    }
    const auto heads = [&](Part part) {
      return split_shape({projected[0], projected[1], widths[part]}, head_count_, "a projection");
    };
    return {heads(kQueries), heads(kKeys), heads(kValues)};
  }

  /// One half of the past, then `fresh`. They are also that half of the present.
  Tensor cached(Context& context, std::int64_t half, const Tensor& fresh) const {
    const auto half_of = [&](const Tensor& pair) {
      return Tensor::borrow(pair.type(), pair.shape().slice(1, 5),
                            advance(pair.data(), pair.type(), half * (pair.size() / 2)));
    };
    const bool has_past = context.has_input(past_);
    const Tensor past = has_past ? half_of(context.input(past_)) : Tensor();
    Tensor cache(fresh.type(),
                 has_past ? appended_shape(past.shape(), fresh.shape(), "past") : fresh.shape());
    append_tokens(past, fresh, cache, declared_);
    if (context.has_output(kPresent)) {
      std::ranges::copy(cache.elements<float>(),
                        context.output(kPresent).elements<float>().data() + half * cache.size());
    }
    return cache;
  }

  Scoring scoring_;
  std::int64_t head_count_;
  Ints widths_;
  std::size_t past_;
  ElementType declared_;
};

class Attention : public SelfAttention {
 public:
  explicit Attention(Setup& setup)
      : SelfAttention(setup, {.model_float = kInput, .mask = 3, .past = 4, .score_bias = 5},
                      setup.integers("qkv_hidden_sizes")) {
    setup.expect_inputs(2, 7);
    setup.input(kWeights, {setup.input(kInput)});
    // Like the input past_sequence_length, it matters only with an attribute that is refused.
    setup.ignore("rotary_embedding_dim");
  }

 private:
  Tensor project(Context& context) const override {
    return product(context.input(kInput), context.input(kWeights), context.threads());
  }
};

class QAttention : public SelfAttention {
 public:
  explicit QAttention(Setup& setup)
      : SelfAttention(setup, {.model_float = kBias, .mask = 5, .past = 8, .score_bias = kNoInput},
                      {}) {
    setup.expect_inputs(5, 9);
    for (const std::size_t operand : {kInput, kWeights}) {
      setup.input(operand + kScale, {setup.input(kBias)});
      setup.optional_input(operand + kZeroPoint, {setup.input(operand, kByteTypes)});
    }
  }

  void infer(Shapes& shapes) const override {
    SelfAttention::infer(shapes);
    for (const auto& [offset, name] :
         {std::pair(kScale, "scale"), std::pair(kZeroPoint, "zero_point")}) {
      if (shapes.has_input(kInput + offset)) {
        expect_one_element(shapes.input(kInput + offset), message("input_{}", name));
      }
      if (const std::size_t index = kWeights + offset;
          shapes.has_input(index) && shapes.input(index).element_count() != 1) {
        expect_shape(shapes.input(index), {shapes.input(kWeights)[1]}, message("weight_{}", name));
      }
    }
  }

 private:
  /// How many inputs after its operand each comes.
  static constexpr std::size_t kScale = 3;
  static constexpr std::size_t kZeroPoint = 6;

  static Tensor flat(const Tensor& tensor) { return tensor.reshaped({tensor.size()}); }

  static Tensor centred(Context& context, std::size_t operand) {
    Tensor wide = numerics::cast(context.input(operand), ElementType::kInt32);
    if (!context.has_input(operand + kZeroPoint)) {
      return wide;
    }
    Tensor result(wide.type(), wide.shape());
    map_pairs<std::int32_t>(
        wide, numerics::cast(flat(context.input(operand + kZeroPoint)), wide.type()), result,
        context.threads(), [](std::int32_t x, std::int32_t zero) { return x - zero; });
    return result;
  }

  Tensor project(Context& context) const override {
    const Tensor sums = numerics::cast(
        product(centred(context, kInput), centred(context, kWeights), context.threads()),
        ElementType::kFloat32);
    const float input_scale = context.input(kInput + kScale).elements<float>()[0];
    Tensor result(sums.type(), sums.shape());
    map_pairs<float>(sums, flat(context.input(kWeights + kScale)), result, context.threads(),
                     [=](float sum, float scale) { return sum * (input_scale * scale); });
    return result;
  }
};

}  // namespace

void register_multi_head_attention(Registry& registry) {
  registry.add<Attention>("com.microsoft.Attention");
  registry.add<MultiHeadAttention>("com.microsoft.MultiHeadAttention");
  registry.add<QAttention>("com.microsoft.QAttention");
}

}  // namespace samebit::ops
