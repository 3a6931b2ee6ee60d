// com.microsoft's Attention and QAttention, which project one input to queries, keys and values.

#include <algorithm>
#include <utility>

#include "numerics/cast.h"
#include "ops/arguments.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/multi_head.h"
#include "ops/registry.h"

namespace samebit::ops {
namespace {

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

  static Tensor integers(Context& context, std::size_t operand) {
    const std::size_t zero_point = operand + kZeroPoint;
    return centred(context.input(operand),
                   context.has_input(zero_point) ? flat(context.input(zero_point)) : Tensor(),
                   context.threads());
  }

  Tensor project(Context& context) const override {
    const Tensor sums = numerics::cast(
        product(integers(context, kInput), integers(context, kWeights), context.threads()),
        ElementType::kFloat32);
    const float input_scale = context.input(kInput + kScale).elements<float>()[0];
    Tensor result(sums.type(), sums.shape());
    map_pairs<float>(sums, flat(context.input(kWeights + kScale)), result, context.threads(),
                     [=](float sum, float scale) { return sum * (input_scale * scale); });
    return result;
  }
};

}  // namespace

void register_self_attention(Registry& registry) {
  registry.add<Attention>("com.microsoft.Attention");
  registry.add<QAttention>("com.microsoft.QAttention");
}

}  // namespace samebit::ops
