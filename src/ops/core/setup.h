// What an operator's constructor sees of its node at load time: attributes and types, but no
// shapes. The constructor must refuse here whatever the operator cannot run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/format.h"
#include "base/function_ref.h"
#include "base/type_set.h"
#include "graph/graph.h"

namespace samebit::ops {

/// The types of the operators that have no float64 version.
inline constexpr TypeSet kNarrowFloatTypes = kHalfTypes | TypeSet{ElementType::kFloat32};
/// The 8-bit floats that have a sign, so not float8e8m0.
inline constexpr TypeSet kFloat8Types = {ElementType::kFloat8E4M3FN, ElementType::kFloat8E4M3FNUZ,
                                         ElementType::kFloat8E5M2, ElementType::kFloat8E5M2FNUZ};

/// The least and the greatest value that an integer may have.
struct IntegerBounds {
  std::int64_t least;
  std::int64_t most = std::numeric_limits<std::int64_t>::max();
};

/// What a constructor has declared about its node through Setup, for lowering and compiling.
struct Traits {
  /// The inputs whose elements the shape rule reads.
  std::vector<std::size_t> shape_arguments;
  /// The one of those, if any, for which the operator has Operator::lengths_alike().
  std::optional<std::size_t> length_argument;
  /// The definition reads its inputs' shapes and not their elements.
  bool reads_only_shapes = false;
  /// Half-precision inputs are rounded to their own type, and not passed as float32 carriers.
  bool takes_halves = false;
  /// The results may differ from run to run, so the node is never folded.
  bool is_random = false;

  /// An output that is an input with some elements changed.
  struct Update {
    std::size_t output;
    std::size_t input;
  };
  std::vector<Update> updates;
};

/// A graph attribute that has been lowered. Services::run_subgraph takes the index.
struct SubgraphInfo {
  std::size_t index = 0;
  std::vector<Type> output_types;
};

class Setup {
 public:
  using SubgraphLowerer = FunctionRef<SubgraphInfo(std::string_view, std::span<const Type>)>;
  static constexpr std::size_t kAnyNumber = std::numeric_limits<std::size_t>::max();

  /// Both lists have an entry for each input. They differ where a float32 carrier stands in for an
  /// input that the model declares as float16 or bfloat16.
  Setup(const Node& node, std::span<const Type> input_types, std::span<const Type> declared_types,
        SubgraphLowerer lower_subgraph, const Graph* graph = nullptr);

  int opset() const { return node_.opset; }
  /// For custom operators, which read their node in their own way.
  const Node& node() const { return node_; }
  /// That which numbers the node's values. Null for a node that lowering has made.
  const Graph* graph() const { return graph_; }

  // Attributes. One that the operator neither reads nor ignores is an error. References last only
  // as long as the Setup, so an operator copies what it keeps.

  template <class T>
  std::optional<T> find(std::string_view name) {
    ignore(name);
    return node_.attributes.find<T>(name);
  }
  template <class T>
  const T& required(std::string_view name) {
    ignore(name);
    const T* value = node_.attributes.view<T>(name);
    if (value == nullptr) {
      fail(ErrorCode::kInvalidModel, "attribute {} is required", quote(name));
    }
    return *value;
  }
  std::int64_t integer(std::string_view name, std::int64_t fallback);
  /// Throws if the attribute is out of bounds, or if it is absent and there is no `fallback`.
  std::int64_t integer_within(std::string_view name, IntegerBounds bounds,
                              std::optional<std::int64_t> fallback = std::nullopt);
  bool flag(std::string_view name, bool fallback = false);
  float real(std::string_view name, float fallback);
  /// Empty if absent.
  const Ints& integers(std::string_view name);
  /// An attribute that holds a TensorProto.DataType. Absent if it is missing or 0.
  std::optional<ElementType> element_type(std::string_view name, TypeSet allowed);
  /// The index of a string attribute's value in `choices`, as an Enum. The first is the default.
  template <class Enum>
  Enum choice(std::string_view name, std::initializer_list<std::string_view> choices) {
    return static_cast<Enum>(choice_index(name, choices));
  }
  /// Accepts an attribute that cannot affect the result.
  void ignore(std::string_view name);
  /// Lowers a graph attribute for inputs of the given types.
  SubgraphInfo subgraph(std::string_view name, std::span<const Type> input_types);

  // Inputs.

  /// Requires the first `required` inputs, and allows `most` in all.
  void expect_inputs(std::size_t required, std::size_t most) const;
  void expect_inputs(std::size_t count) const { expect_inputs(count, count); }
  std::size_t input_count() const { return node_.inputs.size(); }
  bool has_input(std::size_t index) const { return node_.input(index) != kNoValue; }
  /// The type of an input that need not be a tensor.
  const Type& input_type(std::size_t index) const;
  /// The element type of a tensor input, which must be among `allowed`.
  ElementType input(std::size_t index, TypeSet allowed = TypeSet::all()) const;
  /// A tensor input's element type in the model, which may be a half type where input() is float32.
  /// No shape may depend on it: nodes that differ only in this share their shape rule's results.
  ElementType declared_input(std::size_t index) const { return declared_types_[index].element; }
  /// The check of input(), for an input that may be left out.
  void optional_input(std::size_t index, TypeSet allowed) const;
  void optional_inputs(std::initializer_list<std::size_t> indices, TypeSet allowed) const;
  /// The element type of input 0, which must be among `allowed`, and which all given inputs share.
  ElementType common_type(TypeSet allowed = TypeSet::all()) const;
  /// Throws if only one of two inputs is given. `names` is such as "key and value".
  void expect_together(std::size_t first, std::size_t second, std::string_view names) const;
  /// Says that the shape rule reads the elements of this input, if it is given.
  void shape_argument(std::size_t index, TypeSet allowed = kIndexTypes);
  /// Says that a shape argument is one int32, which can change without changing a shape.
  void length_argument(std::size_t index) { traits_.length_argument = index; }
  void reads_only_shapes() { traits_.reads_only_shapes = true; }
  /// For operators that read bits, or that store a value in a sequence or pass it to a subgraph.
  void takes_halves() { traits_.takes_halves = true; }
  /// For a DynamicOperator that calls Services::randomness, or code that is not samebit's.
  void is_random() { traits_.is_random = true; }

  // Outputs. Each that the node has must be given a type; setting one it lacks does nothing.

  std::size_t output_count() const { return node_.outputs.size(); }
  bool has_output(std::size_t index) const { return node_.output(index) != kNoValue; }
  void set_output(std::size_t index, Type type);
  void set_output(std::size_t index, ElementType type) { set_output(index, Type::tensor(type)); }
  /// Says that the output has the input's type and shape, and may be given the very same memory if
  /// nothing else needs that input. copy_tensor() between the two then costs nothing.
  void updates_in_place(std::size_t output, std::size_t input) {
    traits_.updates.push_back({output, input});
  }

  // For lowering, once the operator is constructed.

  /// Throws if the node has an attribute or an output that the operator does not know.
  void check_complete() const;
  const std::vector<Type>& output_types() const { return output_types_; }
  const Traits& traits() const { return traits_; }

 private:
  std::size_t choice_index(std::string_view name, std::initializer_list<std::string_view> choices);

  const Node& node_;
  std::span<const Type> input_types_;
  std::span<const Type> declared_types_;
  SubgraphLowerer lower_subgraph_;
  const Graph* graph_;
  std::vector<std::string> known_attributes_;
  std::vector<Type> output_types_;
  Traits traits_;
};

}  // namespace samebit::ops
