// How an elementwise operator tells the back ends what it computes: as a formula over their
// primitives, such as `max(x, 0)`. Each operation in it is rounded to float32, in the order in
// which it is written, so the formula must take exactly the steps of the operator's definition.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "base/interface.h"
#include "numerics/primitive.h"
#include "samebit/tensor.h"

namespace samebit::ops {

class Expression {
 public:
  struct Term;

  /// No formula. The operator's definition then runs.
  Expression() = default;
  Expression(float number);  // NOLINT(*-explicit-*): so that formulas can hold plain numbers.
  Expression(Primitive primitive, const Expression& first, const Expression& second = 0.0F);

  /// One of the node's inputs, which broadcasts to its output.
  static Expression input(std::size_t index);
  /// An input or a list of constants, with one element for each channel (axis 1 of the output).
  static Expression by_channel(std::size_t input);
  static Expression by_channel(std::vector<float> numbers);
  /// In Operator::tail(), what the operator's kernel has computed so far.
  static Expression result();

  /// Null if there is no formula. A term that is used twice is computed once.
  const Term* term() const { return term_.get(); }

 private:
  explicit Expression(Term term);

  std::shared_ptr<const Term> term_;
};

struct Expression::Term {
  enum class Kind : std::uint8_t { kNumbers, kInput, kResult, kPrimitive };

  Kind kind;
  float number = 0;
  std::size_t input = 0;
  bool is_by_channel = false;
  /// Takes the place of `number` in a term that is by channel.
  std::shared_ptr<const std::vector<float>> numbers;
  Primitive primitive{};
  Expression first;
  Expression second;
};

Expression operator+(const Expression& first, const Expression& second);
Expression operator-(const Expression& first, const Expression& second);
Expression operator*(const Expression& first, const Expression& second);
Expression operator/(const Expression& first, const Expression& second);
Expression operator-(const Expression& operand);
Expression min(const Expression& first, const Expression& second);
Expression max(const Expression& first, const Expression& second);

/// What is known of a node's inputs when its graph is compiled.
class KnownInputs : public Interface {
 public:
  virtual std::size_t count() const = 0;
  virtual bool has(std::size_t index) const = 0;
  virtual ElementType type(std::size_t index) const = 0;
  /// Absent unless the input is constant.
  virtual std::optional<Tensor> constant(std::size_t index) const = 0;
  /// Absent unless the input is a constant of one float32.
  virtual std::optional<float> scalar(std::size_t index) const = 0;
};

}  // namespace samebit::ops
