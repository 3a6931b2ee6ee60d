#include "ops/core/expression.h"

#include <utility>

namespace samebit::ops {

Expression::Expression(Term term) : term_(std::make_shared<const Term>(std::move(term))) {}

Expression::Expression(float number) : Expression(Term{Term::Kind::kNumbers, number}) {}

Expression::Expression(Primitive primitive, const Expression& first, const Expression& second)
    : Expression(Term{.kind = Term::Kind::kPrimitive,
                      .primitive = primitive,
                      .first = first,
                      .second = second}) {}

Expression Expression::input(std::size_t index) {
  return Expression(Term{.kind = Term::Kind::kInput, .input = index});
}

Expression Expression::by_channel(std::size_t input) {
  return Expression(Term{.kind = Term::Kind::kInput, .input = input, .is_by_channel = true});
}

Expression Expression::by_channel(std::vector<float> numbers) {
  return Expression(
      Term{.kind = Term::Kind::kNumbers,
           .is_by_channel = true,
           .numbers = std::make_shared<const std::vector<float>>(std::move(numbers))});
}

Expression Expression::result() {
  return Expression(Term{Term::Kind::kResult});
}

Expression operator+(const Expression& first, const Expression& second) {
  return {Primitive::kAdd, first, second};
}

Expression operator-(const Expression& first, const Expression& second) {
  return {Primitive::kSub, first, second};
}

Expression operator*(const Expression& first, const Expression& second) {
  return {Primitive::kMul, first, second};
}

Expression operator/(const Expression& first, const Expression& second) {
  return {Primitive::kDiv, first, second};
}

Expression min(const Expression& first, const Expression& second) {
  return {Primitive::kMin, first, second};
}

Expression max(const Expression& first, const Expression& second) {
  return {Primitive::kMax, first, second};
}

Expression operator-(const Expression& operand) {
  return {Primitive::kNeg, operand};
}

}  // namespace samebit::ops
