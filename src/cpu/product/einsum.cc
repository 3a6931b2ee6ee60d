// Einsum on float32: each pair of operands is a stack of matrix products. An operand is read in
// place if strides can describe it as such a stack, and the last product writes the output itself.

#include "ops/linear/einsum.h"

#include <algorithm>
#include <utility>

#include "cpu/product/matmul.h"
#include "cpu/step.h"

namespace samebit::cpu {
namespace {

using ops::einsum::Binding;
using ops::einsum::joined;
using ops::einsum::Labels;
using ops::einsum::Pairing;
using ops::einsum::select;

/// Setting up a matrix product takes as long as the definition does for this many terms.
constexpr Index kFewestTerms = 32;

struct Operand {
  Address address;
  Labels labels;
  Shape shape;
  Strides strides;

  Strides along(const Labels& wanted) const {
    return ops::einsum::strides_along(wanted, labels, shape, strides);
  }
};

/// How the pairs are contracted. Absent if an operand is first summed by itself, or if the products
/// are too small to gain from kernels.
std::optional<std::vector<Pairing>> find_pairings(const Binding& binding,
                                                  std::span<const Shape> shapes) {
  std::vector<Pairing> pairs;
  Labels left = binding.varying(binding.inputs[0], shapes[0]);
  for (std::size_t index = 1; index < shapes.size(); ++index) {
    const Pairing& pair = pairs.emplace_back(
        left, binding.varying(binding.inputs[index], shapes[index]), binding.wanted_after(index));
    const Labels own = joined(pair.rows, pair.columns);
    if (!select(own, binding.wanted_after(index), false).empty() ||
        binding.count(joined(own, pair.summed)) < kFewestTerms || binding.count(pair.batch) == 0) {
      return std::nullopt;
    }
    left = select(binding.order, pair.result(), true);
  }
  return select(left, binding.output, false).empty() ? std::optional(pairs) : std::nullopt;
}

/// Collects the copies and products of one node. They are emitted as a single kernel, because they
/// hand results on in scratch memory, which lasts only for one kernel.
class Planner {
 public:
  Planner(const Kernels& kernels, const Binding& binding, Binder& binder)
      : kernels_(kernels), binding_(binding), binder_(binder) {}

  /// Room for a row-major array whose axes are `labels`.
  Operand temporary(const Labels& labels) {
    const Shape shape = binding_.shape_of(labels);
    return {binder_.scratch(shape.element_count() * sizeof(float)), labels, shape,
            row_major_strides(shape)};
  }

  /// `value`, laid out as a row-major array whose axes are `labels`.
  Operand output(ValueId value, const Labels& labels) {
    const Shape shape = binding_.shape_of(labels);
    Operand result{{}, labels, shape, row_major_strides(shape)};
    result.address = binder_.write(value, result.along(binding_.output));
    return result;
  }

  void copy(const Operand& source, const Operand& target) {
    parts_.emplace_back([target, address = source.address,
                         strides = source.along(target.labels)](const Frame& frame) {
      copy_strided(ElementType::kFloat32, target.shape, frame.at<float>(address), strides,
                   frame.at<float>(target.address), target.strides, frame.threads);
    });
  }

  void contract(const Operand& left, const Operand& right, const Pairing& pair, Address result) {
    BatchedProduct products{.batch = binding_.shape_of(pair.batch),
                            .sizes = {binding_.count(pair.rows), binding_.count(pair.columns),
                                      binding_.count(pair.summed)},
                            .a = stack(left, pair.batch, pair.rows, pair.summed, true),
                            .b = stack(right, pair.batch, pair.summed, pair.columns, false)};
    products.output.address = result;
    flops_ += products.flops();
    parts_.push_back(bind_batched(kernels_, binder_, products));
  }

  void emit() && {
    binder_.emit("einsum", flops_, [parts = std::move(parts_)](const Frame& frame) {
      for (const Kernel& part : parts) {
        part(frame);
      }
    });
  }

 private:
  /// The operand as matrices, after copying it if need be.
  Matrices stack(const Operand& operand, const Labels& batch, const Labels& rows,
                 const Labels& columns, bool needs_dense_rows) {
    const auto stride_through = [&](const Labels& labels) -> std::optional<Index> {
      Shape shape = binding_.shape_of(labels);
      Strides strides = operand.along(labels);
      merge_axes(shape, std::span(&strides, 1));
      return shape.rank() == 1 ? std::optional(strides[0]) : std::nullopt;
    };
    const std::optional<Index> row_stride = stride_through(rows);
    const std::optional<Index> column_stride = stride_through(columns);
    if (row_stride && column_stride && (*column_stride == 1 || !needs_dense_rows)) {
      Strides strides = operand.along(batch);
      strides.append({*row_stride, *column_stride});
      return {operand.address, strides};
    }
    const Operand dense = temporary(joined(joined(batch, rows), columns));
    copy(operand, dense);
    Strides strides = dense.along(batch);
    strides.append({binding_.count(columns), 1});
    return {dense.address, strides};
  }

  const Kernels& kernels_;
  const Binding& binding_;
  Binder& binder_;
  std::vector<Kernel> parts_;
  double flops_ = 0;
};

class EinsumStep final : public NodeStep<ops::Einsum> {
 public:
  using NodeStep::NodeStep;

  void bind(Binder& binder) const override {
    const ValueId output = node_.outputs[0];
    std::vector<Shape> shapes(node_.inputs.size());
    std::ranges::transform(node_.inputs, shapes.begin(),
                           [&](ValueId input) { return binder.shape(input); });
    const Binding binding(op_.equation(), shapes);
    const std::optional<std::vector<Pairing>> pairs = find_pairings(binding, shapes);
    if (!pairs) {
      return bind_as_defined(binder);
    }
    const auto input = [&](std::size_t index) {
      return Operand{binder.read(node_.inputs[index]), binding.inputs[index], shapes[index],
                     binder.strides(node_.inputs[index])};
    };
    Planner planner(kernels_, binding, binder);
    Operand left = input(0);
    if (pairs->empty()) {
      planner.copy(left, planner.output(output, binding.output));
    }
    for (std::size_t index = 0; index < pairs->size(); ++index) {
      const Pairing& pair = (*pairs)[index];
      Operand product = index + 1 == pairs->size() ? planner.output(output, pair.result())
                                                   : planner.temporary(pair.result());
      planner.contract(left, input(index + 1), pair, product.address);
      left = std::move(product);
    }
    std::move(planner).emit();
  }
};

}  // namespace

std::optional<Claim> claim_einsum(Claimer& claimer, const Kernels& kernels, NodeId id) {
  if (claimer.float_operator<ops::Einsum>(id) == nullptr) {
    return std::nullopt;
  }
  return Claim{{id}, std::make_unique<EinsumStep>(claimer, kernels, id)};
}

}  // namespace samebit::cpu
