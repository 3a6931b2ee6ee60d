// The interface between the planner and a fast back end. A back end claims groups of nodes when a
// graph is compiled. Each claim's step then emits kernels through a Binder, once shapes are known.
// Unclaimed nodes run their definitions.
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
  /// Negative for a null address.
  std::int32_t buffer = -1;
  /// In bytes.
  std::int64_t offset = 0;
};

/// The memory and threads of one run.
struct Frame {
  std::span<std::byte* const> buffers;
  ThreadTeam& threads;
  const ops::Routines& routines;
  /// Null unless the binding uses a device.
  Queue* queue = nullptr;

  template <class T>
  T* at(Address address) const {
    return address.buffer < 0 ? nullptr
                              : reinterpret_cast<T*>(buffers[address.buffer] + address.offset);
  }
};

/// Many runs may call one kernel at once, each with its own frame.
using Kernel = std::function<void(const Frame&)>;

/// Tells a step its shapes and layouts, and takes its kernels. An Address is valid only for the
/// next kernel that is emitted: that is how the binder learns each buffer's lifetime.
class Binder : public Interface {
 public:
  /// The shape of anything that the step's nodes read or write. Their shape rules have passed.
  virtual const Shape& shape(ValueId value) = 0;
  /// Lets shape() know the values of all nodes up to a later one. False if that is in another
  /// stage.
  virtual bool look_ahead(NodeId node) = 0;
  /// The elements of an input on which shapes depend, such as Reshape's `shape`. Null for kNoValue.
  virtual const Tensor* argument(ValueId value) = 0;
  /// The layout in which a value lies now.
  virtual const Strides& strides(ValueId value) = 0;
  virtual int thread_count() = 0;
  /// Reshaping a tensor whose elements repeat takes a copy, which is put off until a step asks for
  /// the result or its strides. Until then this gives that tensor, which the step may read instead;
  /// otherwise kNoValue.
  virtual ValueId unreshaped(ValueId value) = 0;

  /// Chooses where the step's next kernels run; it starts on the host. A value that lies on the
  /// other processor is copied over when it is read, and keeps its strides.
  virtual void move_to(Processor processor) = 0;

  /// A value in its current layout, which strides() gives.
  virtual Address read(ValueId value) = 0;
  /// A value in the given dense layout, into which it is first copied if need be.
  virtual Address read(ValueId value, const Strides& strides) = 0;
  /// Room for a value, in a dense layout of the step's choice. A node that takes several kernels
  /// may write its output once for each; later reads get the latest.
  virtual Address write(ValueId value, const Strides& strides) = 0;
  /// Lets the next kernel get one buffer for `output` and `input`, if no later kernel needs the
  /// input. Both must be dense and in one layout. Call this after that kernel's last read().
  virtual void allow_in_place(Address output, Address input) = 0;
  /// The same, but only if the caller supplies the one buffer. A kernel that finds it so may leave
  /// a cache's spare rows alone. It must write no NaN but the canonical one, since nobody searches
  /// the buffer for others.
  virtual void allow_cache_in_place(Address output, Address input) = 0;
  virtual Address scratch(std::uint64_t bytes) = 0;
  /// The address of device memory that the step has filled, and that no kernel changes.
  virtual Address resident(std::shared_ptr<std::byte> memory) = 0;
  /// Keeps one of this step's addresses valid for the next kernel too.
  virtual void use_again(Address address) = 0;

  /// `name` and `flops` are for profiles.
  virtual void emit(const char* name, double flops, Kernel kernel) = 0;

  Address read_row_major(ValueId value) { return read(value, row_major_strides(shape(value))); }
  Address write_row_major(ValueId value) { return write(value, row_major_strides(shape(value))); }
};

class Step : public Interface {
 public:
  /// Emits kernels that write the outputs of the claim's last node. It must cope with every shape
  /// that the nodes' shape rules accept. It is not called when those outputs are all empty.
  virtual void bind(Binder& binder) const = 0;
};

struct Claim {
  /// In graph order. Only the last one's outputs may be wanted, or read outside the claim.
  std::vector<NodeId> nodes;
  std::unique_ptr<const Step> step;
  /// Constants of which the step has its own copy, so that it needs only their shapes. A constant
  /// is listed once for each use as an input of the claim's nodes.
  std::vector<ValueId> packed_weights;
};

class Backend : public Interface {
 public:
  /// Disjoint claims among the index's nodes. Never called by two threads at once.
  virtual std::vector<Claim> claim(const GraphIndex& index, ThreadTeam& threads) = 0;

  /// For the definitions of the nodes that are not claimed.
  virtual const ops::Routines& routines() const = 0;

  /// Null if all steps stay on the host.
  virtual Device* device() { return nullptr; }
};

}  // namespace samebit
