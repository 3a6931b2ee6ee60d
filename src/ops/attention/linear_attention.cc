// LinearAttention, of ONNX and of com.microsoft: attention whose past is a state of fixed size.

#include <algorithm>

#include "base/stoppable.h"
#include "numerics/math.h"
#include "ops/attention/attention_core.h"
#include "ops/attention/linear_state.h"
#include "ops/core/outputs.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

class LinearAttention : public LinearRecurrence {
 public:
  explicit LinearAttention(Setup& setup)
      : query_heads_(head_count(setup, "q_num_heads")),
        key_heads_(head_count(setup, "kv_num_heads")),
        scale_(nonzero_scale(setup)),
        rule_(read_update_rule(setup)),
        is_microsoft_(!setup.node().domain.empty()),
        state_heads_(key_heads_),
        result_heads_(query_heads_) {
    setup.ignore("chunk_size");
    setup.expect_inputs(3, 6);
    const ElementType type = setup.input(kQuery, kNarrowFloatTypes);
    setup.optional_inputs({kKey, kValue, kDecay, kRate}, {type});
    // com.microsoft's operator ignores an input that its rule does not use.
    if (rule_.decays || !is_microsoft_) {
      expect_for_rule(setup, kDecay, "decay", rule_.decays);
    }
    if (rule_.corrects || !is_microsoft_) {
      expect_for_rule(setup, kRate, "beta", rule_.corrects);
    }
    const ElementType state_type =
        setup.has_input(kPastState) ? setup.input(kPastState, kNarrowFloatTypes) : type;
    setup.set_output(kResult, type);
    setup.set_output(kPresentState, state_type);
    if (is_microsoft_) {
      setup.integer_within("state_window", {0, 0}, 0);
      result_heads_ = std::max(query_heads_, state_heads_);
      if (result_heads_ % std::min(query_heads_, state_heads_) != 0) {
        fail(ErrorCode::kInvalidModel,
             "'q_num_heads' is {} and 'kv_num_heads' {}, but one must be a multiple of the other",
             query_heads_, state_heads_);
      }
    } else if (setup.opset() >= 29) {
      read_value_heads(setup);
      setup.set_output(kStateHistory, state_type);
    }
  }

  void infer(Shapes& shapes) const override {
    const Shape queries = split_shape(shapes.input(kQuery), query_heads_, "query");
    const Shape keys = split_shape(shapes.input(kKey), key_heads_of(shapes), "key");
    const Shape values = split_shape(shapes.input(kValue), state_heads_, "value");
    const std::int64_t batch = queries[kBatchAxis];
    const std::int64_t tokens = queries[kTokenAxis];
    score_shape({batch, result_heads_, tokens, queries.back()}, keys, keys);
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
    const std::int64_t tokens = key[1];
    const std::int64_t key_heads = key_heads_of(context.shapes());
    const std::int64_t rows = key[2] / key_heads;
    const std::int64_t columns = context.input(kValue).shape()[2] / state_heads_;
    Tensor states = output_or_scratch(context, kPresentState, ElementType::kFloat32,
                                      {key[0], state_heads_, rows, columns});
    Tensor result = output_or_scratch(context, kResult, ElementType::kFloat32,
                                      {key[0], tokens, result_heads_ * columns});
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
    const std::int64_t state_size = rows * columns;
    const double cost = 8 * static_cast<double>(tokens) * static_cast<double>(state_size);
    context.threads().for_ranges(
        key[0] * state_heads_, cost, [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
          for (std::int64_t index = begin; index < end; ++index) {
            const LinearState state = {&all_states[index * state_size], rows, columns, columns, 1};
            for (const std::int64_t token : stoppable(tokens, state_size)) {
              const Step step = {index / state_heads_ * tokens + token, index % state_heads_};
              update(context, key_heads, step, state);
              read(context, step, state, result);
              if (context.has_output(kStateHistory)) {
                const std::int64_t place = (step.token * state_heads_ + step.head) * state_size;
                std::copy_n(state.elements, state_size,
                            &context.output(kStateHistory).elements<float>()[place]);
              }
            }
          }
        });
  }

  std::optional<Layout> layout(const Shapes& shapes) const override {
    const Shape& key = shapes.input(kKey);
    const std::int64_t rows = key[2] / key_heads_of(shapes);
    return Layout{.batch = key[0],
                  .tokens = key[1],
                  .heads = state_heads_,
                  .rows = rows,
                  .columns = shapes.input(kValue)[2] / state_heads_,
                  .queries = result_heads_ / state_heads_,
                  .scale = scale_.value_or(default_scale<float>(rows)),
                  .past_state = kPastState,
                  .is_transposed = false};
  }

  void read_tokens(const Context& context, std::int64_t head, std::int64_t first,
                   std::span<Token> tokens, float* scratch) const override {
    const Layout sizes = *layout(context.shapes());
    const std::int64_t key_heads = key_heads_of(context.shapes());
    Step step = {first, head};
    for (Token& token : tokens) {
      const std::int64_t place = step.token * state_heads_ + head;
      if (!rule_.decays || decays_whole_heads(context)) {
        std::fill_n(scratch, sizes.rows,
                    rule_.decays ? decay_factor(context, step, sizes.rows, 0) : 1);
      } else {
        for (std::int64_t row = 0; row < sizes.rows; ++row) {
          scratch[row] = decay_factor(context, step, sizes.rows, row);
        }
      }
      token = {.factors = scratch,
               .key = key_of(context, key_heads, step, sizes.rows),
               .value = &context.input(kValue).elements<float>()[place * sizes.columns],
               .queries = query_of(context, place * sizes.queries, sizes.rows),
               .rate = rate_of(context, step)};
      scratch += sizes.rows;
      ++step.token;
    }
  }

 private:
  enum Input : std::size_t { kQuery, kKey, kValue, kPastState, kDecay, kRate };
  static constexpr std::size_t kStateHistory = kRecord;

  /// A token, counted through the whole batch, and one of the state's heads.
  struct Step {
    std::int64_t token;
    std::int64_t head;
  };

  void read_value_heads(Setup& setup) {
    const std::int64_t value_heads = head_count(setup, "v_num_heads", false);
    if (value_heads == 0) {
      return;
    }
    if (query_heads_ != key_heads_ || value_heads % key_heads_ != 0) {
      fail(ErrorCode::kInvalidModel,
           "attribute 'v_num_heads' is {}, but must be a multiple of 'q_num_heads' and "
           "'kv_num_heads', which must be equal and are {} and {}",
           value_heads, query_heads_, key_heads_);
    }
    state_heads_ = value_heads;
    result_heads_ = value_heads;
  }

  /// In com.microsoft's operator, several of the state's heads may share a key.
  std::int64_t key_heads_of(const Shapes& shapes) const {
    const std::int64_t size = shapes.input(kQuery).back() / query_heads_;
    if (!is_microsoft_ || size == 0 || shapes.input(kKey).rank() != 3) {
      return key_heads_;
    }
    const std::int64_t count = shapes.input(kKey).back() / size;
    return count > 0 && state_heads_ % count == 0 ? count : key_heads_;
  }

  const float* key_of(const Context& context, std::int64_t key_heads, Step step,
                      std::int64_t size) const {
    const std::int64_t head = (step.token * state_heads_ + step.head) / (state_heads_ / key_heads);
    return &context.input(kKey).elements<float>()[head * size];
  }

  /// `result_head` is counted through all tokens.
  const float* query_of(const Context& context, std::int64_t result_head, std::int64_t size) const {
    const std::int64_t head = result_head / (result_heads_ / query_heads_);
    return &context.input(kQuery).elements<float>()[head * size];
  }

  bool decays_whole_heads(const Context& context) const {
    return context.input(kDecay).shape().back() == state_heads_;
  }

  float decay_factor(const Context& context, Step step, std::int64_t rows, std::int64_t row) const {
    const std::int64_t head = step.token * state_heads_ + step.head;
    return numerics::exp(
        context.input(kDecay)
            .elements<float>()[decays_whole_heads(context) ? head : head * rows + row]);
  }

  std::optional<float> rate_of(const Context& context, Step step) const {
    if (!rule_.corrects) {
      return std::nullopt;
    }
    const Tensor& rates = context.input(kRate);
    return rates.elements<
        float>()[rates.shape().back() == 1 ? step.token : step.token * state_heads_ + step.head];
  }

  void update(const Context& context, std::int64_t key_heads, Step step,
              const LinearState& state) const {
    const std::int64_t head = step.token * state_heads_ + step.head;
    const float* key = key_of(context, key_heads, step, state.rows);
    const float* value = &context.input(kValue).elements<float>()[head * state.columns];
    if (rule_.decays) {
      for (const std::int64_t row : stoppable(state.rows, state.columns)) {
        state.decay(row, decay_factor(context, step, state.rows, row));
      }
    }
    const std::optional<float> rate = rate_of(context, step);
    for (const std::int64_t column : stoppable(state.columns, state.rows)) {
      state.write(key, column, value[column], rate);
    }
  }

  void read(const Context& context, Step step, const LinearState& state, Tensor& result) const {
    const float scale = scale_.value_or(default_scale<float>(state.rows));
    const std::int64_t group = result_heads_ / state_heads_;
    const std::int64_t first = step.token * result_heads_ + step.head * group;
    for (std::int64_t head = first; head < first + group; ++head) {
      state.read(query_of(context, head, state.rows), scale,
                 &result.elements<float>()[head * state.columns]);
    }
  }

  std::int64_t query_heads_;
  std::int64_t key_heads_;
  std::optional<float> scale_;
  UpdateRule rule_;
  bool is_microsoft_;
  std::int64_t state_heads_;
  std::int64_t result_heads_;
};

}  // namespace

void register_linear_attention(Registry& registry) {
  registry.add<LinearAttention>("LinearAttention");
  registry.add<LinearAttention>("com.microsoft.LinearAttention");
}

}  // namespace samebit::ops
