// One elementwise operation over a block of rows. A chain of them passes over a block that stays in
// the L1 cache, so that any chain costs little more than a kernel written for it would.

#include "cpu/kernels/common.h"
#include "numerics/math_lanes.h"

namespace samebit::cpu::SAMEBIT_TARGET {
namespace {

struct Block {
  Rows first;
  Rows second;
  Index rows;
  Index columns;
  float* output;
  Index stride;
};

template <auto kOperation>
void map_binary(const Block block) {
  for (Index row = 0; row < block.rows; ++row) {
    const float* first = block.first.data + row * block.first.stride;
    const float* second = block.second.data + row * block.second.stride;
    float* output = block.output + row * block.stride;
    const auto loop = [&](const auto& left, const auto& right) {
      for_vectors(block.columns, [&](Index column, Index count) {
        store(kOperation(left(column, count), right(column, count)), output + column, count);
      });
    };
    const auto moving = [](const float* data) {
      return [data](Index column, Index count) { return load(data + column, count); };
    };
    const auto fixed = [](const float* data) {
      return [value = *data](Index, Index) { return Lanes::splat(value); };
    };
    if (!block.first.repeats && !block.second.repeats) {
      loop(moving(first), moving(second));
    } else if (!block.first.repeats) {
      loop(moving(first), fixed(second));
    } else if (!block.second.repeats) {
      loop(fixed(first), moving(second));
    } else {
      loop(fixed(first), fixed(second));
    }
  }
}

template <auto kOperation>
void map_unary(const Block block) {
  for (Index row = 0; row < block.rows; ++row) {
    for_vectors(block.columns, [&](Index column, Index count) {
      store(kOperation(load(block.first, row, column, count)),
            block.output + row * block.stride + column, count);
    });
  }
}

HWY_INLINE Floats cast_from_int32(Floats bits) {
  return Lanes::to_float(Lanes::bits(bits));
}

void map(Elementwise operation, const Rows& first, const Rows& second, Index rows, Index columns,
         float* output, Index stride) {
  const Block block{first, second, rows, columns, output, stride};
  switch (operation) {
    case Elementwise::kAdd:
      return map_binary<Lanes::add>(block);
    case Elementwise::kSub:
      return map_binary<Lanes::sub>(block);
    case Elementwise::kMul:
      return map_binary<Lanes::mul>(block);
    case Elementwise::kDiv:
      return map_binary<Lanes::div>(block);
    case Elementwise::kMin:
      return map_binary<Lanes::minimum>(block);
    case Elementwise::kMax:
      return map_binary<Lanes::maximum>(block);
    case Elementwise::kSqrt:
      return map_unary<Lanes::sqrt>(block);
    case Elementwise::kNeg:
      return map_unary<Lanes::negate>(block);
    case Elementwise::kAbs:
      return map_unary<Lanes::abs>(block);
    case Elementwise::kExp:
      return map_unary<numerics::exp_lanes<Lanes>>(block);
    case Elementwise::kErf:
      return map_unary<numerics::erf_lanes<Lanes>>(block);
    case Elementwise::kTanh:
      return map_unary<numerics::tanh_lanes<Lanes>>(block);
    case Elementwise::kSigmoid:
      return map_unary<numerics::sigmoid_lanes<Lanes>>(block);
    case Elementwise::kCastFromInt32:
      return map_unary<cast_from_int32>(block);
  }
}

void lstm_cell(const float* gates, Index size, float* cell, float* hidden) {
  for_vectors(size, [&](Index index, Index count) {
    const auto gate = [&](Index which) { return load(gates + which * size + index, count); };
    const Floats kept =
        Lanes::mul(numerics::sigmoid_lanes<Lanes>(gate(2)), load(cell + index, count));
    const Floats added =
        Lanes::mul(numerics::sigmoid_lanes<Lanes>(gate(0)), numerics::tanh_lanes<Lanes>(gate(3)));
    const Floats state = Lanes::add(kept, added);
    store(state, cell + index, count);
    store(Lanes::mul(numerics::sigmoid_lanes<Lanes>(gate(1)), numerics::tanh_lanes<Lanes>(state)),
          hidden + index, count);
  });
}

}  // namespace

void install_elementwise(Kernels& kernels) {
  kernels.map = map;
  kernels.lstm_cell = lstm_cell;
}

}  // namespace samebit::cpu::SAMEBIT_TARGET
