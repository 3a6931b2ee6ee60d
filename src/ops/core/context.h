// What an operator sees when its shape rule or its definition runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "base/interface.h"
#include "base/thread_team.h"
#include "samebit/value.h"

namespace samebit::ops {

/// What, beside its own seed and the index of an element, decides a random node's numbers (rule 9).
struct Randomness {
  std::uint64_t session_seed = 0;
  std::uint64_t run_index = 0;
  /// Stands for the node's place in the source model, and the iterations of the loops around it.
  std::uint64_t place = 0;
};

/// What a run offers a definition beyond its inputs and outputs.
class Services : public Interface {
 public:
  virtual ThreadTeam& threads() = 0;
  virtual Randomness randomness() = 0;
  /// Runs a subgraph that Setup::subgraph lowered. Its captures are supplied here.
  virtual std::vector<Value> run_subgraph(std::size_t index, std::vector<Value> inputs) = 0;

  // These two pass values on without copying them. They are for a node that is never folded: one
  // with a subgraph, or with an input that is no tensor.

  /// An input for the operator to change: the value itself if nothing else will read it, and else
  /// a copy. The operator must neither read that input nor fail afterwards.
  virtual Value take_input(std::size_t /*index*/) { throw std::logic_error("no input to take"); }
  /// Runs a subgraph that has no inputs, for a node that then runs no other. The results last as
  /// long as the context.
  virtual std::span<Value> run_branch(std::size_t /*index*/) {
    throw std::logic_error("no branch");
  }
};

/// Input shapes for a shape rule to read, and output shapes for it to set.
class Shapes {
 public:
  /// A left-out input is null. Only shape arguments need have elements.
  Shapes(std::span<const Value* const> inputs, std::span<Shape> outputs)
      : inputs_(inputs), outputs_(outputs) {}

  std::size_t input_count() const { return inputs_.size(); }
  bool has_input(std::size_t index) const {
    return index < inputs_.size() && inputs_[index] != nullptr;
  }
  const Shape& input(std::size_t index) const { return inputs_[index]->tensor().shape(); }
  /// An input that Setup::shape_argument named, with its elements.
  const Tensor& argument(std::size_t index) const { return inputs_[index]->tensor(); }

  std::size_t output_count() const { return outputs_.size(); }
  const Shape& output(std::size_t index) const { return outputs_[index]; }
  /// Does nothing if the node lacks that output.
  void set_output(std::size_t index, Shape shape) {
    if (index < outputs_.size()) {
      outputs_[index] = std::move(shape);
    }
  }

 private:
  std::span<const Value* const> inputs_;
  std::span<Shape> outputs_;
};

/// Inputs for a definition to read, and outputs for it to fill. Tensors are dense, row-major and
/// aligned, and no output overlaps an input unless Setup::updates_in_place has allowed it.
class Context {
 public:
  /// A left-out input is null, and a left-out output is none.
  Context(std::span<const Value* const> inputs, std::span<Value> outputs,
          std::span<Shape> output_shapes, Services& services)
      : inputs_(inputs), outputs_(outputs), shapes_(inputs, output_shapes), services_(services) {}

  std::size_t input_count() const { return inputs_.size(); }
  bool has_input(std::size_t index) const { return shapes_.has_input(index); }
  const Tensor& input(std::size_t index) const { return inputs_[index]->tensor(); }
  const Value& input_value(std::size_t index) const { return *inputs_[index]; }

  std::size_t output_count() const { return outputs_.size(); }
  bool has_output(std::size_t index) const {
    return index < outputs_.size() && !outputs_[index].is_none();
  }
  Tensor& output(std::size_t index) { return outputs_[index].tensor(); }
  /// For a DynamicOperator. The value may share elements with an input.
  void set_output(std::size_t index, Value value) {
    if (index < outputs_.size()) {
      outputs_[index] = std::move(value);
    }
  }

  /// What the shape rule saw and gave, for helpers that the rule and the definition share.
  const Shapes& shapes() const { return shapes_; }
  ThreadTeam& threads() { return services_.threads(); }
  Services& services() { return services_; }

 private:
  std::span<const Value* const> inputs_;
  std::span<Value> outputs_;
  Shapes shapes_;
  Services& services_;
};

}  // namespace samebit::ops
