// Replaces a node by several others, its parts, during lowering. The parts get the back ends'
// kernels, and have the bits of a model that holds the same nodes.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/core/operator.h"

namespace samebit::ops {

/// Collects the parts that replace one node, the "whole". The last part gives the whole's output,
/// unless Expansion::set_results() names others. Parts see half-precision values as float32. They
/// are not upgraded, so each must be written as its operator's newest opset has it.
class PartBuilder {
 public:
  struct Part {
    Node node;
    /// Null for a standard operator.
    std::unique_ptr<Operator> (*create)(Setup&) = nullptr;
  };

  static constexpr int kOpset = 23;

  /// New values are added to `graph`, and are named after the output of `whole`.
  PartBuilder(Graph& graph, const Node& whole) : graph_(graph), whole_(whole) {}

  /// One of the whole's inputs, or kNoValue if it is left out.
  ValueId input(std::size_t index) const { return whole_.input(index); }
  ValueId constant(Tensor tensor);
  /// An initializer that a run cannot replace, or a Constant node's tensor. It may be misaligned.
  std::optional<Tensor> known_tensor(ValueId value) const;
  /// A scalar of the type of `like`, which is an input of float32 or float64.
  ValueId scalar(float number, ValueId like);

  /// Adds a node of a standard operator, and returns its output.
  ValueId add(std::string_view op_type, std::vector<ValueId> inputs, Attributes attributes = {},
              int opset = kOpset);
  std::vector<ValueId> add_with_outputs(std::size_t count, std::string_view op_type,
                                        std::vector<ValueId> inputs);
  /// Adds a node of the internal operator Op, which is not in the registry. This is for what
  /// standard operators cannot express while ranks are unknown.
  template <class Op>
  ValueId add_own(std::string_view op_type, std::vector<ValueId> inputs,
                  Attributes attributes = {}) {
    const ValueId output = add(op_type, std::move(inputs), std::move(attributes));
    parts_.back().node.domain = "samebit";
    parts_.back().create = [](Setup& setup) -> std::unique_ptr<Operator> {
      return std::make_unique<Op>(setup);
    };
    return output;
  }
  /// A view of `value` with one axis moved. Negative axes count from the end. No-op for a vector.
  ValueId move_axis(ValueId value, std::int64_t from, std::int64_t to);

  /// For lowering: the parts, of which the last writes `output`.
  std::vector<Part> finish(ValueId output) &&;

 protected:
  const Node& whole() const { return whole_; }
  std::vector<Part>& parts() { return parts_; }

 private:
  ValueId new_value();

  Graph& graph_;
  const Node& whole_;
  std::vector<Part> parts_;
};

/// The argument of a function that is registered to expand an operator. Like an operator's
/// constructor, that function reads attributes, checks inputs and types the output through setup().
class Expansion : public PartBuilder {
 public:
  Expansion(Graph& graph, const Node& node, Setup& setup)
      : PartBuilder(graph, node), setup_(setup) {}

  Setup& setup() { return setup_; }
  /// Copies the named attributes that the node has, to give to a part, and marks them as read.
  Attributes pass_on(std::span<const std::string_view> names);
  Attributes pass_on(std::initializer_list<std::string_view> names) {
    return pass_on(std::span(names.begin(), names.end()));
  }
  /// For a whole with several outputs: for each in turn, a different output of a part.
  void set_results(std::vector<ValueId> results) { results_ = std::move(results); }

  /// For lowering: the parts, which write `outputs`. Those that are left out are kNoValue.
  std::vector<Part> finish(std::span<const ValueId> outputs) &&;

 private:
  Setup& setup_;
  std::vector<ValueId> results_;
};

}  // namespace samebit::ops
