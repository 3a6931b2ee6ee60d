// LSTM with the usual cell and constant weights. The input's share of the gates is one product for
// all steps; each step then adds the recurrent share in the epilogue of its own product.

#include "ops/lstm.h"

#include <algorithm>
#include <utility>

#include "base/memory.h"
#include "cpu/claimer.h"
#include "cpu/layout.h"
#include "cpu/product.h"

namespace samebit::cpu {
namespace {

constexpr Index kGates = 4;

// The places of the inputs.
constexpr std::size_t kInputWeights = 1;
constexpr std::size_t kRecurrentWeights = 2;
constexpr std::size_t kBiases = 3;
constexpr std::size_t kLengths = 4;
constexpr std::size_t kInitialHidden = 5;

/// A packed matrix for each direction.
struct Matrices {
  Index depth;
  Index size;
  std::shared_ptr<Word> packed;
};

Matrices pack_matrices(const Kernels& kernels, const Tensor& weights) {
  const Index directions = weights.shape()[0];
  const Index columns = weights.shape()[1];
  const Index depth = weights.shape()[2];
  const Index size = packed_size(kernels, depth, columns);
  Matrices matrices{depth, size, allocate_words(directions * size)};
  const Tensor source = aligned(weights);
  for (Index direction = 0; direction < directions; ++direction) {
    pack_floats(kernels, source.elements<float>().data() + direction * columns * depth, 1, depth,
                depth, columns, matrices.packed.get() + direction * size);
  }
  return matrices;
}

struct LstmWeights {
  Matrices input;
  Matrices recurrent;
};

/// Everything that lies in a frame is asked for with its steps first, then directions, then batch.
struct Operands {
  Index steps;
  Index batch;
  Address x;
  Address biases;
  Address initial_hidden;
  Address initial_cell;
  Address y;
  Address last_hidden;
  Address last_cell;
  Address scratch;
};

class LstmStep final : public Step {
 public:
  LstmStep(const Kernels& kernels, const Node& node, const ops::Lstm& lstm,
           std::shared_ptr<const LstmWeights> weights)
      : kernels_(kernels),
        node_(node),
        lstm_(lstm),
        weights_(std::move(weights)),
        size_(weights_->recurrent.depth) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(node_.inputs[0]);
    const bool swaps = lstm_.is_batch_major();
    const auto layout = [&](ValueId value) {
      const Shape& own = binder.shape(value);
      const Shape batch_inside = own.rank() == 4 ? Shape{1, 2, 0, 3} : Shape{1, 0, 2};
      return swaps ? strides_in_order(own, batch_inside) : row_major_strides(own);
    };
    const auto read = [&](ValueId value) {
      return value == kNoValue ? Address() : binder.read(value, layout(value));
    };
    const auto write = [&](ValueId value) {
      return value == kNoValue ? Address() : binder.write(value, layout(value));
    };
    const Index steps = shape[swaps ? 1 : 0];
    const Index batch = shape[swaps ? 0 : 1];
    const Operands operands{
        steps,
        batch,
        read(node_.inputs[0]),
        node_.input(kBiases) == kNoValue ? Address() : binder.read_row_major(node_.input(kBiases)),
        read(node_.input(kInitialHidden)),
        read(node_.input(ops::Lstm::kInitialCell)),
        write(node_.output(0)),
        write(node_.output(1)),
        write(node_.output(2)),
        binder.scratch(((steps + 1) * kGates + 2) * batch * size_ * sizeof(float))};
    const Product all{lstm_.directions() * steps * batch, kGates * size_,
                      weights_->input.depth + size_};
    binder.emit("lstm", all.flops(), [=, this](const Frame& frame) {
      for (Index direction = 0; direction < lstm_.directions(); ++direction) {
        run(operands, direction, frame);
      }
    });
  }

 private:
  void run(const Operands& operands, Index direction, const Frame& frame) const {
    const Index width = kGates * size_;
    const Index state_size = operands.batch * size_;
    auto* hidden = frame.at<float>(operands.scratch);
    float* cell = hidden + state_size;
    float* gates = cell + state_size;
    float* input_gates = gates + kGates * state_size;
    for (const auto& [initial, state] :
         {std::pair(operands.initial_hidden, hidden), std::pair(operands.initial_cell, cell)}) {
      if (const float* given = frame.at<float>(initial)) {
        std::copy_n(given + direction * state_size, state_size, state);
      } else {
        std::fill_n(state, state_size, 0.0F);
      }
    }

    const auto product_with = [&](const Matrices& matrices, Index rows, float* result,
                                  Index which_bias) {
      Product product{rows,           width,
                      matrices.depth, matrices.packed.get() + direction * matrices.size,
                      result,         width};
      if (const float* biases = frame.at<float>(operands.biases)) {
        product.epilogue.bias.data = biases + (2 * direction + which_bias) * width;
      }
      return product;
    };
    multiply(kernels_,
             product_with(weights_->input, operands.steps * operands.batch, input_gates, 0),
             LeftRows{frame.at<float>(operands.x), weights_->input.depth}, &frame.threads);

    Product recurrent = product_with(weights_->recurrent, operands.batch, gates, 1);
    for (Index turn = 0; turn < operands.steps; ++turn) {
      const Index step = lstm_.runs_backward(direction) ? operands.steps - 1 - turn : turn;
      recurrent.epilogue.addend = {input_gates + step * kGates * state_size, width};
      multiply(kernels_, recurrent, LeftRows{hidden, size_}, &frame.threads);
      frame.threads.for_ranges(operands.batch, 2.0 * static_cast<double>(size_),
                               [&](Index begin, Index end, int) {
                                 for (Index row = begin; row < end; ++row) {
                                   kernels_.lstm_cell(gates + row * width, size_,
                                                      cell + row * size_, hidden + row * size_);
                                 }
                               });
      if (auto* y = frame.at<float>(operands.y)) {
        std::copy_n(hidden, state_size, y + (step * lstm_.directions() + direction) * state_size);
      }
    }
    for (const auto& [last, state] :
         {std::pair(operands.last_hidden, hidden), std::pair(operands.last_cell, cell)}) {
      if (auto* wanted = frame.at<float>(last)) {
        std::copy_n(state, state_size, wanted + direction * state_size);
      }
    }
  }

  const Kernels& kernels_;
  const Node& node_;
  const ops::Lstm& lstm_;
  std::shared_ptr<const LstmWeights> weights_;
  /// The hidden size.
  Index size_;
};

}  // namespace

std::optional<Claim> claim_recurrent(Claimer& claimer, NodeId id) {
  const Node& node = claimer.node(id);
  const auto* lstm = claimer.float_operator<ops::Lstm>(id);
  if (lstm == nullptr || !lstm->has_default_cell() || node.input(kLengths) != kNoValue ||
      node.input(ops::Lstm::kPeepholes) != kNoValue) {
    return std::nullopt;
  }
  const Tensor* input = claimer.index().constant(node.input(kInputWeights));
  const Tensor* recurrent = claimer.index().constant(node.input(kRecurrentWeights));
  if (input == nullptr || recurrent == nullptr || input->rank() != 3 || recurrent->rank() != 3) {
    return std::nullopt;
  }
  auto weights = claimer.packed(node.inputs[kInputWeights], node.inputs[kRecurrentWeights], 0, [&] {
    return LstmWeights{pack_matrices(claimer.kernels(), *input),
                       pack_matrices(claimer.kernels(), *recurrent)};
  });
  return Claim{{id},
               std::make_unique<LstmStep>(claimer.kernels(), node, *lstm, std::move(weights)),
               {kInputWeights, kRecurrentWeights}};
}

}  // namespace samebit::cpu
