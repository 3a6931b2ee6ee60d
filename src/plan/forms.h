// What binding knows of a value is its form: its type, its shape and, if other shapes depend on
// them, its elements. A model's layers repeat, so few forms and few rules make up a large graph.
// Both are numbered, and a rule runs only on forms that it has not yet met.
#pragma once

#include <cstddef>
#include <deque>
#include <memory_resource>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "plan/evaluate.h"
#include "plan/program.h"

namespace samebit {

/// The forms of one stage's values, for one set of inputs.
class Forms {
 public:
  /// `numbers` is empty, or as an earlier Forms of this program left it.
  Forms(const Program& program, std::vector<FormId>& numbers, std::pmr::memory_resource& memory,
        ThreadPool& threads);

  /// Stays where it is. Its elements, if it has any, are the value's only if shapes depend on them.
  const Value& of(ValueId value) const;

  /// For a stage's input, which has no elements unless shapes depend on them.
  void set(ValueId value, const Tensor& form, bool has_elements);

  /// Gives the node's outputs their forms. Throws what its shape rule or its definition throws.
  void apply(const Application& application, bool is_shape_arithmetic);

  /// These last until the next call of either, or of apply().
  Operands operands(const Application& application);
  std::span<Shape> output_shapes(const Application& application);

  /// The largest value that is not shape arithmetic, or kNoValue.
  ValueId largest_value() const { return largest_value_; }

 private:
  FormId add(Value form);
  FormId number_of(ElementType type, const Shape& shape);
  void work_out(const Application& application);
  void infer(const Application& application);

  const Program& program_;
  /// One for each value.
  std::vector<FormId>& numbers_;
  ThreadPool& threads_;
  /// Numbered on from the constants'.
  std::pmr::deque<Value> forms_;
  /// Forms without elements, by their types and dimensions.
  std::pmr::unordered_map<std::pmr::u32string, FormId> by_shape_;
  /// By a rule and its inputs' forms, where in results_ its outputs' forms begin.
  std::pmr::unordered_map<std::pmr::u32string, std::size_t> applied_;
  std::vector<FormId> results_;
  ValueId largest_value_ = kNoValue;

  // Kept for their capacity.
  std::pmr::u32string key_;
  std::vector<const Value*> operands_;
  std::vector<Shape> shapes_;
  std::vector<Value> values_;
};

}  // namespace samebit
