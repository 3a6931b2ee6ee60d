// One layer of all the experts of MoE or QMoE. Each expert's weights are packed as those of a
// MatMul or a MatMulNBits would be, and multiplied by the same kernels.
#pragma once

#include <memory>

#include "cpu/kernels.h"
#include "fuse/claimer.h"
#include "ops/experts/mixture.h"

namespace samebit::cpu {

class ExpertLayer : public Interface {
 public:
  using Sizes = ops::MixtureOfExperts::LayerShape;

  /// Some rows times some columns of one expert's weights. The pointers are to column 0.
  struct Block {
    Index expert;
    Index rows;
    /// A multiple of kColumnsAtOnce, and the next one or else the end of the layer.
    Index first_column;
    Index end_column;
    /// Rows that prepare_row() has written.
    const Word* input;
    float* output;
    const Epilogue* epilogue;
  };

  /// Whole panels on every target, for both kinds of weights.
  static constexpr Index kColumnsAtOnce = 256;

  explicit ExpertLayer(const Sizes& sizes) : sizes_(sizes) {}

  const Sizes& sizes() const { return sizes_; }

  virtual Index row_words() const { return sizes_.depth; }
  /// Writes one row of activations as multiply() reads it.
  virtual void prepare_row(const float* row, Word* prepared) const;

  /// The floats that multiply() needs.
  virtual Index scratch_size() const { return 0; }
  virtual void multiply(const Block& block, float* scratch) const = 0;

 private:
  Sizes sizes_;
};

/// Whether a layer's inputs are all constants of these sizes, in a format that has kernels.
bool can_pack_layer(const Claimer& claimer, NodeId id, ops::MixtureOfExperts::Layer layer,
                    const ExpertLayer::Sizes& sizes);

/// Packs a layer once for all of a session's plans. Lists in `packed` the constants that it
/// replaces.
std::shared_ptr<const ExpertLayer> pack_layer(Claimer& claimer, const Kernels& kernels, NodeId id,
                                              ops::MixtureOfExperts::Layer layer,
                                              const ExpertLayer::Sizes& sizes,
                                              std::vector<ValueId>& packed);

}  // namespace samebit::cpu
