// Reductions, global pools, Softmax and normalisation in float32, along any axes.

#include <array>
#include <functional>
#include <utility>

#include "cuda/chain.h"
#include "ops/normalization/normalization.h"
#include "ops/reduce/reduce.h"
#include "ops/reduce/softmax.h"

namespace samebit::cuda {
namespace {

struct RowOperation {
  RowArguments::Kind kind;
  const char* name;
  /// Which of the input's axes a row runs along.
  std::function<std::vector<bool>(Binder&, std::size_t rank)> axes;
  float epsilon = 0;
};

std::vector<bool> axes_between(std::size_t first, std::size_t last, std::size_t rank) {
  std::vector<bool> axes(rank);
  for (std::size_t axis = first; axis < last; ++axis) {
    axes[axis] = true;
  }
  return axes;
}

std::optional<RowOperation> reduction_operation(const ops::Reduce& reduce, const Node& node) {
  using enum ops::Reduction;
  constexpr std::array kKinds = {std::pair(kSum, RowArguments::kSum),
                                 std::pair(kMean, RowArguments::kMean),
                                 std::pair(kMax, RowArguments::kMaximum),
                                 std::pair(kMin, RowArguments::kMinimum),
                                 std::pair(kL1, RowArguments::kSumOfMagnitudes),
                                 std::pair(kL2, RowArguments::kNorm),
                                 std::pair(kSumSquare, RowArguments::kSumOfSquares)};
  for (const auto& [reduction, kind] : kKinds) {
    if (reduction == reduce.reduction()) {
      return RowOperation{kind, "reduction", [&](Binder& binder, std::size_t rank) {
                            return reduce.reduced_axes(rank, binder.argument(node.input(1)));
                          }};
    }
  }
  return std::nullopt;
}

RowOperation normalization_operation(const ops::RowNormalization& normalization) {
  return {normalization.centring() == ops::Centring::kMean ? RowArguments::kStandardise
                                                           : RowArguments::kStandardiseUncentred,
          "normalization",
          [&](Binder&, std::size_t rank) {
            return axes_between(ops::resolve_axis(normalization.axis(), rank), rank, rank);
          },
          normalization.epsilon()};
}

std::optional<RowOperation> row_operation(const Claimer& claimer, NodeId id) {
  const Node& node = claimer.node(id);
  if (const auto* reduce = claimer.float_operator<ops::Reduce>(id)) {
    return reduction_operation(*reduce, node);
  }
  if (const bool is_mean = claimer.is(id, "GlobalAveragePool");
      is_mean || claimer.is(id, "GlobalMaxPool")) {
    return RowOperation{is_mean ? RowArguments::kMean : RowArguments::kMaximum, "reduction",
                        [](Binder&, std::size_t rank) { return axes_between(2, rank, rank); }};
  }
  if (const auto* softmax = claimer.float_operator<ops::Softmax>(id)) {
    return RowOperation{RowArguments::kSoftmax, "softmax", [softmax](Binder&, std::size_t rank) {
                          const auto [first, last] = softmax->row_axes(rank);
                          return axes_between(first, last, rank);
                        }};
  }
  if (const auto* normalization = claimer.float_operator<ops::RowNormalization>(id);
      normalization != nullptr && node.output(1) == kNoValue && node.output(2) == kNoValue &&
      claimer.index().type(node.inputs[0]) == ElementType::kFloat32) {
    return normalization_operation(*normalization);
  }
  return std::nullopt;
}

class RowStep final : public GpuStep {
 public:
  RowStep(const Claimer& claimer, Gpu& gpu, std::vector<NodeId>& nodes, RowOperation operation)
      : GpuStep(claimer, gpu, nodes[0]),
        operation_(std::move(operation)),
        chain_(claimer, gpu, nodes) {}

 private:
  /// Some of the input's axes, merged.
  struct Axes {
    Shape lengths;
    Strides strides;

    Axes(const Shape& shape, const Operand& input, const Order& axes)
        : lengths(permuted(shape, axes)), strides(permuted(input.strides, axes)) {
      merge_axes(lengths, {&strides, 1});
    }
  };

  void bind_on_gpu(Binder& binder) const override {
    const Shape& shape = binder.shape(node_.inputs[0]);
    const std::vector<bool> is_along = operation_.axes(binder, shape.rank());
    Order across;
    Order along;
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      (is_along[axis] ? along : across).push_back(static_cast<Index>(axis));
    }
    Order order = across;
    order.append(along);
    Operand input = read(binder, node_.inputs[0]);
    if (shape.element_count() == 0) {
      input.strides = Strides::filled(shape.rank(), 0);
    } else if (Axes(shape, input, along).lengths.rank() > 1 ||
               Axes(shape, input, across).lengths.rank() > kMostAxes) {
      input = read(binder, node_.inputs[0], order);
    }
    const Axes rows(shape, input, across);
    const Axes row(shape, input, along);

    Call<RowArguments> call;
    // A sum along no axis keeps -0, as a maximum does.
    const bool adds =
        operation_.kind == RowArguments::kSum || operation_.kind == RowArguments::kMean;
    call.kind = adds && along.rank() == 0 ? RowArguments::kMaximum : operation_.kind;
    call.rows = narrow(rows.lengths.element_count());
    call.length = narrow(row.lengths.element_count());
    if (adds && call.length == 0) {
      call.kind = RowArguments::kSum;  // The mean of nothing is 0 too.
    }
    call.stride = narrow(row.strides[0]);
    call.epsilon = operation_.epsilon;
    call.space = space_of(rows.lengths);
    point(call, call.input, {input.type, input.address, rows.strides});
    narrow(shape.element_count());
    const ValueId output = node_.outputs[0];
    chain_.emit(binder,
                operation_.kind >= RowArguments::kSoftmax
                    ? Chain::Result{output, order, call.length}
                    : Chain::Result{output, row_major_order(binder.shape(output).rank()), 1},
                call, operation_.name, entry::reduce_rows, Index{call.rows} * kWarpThreads);
  }

  RowOperation operation_;
  Chain chain_;
};

}  // namespace

std::optional<Claim> claim_rows(Claimer& claimer, Gpu& gpu, NodeId id) {
  std::optional<RowOperation> operation = row_operation(claimer, id);
  if (!operation) {
    return std::nullopt;
  }
  Claim claim{{id}};
  claim.step = std::make_unique<RowStep>(claimer, gpu, claim.nodes, std::move(*operation));
  return claim;
}

}  // namespace samebit::cuda
