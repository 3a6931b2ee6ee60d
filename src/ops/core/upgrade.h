// Rewrites a node of an old opset as the newest opset would have it, such as by turning an
// attribute into an input. Lowering does this, so definitions and back ends see only the result.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace samebit::ops {

class Upgrade {
 public:
  /// A constant that is to become an input. Its elements are float32 where `type` is a half type.
  struct NewInput {
    std::size_t index;
    Tensor tensor;
    ElementType type;
  };

  Upgrade(Node& node, std::span<const Type> input_types) : node_(node), input_types_(input_types) {}

  /// The node's attributes may be changed, and its inputs dropped. Its opset stays the model's.
  Node& node() { return node_; }
  ElementType input_type(std::size_t index) const;

  /// Turns an attribute of integers, if it is there, into an int64 input of rank one.
  void integers_to_input(std::string_view attribute, std::size_t index);
  /// Turns a float attribute, if it is there, into a scalar input of the first input's type.
  void real_to_input(std::string_view attribute, std::size_t index);

  const std::vector<NewInput>& new_inputs() const { return new_inputs_; }

 private:
  Node& node_;
  std::span<const Type> input_types_;
  std::vector<NewInput> new_inputs_;
};

}  // namespace samebit::ops
