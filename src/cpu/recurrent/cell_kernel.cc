#include "cpu/recurrent/kernel_parts.h"
#include "numerics/math_lanes.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

/// One vector of the units.
struct Units {
  const Cells& cells;
  Index first;
  Index count;

  HWY_INLINE Floats from_input(Index gate) const {
    return load(cells.from_input + gate * cells.gate_stride + first, count);
  }
  HWY_INLINE Floats from_state(Index gate) const {
    const Floats product = load(cells.from_state + gate * cells.units + first, count);
    return cells.state_bias == nullptr
               ? product
               : Lanes::add(product,
                            load(cells.state_bias + gate * cells.gate_stride + first, count));
  }
  HWY_INLINE Floats sigmoid(Index gate) const {
    return numerics::sigmoid_lanes<Lanes>(Lanes::add(from_input(gate), from_state(gate)));
  }
  HWY_INLINE Floats tanh(Index gate) const {
    return numerics::tanh_lanes<Lanes>(Lanes::add(from_input(gate), from_state(gate)));
  }
  HWY_INLINE Floats hidden() const { return load(cells.hidden + first, count); }
  HWY_INLINE Floats carried() const { return load(cells.carried + first, count); }
  HWY_INLINE void carry(Floats value) const { store(value, cells.carried + first, count); }
};

HWY_INLINE Floats rnn(const Units& units) {
  return units.tanh(0);
}

HWY_INLINE Floats lstm(const Units& units) {
  enum Gate : std::uint8_t { kInput, kOutput, kForget, kCandidate };
  const Floats cell = Lanes::add(Lanes::mul(units.sigmoid(kForget), units.carried()),
                                 Lanes::mul(units.sigmoid(kInput), units.tanh(kCandidate)));
  units.carry(cell);
  return Lanes::mul(units.sigmoid(kOutput), numerics::tanh_lanes<Lanes>(cell));
}

enum GruGate : std::uint8_t { kUpdate, kReset, kGruCandidate };

HWY_INLINE Floats blend(Floats update, Floats candidate, Floats hidden) {
  return Lanes::add(Lanes::mul(Lanes::sub(Lanes::splat(1), update), candidate),
                    Lanes::mul(update, hidden));
}

HWY_INLINE Floats gru(const Units& units) {
  const Floats from_state = Lanes::mul(units.sigmoid(kReset), units.from_state(kGruCandidate));
  const Floats candidate =
      numerics::tanh_lanes<Lanes>(Lanes::add(units.from_input(kGruCandidate), from_state));
  return blend(units.sigmoid(kUpdate), candidate, units.hidden());
}

HWY_INLINE Floats gru_gates(const Units& units) {
  units.carry(units.sigmoid(kUpdate));
  return Lanes::mul(units.sigmoid(kReset), units.hidden());
}

HWY_INLINE Floats gru_candidate(const Units& units) {
  return blend(units.carried(), units.tanh(0), units.hidden());
}

template <auto kCell>
HWY_FLATTEN void apply(const Cells& source) {
  const Cells cells = source;  // A copy, which stores cannot alias.
  for_vectors(cells.units, [&](Index first, Index count) {
    store(kCell({cells, first, count}), cells.output + first, count);
  });
}

}  // namespace

const RecurrentKernels* recurrent_kernels() {
  static const RecurrentKernels kernels{apply<rnn>,       apply<lstm>,          apply<gru>,
                                        apply<gru_gates>, apply<gru_candidate>, follow_tokens,
                                        convolve_causally};
  return &kernels;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
