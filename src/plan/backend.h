// What a fast back end is to the planner. It claims groups of nodes when a graph is compiled, and
// each claim turns into kernels when shapes are known. Unclaimed nodes run their definitions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "base/strides.h"
#include "plan/graph_index.h"

namespace samebit {

class Device;
class Queue;

/// Where a kernel runs, and in whose memory its addresses lie.
enum class Processor : std::uint8_t { kHost, kDevice };

/// A place in one of a binding's buffers. A Frame turns it into a pointer.
struct Address {
  /// Negative for no place.
  std::int32_t buffer = -1;
  /// In bytes.
  std::int64_t offset = 0;
};

/// The memory and threads of one run.
struct Frame {
  std::span<std::byte* const> buffers;
  ThreadTeam& threads;
  /// Null unless the binding uses a device.
  Queue* queue = nullptr;

  /// Null for an Address of no place.
  template <class T>
  T* at(Address address) const {
    return address.buffer < 0 ? nullptr
                              : reinterpret_cast<T*>(buffers[address.buffer] + address.offset);
  }
};

/// Many runs may call one kernel at once, each with its own frame.
using Kernel = std::function<void(const Frame&)>;

/// Tells a step its shapes and layouts, and takes its kernels. An Address is good for the next
/// kernel that is emitted, and no other.
class Binder : public Interface {
 public:
  /// The shape of anything that the step's nodes read or write. Their shape rules have passed.
  virtual const Shape& shape(ValueId value) = 0;
  /// The elements of a shape argument, or null for kNoValue.
  virtual const Tensor* argument(ValueId value) = 0;
  /// The layout in which a value lies now.
  virtual const Strides& strides(ValueId value) = 0;
  virtual int thread_count() = 0;

  /// A step starts on the host. A value that is read on the other side than it lies on is copied
  /// there, with its strides.
  virtual void move_to(Processor side) = 0;

  /// A value as it lies now.
  virtual Address read(ValueId value) = 0;
  /// A value in the given dense layout, into which it is first copied if need be.
  virtual Address read(ValueId value, const Strides& strides) = 0;
  /// Room for a value, in a dense layout of the step's choice. A node that takes several kernels
  /// may write its output in each: from here on, a read gets this one.
  virtual Address write(ValueId value, const Strides& strides) = 0;
  /// Says that the next kernel may be given one place for `output` and `input`. Both are dense, in
  /// the same layout, and this comes after all of its reads. The binder does that if no later
  /// kernel needs the input.
  virtual void allow_in_place(Address output, Address input) = 0;
  virtual Address scratch(std::size_t bytes) = 0;
  /// Memory on the device that the step has filled, and that no kernel changes.
  virtual Address resident(std::shared_ptr<std::byte> memory) = 0;
  /// Makes one of this step's addresses good for the next kernel too.
  virtual void use_again(Address address) = 0;

  /// `name` and `flops` are for profiles.
  virtual void emit(const char* name, double flops, Kernel kernel) = 0;

  Address read_row_major(ValueId value) { return read(value, row_major_strides(shape(value))); }
  Address write_row_major(ValueId value) { return write(value, row_major_strides(shape(value))); }
};

class Step : public Interface {
 public:
  /// Emits kernels that write the outputs of the claim's last node. It must cope with every shape
  /// that the nodes' rules accept, except that it is not called when those outputs are all empty.
  virtual void bind(Binder& binder) const = 0;
};

struct Claim {
  /// In graph order. Only the last one's outputs may be wanted, or read outside the claim.
  std::vector<NodeId> nodes;
  std::unique_ptr<const Step> step;
  /// Constants of which the step has its own copy, so that it needs only their shapes. Each is
  /// listed once for every input, of any of the nodes, that it is.
  std::vector<ValueId> packed_weights;
};

class Backend : public Interface {
 public:
  /// Disjoint claims among the index's nodes. Never called by two threads at once.
  virtual std::vector<Claim> claim(const GraphIndex& index, ThreadTeam& threads) = 0;

  /// Null if all steps stay on the host.
  virtual Device* device() { return nullptr; }
};

}  // namespace samebit
