// The cells of recurrent layers, with their default activations.
#pragma once

#include "cpu/kernels.h"

namespace samebit::cpu {

/// Adjacent units of one sequence at one step. Every pointer is to the first of those units.
struct Cells {
  Index units;
  /// For each gate, dot(x, W) + Wb, and Rb or null. Gates are `gate_stride` apart.
  const float* from_input;
  const float* state_bias;
  Index gate_stride;
  /// For each gate, dot(h, R). Gates are `units` apart.
  const float* from_state;
  const float* hidden;
  /// An LSTM's cell state, or a GRU's update gate.
  float* carried;
  float* output;
};

using CellKernel = void (*)(const Cells& cells);

/// Unless it says otherwise, each takes all the layer's gates and outputs the next hidden state.
struct RecurrentKernels {
  CellKernel rnn;
  CellKernel lstm;
  /// With linear_before_reset.
  CellKernel gru;
  /// Without it, the first takes the gates z and r and outputs r * h. The second takes the
  /// candidate, whose product is with that.
  CellKernel gru_gates;
  CellKernel gru_candidate;
};

}  // namespace samebit::cpu
