#include "ops/experts/mixture.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "numerics/activations.h"
#include "numerics/log_sum_exp.h"
#include "ops/core/arguments.h"
#include "ops/elementwise/elementwise.h"
#include "ops/indexing/indices.h"
#include "ops/linear/in_place.h"
#include "ops/linear/product.h"
#include "ops/reduce/ranking.h"
#include "ops/reduce/softmax.h"

namespace samebit::ops {
namespace {

/// The sparse mixer's weight for choice number `rank`: its softmax among the scores that are nearly
/// as high, less those of the earlier choices.
float sparse_mixer_weight(std::span<const float> scores, std::span<const std::int64_t> chosen,
                          std::int64_t rank) {
  constexpr float kNear = 0.02F;
  const float best = scores[chosen[rank]];
  return 1 / numerics::sum<float>(std::ssize(scores), [&](std::int64_t expert) {
           const float score = scores[expert];
           const bool is_far = (best - score) / numerics::maximum(std::abs(score), best) > kNear;
           const bool is_taken = rank == 1 && expert == chosen[0];
           return is_far || is_taken ? 0 : numerics::softmax_weight(score - best);
         });
}

}  // namespace

MixtureOfExperts::MixtureOfExperts(Setup& setup, const std::array<LayerInputs, 3>& layers,
                                   std::optional<std::size_t> router_weights)
    : layers_(layers),
      router_weights_(router_weights.value_or(Setup::kAnyNumber)),
      choices_(setup.integer_within("k", {.least = 1}, 1)),
      normalises_(setup.flag("normalize_routing_weights")),
      is_sparse_mixer_(setup.flag("use_sparse_mixer")),
      gating_{
          .activation = setup.choice<Activation>(
              "activation_type", {"relu", "gelu", "silu", "identity", "relu2", "swiglu", "geglu"}),
          .alpha = setup.real("activation_alpha", 1),
          .beta = setup.real("activation_beta", 0),
          .limit = setup.real("swiglu_limit", numerics::kHighest<float>),
          .limits_after = setup.flag("swiglu_limit_after_activation")} {
  const ElementType type = setup.input(kTokens, kNarrowFloatTypes);
  setup.input(kRouterScores, {type});
  setup.optional_inputs(
      {layers[kFirst].bias, layers[kLast].bias, layers[kParallel].bias, router_weights_}, {type});
  const auto fusion = static_cast<Fusion>(setup.integer_within("swiglu_fusion", {0, 2}, 0));
  if (gating_.activation == Activation::kSwiGlu || gating_.activation == Activation::kGeGlu) {
    gating_.fusion = fusion;
    if (setup.has_input(layers[kParallel].weights) != (fusion == Fusion::kNone)) {
      fail(ErrorCode::kInvalidModel,
           "a gated activation needs either swiglu_fusion or fc3_experts_weights");
    }
  }
  if (is_sparse_mixer_ && choices_ != 2) {
    fail(ErrorCode::kInvalidModel, "attribute 'k' is {}, but use_sparse_mixer needs 2", choices_);
  }
  setup.set_output(0, type);
}

std::string MixtureOfExperts::input_name(Layer layer, std::string_view suffix) {
  return message("fc{}_{}", static_cast<std::int64_t>(layer) + 1, suffix);
}

std::int64_t MixtureOfExperts::packed_bits(Layer layer) const {
  const std::optional<Quantization> format = quantization(layer);
  return format ? format->bits : 8;
}

MixtureOfExperts::LayerShape MixtureOfExperts::layer_shape(const Shapes& shapes,
                                                           Layer layer) const {
  const std::int64_t hidden = shapes.input(kTokens).back();
  const Shape& last = shapes.input(layers_[kLast].weights);
  const std::int64_t stored = hidden == 0 ? 0 : last.slice(1, 3).element_count() / hidden;
  const std::int64_t inner = Shape{stored, 8}.element_count() / packed_bits(kLast);
  const std::int64_t experts = shapes.input(kRouterScores)[1];
  if (layer == kLast) {
    return {experts, hidden, inner};
  }
  return {experts, Shape{inner, gating_.fusion == Fusion::kNone ? 1 : 2}.element_count(), hidden};
}

void MixtureOfExperts::infer(Shapes& shapes) const {
  const Shape& input = shapes.input(kTokens);
  const Shape& scores = shapes.input(kRouterScores);
  if (input.rank() != 2) {
    expect_rank(input, 3, "input");
  }
  expect_rank(scores, 2, "router_probs");
  expect_shape(scores, {input.slice(0, input.rank() - 1).element_count(), scores[1]},
               "router_probs");
  expect_shape(shapes, router_weights_, scores, "router_weights");
  if (choices_ > scores[1]) {
    fail(ErrorCode::kRunFailed, "k is {}, but there are {} experts", choices_, scores[1]);
  }
  expect_rank(shapes.input(layers_[kLast].weights), 3, input_name(kLast, "experts_weights"));
  for (const Layer layer : {kLast, kFirst, kParallel}) {
    if (!shapes.has_input(layers_[layer].weights)) {
      continue;
    }
    const LayerShape shape = layer_shape(shapes, layer);
    const auto stored = [&](std::int64_t count) {
      return block_count(Shape{count, packed_bits(layer)}.element_count(), 8);
    };
    const Shape& weights = shapes.input(layers_[layer].weights);
    const Shape expected = {shape.experts, shape.columns, stored(shape.depth)};
    // Older models swap the last two lengths, though their weights lie in the same order.
    if (weights != Shape{shape.experts, shape.depth, stored(shape.columns)} ||
        weights.element_count() != expected.element_count()) {
      expect_shape(weights, expected, input_name(layer, "experts_weights"));
    }
    expect_shape(shapes, layers_[layer].bias, {shape.experts, shape.columns},
                 input_name(layer, "experts_bias"));
    check_layer(shapes, layer, shape);
  }
  shapes.set_output(0, input);
}

void MixtureOfExperts::choose(std::span<const float> scores, const float* given,
                              std::span<std::int64_t> order, std::span<float> weights,
                              float* scratch) const {
  rank_best(scores, choices_, order);
  const std::span<const std::int64_t> chosen = order.first(choices_);
  const auto pick = [&](const float* all) {
    std::ranges::transform(chosen, weights.begin(),
                           [&](std::int64_t expert) { return all[expert]; });
  };
  if (given != nullptr) {
    pick(given);
  } else if (is_sparse_mixer_) {
    weights[0] = sparse_mixer_weight(scores, chosen, 0);
    weights[1] = sparse_mixer_weight(scores, chosen, 1);
  } else if (normalises_) {
    pick(scores.data());
    softmax_row(choices_, 1, weights.data(), weights.data());
    return;
  } else {
    softmax_row(std::ssize(scores), 1, scores.data(), scratch);
    pick(scratch);
  }
  const auto total =
      numerics::sum<float>(choices_, [&](std::int64_t rank) { return weights[rank]; });
  if (normalises_ && total != 0) {
    std::ranges::transform(weights, weights.begin(), [=](float weight) { return weight / total; });
  }
}

MixtureOfExperts::Routes MixtureOfExperts::route(Context& context) const {
  const Tensor& scores = context.input(kRouterScores);
  const std::int64_t tokens = scores.shape()[0];
  const std::int64_t experts = scores.shape()[1];
  Routes routes = {Tensor(ElementType::kInt64, {tokens, choices_}),
                   Tensor(ElementType::kFloat32, {tokens, choices_})};
  const auto* given = elements_or_null<float>(context, router_weights_);
  context.threads().for_ranges(
      tokens, 100 + 20 * static_cast<double>(experts),
      [&](std::int64_t begin, std::int64_t end, int) {
        Ints order = stoppable_vector<std::int64_t>(experts);
        std::vector<float> scratch = stoppable_vector<float>(experts);
        for (std::int64_t token = begin; token < end; ++token) {
          const std::span<const float> row =
              scores.elements<float>().subspan(token * experts, experts);
          choose(row, given == nullptr ? nullptr : given + token * experts, order,
                 routes.weights.elements<float>().subspan(token * choices_, choices_),
                 scratch.data());
          std::copy_n(order.begin(), choices_,
                      &routes.experts.elements<std::int64_t>()[token * choices_]);
        }
      });
  return routes;
}

float MixtureOfExperts::limited(float gate) const {
  return gating_.activation == Activation::kSwiGlu && !gating_.limits_after
             ? numerics::minimum(gate, gating_.limit)
             : gate;
}

float MixtureOfExperts::activate(float gate, float sigmoid, std::optional<float> value) const {
  const auto gated = [&](float active) { return value ? active * *value : active; };
  switch (gating_.activation) {
    case Activation::kRelu:
      return gated(numerics::maximum(gate, 0.0F));
    case Activation::kSquaredRelu:
      return gated(numerics::maximum(gate, 0.0F) * numerics::maximum(gate, 0.0F));
    case Activation::kGelu:
    case Activation::kGeGlu:
      return gated(numerics::tanh_gelu(gate));
    case Activation::kSilu:
      return gated(gate * sigmoid);
    case Activation::kIdentity:
      return gated(gate);
    case Activation::kSwiGlu:
      break;
  }
  const float swish = limited(gate) * sigmoid;
  const float active = gating_.limits_after ? numerics::minimum(swish, gating_.limit) : swish;
  return active * (numerics::minimum(numerics::maximum(*value, -gating_.limit), gating_.limit) +
                   gating_.beta);
}

Tensor MixtureOfExperts::apply_layer(Context& context, Layer layer, std::int64_t expert,
                                     const Tensor& rows) const {
  const LayerShape shape = layer_shape(context.shapes(), layer);
  Tensor result(ElementType::kFloat32, {rows.shape()[0], shape.columns});
  if (result.size() == 0) {
    return result;
  }
  multiply(context, layer, shape, expert, rows, result);
  if (const auto* biases = elements_or_null<float>(context, layers_[layer].bias)) {
    const Tensor bias =
        Tensor::borrow(result.type(), {shape.columns}, biases + expert * shape.columns);
    map_pairs<float>(result, bias, result, context.threads(), std::plus<float>());
  }
  return result;
}

Tensor MixtureOfExperts::apply_expert(Context& context, std::int64_t expert,
                                      const Tensor& rows) const {
  const Tensor first = apply_layer(context, kFirst, expert, rows);
  const bool has_parallel = context.has_input(layers_[kParallel].weights);
  const Tensor parallel = has_parallel ? apply_layer(context, kParallel, expert, rows) : first;
  const std::int64_t inner = layer_shape(context.shapes(), kLast).depth;
  Tensor active(ElementType::kFloat32, {rows.shape()[0], inner});
  const bool is_gated = has_parallel || gating_.fusion != Fusion::kNone;
  const bool is_swiglu = gating_.activation == Activation::kSwiGlu;
  const std::int64_t step = gating_.fusion == Fusion::kInterleaved ? 2 : 1;
  const std::int64_t width = first.shape()[1];
  const std::int64_t first_value = gating_.fusion == Fusion::kInterleaved ? 1 : width - inner;
  for (const std::int64_t row : stoppable(inner == 0 ? 0 : rows.shape()[0], 20 * inner)) {
    const float* gates = first.elements<float>().data() + row * width;
    const float* values = parallel.elements<float>().data() + row * width + first_value;
    const std::span<float> results = active.elements<float>().subspan(row * inner, inner);
    for (std::int64_t index = 0; index < inner; ++index) {
      results[index] = (is_swiglu ? gating_.alpha : 1) * limited(gates[index * step]);
    }
    if (is_swiglu || gating_.activation == Activation::kSilu) {
      apply_in_place(Primitive::kSigmoid, results, context.routines());
    }
    for (const std::int64_t index : stoppable(inner, 20)) {
      results[index] = activate(gates[index * step], results[index],
                                is_gated ? std::optional(values[index * step]) : std::nullopt);
    }
  }
  return apply_layer(context, kLast, expert, active);
}

void MixtureOfExperts::run(Context& context) const {
  const Routes routes = route(context);
  const std::int64_t tokens = routes.experts.shape()[0];
  const std::int64_t hidden = context.input(kTokens).shape().back();
  const Tensor input = context.input(kTokens).reshaped({tokens, hidden});
  // A slot is one choice of one token.
  auto slots_of = stoppable_vector<Ints>(context.input(kRouterScores).shape()[1]);
  for (const std::int64_t slot : stoppable(routes.experts.size())) {
    slots_of[routes.experts.elements<std::int64_t>()[slot]].push_back(slot);
  }
  Tensor results(ElementType::kFloat32, {tokens, choices_, hidden});
  float* const all_results = results.elements<float>().data();
  Ints chosen;
  for (const std::int64_t expert : stoppable(std::ssize(slots_of))) {
    if (!slots_of[expert].empty()) {
      chosen.push_back(expert);
    }
  }
  const auto serve = [&](std::int64_t place, int /*worker*/) {
    const std::int64_t expert = chosen[place];
    const Ints& slots = slots_of[expert];
    Ints senders;
    for (const std::int64_t slot : stoppable(slots)) {
      senders.push_back(slot / choices_);
    }
    check_stop();
    const Tensor result = apply_expert(context, expert, take(input, 0, senders, context.threads()));
    for (const std::int64_t row : stoppable(std::ssize(slots), hidden)) {
      stoppable_copy(&result.elements<float>()[row * hidden], hidden,
                     all_results + slots[row] * hidden);
    }
  };
  // Threads take whole experts if that keeps them all busy, and otherwise share each product.
  if (std::ssize(chosen) >= 2 * context.threads().size()) {
    context.threads().for_each(std::ssize(chosen), serve);
  } else {
    for (std::int64_t place = 0; place < std::ssize(chosen); ++place) {
      serve(place, 0);
    }
  }
  for (const std::int64_t token : stoppable(tokens, 20 + hidden * choices_)) {
    multiply_matrices({results.type(),
                       1,
                       choices_,
                       hidden,
                       {routes.weights.elements<float>().data() + token * choices_, 0},
                       {all_results + token * choices_ * hidden, hidden},
                       context.output(0).elements<float>().data() + token * hidden},
                      context);
  }
}

}  // namespace samebit::ops
