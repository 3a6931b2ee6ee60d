#include "plan/numbering.h"

#include <string>
#include <type_traits>
#include <typeinfo>
#include <unordered_map>
#include <utility>
#include <variant>

#include "plan/stages.h"

namespace samebit {
namespace {

/// Longer lists, such as a forest's, are not worth comparing.
constexpr std::size_t kLongestList = 256;

/// A string of bytes that is equal for two nodes or constants only if they are interchangeable.
class Key {
 public:
  template <class Number>
    requires std::is_scalar_v<Number>
  void add(Number number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof(number));
  }

  void add(const std::string& text) {
    add(text.size());
    bytes_ += text;
  }

  template <class Item>
  void add(const std::vector<Item>& list) {
    add(list.size());
    if (list.size() > kLongestList) {
      add_identity(&list);
      return;
    }
    for (const Item& item : list) {
      add(item);
    }
  }

  void add_shape(const Tensor& tensor) {
    add(tensor.type());
    add(tensor.rank());
    for (const std::int64_t dimension : tensor.shape()) {
      add(dimension);
    }
  }

  void add(const Tensor& tensor) {
    add_shape(tensor);
    if (std::cmp_greater(tensor.size(), kLongestList) || tensor.type() == ElementType::kString) {
      add_identity(&tensor);
    } else if (tensor.size() > 0) {
      bytes_.append(static_cast<const char*>(tensor.data()), tensor.byte_size());
    }
  }

  void add(const Type& type) { add_identity(&type); }
  void add(const Subgraph& subgraph) { add_identity(&subgraph); }

  /// The key's number in `numbers`. A key that is new there gets the next one.
  std::uint32_t number_among(std::unordered_map<std::string, std::uint32_t>& numbers) && {
    return numbers.try_emplace(std::move(bytes_), numbers.size()).first->second;
  }

 private:
  void add_identity(const void* thing) { add(reinterpret_cast<std::uintptr_t>(thing)); }

  std::string bytes_;
};

/// All that decides what a node makes of its inputs.
Key class_of(const LoweredGraph& graph, NodeId id, bool is_shape_arithmetic) {
  const Node& node = graph.nodes[id];
  const ops::Operator& op = *graph.operations[id].op;
  Key key;
  key.add(is_shape_arithmetic);
  key.add(reinterpret_cast<std::uintptr_t>(&typeid(op)));
  key.add(node.domain);
  key.add(node.op_type);
  key.add(node.opset);
  key.add(node.outputs.size());
  for (const ValueId output : node.outputs) {
    key.add(output == kNoValue ? ElementType::kUndefined : graph.values[output].type.element);
  }
  for (const auto& [name, attribute] : node.attributes) {
    key.add(name);
    key.add(attribute.index());
    std::visit([&](const auto& content) { key.add(content); }, attribute);
  }
  return key;
}

void number_constants(Plan& plan, const std::vector<bool>& decides_shapes) {
  std::unordered_map<std::string, std::uint32_t> numbers;
  plan.outline_numbers.resize(plan.constants.size());
  for (std::size_t id = 0; id < plan.constants.size(); ++id) {
    if (plan.constants[id].is_none()) {
      continue;
    }
    Key key;
    key.add(static_cast<bool>(decides_shapes[id]));
    if (decides_shapes[id]) {
      key.add(plan.constants[id].tensor());
    } else {
      key.add_shape(plan.constants[id].tensor());
    }
    plan.outline_numbers[id] = std::move(key).number_among(numbers);
    if (plan.constant_outlines.size() < numbers.size()) {
      plan.constant_outlines.push_back(plan.constants[id]);
    }
  }
}

/// Copies the applications' inputs and outputs into one array of the stage, and points them there.
void gather_values(Stage& stage) {
  std::size_t count = 0;
  for (const Application& application : stage.applications) {
    count += application.inputs.size() + application.outputs.size();
  }
  std::vector<ValueId>& values = stage.application_values;
  values.reserve(count);
  for (Application& application : stage.applications) {
    for (std::span<const ValueId>* list : {&application.inputs, &application.outputs}) {
      values.insert(values.end(), list->begin(), list->end());
      *list = std::span(values).last(list->size());
    }
  }
}

}  // namespace

void number_outlines_and_nodes(Plan& plan) {
  const LoweredGraph& graph = *plan.graph;
  std::unordered_map<std::string, std::uint32_t> classes;
  std::vector<bool> decides_shapes(graph.values.size());
  for (Stage& stage : plan.stages) {
    if (stage.is_interpreted) {
      continue;
    }
    for (const PlannedStep& step : stage.steps) {
      for (const NodeId id : step.nodes) {
        stage.applications.push_back(
            {id, class_of(graph, id, step.is_shape_arithmetic).number_among(classes),
             graph.nodes[id].inputs, graph.nodes[id].outputs});
        for (const ValueId value : values_needed_to_bind(graph, id, step.is_shape_arithmetic)) {
          decides_shapes[value] = true;
        }
      }
    }
    gather_values(stage);
  }
  number_constants(plan, decides_shapes);
}

}  // namespace samebit
