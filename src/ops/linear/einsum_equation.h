// Parses Einsum's equations and matches them to shapes. It also sorts the labels of two operands
// into the axes of a matrix product, for the definition and the back ends alike.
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

/// The `labels` that are also in `others` if `shared`, and else those that are not.
Labels select(Labels labels, const Labels& others, bool shared);
Labels joined(Labels first, const Labels& second);

struct Equation {
  std::vector<std::string> inputs;
  std::string output;
};

Equation parse(std::string text);

/// The labels of two operands, as the axes of a stack of matrix products.
struct Pairing {
  /// A label that only one operand has must be `wanted`: the caller has summed out any others.
  Pairing(const Labels& left, const Labels& right, const Labels& wanted);

  Labels batch;
  Labels rows;
  Labels columns;
  Labels summed;

  Labels result() const { return joined(joined(batch, rows), columns); }
};

/// An equation, applied to shapes.
struct Binding {
  /// Throws if the shapes do not fit the equation.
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
