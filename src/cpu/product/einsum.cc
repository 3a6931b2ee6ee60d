// Einsum on float32: each pair of operands is a stack of matrix products. An operand is read in
// place if strides can describe it as such a stack, and the last product writes the output itself.

#include "ops/linear/einsum.h"

#include <algorithm>
#include <utility>

#include "base/memory.h"
#include "cpu/fusions.h"
#include "cpu/product/product.h"
#include "plan/definition_step.h"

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

struct EinsumStack {
  Address address;
  Strides batch_strides;
  Index row_stride;
  Index column_stride;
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
    const EinsumStack a = stack(left, pair.batch, pair.rows, pair.summed, true);
    const EinsumStack b = stack(right, pair.batch, pair.summed, pair.columns, false);
    const Shape batch = binding_.shape_of(pair.batch);
    const Index count = batch.element_count();
    Product sizes{binding_.count(pair.rows), binding_.count(pair.columns),
                  binding_.count(pair.summed)};
    sizes.c_stride = sizes.columns;
    flops_ += sizes.flops() * static_cast<double>(count);

    // Threads take whole matrices if there are enough to go round, and else share each one.
    const Index threads = binder_.thread_count();
    const bool shares_batch = count % threads == 0 || count >= 4 * threads;
    const Index room =
        round_up<Index>(packed_size(kernels_, sizes.depth, sizes.columns), kAlignment);
    const Address panels = binder_.scratch(room * (shares_batch ? threads : 1) * sizeof(Word));
    parts_.emplace_back([=, &kernels = kernels_](const Frame& frame) {
      const auto compute = [&](Index begin, Index end, int worker) {
        Word* const packed = frame.at<Word>(panels) + worker * room;
        Product product = sizes;
        product.packed_b = packed;
        for (Index index = begin; index < end; ++index) {
          pack_floats(kernels,
                      frame.at<float>(b.address) + offset_of(index, batch, b.batch_strides),
                      b.row_stride, b.column_stride, sizes.depth, sizes.columns, packed);
          product.c = frame.at<float>(result) + index * sizes.rows * sizes.columns;
          const LeftRows rows{frame.at<float>(a.address) + offset_of(index, batch, a.batch_strides),
                              a.row_stride};
          multiply(kernels, product, rows, shares_batch ? nullptr : &frame.threads);
        }
      };
      if (shares_batch) {
        frame.threads.for_ranges(count, kNanosecondsToStart + estimate_nanoseconds(sizes), compute);
      } else {
        compute(0, count, 0);
      }
    });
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
  EinsumStack stack(const Operand& operand, const Labels& batch, const Labels& rows,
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
      return {operand.address, operand.along(batch), *row_stride, *column_stride};
    }
    const Operand dense = temporary(joined(joined(batch, rows), columns));
    copy(operand, dense);
    return {dense.address, dense.along(batch), binding_.count(columns), 1};
  }

  const Kernels& kernels_;
  const Binding& binding_;
  Binder& binder_;
  std::vector<Kernel> parts_;
  double flops_ = 0;
};

class EinsumStep final : public Step {
 public:
  EinsumStep(const Claimer& claimer, const Kernels& kernels, NodeId id, const ops::Einsum& einsum)
      : kernels_(kernels), graph_(claimer.index().graph()), id_(id), einsum_(einsum) {}

  void bind(Binder& binder) const override {
    const Node& node = graph_.nodes[id_];
    const ValueId output = node.outputs[0];
    std::vector<Shape> shapes(node.inputs.size());
    std::ranges::transform(node.inputs, shapes.begin(),
                           [&](ValueId input) { return binder.shape(input); });
    const Binding binding(einsum_.equation(), shapes);
    const std::optional<std::vector<Pairing>> pairs = find_pairings(binding, shapes);
    if (!pairs) {
      return bind_definition(graph_, id_, {&binder.shape(output), 1}, binder);
    }
    const auto input = [&](std::size_t index) {
      return Operand{binder.read(node.inputs[index]), binding.inputs[index], shapes[index],
                     binder.strides(node.inputs[index])};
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

 private:
  const Kernels& kernels_;
  const LoweredGraph& graph_;
  NodeId id_;
  const ops::Einsum& einsum_;
};

}  // namespace

std::optional<Claim> claim_einsum(Claimer& claimer, const Kernels& kernels, NodeId id) {
  const auto* einsum = claimer.float_operator<ops::Einsum>(id);
  if (einsum == nullptr) {
    return std::nullopt;
  }
  return Claim{{id}, std::make_unique<EinsumStep>(claimer, kernels, id, *einsum)};
}

}  // namespace samebit::cpu
