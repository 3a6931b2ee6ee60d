// MatMul and Gemm in float32. Operands are read in place if their rows are dense.

#include "ops/linear/matmul.h"

#include <array>
#include <utility>

#include "cuda/product.h"
#include "fuse/layout.h"
#include "ops/core/broadcast.h"

namespace samebit::cuda {
namespace {

/// An operand as a stack of matrices, of rank 2 or more.
struct Stack {
  Shape shape;
  Operand operand;

  Index row_stride() const { return operand.strides[shape.rank() - 2]; }

  void broadcast_to(Shape batch) {
    batch.append(shape.slice(shape.rank() - 2, shape.rank()));
    operand.strides = ops::broadcast_strides(shape, operand.strides, batch);
    shape = batch;
  }
};

class MatMulStep final : public GpuStep {
 public:
  MatMulStep(Claimer& claimer, Gpu& gpu, Claim& claim, const ops::Gemm* gemm)
      : GpuStep(claimer, gpu, claim.nodes[0]),
        transposes_{gemm != nullptr && gemm->transposes_a(),
                    gemm != nullptr && gemm->transposes_b()},
        chain_(claimer, gpu, claim.nodes) {
    if (const Tensor* b = claimer.index().constant(node_.inputs[1])) {
      weights_ = upload_weights(claimer, gpu, node_.inputs[1], order_for(1, b->rank()));
      claim.packed_weights = {node_.inputs[1]};
    }
  }

 private:
  Order order_for(std::size_t input, std::size_t rank) const {
    return transposes_[input] && rank > 1 ? order_with_last(rank, rank - 2) : row_major_order(rank);
  }

  Stack stack(Binder& binder, std::size_t input) const {
    const ValueId value = node_.inputs[input];
    const Shape& shape = binder.shape(value);
    const Order order = order_for(input, shape.rank());
    Operand operand;
    if (input == 1 && weights_) {
      narrow(shape.element_count());
      operand = {type(value), binder.resident(weights_), strides_in_order(shape, order)};
    } else if (shape[order.back()] == 1 || binder.strides(value)[order.back()] == 1) {
      operand = read(binder, value);
    } else {
      operand = read(binder, value, order);
    }
    operand.strides = permuted(operand.strides, order);
    if (shape.rank() > 1) {
      return {permuted(shape, order), operand};
    }
    operand.strides = {1, 1};
    return {input == 0 ? Shape{1, shape[0]} : Shape{shape[0], 1}, operand};
  }

  void bind_on_gpu(Binder& binder) const override {
    std::array stacks = {stack(binder, 0), stack(binder, 1)};
    ops::MatMulShapes shapes = ops::matmul_shapes(stacks[0].shape, stacks[1].shape);
    Shape batch;
    std::array<Strides, 2> strides;
    const auto merge_batch = [&] {
      batch = shapes.batch;
      strides = {stacks[0].operand.strides.slice(0, batch.rank()),
                 stacks[1].operand.strides.slice(0, batch.rank())};
      merge_axes(batch, strides);
    };
    for (Stack& each : stacks) {
      each.broadcast_to(shapes.batch);
    }
    if (merge_batch(); batch.rank() > kMostAxes) {
      for (auto& [shape, operand] : stacks) {
        operand = spread(binder, shape, row_major_order(shape.rank()), operand);
      }
      merge_batch();
    }
    // Matrices that follow each other and share their weights are one matrix.
    if (batch.rank() == 1 && strides[1][0] == 0 &&
        strides[0][0] == shapes.rows * stacks[0].row_stride()) {
      shapes.rows *= std::exchange(batch[0], 1);
    }

    Product product(gpu_, Product::Kind::kFloats, batch, shapes.rows, shapes.depth, shapes.columns);
    point(product, product.a, {ElementType::kFloat32, stacks[0].operand.address, strides[0]});
    point(product, product.b, {ElementType::kFloat32, stacks[1].operand.address, strides[1]});
    product.a_row_stride = narrow(stacks[0].row_stride());
    product.b_row_stride = narrow(stacks[1].row_stride());
    const ValueId result = node_.outputs[0];
    product.emit_into(binder, "gemm", chain_,
                      {result, row_major_order(binder.shape(result).rank()), shapes.columns});
  }

  std::array<bool, 2> transposes_;
  Chain chain_;
  /// Null unless the right operand is constant.
  Memory weights_;
};

}  // namespace

std::optional<Claim> claim_matmul(Claimer& claimer, Gpu& gpu, NodeId id) {
  const auto* gemm = claimer.float_operator<ops::Gemm>(id);
  if (gemm == nullptr && !claimer.is(id, "MatMul")) {
    return std::nullopt;
  }
  Claim claim{{id}};
  claim.step = std::make_unique<MatMulStep>(claimer, gpu, claim, gemm);
  return claim;
}

}  // namespace samebit::cuda
