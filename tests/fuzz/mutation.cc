// Changes a model in ways that keep it a well-formed file, so that the change reaches an operator.
#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <random>

#include "base/elements.h"
#include "base/memory.h"
#include "base/strides.h"
#include "formats/elements.h"
#include "formats/model/onnx.h"
#include "formats/model/onnx_writer.h"
#include "targets.h"

namespace samebit::fuzz {
namespace {

constexpr std::int64_t kMostElements = 4096;

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  void change(Graph& graph) {
    if (graph.nodes.empty()) {
      return;
    }
    Node& node = pick(graph.nodes);
    const ValueId input = node.inputs.empty() ? kNoValue : pick(node.inputs);
    const unsigned kind = below(16);
    if (kind < 5 && node.attributes.begin() != node.attributes.end()) {
      change_attribute(node);
    } else if (kind < 10 && input != kNoValue && graph.values[input].constant) {
      change_tensor(*graph.values[input].constant);
    } else if (kind < 12) {
      resize_alike(graph);
    } else if (kind == 12) {
      retype_alike(graph);
    } else if (kind == 13 && input != kNoValue && graph.values[input].constant) {
      if (std::erase(graph.inputs, input) == 0) {
        graph.inputs.push_back(input);
      }
    } else {
      rewire(graph, node);
    }
  }

  /// Takes an attribute from a node of the same operator, or else the whole graph, fed by this one.
  void borrow(Graph& graph, const Graph& other) {
    if (graph.nodes.empty() || other.nodes.empty() || graph.outputs.empty()) {
      return;
    }
    if (Node& node = pick(graph.nodes); node.op_type == other.nodes[0].op_type) {
      for (const auto& [name, value] : other.nodes[0].attributes) {
        node.attributes.set(name, value);
      }
      return;
    }
    const auto offset = static_cast<ValueId>(graph.values.size());
    const ValueId joint = other.inputs.empty() ? kNoValue : other.inputs[0];
    const ValueId source = pick(graph.outputs);
    const auto move = [&](ValueId& id) {
      if (id != kNoValue) {
        id = id == joint ? source : id + offset;
      }
    };
    for (GraphValue value : other.values) {
      value.name = "v" + std::to_string(graph.values.size()) + "'";
      graph.values.push_back(std::move(value));
    }
    for (Node node : other.nodes) {
      std::ranges::for_each(node.inputs, move);
      std::ranges::for_each(node.outputs, move);
      graph.nodes.push_back(std::move(node));
    }
    graph.outputs = other.outputs;
    std::ranges::for_each(graph.outputs, move);
  }

  unsigned below(std::size_t count) { return static_cast<unsigned>(random_() % count); }

 private:
  template <class Range>
  auto pick(Range& range) -> decltype(range[0]) {
    return range[below(range.size())];
  }

  std::int64_t integer(std::int64_t old) {
    const unsigned kind = below(4);
    if (kind == 0) {
      return static_cast<std::int64_t>(static_cast<std::uint64_t>(old) + below(5) - 2);
    }
    if (kind < 3) {
      return static_cast<std::int64_t>(below(kind == 1 ? 8 : 40)) - 3;
    }
    constexpr std::array<unsigned, 11> kPowers = {7, 8, 12, 16, 20, 30, 31, 32, 39, 62, 63};
    const std::uint64_t size = (std::uint64_t{1} << pick(kPowers)) - below(2);
    return static_cast<std::int64_t>(below(3) == 0 ? 0 - size : size);
  }

  float real(float old) {
    using Limits = std::numeric_limits<float>;
    const std::array<float, 10> choices = {old / 2,
                                           old * 2,
                                           static_cast<float>(integer(1)),
                                           0,
                                           1e-9F,
                                           1e20F,
                                           Limits::denorm_min(),
                                           Limits::max(),
                                           Limits::infinity(),
                                           Limits::quiet_NaN()};
    return below(4) == 0 ? -pick(choices) : pick(choices);
  }

  void change(std::int64_t& value) { value = integer(value); }
  void change(float& value) { value = real(value); }
  void change(Tensor& value) { change_tensor(value); }
  void change(Type& value) { value.element = any_type(); }
  void change(std::string& value) {
    constexpr std::string_view kLetters = "abij,->.*(|\\ 1";
    value.replace(below(value.size() + 1), below(3), below(3), pick(kLetters));
  }
  void change(Subgraph& value) {
    Graph body = *value;
    change(body);
    value = std::make_shared<const Graph>(std::move(body));
  }
  template <class Item>
  void change(std::vector<Item>& items) {
    const unsigned kind = below(8);
    if (items.empty() || kind == 0) {
      items.push_back(items.empty() ? Item() : Item(pick(items)));
    } else if (kind == 1) {
      items.resize(below(2) == 0 ? items.size() - 1 : 0);
    } else if (kind == 2) {
      change(items[0]);
      std::ranges::fill(items, Item(items[0]));
    } else {
      change(pick(items));
    }
  }

  void change_attribute(Node& node) {
    auto [name, value] =
        *(node.attributes.begin() + below(node.attributes.end() - node.attributes.begin()));
    std::visit([&](auto& content) { change(content); }, value);
    node.attributes.set(name, std::move(value));
    if (below(12) == 0) {
      node.attributes.erase(name);
    }
  }

  ElementType any_type() { return static_cast<ElementType>(1 + below(kElementTypeCount - 1)); }

  /// Repeats the old elements. An empty tensor may have dimensions of any size.
  static void reshape(Tensor& tensor, const Shape& shape) {
    if (shape.element_count() > kMostElements) {
      return;
    }
    Tensor result(tensor.type(), shape);
    for (std::int64_t index = 0; index < result.size(); ++index) {
      void* element = advance(result.data(), result.type(), index);
      if (tensor.size() > 0) {
        copy_elements(tensor.type(), advance(tensor.data(), tensor.type(), index % tensor.size()),
                      1, element);
      } else if (tensor.type() != ElementType::kString) {
        std::memset(element, 0, size_of(tensor.type()));
      }
    }
    tensor = result;
  }

  static void store(Tensor& tensor, std::int64_t index, double number, std::int64_t bits) {
    if (tensor.type() == ElementType::kString) {
      tensor.elements<std::string>()[index] = std::to_string(bits);
    } else if (formats::is_float(tensor.type())) {
      formats::store_float(tensor, index, number);
    } else {
      std::memcpy(advance(tensor.data(), tensor.type(), index), &bits, size_of(tensor.type()));
    }
  }

  void change_tensor(Tensor& tensor) {
    if (tensor.type() == ElementType::kUndefined) {
      tensor = Tensor::of<float>({}, {1});
    } else if (below(2) == 0 && tensor.size() > 0) {
      tensor = tensor.clone();
      Tensor parts = formats::split_complex(tensor);
      const std::int64_t first = below(parts.size());
      const float number = real(1);
      const std::int64_t bits = integer(1);
      for (std::int64_t index = below(4) == 0 ? 0 : first; index <= first; ++index) {
        store(parts, index, number, bits);
      }
    } else {
      Ints sizes(tensor.shape().begin(), tensor.shape().end());
      change(sizes);
      if (!sizes.empty() && below(6) == 0) {
        pick(sizes) = 0;
      }
      reshape(tensor, Shape(sizes));
    }
  }

  static std::vector<Tensor*> tensors_of(Graph& graph) {
    std::vector<Tensor*> tensors;
    for (GraphValue& value : graph.values) {
      if (value.constant) {
        tensors.push_back(&*value.constant);
      }
    }
    return tensors;
  }

  /// Changes one size wherever it appears, which often keeps the shapes in agreement.
  void resize_alike(Graph& graph) {
    const std::vector<Tensor*> tensors = tensors_of(graph);
    const Shape model = tensors.empty() ? Shape() : pick(tensors)->shape();
    if (model.rank() == 0) {
      return;
    }
    const std::int64_t old = model[below(model.rank())];
    const std::int64_t size = below(4) == 0 ? 0 : integer(old);
    for (Tensor* tensor : tensors) {
      Shape shape = tensor->shape();
      std::ranges::replace(shape, old, size);
      reshape(*tensor, shape);
    }
  }

  void retype_alike(Graph& graph) {
    const std::vector<Tensor*> tensors = tensors_of(graph);
    const ElementType old = tensors.empty() ? ElementType::kUndefined : pick(tensors)->type();
    const ElementType type = any_type();
    for (Tensor* tensor : tensors) {
      if (tensor->type() == old) {
        *tensor = Tensor(type, tensor->shape());
        Tensor parts = formats::split_complex(*tensor);
        for (std::int64_t index = 0; index < parts.size(); ++index) {
          store(parts, index, real(1), integer(1));
        }
      }
    }
  }

  void rewire(Graph& graph, Node& node) {
    const unsigned kind = below(6);
    const auto any = static_cast<ValueId>(below(graph.values.size() + 1)) - 1;
    if (kind == 0 && !node.inputs.empty()) {
      node.inputs.pop_back();
    } else if (kind < 3 && !node.inputs.empty()) {
      pick(node.inputs) = any;
    } else if (kind == 3) {
      node.inputs.push_back(any);
    } else if (kind == 4 && !node.outputs.empty()) {
      std::erase(graph.outputs, std::exchange(pick(node.outputs), kNoValue));
    } else {
      node.outputs.push_back(static_cast<ValueId>(graph.values.size()));
      graph.outputs.push_back(node.outputs.back());
      graph.values.emplace_back().name = "o" + std::to_string(node.outputs.back());
    }
  }

  std::mt19937 random_;
};

}  // namespace

std::string mutate_graph(std::string_view bytes, std::string_view other, unsigned seed) {
  try {
    Mutator mutator(seed);
    Model model = formats::parse_model(formats::SharedBytes{bytes});
    if (!other.empty()) {
      Model donor = formats::parse_model(formats::SharedBytes{other});
      mutator.borrow(model.graph, donor.graph);
      model.metadata.opsets.merge(donor.metadata.opsets);
    } else if (mutator.below(24) == 0) {
      model.metadata.opsets[""] = 1 + mutator.below(28);
    } else {
      do {
        mutator.change(model.graph);
      } while (mutator.below(3) == 0);
    }
    // What is declared would only refuse the change.
    for (GraphValue& value : model.graph.values) {
      if (value.constant || value.producer != kNoNode) {
        value.shape.reset();
        value.type = value.constant ? Type::tensor(value.constant->type()) : Type();
      }
    }
    return formats::serialize_model(model);
  } catch (const Error&) {
    return {};
  }
}

}  // namespace samebit::fuzz
