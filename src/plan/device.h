// What the planner and the executor know of a processor that has its own memory. Pointers into that
// memory must not be followed on the host.
#pragma once

#include <cstddef>
#include <memory>

#include "base/function_ref.h"
#include "plan/backend.h"

namespace samebit {

/// One run's work on a device, which is done in the order in which it is given.
class Queue : public Interface {
 public:
  /// Device memory of at least `size` bytes, whose contents may be lost at the next call.
  virtual std::byte* arena(std::size_t size) = 0;

  /// These three return when their work, and all before it, is done.
  virtual void upload(const std::byte* source, std::byte* target, std::size_t size) = 0;
  virtual void download(const std::byte* source, std::byte* target, std::size_t size) = 0;
  virtual void finish() = 0;

  /// Calls `kernels`, which must only enqueue work on the device, or else replays a recording of
  /// that work. So the work must be identical whenever `identity` and the arena are.
  virtual void submit(const std::shared_ptr<const void>& identity, FunctionRef<void()> kernels) = 0;
};

class Device : public Interface {
 public:
  virtual const char* name() const = 0;

  virtual std::unique_ptr<Queue> make_queue() = 0;

  /// The tensor's elements on the device. They are uploaded only if nobody holds them yet.
  virtual std::shared_ptr<std::byte> copy_of(const Tensor& constant) = 0;

  /// As copy_strided(), within the device.
  virtual Kernel copy(ElementType type, const Shape& shape, Address source,
                      const Strides& source_strides, Address target,
                      const Strides& target_strides) = 0;
};

}  // namespace samebit
