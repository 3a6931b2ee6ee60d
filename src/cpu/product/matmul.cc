// MatMul and Gemm on float32.

#include "ops/linear/matmul.h"

#include <utility>

#include "base/memory.h"
#include "cpu/elementwise/chain.h"
#include "cpu/fusions.h"
#include "cpu/product/product.h"
#include "ops/core/broadcast.h"

namespace samebit::cpu {
namespace {

/// One operand as a stack of matrices: the last two axes are the rows and the columns.
struct Stack {
  Shape shape;
  Strides strides;

  Index row_stride() const { return strides[strides.rank() - 2]; }
  Index column_stride() const { return strides.back(); }
  Strides batch_strides(const Shape& batch) const {
    return ops::broadcast_strides(shape.slice(0, shape.rank() - 2), strides, batch);
  }
};

struct Factor {
  ValueId value;
  bool is_left;
  bool is_transposed;

  std::size_t depth_axis(std::size_t rank) const {
    return rank == 1 || is_left != is_transposed ? rank - 1 : rank - 2;
  }

  Stack stack(const Shape& shape, const Strides& strides) const {
    if (shape.rank() == 1) {
      return is_left ? Stack{{1, shape[0]}, {0, strides[0]}}
                     : Stack{{shape[0], 1}, {strides[0], 1}};
    }
    Stack matrices{shape, strides};
    if (is_transposed) {
      std::swap(matrices.shape[shape.rank() - 2], matrices.shape.back());
      std::swap(matrices.strides[shape.rank() - 2], matrices.strides.back());
    }
    return matrices;
  }
};

struct MatrixWeights {
  std::shared_ptr<const Word> packed;
  bool are_halves = false;
};

class MatMulStep final : public Step {
 public:
  MatMulStep(const Kernels& kernels, Factor a, Factor b, ValueId result,
             std::shared_ptr<const MatrixWeights> weights, Chain tail)
      : kernels_(kernels),
        a_(a),
        b_(b),
        result_(result),
        weights_(std::move(weights)),
        tail_(std::move(tail)) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(result_);
    const bool has_columns = binder.shape(b_.value).rank() > 1;
    const RowLayout layout = rows_along(shape, shape.rank() - (has_columns ? 1 : 0), shape.rank());
    const FusedOutput output = tail_.bind_fused_output(binder, result_, layout);
    if (weights_) {
      bind_with_weights(binder, layout, output);
    } else {
      bind_batch(binder, layout, output);
    }
    tail_.bind_rest(binder, output.length);
  }

 private:
  /// The layout in which each row of the left operand holds its terms, and all other axes are rows.
  RowLayout left_layout(Binder& binder) const {
    const Shape& shape = binder.shape(a_.value);
    return rows_along(shape, a_.depth_axis(shape.rank()), a_.depth_axis(shape.rank()) + 1);
  }

  /// The batch axes of the left operand are just more rows.
  void bind_with_weights(Binder& binder, const RowLayout& layout, const FusedOutput& output) const {
    const RowLayout left = left_layout(binder);
    const std::optional<Rows> rows =
        as_rows(binder.shape(a_.value), binder.strides(a_.value), left);
    const bool is_in_place = rows && !rows->repeats;
    const Address a = is_in_place ? binder.read(a_.value) : binder.read(a_.value, left.strides);
    const Index stride = is_in_place ? rows->stride : left.columns;
    const Product sizes{.rows = layout.rows,
                        .columns = layout.columns,
                        .depth = left.columns,
                        .packed_b = weights_->packed.get(),
                        .c_stride = layout.columns,
                        .has_half_weights = weights_->are_halves};
    const char* name = layout.rows == 1 ? "gemv" : "gemm";
    binder.emit(weights_->are_halves ? "half product" : name, sizes.flops(),
                [=, this](const Frame& frame) {
                  Product product = sizes;
                  product.c = frame.at<float>(output.address);
                  product.epilogue = output.epilogue(frame);
                  multiply(kernels_, product, LeftRows{frame.at<float>(a), stride}, &frame.threads,
                           [&](const Region& region) { output.complete(kernels_, frame, region); });
                });
  }

  /// Each right-hand matrix is packed as it is needed, from whatever layout it has.
  void bind_batch(Binder& binder, const RowLayout& layout, const FusedOutput& output) const {
    const Shape& a_shape = binder.shape(a_.value);
    const bool is_in_place = a_.stack(a_shape, binder.strides(a_.value)).column_stride() == 1;
    const Strides a_strides = is_in_place ? binder.strides(a_.value) : left_layout(binder).strides;
    const Address a_address =
        is_in_place ? binder.read(a_.value) : binder.read(a_.value, a_strides);
    const Address b_address = binder.read(b_.value);
    const Stack a = a_.stack(a_shape, a_strides);
    const Stack b = b_.stack(binder.shape(b_.value), binder.strides(b_.value));
    const ops::MatMulShapes shapes = ops::matmul_shapes(a.shape, b.shape);
    const Strides a_batch = a.batch_strides(shapes.batch);
    const Strides b_batch = b.batch_strides(shapes.batch);
    const Index count = shapes.batch.element_count();
    const Product sizes{shapes.rows, shapes.columns, shapes.depth,
                        nullptr,     nullptr,        layout.columns};

    // Threads take whole matrices if there are enough to go round, and else share each one.
    const Index threads = binder.thread_count();
    const bool shares_batch = count % threads == 0 || count >= 4 * threads;
    const Index panels_size =
        round_up<Index>(packed_size(kernels_, sizes.depth, sizes.columns), kAlignment);
    const Address panels =
        binder.scratch(panels_size * (shares_batch ? threads : 1) * sizeof(Word));

    binder.emit(
        "batched gemm", sizes.flops() * static_cast<double>(count), [=, this](const Frame& frame) {
          const auto compute = [&](Index begin, Index end, int worker) {
            Product product = sizes;
            product.epilogue = output.epilogue(frame);
            Word* packed = frame.at<Word>(panels) + worker * panels_size;
            product.packed_b = packed;
            const float* packed_from = nullptr;
            for (Index index = begin; index < end; ++index) {
              const float* right =
                  frame.at<float>(b_address) + offset_of(index, shapes.batch, b_batch);
              if (std::exchange(packed_from, right) != right) {
                pack_floats(kernels_, right, b.row_stride(), b.column_stride(), sizes.depth,
                            sizes.columns, packed);
              }
              product.first_row = index * sizes.rows;
              product.c = frame.at<float>(output.address) + product.first_row * sizes.columns;
              const LeftRows left{
                  frame.at<float>(a_address) + offset_of(index, shapes.batch, a_batch),
                  a.row_stride()};
              multiply(kernels_, product, left, shares_batch ? nullptr : &frame.threads,
                       [&](const Region& region) { output.complete(kernels_, frame, region); });
            }
          };
          if (shares_batch) {
            frame.threads.for_ranges(count, kNanosecondsToStart + estimate_nanoseconds(sizes),
                                     compute);
          } else {
            compute(0, count, 0);
          }
        });
  }

  const Kernels& kernels_;
  Factor a_;
  Factor b_;
  ValueId result_;
  /// The right operand, packed, if it is one constant matrix.
  std::shared_ptr<const MatrixWeights> weights_;
  Chain tail_;
};

MatrixWeights pack_weights(const Kernels& kernels, const Factor& factor, const Tensor& weights) {
  const Stack b = factor.stack(weights.shape(), row_major_strides(weights.shape()));
  if (std::shared_ptr<Word> halves = pack_halves(kernels, weights.data(), b.row_stride(),
                                                 b.column_stride(), b.shape[0], b.shape[1])) {
    return {std::move(halves), true};
  }
  std::shared_ptr<Word> packed = allocate_words(packed_size(kernels, b.shape[0], b.shape[1]));
  pack_floats(kernels, weights.data(), b.row_stride(), b.column_stride(), b.shape[0], b.shape[1],
              packed.get());
  return {std::move(packed), false};
}

void unpack_weights(const Kernels& kernels, const Factor& factor, const MatrixWeights& weights,
                    Tensor& original) {
  const Stack b = factor.stack(original.shape(), row_major_strides(original.shape()));
  (weights.are_halves ? unpack_halves : unpack_floats)(
      kernels, weights.packed.get(), b.shape[0], b.shape[1], original.elements<float>().data(),
      b.row_stride(), b.column_stride());
}

}  // namespace

std::optional<Claim> claim_matmul(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const Node& node = claimer.node(id);
  const auto* gemm = claimer.float_operator<ops::Gemm>(id);
  if (gemm == nullptr && !claimer.is(id, "MatMul")) {
    return std::nullopt;
  }
  const ValueId result = node.outputs[0];
  const Factor a{node.inputs[0], true, gemm != nullptr && gemm->transposes_a()};
  const Factor b{node.inputs[1], false, gemm != nullptr && gemm->transposes_b()};

  Claim claim{{id}};
  std::shared_ptr<const MatrixWeights> weights;
  if (const Tensor* constant = claimer.index().outline(b.value);
      constant != nullptr && constant->rank() == 2) {
    weights =
        claimer.packed_later<MatrixWeights>(b.value, kNoValue, b.is_transposed ? 1 : 0,
                                            std::bind_front(pack_weights, std::cref(kernels), b),
                                            std::bind_front(unpack_weights, std::cref(kernels), b));
    claim.packed_weights = {node.inputs[1]};
  }
  claim.step = std::make_unique<MatMulStep>(kernels, a, b, result, std::move(weights),
                                            Chain(claimer, kernels, claim.nodes));
  return claim;
}

}  // namespace samebit::cpu
