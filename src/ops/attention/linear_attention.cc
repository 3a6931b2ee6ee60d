// LinearAttention and CausalConvWithState: layers whose past is a state of fixed size.

#include <algorithm>

#include "base/stoppable.h"
#include "numerics/dot.h"
#include "numerics/math.h"
#include "ops/attention/attention_core.h"
#include "ops/core/outputs.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {
// Keeps the names of these inputs and outputs apart from those of the other attention operators.
namespace linear {

enum Output : std::size_t { kResult, kPresentState, kStateHistory };

class LinearAttention : public Operator {
 public:
  explicit LinearAttention(Setup& setup)
      : query_heads_(head_count(setup, "q_num_heads")),
        key_heads_(head_count(setup, "kv_num_heads")),
        scale_(nonzero_scale(setup)) {
    setup.ignore("chunk_size");
    setup.expect_inputs(3, 6);
    const ElementType type = setup.input(kQuery, kNarrowFloatTypes);
    setup.optional_inputs({kKey, kValue, kDecay, kRate}, {type});
    const Rule rule =
        setup.choice<Rule>("update_rule", {"gated_delta", "gated", "delta", "linear"});
    expect_for_rule(setup, kDecay, "decay", rule == Rule::kGatedDelta || rule == Rule::kGated);
    expect_for_rule(setup, kRate, "beta", rule == Rule::kGatedDelta || rule == Rule::kDelta);
    const ElementType state_type =
        setup.has_input(kPastState) ? setup.input(kPastState, kNarrowFloatTypes) : type;
    setup.set_output(kResult, type);
    setup.set_output(kPresentState, state_type);
    std::int64_t value_heads = 0;
    if (setup.opset() >= 29) {
      value_heads = head_count(setup, "v_num_heads", false);
      setup.set_output(kStateHistory, state_type);
    }
    if (value_heads != 0 && (query_heads_ != key_heads_ || value_heads % key_heads_ != 0)) {
      fail(ErrorCode::kInvalidModel,
           "attribute 'v_num_heads' is {}, but must be a multiple of 'q_num_heads' and "
           "'kv_num_heads', which must be equal and are {} and {}",
           value_heads, query_heads_, key_heads_);
    }
    state_heads_ = value_heads == 0 ? key_heads_ : value_heads;
    result_heads_ = value_heads == 0 ? query_heads_ : value_heads;
  }

  void infer(Shapes& shapes) const override {
    const Shape queries = split_shape(shapes.input(kQuery), query_heads_, "query");
    const Shape keys = split_shape(shapes.input(kKey), key_heads_, "key");
    const Shape values = split_shape(shapes.input(kValue), state_heads_, "value");
    const std::int64_t batch = queries[kBatchAxis];
    const std::int64_t tokens = queries[kTokenAxis];
    score_shape(queries, keys, keys);
    if (keys[kTokenAxis] != tokens) {
      fail(ErrorCode::kRunFailed, "query has {} tokens, but key has {}", tokens, keys[kTokenAxis]);
    }
    expect_shape(shapes.input(kValue), {batch, tokens, shapes.input(kValue).back()}, "value");
    const Shape state = {batch, state_heads_, keys.back(), values.back()};
    state.element_count();  // It is held even if it is no output.
    expect_shape(shapes, kPastState, state, "past_state");
    const auto expect_gate = [&](Input index, std::string_view name, std::int64_t other_width) {
      const Shape per_head = {batch, tokens, state_heads_};
      const Shape other = {batch, tokens, other_width};
      if (shapes.has_input(index) && shapes.input(index) != per_head &&
          shapes.input(index) != other) {
        fail(ErrorCode::kRunFailed, "{} has shape {}, but must have shape {} or {}", name,
             shapes.input(index), per_head, other);
      }
    };
    expect_gate(kDecay, "decay", state_heads_ * keys.back());
    expect_gate(kRate, "beta", 1);
    shapes.set_output(kResult, merged_shape({batch, result_heads_, tokens, values.back()}));
    shapes.set_output(kStateHistory, {batch, tokens, state_heads_, keys.back(), values.back()});
    shapes.set_output(kPresentState, state);
  }

  void run(Context& context) const override {
    const Shape& key = context.input(kKey).shape();
    const Sizes sizes = {key[1], key[2] / key_heads_,
                         context.input(kValue).shape()[2] / state_heads_};
    Tensor states = output_or_scratch(context, kPresentState, ElementType::kFloat32,
                                      {key[0], state_heads_, sizes.key, sizes.value});
    Tensor result = output_or_scratch(context, kResult, ElementType::kFloat32,
                                      {key[0], sizes.tokens, result_heads_ * sizes.value});
    const std::span<float> all_states = states.elements<float>();
    if (all_states.empty()) {
      std::ranges::fill(result.elements<float>(), 0.0F);
      return;
    }
    if (context.has_input(kPastState)) {
      std::ranges::copy(context.input(kPastState).elements<float>(), all_states.begin());
    } else {
      std::ranges::fill(all_states, 0.0F);
    }
    const std::int64_t state_size = sizes.key * sizes.value;
    const double cost = 8 * static_cast<double>(sizes.tokens) * static_cast<double>(state_size);
    context.threads().for_ranges(
        key[0] * state_heads_, cost, [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
          for (std::int64_t index = begin; index < end; ++index) {
            float* state = &all_states[index * state_size];
            for (const std::int64_t token : stoppable(sizes.tokens, state_size)) {
              const Step step = {index / state_heads_ * sizes.tokens + token, index % state_heads_};
              update(context, sizes, step, state);
              read(context, sizes, step, state, result);
              if (context.has_output(kStateHistory)) {
                const std::int64_t place = (step.token * state_heads_ + step.head) * state_size;
                std::copy_n(state, state_size,
                            &context.output(kStateHistory).elements<float>()[place]);
              }
            }
          }
        });
  }

 private:
  enum Input : std::size_t { kQuery, kKey, kValue, kPastState, kDecay, kRate };
  enum class Rule : std::uint8_t { kGatedDelta, kGated, kDelta, kLinear };

  /// A state has `key` rows and `value` columns.
  struct Sizes {
    std::int64_t tokens;
    std::int64_t key;
    std::int64_t value;
  };

  /// A token, counted through the whole batch, and one of the state's heads.
  struct Step {
    std::int64_t token;
    std::int64_t head;
  };

  static void expect_for_rule(const Setup& setup, Input index, std::string_view name,
                              bool is_needed) {
    if (setup.has_input(index) != is_needed) {
      fail(ErrorCode::kInvalidModel, "this update_rule {} {}", is_needed ? "needs" : "takes no",
           name);
    }
  }

  void update(const Context& context, const Sizes& sizes, Step step, float* state) const {
    const std::int64_t head = step.token * state_heads_ + step.head;
    const std::int64_t key_head = head / (state_heads_ / key_heads_);
    const float* key = &context.input(kKey).elements<float>()[key_head * sizes.key];
    const float* value = &context.input(kValue).elements<float>()[head * sizes.value];
    if (context.has_input(kDecay)) {
      const Tensor& decay = context.input(kDecay);
      const bool is_per_head = decay.shape().back() == state_heads_;
      for (std::int64_t row = 0; row < sizes.key; ++row) {
        const float factor =
            numerics::exp(decay.elements<float>()[is_per_head ? head : head * sizes.key + row]);
        for (float& element : std::span(state + row * sizes.value, sizes.value)) {
          element *= factor;
        }
      }
    }
    std::optional<float> rate;
    if (context.has_input(kRate)) {
      const Tensor& rates = context.input(kRate);
      rate = rates.elements<float>()[rates.shape().back() == 1 ? step.token : head];
    }
    for (std::int64_t column = 0; column < sizes.value; ++column) {
      float written = value[column];
      if (rate) {
        written = *rate * (written - numerics::dot(sizes.key, key, 1, state + column, sizes.value));
      }
      for (std::int64_t row = 0; row < sizes.key; ++row) {
        float& element = state[row * sizes.value + column];
        element = numerics::multiply_add(key[row], written, element);
      }
    }
  }

  void read(const Context& context, const Sizes& sizes, Step step, const float* state,
            Tensor& result) const {
    const float scale = scale_.value_or(default_scale<float>(sizes.key));
    const std::int64_t group = result_heads_ / state_heads_;
    const std::int64_t first = step.token * result_heads_ + step.head * group;
    for (std::int64_t head = first; head < first + group; ++head) {
      const std::int64_t query_head = head / (result_heads_ / query_heads_);
      const float* query = &context.input(kQuery).elements<float>()[query_head * sizes.key];
      float* output = &result.elements<float>()[head * sizes.value];
      for (std::int64_t column = 0; column < sizes.value; ++column) {
        output[column] = numerics::dot(sizes.key, query, 1, state + column, sizes.value) * scale;
      }
    }
  }

  std::int64_t query_heads_;
  std::int64_t key_heads_;
  std::optional<float> scale_;
  std::int64_t state_heads_;
  std::int64_t result_heads_;
};

class CausalConvWithState : public Operator {
 public:
  explicit CausalConvWithState(Setup& setup)
      : applies_silu_(setup.choice<int>("activation", {"none", "silu", "swish"}) != 0),
        dilation_(setup.opset() < 29 ? 1 : setup.integer_within("dilation", {.least = 1}, 1)) {
    setup.expect_inputs(2, 4);
    const ElementType type = setup.common_type(kNarrowFloatTypes);
    declared_ = setup.declared_input(kInput);
    setup.set_output(kResult, type);
    setup.set_output(kPresentState, type);
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(kInput);
    const Shape& weight = shapes.input(kWeight);
    expect_rank(input, 3, "input");
    expect_rank(weight, 3, "weight");
    expect_shape(weight, {input[1], 1, std::max<std::int64_t>(weight[2], 1)}, "weight");
    const Shape state = {input[0], input[1],
                         Shape{weight[2] - 1, weight[2] == 1 ? 1 : dilation_}.element_count()};
    expect_shape(shapes, kBias, {input[1]}, "bias");
    expect_shape(shapes, kPastState, state, "past_state");
    shapes.set_output(kResult, input);
    shapes.set_output(kPresentState, state);
  }

  void run(Context& context) const override {
    const Tensor input = rounded_to(context.input(kInput), declared_);
    const Tensor past =
        context.has_input(kPastState) ? rounded_to(context.input(kPastState), declared_) : Tensor();
    const std::int64_t channels = input.shape()[1];
    const std::int64_t length = input.shape()[2];
    const std::int64_t taps = context.input(kWeight).shape()[2];
    const std::int64_t kept = (taps - 1) * dilation_;
    const double cost = static_cast<double>(length) * (10 + 2 * static_cast<double>(taps));
    context.threads().for_ranges(
        input.shape()[0] * channels, cost,
        [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
          Tensor buffer(ElementType::kFloat32, {kept + length});
          const std::span<float> line = buffer.elements<float>();
          stoppable_fill(line.data(), kept, 0.0F);
          for (std::int64_t row = begin; row < end; ++row) {
            if (context.has_input(kPastState)) {
              std::copy_n(past.elements<float>().data() + row * kept, kept, line.data());
            }
            stoppable_copy(input.elements<float>().data() + row * length, length,
                           line.data() + kept);
            if (context.has_output(kResult)) {
              convolve(context, row % channels, line.data(),
                       context.output(kResult).elements<float>().subspan(row * length, length));
            }
            if (context.has_output(kPresentState)) {
              std::copy_n(line.data() + length, kept,
                          context.output(kPresentState).elements<float>().data() + row * kept);
            }
          }
        });
  }

 private:
  enum Input : std::size_t { kInput, kWeight, kBias, kPastState };

  /// `line` is one channel's state, followed by its input.
  void convolve(const Context& context, std::int64_t channel, const float* line,
                std::span<float> result) const {
    const std::int64_t taps = context.input(kWeight).shape()[2];
    const float* filter = &context.input(kWeight).elements<float>()[channel * taps];
    for (const std::size_t index : stoppable(result.size(), taps)) {
      float total = numerics::dot(taps, line + index, dilation_, filter, 1);
      if (context.has_input(kBias)) {
        total += context.input(kBias).elements<float>()[channel];
      }
      result[index] = applies_silu_ ? total * numerics::sigmoid(total) : total;
    }
  }

  bool applies_silu_;
  std::int64_t dilation_;
  ElementType declared_;
};

}  // namespace linear
}  // namespace

void register_linear_attention(Registry& registry) {
  registry.add<linear::LinearAttention>("LinearAttention");
  registry.add<linear::CausalConvWithState>("CausalConvWithState");
}

}  // namespace samebit::ops
