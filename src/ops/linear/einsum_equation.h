// Einsum's equations, and the part that each of their labels plays in a contraction.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/strides.h"

namespace samebit::ops::einsum {

/// A letter's code, or -n for the axis of an ellipsis that is n-th from its end.
using Label = std::int64_t;
using Labels = std::vector<Label>;

/// Those of `labels` that `others` has, or else those that it lacks.
Labels select(Labels labels, const Labels& others, bool shared);
Labels joined(Labels first, const Labels& second);

struct Equation {
  std::vector<std::string> inputs;
  std::string output;
};

/// Throws if the text is no equation.
Equation parse(std::string text);

/// The labels of two operands, as the axes of a stack of matrix products.
struct Pairing {
  /// Each operand must lack the labels that neither the other one nor `wanted` has.
  Pairing(const Labels& left, const Labels& right, const Labels& wanted);

  Labels batch;
  Labels rows;
  Labels columns;
  Labels summed;

  Labels result() const { return joined(joined(batch, rows), columns); }
};

/// An equation, applied to shapes.
struct Binding {
  /// Throws if they do not fit it.
  Binding(const Equation& equation, std::span<const Shape> shapes);

  Shape shape_of(const Labels& labels) const;
  std::int64_t count(const Labels& labels) const { return shape_of(labels).element_count(); }

  /// An operand's labels in the equation's order, without those along which it is broadcast.
  Labels varying(const Labels& labels, const Shape& shape) const;
  /// The labels that the output has, or an input after this one.
  Labels wanted_after(std::size_t input) const;

  std::vector<Labels> inputs;
  Labels output;
  /// Every label, in the order of first appearance.
  Labels order;
  std::map<Label, std::int64_t> lengths;

 private:
  void add_input(const Labels& labels, const Shape& shape);
};

/// The strides along `wanted` of an operand whose own axes are `labels`. They follow its diagonals,
/// and are 0 where it is broadcast.
Strides strides_along(const Labels& wanted, const Labels& labels, const Shape& shape,
                      const Strides& strides);

}  // namespace samebit::ops::einsum
