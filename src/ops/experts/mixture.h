// What MoE and QMoE share. Each token goes through the few experts that its router scores highest,
// and gets a weighted sum of their results. The two differ only in how they multiply.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "ops/core/operator.h"

namespace samebit::ops {

class MixtureOfExperts : public Operator {
 public:
  void infer(Shapes& shapes) const final;
  void run(Context& context) const final;

 protected:
  /// An expert's products: fc1, fc2, and fc3, which not all have.
  enum Layer : std::size_t { kFirst, kLast, kParallel };

  /// The indices of a layer's inputs.
  struct LayerInputs {
    std::size_t weights;
    std::size_t bias;
  };

  /// The size of one layer of all experts.
  struct LayerShape {
    std::int64_t experts;
    std::int64_t columns;
    std::int64_t depth;
  };

  /// `router_weights` is the index of that input, if the operator has one.
  MixtureOfExperts(Setup& setup, const std::array<LayerInputs, 3>& layers,
                   std::optional<std::size_t> router_weights);

  std::size_t weights_input(Layer layer) const { return layers_[layer].weights; }
  /// The name of a layer's input, such as fc1_scales.
  static std::string input_name(Layer layer, std::string_view suffix);

 private:
  enum class Activation : std::uint8_t {
    kRelu,
    kGelu,
    kSilu,
    kIdentity,
    kSquaredRelu,
    kSwiGlu,
    kGeGlu
  };
  /// How the first layer holds the gates and the values that they multiply.
  enum class Fusion : std::uint8_t { kNone, kInterleaved, kHalves };

  /// The experts that each token has chosen, best first, and their weights.
  struct Routes {
    Tensor experts;
    Tensor weights;
  };

  /// How many bits one of a layer's weights takes, where it is one of several in a byte.
  virtual std::optional<std::int64_t> packed_bits(Layer /*layer*/) const { return {}; }
  /// Checks a layer's inputs other than its weights and its bias.
  virtual void check_layer(const Shapes& /*shapes*/, Layer /*layer*/,
                           const LayerShape& /*shape*/) const {}
  /// Fills `result` with `rows` times one expert's weights. `result` is not empty.
  virtual void multiply(Context& context, Layer layer, const LayerShape& shape, std::int64_t expert,
                        const Tensor& rows, Tensor& result) const = 0;

  LayerShape layer_shape(const Shapes& shapes, Layer layer) const;
  Routes route(Context& context) const;
  void weigh(std::span<const float> scores, const float* given, const Ints& chosen,
             std::span<float> weights) const;
  Tensor apply_layer(Context& context, Layer layer, std::int64_t expert, const Tensor& rows) const;
  Tensor apply_expert(Context& context, std::int64_t expert, const Tensor& rows) const;
  float activate(float gate, std::optional<float> value) const;

  std::array<LayerInputs, 3> layers_;
  std::size_t router_weights_;
  std::int64_t choices_;
  bool normalises_;
  bool is_sparse_mixer_;
  Activation activation_;
  Fusion fusion_ = Fusion::kNone;
  float alpha_;
  float beta_;
  float limit_;
  bool limits_after_;
};

}  // namespace samebit::ops
