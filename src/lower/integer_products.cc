#include "lower/integer_products.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "base/memory.h"
#include "lower/parts.h"
#include "numerics/cast.h"
#include "ops/linear/matmul.h"
#include "ops/quantized/quantize.h"
#include "ops/quantized/scaled_product.h"

namespace samebit {
namespace {

using ops::Quantized;

bool is(const Node& node, std::string_view op_type) {
  return node.domain.empty() && node.op_type == op_type;
}

/// The operands and attributes of a DequantizeLinear node.
struct Dequantization {
  Quantized operands;
  std::int64_t axis;
  bool is_blocked;
};

/// Finds dequantized operands, and their scales and biases, among the nodes appended so far.
class Finder {
 public:
  explicit Finder(const LoweredGraph& graph) : graph_(graph), is_fed_(graph.values.size()) {
    for (const ValueId input : graph.inputs) {
      is_fed_[input] = true;
    }
  }

  /// Absent unless DequantizeLinear makes the value from one of these types.
  std::optional<Dequantization> dequantization(ValueId value, TypeSet types) const {
    const NodeId id = value == kNoValue ? kNoNode : graph_.values[value].producer;
    const auto* op = id == kNoNode ? nullptr : graph_.operator_as<ops::DequantizeLinear>(id);
    if (op == nullptr) {
      return std::nullopt;
    }
    const Node& node = graph_.nodes[id];
    if (!types.contains(type(node.inputs[0])) || type(node.inputs[1]) != ElementType::kFloat32) {
      return std::nullopt;
    }
    return Dequantization{
        {node.inputs[0], node.inputs[1], node.input(2)}, op->axis(), op->block_size() != 0};
  }

  bool has_one_scale(const Dequantization& operand) const {
    const std::optional<Shape> scale = shape(operand.operands.scale);
    return scale && scale->rank() <= 1 && scale->element_count() == 1;
  }

  /// Whether the scales, if there are several, lie along `axis`. `rank` is the operand's rank,
  /// where the node that reads it allows only one.
  bool varies_only_along(const Dequantization& operand, std::int64_t axis,
                         std::optional<std::int64_t> rank = std::nullopt) const {
    if (has_one_scale(operand)) {
      return true;
    }
    if (const std::optional<Shape> known = shape(operand.operands.value)) {
      rank = static_cast<std::int64_t>(known->rank());
    }
    if (operand.is_blocked || (rank && *rank < 2)) {
      return false;
    }
    if (!rank) {
      // The last axis may be the only one, which is summed.
      return operand.axis == axis && axis != -1;
    }
    return operand.axis == axis || operand.axis == (axis < 0 ? axis + *rank : axis - *rank);
  }

  /// The integers of a bias that can join the sum, or else kNoValue.
  ValueId integer_bias(ValueId bias, const Quantized& a, const Quantized& b) const {
    const std::optional<Dequantization> found = dequantization(bias, {ElementType::kInt32});
    if (!found || !is_zero(found->operands.zero_point)) {
      return kNoValue;
    }
    const std::optional<Shape> bias_shape = shape(found->operands.value);
    const bool is_vector = bias_shape && bias_shape->rank() == 1 && !found->is_blocked &&
                           (found->axis == 0 || found->axis == -1);
    const std::vector<float> own = numbers(found->operands.scale);
    const std::vector<float> left = numbers(a.scale);
    const std::vector<float> right = numbers(b.scale);
    if (own.empty() || left.size() != 1 || right.empty() ||
        (own.size() > 1 && !(is_vector && std::cmp_equal(own.size(), bias_shape->back()))) ||
        (own.size() > 1 && right.size() > 1 && own.size() != right.size())) {
      return kNoValue;
    }
    for (std::size_t index = 0; index < std::max(own.size(), right.size()); ++index) {
      if (own[index % own.size()] != left[0] * right[index % right.size()]) {
        return kNoValue;
      }
    }
    return found->operands.value;
  }

 private:
  ElementType type(ValueId value) const { return graph_.values[value].type.element; }

  const Node* producer(ValueId value) const {
    const NodeId id = graph_.values[value].producer;
    return id == kNoNode ? nullptr : &graph_.nodes[id];
  }

  /// An initializer that a run cannot replace, or a Constant node's tensor.
  std::optional<Tensor> weight(ValueId value) const {
    if (const Node* node = producer(value)) {
      return is(*node, "Constant") ? node->attributes.find<Tensor>("value") : std::nullopt;
    }
    const bool is_fed = std::cmp_less(value, is_fed_.size()) && is_fed_[value];
    return is_fed ? std::nullopt : graph_.values[value].constant;
  }

  /// The value that reaches this one through Identity nodes, and Casts that change no number.
  ValueId origin(ValueId value) const {
    for (const Node* node = producer(value); node != nullptr; node = producer(value)) {
      const bool is_exact_cast =
          is(*node, "Cast") &&
          (type(node->inputs[0]) == type(value) ||
           (kHalfTypes.contains(type(node->inputs[0])) && type(value) == ElementType::kFloat32));
      if (!is_exact_cast && !is(*node, "Identity")) {
        break;
      }
      value = node->inputs[0];
    }
    return value;
  }

  std::optional<Shape> shape(ValueId value) const {
    value = origin(value);
    if (const NodeId id = graph_.values[value].producer; id != kNoNode) {
      const Node& node = graph_.nodes[id];
      if (is(node, "DynamicQuantizeLinear") && value != node.outputs[0]) {
        return Shape();
      }
      if (graph_.operator_as<ops::QuantizeLinear>(id) != nullptr) {
        value = origin(node.inputs[0]);
      }
    }
    const std::optional<Tensor> tensor = weight(value);
    return tensor ? std::optional(tensor->shape()) : std::nullopt;
  }

  /// Empty unless the value is a weight.
  std::vector<float> numbers(ValueId value) const {
    const std::optional<Tensor> tensor = weight(origin(value));
    if (!tensor) {
      return {};
    }
    const Tensor floats = numerics::cast(aligned(*tensor), ElementType::kFloat32);
    return {floats.elements<float>().begin(), floats.elements<float>().end()};
  }

  bool is_zero(ValueId zero_point) const {
    if (zero_point == kNoValue) {
      return true;
    }
    const std::vector<float> points = numbers(zero_point);
    return !points.empty() && std::ranges::all_of(points, [](float point) { return point == 0; });
  }

  const LoweredGraph& graph_;
  std::vector<bool> is_fed_;
};

bool add_gemm_parts(ops::PartBuilder& parts, const Finder& finder, const ops::Gemm& gemm,
                    const Dequantization& a, const Dequantization& b) {
  const auto rank = gemm.takes_any_rank() ? std::nullopt : std::optional<std::int64_t>(2);
  if (!finder.varies_only_along(a, gemm.transposes_a() ? -1 : -2, rank) ||
      !finder.varies_only_along(b, gemm.transposes_b() ? 0 : 1, 2)) {
    return false;
  }
  const ValueId c = gemm.beta() == 0 ? kNoValue : parts.input(2);
  const ValueId joined =
      gemm.alpha() == gemm.beta() ? finder.integer_bias(c, a.operands, b.operands) : kNoValue;
  ValueId addend = joined == kNoValue ? c : kNoValue;
  if (addend != kNoValue && gemm.beta() != 1) {
    addend = parts.add("Mul", {addend, parts.scalar(gemm.beta(), addend)});
  }
  ops::add_scaled_matmul(parts, a.operands, b.operands,
                         {.is_gemm = true,
                          .takes_any_rank = gemm.takes_any_rank(),
                          .transposes_a = gemm.transposes_a(),
                          .transposes_b = gemm.transposes_b(),
                          .alpha = gemm.alpha(),
                          .bias = {joined, addend}});
  return true;
}

/// Returns false, having added nothing, unless rule 8 makes the node an integer product.
bool add_parts(ops::PartBuilder& parts, const Finder& finder, const Node& node,
               const ops::Operator& op) {
  if (!is(node, "MatMul") && !is(node, "Gemm") && !is(node, "Conv")) {
    return false;
  }
  const std::optional<Dequantization> a = finder.dequantization(node.inputs[0], kByteTypes);
  const std::optional<Dequantization> b = finder.dequantization(node.inputs[1], kByteTypes);
  if (!a || !b || node.output(0) == kNoValue) {
    return false;
  }
  if (const auto* gemm = dynamic_cast<const ops::Gemm*>(&op)) {
    return add_gemm_parts(parts, finder, *gemm, *a, *b);
  }
  if (is(node, "MatMul") && finder.varies_only_along(*a, -2) && finder.varies_only_along(*b, -1)) {
    ops::add_scaled_matmul(parts, a->operands, b->operands, {});
    return true;
  }
  if (is(node, "Conv") && finder.has_one_scale(*a) && finder.varies_only_along(*b, 0)) {
    const ValueId joined = finder.integer_bias(node.input(2), a->operands, b->operands);
    ops::add_scaled_conv(parts, a->operands, b->operands,
                         {joined, joined == kNoValue ? node.input(2) : kNoValue}, node.attributes);
    return true;
  }
  return false;
}

}  // namespace

void lower_integer_products(LoweredGraph& graph, const ops::Registry& registry) {
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  std::vector<Operation> operations = std::exchange(graph.operations, {});
  const Finder finder(graph);
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    Node& node = nodes[index];
    ops::PartBuilder parts(graph, node);
    if (add_parts(parts, finder, node, *operations[index].op)) {
      append_parts(graph, registry, node, std::move(parts).finish(node.outputs[0]));
    } else {
      append_node(graph, std::move(node), std::move(operations[index]));
    }
  }
}

}  // namespace samebit
