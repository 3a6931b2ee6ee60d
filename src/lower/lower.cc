#include "lower/lower.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "base/bends.h"
#include "base/job.h"
#include "graph/node_bends.h"
#include "lower/blocked_layout.h"
#include "lower/integer_products.h"
#include "lower/parts.h"
#include "ops/core/left_out.h"
#include "ops/core/registry.h"

namespace samebit {
namespace {

/// skl2onnx casts floats to int64 for a OneHotEncoder, which would put a missing value into
/// category 0. The encoder truncates floats itself and knows NaN, so it reads what the Cast reads.
void let_encoders_see_nan(LoweredGraph& graph) {
  for (Node& node : graph.nodes) {
    if (node.op_type != "OneHotEncoder") {
      continue;
    }
    const GraphValue& categories = graph.values[node.inputs[0]];
    if (categories.producer == kNoNode || categories.type.element != ElementType::kInt64 ||
        graph.nodes[categories.producer].op_type != "Cast") {
      continue;
    }
    const ValueId numbers = graph.nodes[categories.producer].inputs[0];
    const ElementType type = graph.values[numbers].type.element;
    if (type == ElementType::kFloat32 || type == ElementType::kFloat64) {
      node.inputs[0] = numbers;
    }
  }
}

bool is_half(const Type& type) {
  return type.is_tensor() && kHalfTypes.contains(type.element);
}

Type widened(const Type& type) {
  return is_half(type) ? Type::tensor(ElementType::kFloat32) : type;
}

/// Whether the node's results are elements of its inputs, or zeros.
bool only_moves_elements(const Node& node) {
  static constexpr auto kMovers =
      std::to_array<std::string_view>({"CenterCropPad",  "Compress",
                                       "Concat",         "DepthToSpace",
                                       "DynamicSlice",   "Expand",
                                       "Flatten",        "Gather",
                                       "GatherElements", "GatherND",
                                       "Identity",       "MemcpyFromHost",
                                       "MemcpyToHost",   "Pad",
                                       "Reshape",        "ReverseSequence",
                                       "Scatter",        "ScatterElements",
                                       "ScatterND",      "Slice",
                                       "SpaceToDepth",   "Split",
                                       "Squeeze",        "TensorScatter",
                                       "Tile",           "Transpose",
                                       "Trilu",          "UnfoldTensor",
                                       "Unsqueeze"});
  return !has_foreign_domain(qualified_op_type(node)) &&
         std::ranges::count(kMovers, node.op_type) > 0 &&
         node.attributes.find<std::string>("reduction").value_or("none") == "none";
}

/// Before IR version 4, every initializer had to be listed among the inputs, in a subgraph too.
Subgraph without_initializers_as_inputs(Graph graph) {
  std::erase_if(graph.inputs, [&](ValueId id) { return graph.values[id].constant.has_value(); });
  return std::make_shared<const Graph>(std::move(graph));
}

/// For a domain that the model does not import: the version that ONNX Runtime assumes. Opset 29
/// would change what Gemm and HammingWindow mean.
int assumed_opset(const std::string& domain) {
  constexpr int kOnnx = 28;
  constexpr int kMachineLearning = 5;
  const int opset = domain.empty() ? kOnnx : (domain == "ai.onnx.ml" ? kMachineLearning : 1);
  note_bend("the domain {} is not imported, so version {} is assumed",
            quote(domain.empty() ? "ai.onnx" : domain), opset);
  return opset;
}

void collect_unknown(const Graph& graph, const ops::Registry& registry,
                     std::set<std::string>& names) {
  for (const Node& node : graph.nodes) {
    if (registry.find(node) == nullptr) {
      names.insert(qualified_op_type(node));
    }
    for (const auto& [name, body] : node.attributes.subgraphs()) {
      collect_unknown(*body, registry, names);
    }
  }
}

// A half-precision value has a float32 carrier, which is what nodes read and write. Casts
// join the two. Most of them are never run, since nobody asks for the value that they make.
class Lowerer {
 public:
  /// For a subgraph, the enclosing node gives the types of the inputs and the captures.
  Lowerer(const Graph& source, const ops::Registry& registry, const LoweringOptions& options,
          std::span<const Type> input_types, std::span<const Type> capture_types)
      : source_(source),
        registry_(registry),
        options_(options),
        carriers_(source.values.size()),
        is_output_(source.values.size()),
        is_stored_as_half_(source.values.size()) {
    graph_.values = source.values;
    graph_.inputs = source.inputs;
    graph_.outputs = source.outputs;
    for (const ValueId output : source.outputs) {
      is_output_[output] = true;
    }
    for (std::size_t index = 0; index < source.inputs.size(); ++index) {
      define_input(source.inputs[index], input_types[index]);
    }
    for (std::size_t index = 0; index < source.captures.size(); ++index) {
      const Type& type = capture_types[index];
      graph_.captures.push_back(
          declare(source.captures[index], type, options.keeps_nodes_apart ? type : widened(type)));
      complete(source.captures[index], graph_.captures.back());
    }
    for (ValueId id = 0; std::cmp_less(id, source.values.size()); ++id) {
      if (source.values[id].constant && !carriers_[id]) {
        define_input(id, Type::tensor(source.values[id].constant->type()));
      }
    }
  }

  /// `block_size` is that of com.microsoft.nchwc, which a graph shares with its subgraphs.
  LoweredGraph lower(std::int64_t block_size) && {
    block_size_ = block_size;
    NodeBends bends;
    for (current_ = 0; std::cmp_less(current_, source_.nodes.size()); ++current_) {
      check_stop();
      const Node& node = source_.nodes[current_];
      try {
        bends.listen(source_, node, [&] { lower_node(node); });
      } catch (const Error& error) {
        fail(error.code(), "{}: {}", describe_node(source_, node), error.what());
      }
    }
    bends.report();
    if (options_.keeps_nodes_apart) {
      graph_.source = &source_;
    } else {
      lower_integer_products(graph_, registry_);
      let_encoders_see_nan(graph_);
    }
    return std::move(graph_);
  }

 private:
  void define_input(ValueId id, const Type& type) {
    const GraphValue& value = source_.values[id];
    if (type.kind == Type::Kind::kUnknown && value.constant) {
      note_bend("input {} has no type, and takes that of its initializer", quote(value.name));
      define_input(id, Type::tensor(value.constant->type()));
      return;
    }
    if (type.kind == Type::Kind::kUnknown) {
      fail(ErrorCode::kInvalidModel, "input {} has no type", quote(value.name));
    }
    if (value.constant && type != Type::tensor(value.constant->type())) {
      fail(ErrorCode::kInvalidModel, "input {} is declared as {}, but its initializer is {}",
           quote(value.name), type, *value.constant);
    }
    complete(id, declare(id, type, type));
  }

  /// Gives a source value its type. Returns the value to write to, which has the type `written`.
  ValueId declare(ValueId id, const Type& type, const Type& written) {
    const Type& stated = source_.values[id].type;
    if (stated.is_tensor() && stated.element != ElementType::kUndefined && stated != type) {
      const std::string fault =
          message("{} is declared as {}, but is {}", quote(source_.values[id].name), stated, type);
      if (!is_constant(source_.values[id])) {
        fail(ErrorCode::kInvalidModel, "{}", fault);
      }
      note_bend("{}, and stays so", fault);
    }
    graph_.values[id].type = type;
    return written == type ? id : add_value(source_.values[id].name, written);
  }

  bool is_constant(const GraphValue& value) const {
    return value.constant ||
           (value.producer != kNoNode && source_.nodes[value.producer].op_type == "Constant");
  }

  /// Once `written` is defined, defines the source value and its carrier from it.
  void complete(ValueId id, ValueId written) {
    carriers_[id] = written;
    if (written != id) {
      add_cast(written, id);
    }
    if (options_.keeps_nodes_apart) {
      carriers_[id] = id;
    } else if (is_half(graph_.values[id].type) && (written == id || is_output_[id])) {
      carriers_[id] = add_carrier(id);  // A declared output is rounded for its other readers too.
      is_stored_as_half_[id] = true;
    }
  }

  ValueId add_carrier(ValueId half) {
    const ValueId carrier =
        add_value(source_.values[half].name, Type::tensor(ElementType::kFloat32));
    add_cast(half, carrier);
    return carrier;
  }

  /// Makes the node read the carriers of the source values that it names.
  void read_carriers(Node& node) {
    for (ValueId& input : node.inputs) {
      if (input != kNoValue && std::cmp_less(input, carriers_.size())) {
        input = options_.keeps_nodes_apart && is_half(graph_.values[input].type)
                    ? add_carrier(input)
                    : carriers_[input].value();
      }
    }
  }

  ValueId add_value(const std::string& name, const Type& type) {
    GraphValue& value = graph_.values.emplace_back();
    value.name = name;
    value.type = type;
    return static_cast<ValueId>(graph_.values.size() - 1);
  }

  void add_cast(ValueId from, ValueId to) {
    Node node{.op_type = "Cast", .opset = 21, .inputs = {from}, .outputs = {to}};
    node.attributes.set("to", static_cast<std::int64_t>(graph_.values[to].type.element));
    Operation operation;
    construct(node, {graph_.values[from].type}, {graph_.values[from].type}, operation);
    append(std::move(node), std::move(operation));
  }

  void append(Node node, Operation operation) {
    node.source = current_;
    append_node(graph_, std::move(node), std::move(operation));
  }

  void lower_node(const Node& source) {
    Node node = source;
    if (node.opset <= 0) {
      node.opset = assumed_opset(node.domain);
    }
    node.captures.clear();
    blocked_layout_.adapt(node, block_size_);
    if (!options_.quantizes_activations && node.domain == "com.microsoft" &&
        (node.op_type == "MatMulNBits" || node.op_type == "QMoE")) {
      node.attributes.erase("accuracy_level");
    }
    std::vector<Type> types = graph_.types_of(node.inputs);
    if (registry_.find(node)->expand != nullptr) {
      read_carriers(node);
      expand(node, types);
      return;
    }
    upgrade(node, types);

    // The declared types decide whether the node is valid and what its outputs are declared as.
    // The operator that runs is built for the carriers' types.
    Operation operation;
    subgraphs_.clear();
    const std::vector<Type> declared = construct(node, types, types, operation);
    std::vector<Type> written = declared;
    if (!operation.traits.takes_halves && std::ranges::any_of(types, is_half) &&
        !needs_no_carriers(node, types, operation.traits)) {
      read_carriers(node);
      std::vector<Type> carried;
      std::ranges::transform(types, std::back_inserter(carried), widened);
      written = construct(node, carried, types, operation);
    }
    for (const LoweredSubgraph& subgraph : operation.subgraphs) {
      node.captures.insert(node.captures.end(), subgraph.captures.begin(), subgraph.captures.end());
    }
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] != kNoValue) {
        node.outputs[index] = declare(node.outputs[index], declared[index], written[index]);
      }
    }
    const std::vector<ValueId> outputs = node.outputs;
    append(std::move(node), std::move(operation));
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (outputs[index] != kNoValue) {
        complete(source.outputs[index], outputs[index]);
      }
    }
  }

  /// Moving elements and rounding them give the same bits in either order. So a node that only
  /// moves them reads halves as they are, where that spares widening its whole first input: if its
  /// results are rounded anyway, or if it is a Gather from a table.
  bool needs_no_carriers(const Node& node, const std::vector<Type>& types,
                         const ops::Traits& traits) const {
    const ValueId data = node.input(0);
    if (data == kNoValue || std::cmp_greater_equal(data, source_.values.size())) {
      return false;
    }
    if (node.op_type == "Gather" && source_.values[data].constant) {
      return true;
    }
    if (!is_stored_as_half_[data]) {
      return false;
    }
    if (traits.reads_only_shapes) {
      return true;
    }
    const auto is_rounded = [&](ValueId output) {
      return output == kNoValue || is_output_[output];
    };
    const auto is_half_input = [&](std::size_t index) {
      return index < types.size() && is_half(types[index]);
    };
    // An input that stands for an old attribute has no half-precision form.
    return only_moves_elements(node) && std::ranges::all_of(node.outputs, is_rounded) &&
           std::ranges::none_of(traits.shape_arguments, is_half_input) &&
           graph_.types_of(node.inputs) == types;
  }

  void expand(Node& node, const std::vector<Type>& types) {
    node.source = current_;
    const auto no_subgraphs = &refuse_subgraph;
    ops::Setup setup(node, types, types, no_subgraphs);
    ops::Expansion expansion(graph_, node, setup);
    registry_.find(node)->expand(expansion);
    setup.check_complete();
    std::vector<ValueId> written = node.outputs;
    for (std::size_t index = 0; index < written.size(); ++index) {
      if (written[index] != kNoValue) {
        const Type& type = setup.output_types()[index];
        written[index] = declare(written[index], type, widened(type));
      }
    }
    if (std::ranges::count(written, kNoValue) == std::ssize(written)) {
      return;
    }
    append_parts(graph_, registry_, node, std::move(expansion).finish(written));
    for (std::size_t index = 0; index < written.size(); ++index) {
      if (written[index] != kNoValue) {
        complete(node.outputs[index], written[index]);
      }
    }
  }

  void upgrade(Node& node, std::vector<Type>& types) {
    const auto& rewrite = registry_.find(node)->upgrade;
    if (rewrite == nullptr) {
      return;
    }
    ops::Upgrade changes(node, types);
    rewrite(changes);
    types.resize(node.inputs.size());
    for (const ops::Upgrade::NewInput& input : changes.new_inputs()) {
      if (node.input(input.index) != kNoValue) {
        fail(ErrorCode::kInvalidModel, "input {} is given as an attribute too", input.index);
      }
      node.inputs.resize(std::max(node.inputs.size(), input.index + 1), kNoValue);
      node.inputs[input.index] = add_value("attribute", Type::tensor(input.tensor.type()));
      graph_.values.back().constant = input.tensor;
      types.resize(node.inputs.size());
      types[input.index] = Type::tensor(input.type);
    }
  }

  /// Builds the node's operator into `operation`, and returns the types of its outputs.
  std::vector<Type> construct(const Node& node, const std::vector<Type>& types,
                              const std::vector<Type>& declared_types, Operation& operation) {
    const auto lower_once = [&](std::string_view name, std::span<const Type> input_types) {
      const auto [entry, is_new] = subgraphs_.try_emplace(std::string(name));
      if (is_new) {
        entry->second = lower_subgraph(name, input_types, operation);
      }
      return entry->second;
    };
    ops::Setup setup(node, types, declared_types, lower_once, &graph_);
    operation.op = registry_.find(node)->create(setup);
    setup.check_complete();
    operation.traits = setup.traits();
    return setup.output_types();
  }

  ops::SubgraphInfo lower_subgraph(std::string_view name, std::span<const Type> input_types,
                                   Operation& operation) {
    const Node& node = source_.nodes[current_];
    const Subgraph original = node.attributes.find<Subgraph>(name).value();
    Subgraph body = original;
    if (body->inputs.size() > input_types.size()) {
      body = without_initializers_as_inputs(*body);
    }
    if (body->inputs.size() != input_types.size()) {
      fail(ErrorCode::kInvalidModel, "{} has {} inputs, but is given {}", quote(name),
           body->inputs.size(), input_types.size());
    }
    std::map<std::string_view, ValueId> outer_values;
    for (const ValueId capture : node.captures) {
      outer_values[source_.values[capture].name] = capture;
    }
    LoweredSubgraph subgraph;
    std::vector<Type> capture_types;
    for (const ValueId capture : body->captures) {
      const ValueId outer = outer_values.at(body->values[capture].name);
      capture_types.push_back(graph_.values[outer].type);
      subgraph.captures.push_back(carriers_[outer].value());
    }
    subgraph.body = std::make_shared<LoweredGraph>(
        Lowerer(*body, registry_, options_, input_types, capture_types).lower(block_size_));
    subgraph.body->source = options_.keeps_nodes_apart ? original.get() : nullptr;
    ops::SubgraphInfo info{operation.subgraphs.size(),
                           subgraph.body->types_of(subgraph.body->outputs)};
    operation.subgraphs.push_back(std::move(subgraph));
    return info;
  }

  const Graph& source_;
  const ops::Registry& registry_;
  const LoweringOptions& options_;
  LoweredGraph graph_;
  /// For each source value that is defined so far, the value that nodes read.
  std::vector<std::optional<ValueId>> carriers_;
  std::vector<bool> is_output_;
  /// Whether the carrier is made from the source value, and not the other way round.
  std::vector<bool> is_stored_as_half_;
  NodeId current_ = kNoNode;
  BlockedLayout blocked_layout_{source_};
  std::int64_t block_size_ = 0;
  /// The subgraphs of the current node that are lowered so far, by attribute name.
  std::map<std::string, ops::SubgraphInfo> subgraphs_;
};

}  // namespace

bool has_foreign_domain(std::string_view qualified_op_type) {
  const std::size_t dot = qualified_op_type.rfind('.');
  const std::string_view domain = qualified_op_type.substr(0, dot);
  return dot != std::string_view::npos && domain != "ai.onnx.ml" && domain != "com.microsoft" &&
         domain != "com.microsoft.nchwc" && !domain.starts_with("ai.onnx.preview");
}

LoweredGraph lower(const Graph& source, const ops::Registry& registry,
                   const LoweringOptions& options) {
  std::vector<std::string> unknown = unknown_operators(source, registry);
  if (!unknown.empty()) {
    const auto user = std::ranges::find_if(
        source.nodes, [&](const Node& node) { return registry.find(node) == nullptr; });
    std::string explanation = ops::explain_left_out(unknown);
    if (std::ranges::any_of(unknown, has_foreign_domain)) {
      explanation.insert(0,
                         "; a custom operator needs its library, from --custom-ops or "
                         "register_custom_ops_library");
    }
    std::ranges::transform(unknown, unknown.begin(), quote);
    throw UnknownOperatorError(message(
        "{}unknown operator{} {}{}",
        user == source.nodes.end() ? "in a subgraph: " : describe_node(source, *user) + ": ",
        unknown.size() == 1 ? "" : "s", join(unknown), explanation));
  }
  return Lowerer(source, registry, options, source.types_of(source.inputs), {})
      .lower(infer_block_size(source));
}

std::vector<std::string> unknown_operators(const Graph& graph, const ops::Registry& registry) {
  std::set<std::string> names;
  collect_unknown(graph, registry, names);
  return {names.begin(), names.end()};
}

std::vector<bool> needed_nodes(const Graph& graph, std::span<const ValueId> wanted) {
  std::vector<bool> needed(graph.nodes.size());
  const auto need = [&](ValueId value) {
    if (const NodeId producer = graph.values[value].producer; producer != kNoNode) {
      needed[producer] = true;
    }
  };
  std::ranges::for_each(wanted, need);
  for (std::size_t node = graph.nodes.size(); node-- > 0;) {
    if (needed[node]) {
      std::ranges::for_each(graph.nodes[node].reads(), need);
    }
  }
  return needed;
}

}  // namespace samebit
