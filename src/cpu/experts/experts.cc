// MoE and QMoE with constant weights. Each choice of each token is a row, and the rows are sorted
// by expert, so that an expert's weights are read once for all the tokens that chose it.

#include <algorithm>
#include <array>
#include <utility>

#include "cpu/experts/layer.h"
#include "cpu/product/product.h"
#include "cpu/step.h"
#include "numerics/activations.h"
#include "numerics/order.h"

namespace samebit::cpu {
namespace {

using ops::MixtureOfExperts;
using enum MixtureOfExperts::Layer;
using Activation = MixtureOfExperts::Activation;
using Gating = MixtureOfExperts::Gating;
using GateLayout = MixtureOfExperts::Fusion;
/// Indexed by Layer. There may be no kParallel.
using Layers = std::array<std::shared_ptr<const ExpertLayer>, 3>;

/// Tokens go through in rounds that give an average expert so many rows. More would take more
/// memory, and hardly spread the cost of reading its weights further.
constexpr Index kRowsPerExpert = 96;
/// Bounds the rows of a round, and so the time that it takes to sort them.
constexpr Index kMostRows = 1 << 14;

/// MixtureOfExperts::activate() for a row, whose result replaces `gates`. `values` may be null, and
/// is overwritten.
void activate(const Kernels& kernels, const Gating& gating, Index length, float* gates,
              float* values, float* scratch) {
  using enum Primitive;
  const auto apply = [&](Primitive operation, const float* first, const float* second,
                         float* output) {
    kernels.map(operation, {first}, {second}, 1, length, output, length);
  };
  const auto with_number = [&](Primitive operation, const float* first, float number,
                               float* output) {
    kernels.map(operation, {first}, {.data = &number, .repeats = true}, 1, length, output, length);
  };
  const auto times_sigmoid_of = [&](const float* argument) {
    apply(kSigmoid, argument, argument, scratch);
    apply(kMul, gates, scratch, gates);
  };
  switch (gating.activation) {
    case Activation::kRelu:
      with_number(kMax, gates, 0, gates);
      break;
    case Activation::kSquaredRelu:
      with_number(kMax, gates, 0, gates);
      apply(kMul, gates, gates, gates);
      break;
    case Activation::kGelu:
    case Activation::kGeGlu:
      apply(kMul, gates, gates, scratch);
      apply(kMul, gates, scratch, scratch);
      with_number(kMul, scratch, numerics::kGeluCubic<float>, scratch);
      apply(kAdd, gates, scratch, scratch);
      with_number(kMul, scratch, 2 * numerics::kRootOfTwoOverPi<float>, scratch);
      times_sigmoid_of(scratch);
      break;
    case Activation::kSilu:
      times_sigmoid_of(gates);
      break;
    case Activation::kIdentity:
      break;
    case Activation::kSwiGlu:
      if (!gating.limits_after) {
        with_number(kMin, gates, gating.limit, gates);
      }
      with_number(kMul, gates, gating.alpha, scratch);
      times_sigmoid_of(scratch);
      if (gating.limits_after) {
        with_number(kMin, gates, gating.limit, gates);
      }
      with_number(kMax, values, -gating.limit, values);
      with_number(kMin, values, gating.limit, values);
      with_number(kAdd, values, gating.beta, values);
      break;
  }
  if (values != nullptr) {
    apply(kMul, gates, values, gates);
  }
}

/// The memory of one round, as Addresses or as pointers. A slot is one choice of one token.
template <template <class> class Place>
struct Buffers {
  Place<const float> input;
  Place<const float> scores;
  Place<const float> given_weights;
  std::array<Place<const float>, 3> biases;
  Place<float> output;
  /// For each slot, its weight, and its expert until sort() replaces that with its row.
  Place<float> weights;
  Place<Index> rows;
  /// For each expert, the row after its last.
  Place<Index> ends;
  /// The experts that have any rows.
  Place<Index> busy;
  /// The input of the layer in progress, and each layer's output.
  Place<Word> prepared;
  std::array<Place<float>, 3> results;
  /// For each worker.
  Place<Index> order;
  Place<float> scratch;
};

template <class T>
using AddressOf = Address;
template <class T>
using PointerTo = T*;

/// Some consecutive tokens, on their way through the experts.
class Round {
 public:
  Round(const Kernels& kernels, const MixtureOfExperts& op, const Layers& layers,
        const Buffers<PointerTo>& buffers, ThreadTeam& threads)
      : kernels_(kernels),
        op_(op),
        layers_(layers),
        at_(buffers),
        threads_(threads),
        experts_(layers[kLast]->sizes().experts),
        hidden_(layers[kLast]->sizes().columns),
        inner_(layers[kLast]->sizes().depth),
        scratch_size_(scratch_size(kernels, op, layers)) {}

  /// The floats that one worker needs.
  static Index scratch_size(const Kernels& kernels, const MixtureOfExperts& op,
                            const Layers& layers) {
    const ExpertLayer::Sizes& last = layers[kLast]->sizes();
    Index size = std::max(
        {last.experts, 3 * last.depth, 2 * packed_size(kernels, op.choices(), last.columns)});
    for (const auto& layer : layers) {
      size = std::max(size, layer == nullptr ? 0 : layer->scratch_size());
    }
    return round_up(size, kLineFloats);
  }

  void run(Index first_token, Index tokens) {
    const Index slots = tokens * op_.choices();
    for_each(tokens, 100 + 20 * experts_,
             [&](Index token, int worker) { route(first_token, token, worker); });
    const Index busy = sort(slots);
    for (const auto layer : {kFirst, kParallel}) {
      if (layers_[layer] == nullptr) {
        continue;
      }
      for_each(slots, hidden_ / 2, [&](Index slot, int) {
        prepare(layer, at_.input + (first_token + slot / op_.choices()) * hidden_, at_.rows[slot]);
      });
      multiply(layer, busy, slots);
    }
    for_each(slots, 2 * inner_,
             [&](Index row, int worker) { prepare(kLast, activated(row, scratch(worker)), row); });
    multiply(kLast, busy, slots);
    for_each(tokens, op_.choices() * hidden_ / 2, [&](Index token, int worker) {
      combine(token, at_.output + (first_token + token) * hidden_, scratch(worker));
    });
  }

 private:
  void for_each(Index count, Index cost, FunctionRef<void(Index item, int worker)> body) {
    threads_.for_ranges(count, 20 + static_cast<double>(cost),
                        [&](Index begin, Index end, int worker) {
                          for (Index item = begin; item < end; ++item) {
                            body(item, worker);
                          }
                        });
  }

  float* scratch(int worker) const { return at_.scratch + worker * scratch_size_; }

  void route(Index first_token, Index token, int worker) const {
    const Index first_score = (first_token + token) * experts_;
    const Index first_slot = token * op_.choices();
    const std::span order(at_.order + worker * experts_, experts_);
    op_.choose(std::span(at_.scores + first_score, experts_),
               at_.given_weights == nullptr ? nullptr : at_.given_weights + first_score, order,
               std::span(at_.weights + first_slot, op_.choices()), scratch(worker));
    std::copy_n(order.begin(), op_.choices(), at_.rows + first_slot);
  }

  /// A counting sort. Returns the number of busy experts.
  Index sort(Index slots) const {
    stoppable_fill(at_.ends, experts_, Index{0});
    for (Index slot = 0; slot < slots; ++slot) {
      ++at_.ends[at_.rows[slot]];
    }
    Index busy = 0;
    Index start = 0;
    for (const Index expert : stoppable(experts_)) {
      if (at_.ends[expert] > 0) {
        at_.busy[busy++] = expert;
      }
      start += std::exchange(at_.ends[expert], start);
    }
    for (Index slot = 0; slot < slots; ++slot) {
      at_.rows[slot] = at_.ends[at_.rows[slot]]++;
    }
    return busy;
  }

  void prepare(MixtureOfExperts::Layer layer, const float* activations, Index row) const {
    layers_[layer]->prepare_row(activations, at_.prepared + row * layers_[layer]->row_words());
  }

  /// Threads share out the columns of all busy experts, so that a single token occupies them too.
  void multiply(MixtureOfExperts::Layer layer, Index busy, Index slots) {
    constexpr Index kColumns = ExpertLayer::kColumnsAtOnce;
    const ExpertLayer& weights = *layers_[layer];
    const Index columns = weights.sizes().columns;
    const Index pieces = divide_rounding_up(columns, kColumns);
    const double cost =
        estimate_nanoseconds({slots / busy, std::min(columns, kColumns), weights.sizes().depth});
    for_each(busy * pieces, static_cast<Index>(cost), [&](Index item, int worker) {
      const Index expert = at_.busy[item / pieces];
      const Index column = item % pieces * kColumns;
      const float* biases = at_.biases[layer];
      const Epilogue epilogue{.bias = {biases == nullptr ? nullptr : biases + expert * columns}};
      const Index end = at_.ends[expert];
      for (Index row = expert == 0 ? 0 : at_.ends[expert - 1]; row < end; row += kMostRegionRows) {
        check_stop();
        weights.multiply({.expert = expert,
                          .rows = std::min(kMostRegionRows, end - row),
                          .first_column = column,
                          .end_column = std::min(column + kColumns, columns),
                          .input = at_.prepared + row * weights.row_words(),
                          .output = at_.results[layer] + row * columns,
                          .epilogue = &epilogue},
                         scratch(worker));
      }
    });
  }

  const float* activated(Index row, float* scratch) const {
    float* gates = at_.results[kFirst] + row * layers_[kFirst]->sizes().columns;
    float* values = nullptr;
    if (op_.gating().fusion == GateLayout::kInterleaved) {
      const float* pairs = gates;
      gates = scratch + inner_;
      values = gates + inner_;
      for (Index index = 0; index < inner_; ++index) {
        gates[index] = pairs[2 * index];
        values[index] = pairs[2 * index + 1];
      }
    } else if (op_.gating().fusion == GateLayout::kHalves) {
      values = gates + inner_;
    } else if (layers_[kParallel] != nullptr) {
      values = at_.results[kParallel] + row * inner_;
    }
    activate(kernels_, op_.gating(), inner_, gates, values, scratch);
    return gates;
  }

  /// The weighted sum of a token's results is a product of one row.
  void combine(Index token, float* output, float* scratch) const {
    const Index choices = op_.choices();
    for (Index rank = 0; rank < choices; ++rank) {
      std::copy_n(at_.results[kLast] + at_.rows[token * choices + rank] * hidden_, hidden_,
                  scratch + rank * hidden_);
    }
    auto* packed = reinterpret_cast<Word*>(scratch + packed_size(kernels_, choices, hidden_));
    pack_floats(kernels_, scratch, hidden_, 1, choices, hidden_, packed);
    cpu::multiply(kernels_,
                  {.rows = 1,
                   .columns = hidden_,
                   .depth = choices,
                   .packed_b = packed,
                   .c = output,
                   .c_stride = hidden_},
                  LeftRows{at_.weights + token * choices, choices}, nullptr);
  }

  const Kernels& kernels_;
  const MixtureOfExperts& op_;
  const Layers& layers_;
  Buffers<PointerTo> at_;
  ThreadTeam& threads_;
  Index experts_;
  Index hidden_;
  Index inner_;
  Index scratch_size_;
};

class ExpertsStep final : public NodeStep<MixtureOfExperts> {
 public:
  ExpertsStep(const Claimer& claimer, const Kernels& kernels, NodeId id, Layers layers)
      : NodeStep(claimer, kernels, id), layers_(std::move(layers)) {}

  void bind(Binder& binder) const override {
    if (binder.shape(node_.outputs[0]).back() != layers_[kLast]->sizes().columns) {
      bind_as_defined(binder);
      return;
    }
    const Index tokens = binder.shape(node_.inputs[MixtureOfExperts::kRouterScores])[0];
    const Index most_rows = std::min(kRowsPerExpert * layers_[kLast]->sizes().experts, kMostRows);
    const Index rounds = divide_rounding_up(tokens, most_rows / op_.choices());
    const Index round_tokens = divide_rounding_up(tokens, rounds);
    const Buffers<AddressOf> places = bind_buffers(binder, round_tokens * op_.choices());
    double flops = 0;
    for (const auto& layer : layers_) {
      if (layer != nullptr) {
        flops +=
            Product{tokens * op_.choices(), layer->sizes().columns, layer->sizes().depth}.flops();
      }
    }
    binder.emit("experts", flops, [=, this](const Frame& frame) {
      Round round(kernels_, op_, layers_, locate(places, frame), frame.threads);
      for (Index first = 0; first < tokens; first += round_tokens) {
        round.run(first, std::min(round_tokens, tokens - first));
      }
    });
  }

 private:
  Buffers<AddressOf> bind_buffers(Binder& binder, Index slots) const {
    const auto read = [&](std::size_t input) {
      return node_.input(input) == kNoValue ? Address()
                                            : binder.read_row_major(node_.inputs[input]);
    };
    const Index experts = layers_[kLast]->sizes().experts;
    const Index workers = binder.thread_count();
    Buffers<AddressOf> places{
        .input = read(MixtureOfExperts::kTokens),
        .scores = read(MixtureOfExperts::kRouterScores),
        .given_weights = read(op_.router_weights_input()),
        .output = binder.write_row_major(node_.outputs[0]),
        .weights = binder.scratch(slots * sizeof(float)),
        .rows = binder.scratch(slots * sizeof(Index)),
        .ends = binder.scratch(experts * sizeof(Index)),
        .busy = binder.scratch(experts * sizeof(Index)),
        .order = binder.scratch(workers * experts * sizeof(Index)),
        .scratch =
            binder.scratch(workers * Round::scratch_size(kernels_, op_, layers_) * sizeof(float))};
    Index row_words = 0;
    for (const auto layer : {kFirst, kLast, kParallel}) {
      if (layers_[layer] != nullptr) {
        places.biases[layer] = read(op_.inputs_of(layer).bias);
        places.results[layer] =
            binder.scratch(slots * layers_[layer]->sizes().columns * sizeof(float));
        row_words = std::max(row_words, layers_[layer]->row_words());
      }
    }
    places.prepared = binder.scratch(slots * row_words * sizeof(Word));
    return places;
  }

  static Buffers<PointerTo> locate(const Buffers<AddressOf>& places, const Frame& frame) {
    const auto floats = [&](Address address) { return frame.at<float>(address); };
    return {
        .input = floats(places.input),
        .scores = floats(places.scores),
        .given_weights = floats(places.given_weights),
        .biases = {floats(places.biases[0]), floats(places.biases[1]), floats(places.biases[2])},
        .output = floats(places.output),
        .weights = floats(places.weights),
        .rows = frame.at<Index>(places.rows),
        .ends = frame.at<Index>(places.ends),
        .busy = frame.at<Index>(places.busy),
        .prepared = frame.at<Word>(places.prepared),
        .results = {floats(places.results[0]), floats(places.results[1]),
                    floats(places.results[2])},
        .order = frame.at<Index>(places.order),
        .scratch = floats(places.scratch)};
  }

  Layers layers_;
};

}  // namespace

std::optional<Claim> claim_experts(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const auto* op = claimer.float_operator<MixtureOfExperts>(id);
  if (op == nullptr || op->choices() > numerics::kDotBlock) {
    return std::nullopt;
  }
  const Node& node = claimer.node(id);
  const Tensor* last = claimer.index().outline(node.input(op->inputs_of(kLast).weights));
  if (last == nullptr || last->shape().rank() != 3 || last->size() == 0) {
    return std::nullopt;
  }
  const auto quantization = op->quantization(kLast);
  const bool is_fused = op->gating().fusion != GateLayout::kNone;
  const Index experts = last->shape()[0];
  const Index hidden = last->shape()[1];
  const Index inner = last->shape()[2] * 8 / (quantization ? quantization->bits : 8);
  const ExpertLayer::Sizes first{experts, is_fused ? 2 * inner : inner, hidden};
  const std::array<ExpertLayer::Sizes, 3> sizes = {first, {experts, hidden, inner}, first};
  std::vector used = {kFirst, kLast};
  if (node.input(op->inputs_of(kParallel).weights) != kNoValue) {
    used.push_back(kParallel);
  }
  if (!std::ranges::all_of(
          used, [&](auto layer) { return can_pack_layer(claimer, id, layer, sizes[layer]); })) {
    return std::nullopt;
  }
  Claim claim{{id}};
  Layers layers;
  for (const auto layer : used) {
    layers[layer] = pack_layer(claimer, kernels, id, layer, sizes[layer], claim.packed_weights);
  }
  // Older models swap the last two lengths of their weights. Without scales or fused gates, only
  // the tokens' shape can tell, and the definition then needs the weights as they were.
  if (!quantization && !is_fused && hidden != inner) {
    claim.packed_weights.clear();
  }
  claim.step = std::make_unique<ExpertsStep>(claimer, kernels, id, std::move(layers));
  return claim;
}

}  // namespace samebit::cpu
