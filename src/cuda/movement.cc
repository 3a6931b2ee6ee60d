// Concat and Gather, for all types. Transposes, slices and reshapes need no step, being strides.

#include <algorithm>

#include "base/format.h"
#include "cuda/step.h"
#include "fuse/layout.h"
#include "ops/core/axes.h"
#include "ops/indexing/gather.h"
#include "ops/indexing/indices.h"
#include "ops/movement/concat.h"

namespace samebit::cuda {
namespace {

class ConcatStep final : public GpuStep {
 public:
  ConcatStep(const Claimer& claimer, Gpu& gpu, NodeId id, const ops::Concat& concat)
      : GpuStep(claimer, gpu, id), concat_(concat) {}

 private:
  void bind_on_gpu(Binder& binder) const override {
    const ValueId output = node_.outputs[0];
    const Shape& shape = binder.shape(output);
    const std::size_t axis = concat_.axis_of(shape);
    const auto size = [&](ValueId input) { return binder.shape(input).element_count(); };
    const Strides strides =
        strides_in_order(shape, order_of(binder, std::ranges::max(node_.inputs, {}, size)));
    Operand target{type(output), binder.write(output, strides), strides};
    for (const ValueId input : node_.inputs) {
      if (size(input) > 0) {
        binder.use_again(target.address);
        binder.emit("concat", 0, copy_kernel(binder.shape(input), read(binder, input), target));
        target.address.offset +=
            binder.shape(input)[axis] * strides[axis] * static_cast<Index>(size_of(target.type));
      }
    }
  }

  const ops::Concat& concat_;
};

class GatherStep final : public GpuStep {
 public:
  GatherStep(Claimer& claimer, Gpu& gpu, Claim& claim, const ops::Gathering& gather)
      : GpuStep(claimer, gpu, claim.nodes[0]),
        gather_(gather),
        has_constant_indices_(claimer.index().constant(node_.inputs[1]) != nullptr) {
    if (const Tensor* table = claimer.index().constant(node_.inputs[0])) {
      table_ = upload_weights(claimer, gpu, node_.inputs[0], row_major_order(table->rank()));
      claim.packed_weights = {node_.inputs[0]};
    }
  }

 private:
  /// A GPU cannot throw, so the host checks the indices. They usually come from the host anyway.
  void check_indices(Binder& binder, std::size_t axis, Index length) const {
    const auto check_all = [this, axis, length](const Tensor& tensor) {
      try {
        const ops::Indices indices(tensor, axis, length);
        for (Index place = 0; place < tensor.size(); ++place) {
          static_cast<void>(indices[place]);
        }
      } catch (const Error& error) {
        fail(error.code(), "{}: {}", describe_node(graph_, node_), error.what());
      }
    };
    const ValueId indices = node_.inputs[1];
    if (has_constant_indices_) {
      check_all(*binder.argument(indices));
      return;
    }
    binder.move_to(Processor::kHost);
    binder.emit("check indices", 0,
                [check_all, element = type(indices), shape = binder.shape(indices),
                 address = binder.read_row_major(indices)](const Frame& frame) {
                  check_all(Tensor::borrow(element, shape, frame.at<std::byte>(address)));
                });
    binder.move_to(Processor::kDevice);
  }

  void bind_on_gpu(Binder& binder) const override {
    const ValueId data = node_.inputs[0];
    const ValueId indices = node_.inputs[1];
    const std::size_t axis = gather_.axis_of(binder.shape(data));
    const ops::AxisSplit split = ops::split_at(binder.shape(data), axis, axis + 1);
    check_indices(binder, axis, split.length);
    narrow(binder.shape(data).element_count());

    Call<GatherArguments> call;
    call.count = narrow(binder.shape(node_.outputs[0]).element_count());
    call.element_size = static_cast<int>(size_of(type(data)));
    call.length = narrow(split.length);
    call.index_count = divisor(binder.shape(indices).element_count());
    call.inner = divisor(split.inner);
    call.has_wide_indices = type(indices) == ElementType::kInt64;
    call.point(call.data, table_ ? binder.resident(table_) : binder.read_row_major(data));
    call.point(call.indices, binder.read_row_major(indices));
    call.point(call.output, binder.write_row_major(node_.outputs[0]));
    call.emit(binder, "gather", entry::gather_slices, call.count);
  }

  const ops::Gathering& gather_;
  bool has_constant_indices_;
  /// Null unless the data is constant.
  Memory table_;
};

}  // namespace

std::optional<Claim> claim_movement(Claimer& claimer, Gpu& gpu, NodeId id) {
  const LoweredGraph& graph = claimer.index().graph();
  Claim claim{{id}};
  if (const auto* concat = graph.operator_as<ops::Concat>(id)) {
    claim.step = std::make_unique<ConcatStep>(claimer, gpu, id, *concat);
  } else if (const auto* gather = graph.operator_as<ops::Gathering>(id);
             gather != nullptr && claimer.node(id).op_type == "Gather") {
    claim.step = std::make_unique<GatherStep>(claimer, gpu, claim, *gather);
  }
  return claim.step ? std::optional(std::move(claim)) : std::nullopt;
}

}  // namespace samebit::cuda
