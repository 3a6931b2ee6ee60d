// Long short-term memory. The input and the recurrent products are separate chains, so that a fast
// back end can compute the first for all steps at once.
#pragma once

#include <cstdint>

#include "ops/recurrent.h"

namespace samebit::ops {

/// The gates lie in the order i, o, f, g. Each is (dot(x, W) + Wb) + (dot(h, R) + Rb), without the
/// two bias additions when B is absent. Then c = f * c + i * g and h = o * tanh(c), with every step
/// rounded and no fma.
class Lstm : public Recurrent {
 public:
  static constexpr std::size_t kInitialCell = 6;
  static constexpr std::size_t kPeepholes = 7;

  explicit Lstm(Setup& setup);
  void infer(Shapes& shapes) const override;
  void run(Context& context) const override;

  /// Default activations, no clip and no input_forget. Peepholes are an input, and not covered.
  bool has_default_cell() const {
    return has_default_activations() && !clip() && !couples_input_and_forget_;
  }

 private:
  template <class T>
  void run_sequence(Context& context, const Sequence& sequence) const;

  bool couples_input_and_forget_;
};

}  // namespace samebit::ops
