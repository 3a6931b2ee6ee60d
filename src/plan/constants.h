// The constants of a session. A weight that has been packed for a kernel is not kept a second time:
// if a later plan needs it as the model gave it, it is unpacked again.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "lower/lower.h"

namespace samebit {

/// A tensor whose elements may be dropped, once there is a way to recover them.
class Constant {
 public:
  /// Fills a new tensor of the constant's type and shape.
  using Recovery = std::function<void(Tensor& original)>;

  explicit Constant(Tensor tensor) : tensor_(std::move(tensor)) {}

  /// Has the type and the shape, but perhaps no elements.
  const Tensor& outline() const { return tensor_; }
  /// Recovers the elements if they were dropped. They last until drop(), and may be misaligned.
  const Tensor& tensor();
  /// As tensor(), after moving the elements to their natural alignment if need be.
  const Tensor& aligned_tensor();

  bool can_be_dropped() const { return recovery_ != nullptr; }
  /// Does nothing if there already is a recovery.
  void allow_dropping(Recovery recovery);
  /// Frees the elements if there is a recovery. Copies of the tensor keep theirs.
  void drop();

 private:
  void hold(Tensor tensor);

  Tensor tensor_;
  bool is_dropped_ = false;
  Recovery recovery_;
  /// While a plan still reads the dropped elements, they need not be recovered.
  std::weak_ptr<const Tensor> elements_;
};

/// One for each value of a graph, which is null unless that value is constant.
using ConstantList = std::vector<std::shared_ptr<Constant>>;

/// What all the plans of a session share. Only one thread at a time may use it.
class SharedConstants {
 public:
  /// Moves the elements of initializers and Constant nodes here, from subgraphs too, and leaves the
  /// graph their types and shapes. The graph can then be compiled, but no longer interpreted. Its
  /// values are looked up by address, and so must not move.
  void take_weights(LoweredGraph& graph);
  bool is_weight(const GraphValue& value) const { return weights_.contains(&value); }

  /// Null unless take_weights() or add() has stored a constant for the value.
  std::shared_ptr<Constant> find(const GraphValue& value) const;
  void add(const GraphValue& value, std::shared_ptr<Constant> constant);

  /// Drops whatever can be recovered.
  void drop_all();

 private:
  std::unordered_map<const GraphValue*, std::shared_ptr<Constant>> constants_;
  std::unordered_set<const GraphValue*> weights_;
};

/// A tensor of the same type and shape, without elements.
Tensor outline_of(const Tensor& tensor);

}  // namespace samebit
