// The subgraph that Loop, Scan and SequenceMap run again and again, and the stacking of what its
// iterations give.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ops/core/operator.h"

namespace samebit::ops {

class Body {
 public:
  Body() = default;
  /// Lowers the attribute 'body' for inputs of these types. An input that the body declares as an
  /// optional may be given as that optional's content.
  Body(Setup& setup, std::vector<Type> input_types);

  const std::vector<Type>& input_types() const { return input_types_; }
  const std::vector<Type>& output_types() const { return lowered_.output_types; }

  void expect_outputs(std::size_t count) const;
  /// The element type of an output. Throws unless the output is a tensor.
  ElementType tensor_output(std::size_t output) const;
  /// Throws unless the output can be the next iteration's input.
  void expect_carried(std::size_t output, std::size_t input) const;

  /// A shape of one element, with the rank that the body declares for an input.
  Shape single_element_shape(std::size_t input) const;

  /// The shape of an output that no iteration made, as the body declares it. A symbolic length is
  /// looked up in `input_shapes`, the shapes that the inputs would have had. An unknown one is 0.
  Shape declared_shape(std::size_t output, std::span<const Shape> input_shapes) const;

  /// Runs the body once. `iteration` is only for error messages.
  std::vector<Value> run(Context& context, std::int64_t iteration, std::vector<Value> inputs) const;

  /// The tensors that the iterations gave for an output, along a new axis.
  static Tensor stack_iterations(std::size_t output, std::span<const Tensor> iterations,
                                 std::int64_t axis, ThreadTeam& threads);

 private:
  std::vector<Type> input_types_;
  std::vector<ValueInfo> declared_inputs_;
  std::vector<ValueInfo> declared_outputs_;
  SubgraphInfo lowered_;
};

}  // namespace samebit::ops
