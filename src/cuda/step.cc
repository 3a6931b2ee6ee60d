#include "cuda/step.h"

#include "fuse/layout.h"

namespace samebit::cuda {

Tensor rearranged(const Tensor& tensor, const Order& order) {
  const Shape& shape = tensor.shape();
  const Strides strides = strides_in_order(shape, order);
  if (same_layout(shape, strides, row_major_strides(shape))) {
    return tensor;
  }
  Tensor result(tensor.type(), permuted(shape, order));
  ThreadTeam threads(1);
  copy_strided(tensor.type(), shape, aligned(tensor).data(), row_major_strides(shape),
               result.data(), strides, threads);
  return result;
}

Memory upload(Gpu& gpu, const Tensor& tensor, const Order& order) {
  return gpu.upload(rearranged(tensor, order).data(), tensor.byte_size());
}

Memory upload_weights(Claimer& claimer, Gpu& gpu, ValueId constant, const Order& order) {
  // The fastest axis is enough to tell apart the orders that steps ask for.
  const auto held = claimer.packed(constant, kNoValue, order.rank() == 0 ? 0 : order.back(), [&] {
    return upload(gpu, *claimer.index().constant(constant), order);
  });
  return {held, held->get()};
}

Operand GpuStep::read(Binder& binder, ValueId value, const Order& order) const {
  narrow(binder.shape(value).element_count());
  const Strides strides = strides_in_order(binder.shape(value), order);
  return {type(value), binder.read(value, strides), strides};
}

}  // namespace samebit::cuda
