// com.microsoft's GatedDeltaNet: LinearAttention with its gates and norms built in, for sequences
// that may be packed, and with a state that has a row for each element of a value.

#include <algorithm>
#include <array>
#include <cmath>

#include "numerics/activations.h"
#include "numerics/sum.h"
#include "ops/attention/attention_core.h"
#include "ops/attention/linear_state.h"
#include "ops/attention/packed_sequences.h"
#include "ops/core/outputs.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"

namespace samebit::ops {
namespace {

class GatedDeltaNet : public LinearRecurrence {
 public:
  explicit GatedDeltaNet(Setup& setup)
      : rule_(read_update_rule(setup)),
        scale_(nonzero_scale(setup)),
        gate_(read_gate(setup)),
        lower_bound_(setup.real("gate_lower_bound", -5)),
        squashes_rate_(setup.choice<int>("beta_activation", {"none", "sigmoid"}) != 0),
        normalises_(setup.flag("qk_l2_norm")),
        capacity_(read_update_capacity(setup, kCounts)) {
    setup.ignore("chunk_size");
    setup.expect_inputs(1, kIsCapturing + 1);
    const ElementType type = setup.input(kQuery, kNarrowFloatTypes);
    setup.optional_inputs({kKey, kValue}, {type});
    setup.optional_inputs({kDecay, kRate}, {type, ElementType::kFloat32});
    setup.optional_inputs({kPastState, kLogRates, kGateBias}, {ElementType::kFloat32});
    setup.optional_inputs({kStarts, kIsCapturing}, {ElementType::kInt32});
    setup.expect_together(kKey, kValue, "key and value");
    expect_for_rule(setup, kDecay, "decay", rule_.decays);
    expect_for_rule(setup, kRate, "beta", rule_.corrects);
    if (gate_ != Gate::kNone && !(setup.has_input(kLogRates) && setup.has_input(kGateBias))) {
      fail(ErrorCode::kInvalidModel, "this gate_activation needs a_log and dt_bias");
    }
    if (!setup.has_input(kKey) && !setup.has_input(kPastState)) {
      fail(ErrorCode::kInvalidModel, "a query that holds the keys and values needs initial_state");
    }
    setup.set_output(kResult, type);
    setup.set_output(kPresentState, ElementType::kFloat32);
    setup.set_output(kUpdates, ElementType::kFloat32);
  }

  void infer(Shapes& shapes) const override {
    const Sizes sizes = measure(shapes);
    sizes.state().element_count();  // It is held even if it is no output.
    expect_shape(shapes, kPastState, sizes.state(), "initial_state");
    expect_shape(shapes, kRate, sizes.per_token({sizes.value_heads}), "beta");
    expect_shape(shapes, kDecay,
                 sizes.per_token(sizes.decays_rows ? Shape{sizes.value_heads, sizes.key}
                                                   : Shape{sizes.value_heads}),
                 "decay");
    expect_shape(shapes, kLogRates, {sizes.value_heads}, "a_log");
    if (shapes.has_input(kGateBias) &&
        shapes.input(kGateBias).element_count() != sizes.decay_width()) {
      expect_shape(shapes, kGateBias, {sizes.value_heads}, "dt_bias");
    }
    expect_shape(shapes, kCounts, {sizes.batch}, "capture_count");
    expect_shape(shapes, kIsCapturing, {1}, "state_update_active");
    shapes.set_output(kResult, sizes.per_token({sizes.value_heads, sizes.value}));
    shapes.set_output(kPresentState, sizes.state());
    shapes.set_output(kUpdates, {sizes.batch, capacity_ * sizes.update_width()});
  }

  void run(Context& context) const override {
    const Sizes sizes = measure(context.shapes());
    const std::int64_t tokens = sizes.tokens.element_count();
    const Ints starts =
        context.has_input(kStarts)
            ? packed_starts(context.input(kStarts), tokens, "cu_seqlens")
            : even_starts(sizes.batch, tokens / std::max<std::int64_t>(sizes.batch, 1));
    Tensor states = output_or_scratch(context, kPresentState, ElementType::kFloat32, sizes.state());
    Tensor result = output_or_scratch(context, kResult, ElementType::kFloat32,
                                      sizes.per_token({sizes.value_heads, sizes.value}));
    if (context.has_input(kPastState)) {
      copy_tensor(context.input(kPastState), states, context.threads());
    } else {
      fill_with_zeros(states);
    }
    if (context.has_output(kUpdates)) {
      fill_with_zeros(context.output(kUpdates));
    }
    const std::int64_t state_size = sizes.key * sizes.value;
    const auto follow_heads = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      Tensor room(ElementType::kFloat32, {sizes.key});
      float* scratch = room.elements<float>().data();
      for (std::int64_t index = begin; index < end; ++index) {
        const LinearState state = {&states.elements<float>()[index * state_size], sizes.key,
                                   sizes.value, 1, sizes.key};
        const std::int64_t sequence = index / sizes.value_heads;
        for (const std::int64_t place :
             stoppable(starts[sequence + 1] - starts[sequence], state_size)) {
          const Step step = {starts[sequence] + place, index % sizes.value_heads};
          update(context, sizes, step, state, capture(context, sizes, sequence, place, step.head),
                 scratch);
          state.read(
              find_head(context, sizes, step, kQuery, scratch),
              scale_.value_or(default_scale<float>(sizes.key)),
              &result
                   .elements<float>()[(step.token * sizes.value_heads + step.head) * sizes.value]);
        }
      }
    };
    const double cost = 8 * static_cast<double>(state_size) * static_cast<double>(tokens) /
                        static_cast<double>(std::max<std::int64_t>(sizes.batch, 1));
    context.threads().for_ranges(sizes.batch * sizes.value_heads, 20 + cost, follow_heads);
  }

  std::optional<Layout> layout(const Shapes& shapes) const override {
    if (shapes.has_input(kStarts)) {
      return std::nullopt;
    }
    const Sizes sizes = measure(shapes);
    return Layout{.batch = sizes.batch,
                  .tokens = sizes.tokens.element_count() / std::max<std::int64_t>(sizes.batch, 1),
                  .heads = sizes.value_heads,
                  .rows = sizes.key,
                  .columns = sizes.value,
                  .queries = 1,
                  .scale = scale_.value_or(default_scale<float>(sizes.key)),
                  .past_state = kPastState,
                  .is_transposed = true};
  }

  void read_tokens(const Context& context, std::int64_t head, std::int64_t first,
                   std::span<Token> tokens, float* scratch) const override {
    const Sizes sizes = measure(context.shapes());
    Step step = {first, head};
    for (Token& token : tokens) {
      std::fill_n(scratch, sizes.key, decay_factor(context, sizes, step, 0));
      for (std::int64_t row = 1; sizes.decays_rows && row < sizes.key; ++row) {
        scratch[row] = decay_factor(context, sizes, step, row);
      }
      token = {.factors = scratch,
               .key = find_head(context, sizes, step, kKey, scratch + sizes.key),
               .value = find_head(context, sizes, step, kValue, nullptr),
               .queries = find_head(context, sizes, step, kQuery, scratch + 2 * sizes.key),
               .rate = rate_of(context, sizes, step)};
      scratch += kScratchPerRow * sizes.key;
      ++step.token;
    }
  }

 private:
  enum Input : std::size_t {
    kQuery,
    kKey,
    kValue,
    kStarts,
    kDecay,
    kRate,
    kPastState,
    kLogRates,
    kGateBias,
    kCounts,
    kIsCapturing,
  };
  static constexpr std::size_t kUpdates = kRecord;
  enum class Gate : std::uint8_t { kNone, kSoftplus, kSigmoid };

  static constexpr float kNormEpsilon = 1e-12F;

  struct Sizes {
    /// The leading axes: (token), or (batch, token).
    Shape tokens;
    std::int64_t batch = 0;
    std::int64_t key_heads = 0;
    std::int64_t value_heads = 0;
    std::int64_t key = 0;
    std::int64_t value = 0;
    /// There is a decay for each element of a key, and not one for each head.
    bool decays_rows = false;

    Shape state() const { return {batch, value_heads, value, key}; }
    Shape per_token(const Shape& inner) const {
      Shape shape = tokens;
      shape.append(inner);
      return shape;
    }
    std::int64_t decay_width() const { return value_heads * (decays_rows ? key : 1); }
    std::int64_t update_width() const {
      return decay_width() + key_heads * key + value_heads * value;
    }
  };

  /// A token, counted through the whole batch, and one of the value's heads.
  struct Step {
    std::int64_t token;
    std::int64_t head;
  };

  /// Where one step reports what it did. Each is null if that is not wanted.
  struct Capture {
    float* factors = nullptr;
    float* key = nullptr;
    float* written = nullptr;
  };

  static Gate read_gate(Setup& setup) {
    constexpr std::array kGates = {Gate::kNone, Gate::kSoftplus, Gate::kSoftplus, Gate::kSigmoid,
                                   Gate::kSigmoid};
    return kGates[setup.choice<std::size_t>("gate_activation",
                                            {"none", "softplus", "qwen", "sigmoid", "kda"})];
  }

  static Sizes measure_heads(const Shapes& shapes) {
    const Shape& query = shapes.input(kQuery);
    const std::size_t inner = shapes.has_input(kKey) ? 2 : 1;
    if (query.rank() != inner + 1 && query.rank() != inner + 2) {
      fail(ErrorCode::kRunFailed, "query has shape {}, but must have rank {} or {}", query,
           inner + 1, inner + 2);
    }
    Sizes sizes = {.tokens = query.slice(0, query.rank() - inner)};
    if (shapes.has_input(kKey)) {
      const Shape& value = shapes.input(kValue);
      expect_rank(value, query.rank(), "value");
      sizes.key_heads = query[query.rank() - 2];
      sizes.key = query.back();
      sizes.value_heads = value[value.rank() - 2];
      sizes.value = value.back();
      expect_shape(shapes, kKey, query, "key");
      expect_shape(value, sizes.per_token({sizes.value_heads, sizes.value}), "value");
    } else {
      const Shape& state = shapes.input(kPastState);
      expect_rank(state, 4, "initial_state");
      sizes.value_heads = state[1];
      sizes.value = state[2];
      sizes.key = state[3];
      const std::int64_t rest = query.back() - state.slice(1, 3).element_count();
      if (sizes.key == 0 || rest % sizes.key != 0 || rest / sizes.key % 2 != 0) {
        fail(ErrorCode::kRunFailed,
             "query has {} elements for each token, which do not fit a state of shape {}",
             query.back(), state);
      }
      sizes.key_heads = rest / sizes.key / 2;
    }
    if (std::min({sizes.key_heads, sizes.value_heads, sizes.key, sizes.value}) <= 0 ||
        sizes.value_heads % sizes.key_heads != 0) {
      fail(ErrorCode::kRunFailed, "{} value heads of size {} cannot share {} key heads of size {}",
           sizes.value_heads, sizes.value, sizes.key_heads, sizes.key);
    }
    return sizes;
  }

  static Sizes measure(const Shapes& shapes) {
    Sizes sizes = measure_heads(shapes);
    sizes.decays_rows =
        shapes.has_input(kDecay) && shapes.input(kDecay).rank() == sizes.tokens.rank() + 2;
    if (shapes.has_input(kStarts) && sizes.tokens.rank() == 1) {
      sizes.batch = packed_sequence_count(shapes.input(kStarts), "cu_seqlens");
    } else if (!shapes.has_input(kStarts) && sizes.tokens.rank() == 2) {
      sizes.batch = sizes.tokens[0];
    } else if (!shapes.has_input(kStarts) && shapes.has_input(kPastState)) {
      expect_rank(shapes.input(kPastState), 4, "initial_state");
      sizes.batch = shapes.input(kPastState)[0];
      if (sizes.batch == 0 ? sizes.tokens[0] != 0 : sizes.tokens[0] % sizes.batch != 0) {
        fail(ErrorCode::kRunFailed, "{} sequences cannot share {} tokens equally", sizes.batch,
             sizes.tokens[0]);
      }
    } else {
      fail(ErrorCode::kRunFailed,
           "tokens without a batch axis need cu_seqlens or initial_state, and those with one take "
           "no cu_seqlens");
    }
    return sizes;
  }

  /// The step's query, key or value. One that is normalised lies in `scratch`.
  const float* find_head(const Context& context, const Sizes& sizes, Step step, Input part,
                         float* scratch) const {
    const bool is_packed = !context.has_input(kKey);
    const std::int64_t key_width = sizes.key_heads * sizes.key;
    const std::int64_t own_width = part == kValue ? sizes.value_heads * sizes.value : key_width;
    const std::int64_t row = is_packed ? step.token * context.input(kQuery).shape().back() +
                                             static_cast<std::int64_t>(part) * key_width
                                       : step.token * own_width;
    const float* heads = &context.input(is_packed ? kQuery : part).elements<float>()[row];
    if (part == kValue) {
      return heads + step.head * sizes.value;
    }
    const float* head = heads + step.head / (sizes.value_heads / sizes.key_heads) * sizes.key;
    if (!normalises_) {
      return head;
    }
    const auto squares = numerics::sum<float>(
        sizes.key, [&](std::int64_t index) { return head[index] * head[index]; });
    const float length = std::sqrt(squares + kNormEpsilon);
    for_pieces(sizes.key, [&](std::int64_t begin, std::int64_t end) {
      std::transform(head + begin, head + end, scratch + begin,
                     [=](float element) { return element / length; });
    });
    return scratch;
  }

  /// A row of state_update has the factors of all its tokens, then their keys, and then the rest.
  Capture capture(Context& context, const Sizes& sizes, std::int64_t sequence, std::int64_t place,
                  std::int64_t head) const {
    if (!context.has_output(kUpdates) || place >= capacity_ ||
        place >= context.input(kCounts).elements<std::int32_t>()[sequence] ||
        optional_element<std::int32_t>(context, kIsCapturing, "state_update_active") == 0) {
      return {};
    }
    float* factors =
        &context.output(kUpdates).elements<float>()[sequence * capacity_ * sizes.update_width()];
    float* keys = factors + capacity_ * sizes.decay_width();
    float* written = keys + capacity_ * sizes.key_heads * sizes.key;
    const std::int64_t group = sizes.value_heads / sizes.key_heads;
    const std::int64_t slot = place * sizes.value_heads + head;
    return {.factors = factors + slot * (sizes.decays_rows ? sizes.key : 1),
            .key = head % group == 0 ? keys + slot / group * sizes.key : nullptr,
            .written = written + slot * sizes.value};
  }

  /// What one row of the state is multiplied by.
  float decay_factor(const Context& context, const Sizes& sizes, Step step,
                     std::int64_t row) const {
    if (!rule_.decays) {
      return 1;
    }
    const std::int64_t place = sizes.decays_rows ? step.head * sizes.key + row : step.head;
    const float decay =
        context.input(kDecay).elements<float>()[step.token * sizes.decay_width() + place];
    if (gate_ == Gate::kNone) {
      return numerics::exp(decay);
    }
    const Tensor& biases = context.input(kGateBias);
    const float biased =
        decay + biases.elements<float>()[biases.size() == sizes.value_heads ? step.head : place];
    const float rate = numerics::exp(context.input(kLogRates).elements<float>()[step.head]);
    return numerics::exp(gate_ == Gate::kSoftplus
                             ? -rate * numerics::softplus(biased)
                             : lower_bound_ * numerics::sigmoid(rate * biased));
  }

  std::optional<float> rate_of(const Context& context, const Sizes& sizes, Step step) const {
    if (!rule_.corrects) {
      return std::nullopt;
    }
    const float given =
        context.input(kRate).elements<float>()[step.token * sizes.value_heads + step.head];
    return squashes_rate_ ? numerics::sigmoid(given) : given;
  }

  void update(const Context& context, const Sizes& sizes, Step step, const LinearState& state,
              const Capture& report, float* scratch) const {
    float factor = 1;
    for (const std::int64_t row : stoppable(sizes.key, sizes.value)) {
      if (row == 0 || sizes.decays_rows) {
        factor = decay_factor(context, sizes, step, row);
        if (report.factors != nullptr) {
          report.factors[row] = factor;
        }
      }
      state.decay(row, factor);
    }
    const std::optional<float> rate = rate_of(context, sizes, step);
    const float* key = find_head(context, sizes, step, kKey, scratch);
    const float* value = find_head(context, sizes, step, kValue, scratch);
    if (report.key != nullptr) {
      stoppable_copy(key, sizes.key, report.key);
    }
    for (const std::int64_t column : stoppable(sizes.value, sizes.key)) {
      const float written = state.write(key, column, value[column], rate);
      if (report.written != nullptr) {
        report.written[column] = written;
      }
    }
  }

  UpdateRule rule_;
  std::optional<float> scale_;
  Gate gate_;
  float lower_bound_;
  bool squashes_rate_;
  bool normalises_;
  std::int64_t capacity_;
};

}  // namespace

void register_gated_delta_net(Registry& registry) {
  registry.add<GatedDeltaNet>("com.microsoft.GatedDeltaNet");
}

}  // namespace samebit::ops
