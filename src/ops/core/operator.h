// What an operator is: a constructor that checks a node's attributes and types, a shape rule and a
// definition. docs/adding-an-operator.md walks through one.
//
// An operator reports a fault by calling fail() with what is wrong. Whoever called it adds the
// node, and the types, shapes and origins of its inputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include "base/stoppable.h"
#include "base/strides.h"
#include "ops/core/context.h"
#include "ops/core/expression.h"
#include "ops/core/setup.h"

namespace samebit::ops {

/// The numbers from `lowest` to `highest`, both included.
struct Lengths {
  std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  std::int64_t highest = std::numeric_limits<std::int64_t>::max();
};

class Operator : public Interface {
 public:
  /// Checks the input shapes and gives the output shapes. Fast kernels rely on these checks too.
  virtual void infer(Shapes& shapes) const = 0;

  /// For an operator with Setup::length_argument: the values of it, the given one among them, with
  /// which infer() gives the same shapes. One binding serves them all, so its kernels must read the
  /// length as they run.
  virtual Lengths lengths_alike(const Shapes& /*shapes*/) const { return {}; }

  /// The definition: plain code whose bits every back end must reproduce. The outputs arrive
  /// allocated and uninitialised. It is not called when all of them are empty.
  ///
  /// It must be able to stop within milliseconds, whatever the shapes: each loop that can be long
  /// goes through ThreadTeam::for_ranges, or through a function of base/stoppable.h.
  virtual void run(Context& context) const = 0;

  /// An elementwise operator's formula, for a node whose output is float32. With it, back ends run
  /// the node on vectors and fuse it with its neighbours. Without one, they run the definition.
  virtual Expression program(const KnownInputs& /*inputs*/) const { return {}; }

  /// The elementwise operations that end a heavy operator, such as adding a bias, as a formula of
  /// Expression::result(). Back ends fuse these with the nodes that follow. run() includes them.
  virtual Expression tail(const KnownInputs& /*inputs*/) const { return {}; }
};

/// An operator whose output has the shape of its first input.
class ShapePreserving : public Operator {
 public:
  void infer(Shapes& shapes) const override { shapes.set_output(0, shapes.input(0)); }
};

/// An operator whose output shapes are known only once it has run, or whose values are not
/// tensors. Its definition calls Context::set_output.
class DynamicOperator : public Operator {
 public:
  void infer(Shapes& /*shapes*/) const final {}
};

/// An operator whose outputs are elements of its first input, picked by strides. A plan changes
/// only strides for it where it can, and its definition copies what view() describes.
class ViewOperator : public Operator {
 public:
  /// Where an output's elements lie if the first input has `strides`. infer() has filled `shapes`.
  /// Absent if no strides can describe the output, which must not happen for a row-major input.
  virtual std::optional<View> view(const Shapes& shapes, std::size_t output,
                                   const Strides& strides) const = 0;

  void run(Context& context) const final;
};

/// A view that keeps the elements in their order, and so needs only a shape rule.
class ReshapingOperator : public ViewOperator {
 public:
  std::optional<View> view(const Shapes& shapes, std::size_t output,
                           const Strides& strides) const final;
};

/// A view of the first input as it is.
class TensorIdentity : public ReshapingOperator {
 public:
  void infer(Shapes& shapes) const override { shapes.set_output(0, shapes.input(0)); }
};

}  // namespace samebit::ops
