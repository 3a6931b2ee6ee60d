// Finds a formula in a graph. A pattern is written as the formula is:
//
//   const Pattern x = any_value();
//   const Pattern swish = x * op("Sigmoid", {x});
//   if (const std::optional<Match> found = match(claimer, first_node, swish)) ... found->value(x)
//
// A pattern that is used twice, as `x` is, stands for the same value both times.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "fuse/claimer.h"

namespace samebit {

struct Pattern {
  struct Term;
  std::shared_ptr<const Term> term;
};

struct Match {
  /// In graph order. Only the last one's outputs are read outside them, so they can be a Claim.
  std::vector<NodeId> nodes;
  /// The last node's first output.
  ValueId output;
  std::vector<std::pair<const Pattern::Term*, ValueId>> values;

  /// What a part of the pattern stands for, or kNoValue if the match took another alternative.
  ValueId value(const Pattern& pattern) const;
};

/// Matches among the free nodes, starting at `first`. That node is the one that the formula, read
/// from left to right, computes first: Sigmoid above. Alternatives are tried in order.
std::optional<Match> match(const Claimer& claimer, NodeId first, const Pattern& pattern);

namespace patterns {

using ValueTest = std::function<bool(const Claimer&, ValueId)>;
using NodeTest = std::function<bool(const Claimer&, NodeId)>;

/// A value that the match does not compute itself, and that passes the test if there is one.
Pattern any_value(ValueTest test = nullptr);
/// A constant of one float32, which must have the bits of `number` if that is given.
Pattern scalar(std::optional<float> number = std::nullopt);

/// The first output of a node that passes the test, and whose first inputs are these.
Pattern op(NodeTest test, std::vector<Pattern> inputs = {});
/// As above, for an operator of the default domain with float32 results.
Pattern op(std::string_view op_type, std::vector<Pattern> inputs);
/// As op(), for a node whose two inputs may come in either order.
Pattern commutative_op(NodeTest test, const Pattern& first, const Pattern& second);
/// The first output of a node that has `input` as any of its inputs. The test is given that value.
Pattern reader_of(const Pattern& input, std::function<bool(const Claimer&, NodeId, ValueId)> test);

/// step(step(...(start))), with as many steps as fit, which may be none.
/// Only a step itself may read the value that it is applied to.
Pattern repeated(const Pattern& start, std::function<Pattern(const Pattern&)> step);

Pattern sqrt(const Pattern& operand);

}  // namespace patterns

/// The first if it fits, and else the second.
Pattern operator|(const Pattern& first, const Pattern& second);

// These, and sqrt(), fit any float32 node whose program is that one primitive. So `x * x` fits
// Pow(x, 2) too. The operands of + and * may come in either order.
Pattern operator+(const Pattern& first, const Pattern& second);
Pattern operator-(const Pattern& first, const Pattern& second);
Pattern operator*(const Pattern& first, const Pattern& second);
Pattern operator/(const Pattern& first, const Pattern& second);

}  // namespace samebit
