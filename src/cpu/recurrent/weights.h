// The weights of a recurrent layer, packed for products. R is cut into groups of units, each with
// all its gates, so that a thread can take a group from the old state to the new one by itself.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "cpu/recurrent/kernels.h"
#include "samebit/tensor.h"

namespace samebit::cpu {

/// Adjacent gates for which R is multiplied by the same vector, and the cell kernel that follows.
struct Phase {
  Index first_gate;
  Index gates;
  CellKernel kernel;
};

struct UnitGroup {
  Index first_unit;
  Index units;
  /// The right-hand matrix of a product, with `units` columns for each of the phase's gates.
  const Word* weights;
};

/// For one direction.
struct RecurrentWeights {
  /// W as one right-hand matrix.
  std::shared_ptr<Word> input;
  /// The groups of each phase, which point into `recurrent`.
  std::vector<std::vector<UnitGroup>> groups;
  std::shared_ptr<Word> recurrent;
  /// Whether R is finite. If so, its product with a state of zeros is +0, and is skipped.
  bool is_finite = true;
};

/// W and R may be misaligned. They have rank 3, and the gates that the phases cover.
RecurrentWeights pack_recurrent(const Kernels& kernels, std::span<const Phase> phases,
                                const Tensor& w, const Tensor& r, Index direction);

void unpack_input(const Kernels& kernels, const RecurrentWeights& weights, Index direction,
                  Tensor& w);
void unpack_recurrent(const Kernels& kernels, std::span<const Phase> phases,
                      const RecurrentWeights& weights, Index direction, Tensor& r);

}  // namespace samebit::cpu
