// What binding knows of a value is its outline: its type, its shape and, if other shapes depend on
// them, its elements. A model's layers repeat, so a large graph has few distinct outlines and shape
// rules. Both are numbered, and a rule runs only once for the same input outlines.
#pragma once

#include <cstddef>
#include <deque>
#include <memory_resource>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "plan/evaluate.h"
#include "plan/plan.h"

namespace samebit {

/// The outlines of one stage's values, for one set of inputs.
class Outlines {
 public:
  /// `numbers` is empty, or as an earlier Outlines of this plan left it.
  Outlines(const Plan& plan, std::vector<OutlineId>& numbers, std::pmr::memory_resource& memory,
           ThreadTeam& threads);

  /// The reference stays valid. Read its elements only if shapes depend on them.
  const Value& of(ValueId value) const;

  /// Sets the outline of a stage's input. It has elements only if shapes depend on them.
  void set(ValueId value, const Tensor& outline, bool has_elements);

  /// Gives the node's outputs their outlines. Throws what its shape rule or its definition throws.
  void apply(const Application& application, bool is_shape_arithmetic);

  /// Both results are overwritten by the next call of either function, or of apply().
  Operands operands(const Application& application);
  std::span<Shape> output_shapes(const Application& application);

  /// The largest value that is not shape arithmetic, or kNoValue.
  ValueId largest_value() const { return largest_value_; }

 private:
  OutlineId add(Value outline);
  OutlineId number_of(ElementType type, const Shape& shape);
  void work_out(const Application& application);
  void infer(const Application& application);

  const Plan& plan_;
  /// For each value, the number of its outline.
  std::vector<OutlineId>& numbers_;
  ThreadTeam& threads_;
  /// The outlines made here. Their numbers follow those of Plan::constant_outlines.
  std::pmr::deque<Value> outlines_;
  /// Outlines without elements, by their types and dimensions.
  std::pmr::unordered_map<std::pmr::u32string, OutlineId> by_shape_;
  /// By a node class and its inputs' outlines, where in results_ its outputs' outlines begin.
  std::pmr::unordered_map<std::pmr::u32string, std::size_t> applied_;
  std::vector<OutlineId> results_;
  ValueId largest_value_ = kNoValue;

  // Scratch, kept between calls to spare allocations.
  std::pmr::u32string key_;
  std::vector<const Value*> operands_;
  std::vector<Shape> shapes_;
  std::vector<Value> values_;
};

}  // namespace samebit
