// The table of kernels for the cells of RNN, LSTM and GRU, with their default activations. A cell
// kernel turns one time step's matrix products into the next state.
#pragma once

#include "cpu/kernels.h"

namespace samebit::cpu {

/// Adjacent hidden units of one sequence at one time step. Each pointer is to the first of them.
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

/// Except for the last two, each takes all the layer's gates and outputs the next hidden state.
struct RecurrentKernels {
  CellKernel rnn;
  CellKernel lstm;
  /// With linear_before_reset.
  CellKernel gru;
  /// A GRU without linear_before_reset has two phases. gru_gates takes the gates z and r, and
  /// outputs r * h. gru_candidate takes the candidate gate, for which R is multiplied by r * h.
  CellKernel gru_gates;
  CellKernel gru_candidate;
};

}  // namespace samebit::cpu
