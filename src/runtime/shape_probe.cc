#include "runtime/shape_probe.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/bends.h"
#include "base/job.h"
#include "base/memory.h"
#include "graph/node_bends.h"
#include "plan/constants.h"
#include "plan/evaluate.h"

namespace samebit {
namespace {

/// A probe neither reads nor computes a larger tensor.
constexpr std::int64_t kMostProbedElements = 1024;
/// Bounds the recursion through the nodes that compute one shape argument.
constexpr int kLongestShapeArithmetic = 100;

/// Free dimension `i` of `count` gets the size `first + step * i`, or with a negative step the same
/// sizes in reverse.
struct ProbeSizes {
  std::int64_t first;
  std::int64_t step;

  std::int64_t of(std::size_t index, std::size_t count) const {
    const auto place = static_cast<std::int64_t>(step < 0 ? count - 1 - index : index);
    return first + place * std::abs(step);
  }
};

/// Equal sizes suit inputs that must agree though their names differ, and distinct ones tell the
/// names apart. Most are multiples of 32, as image models want, and below the usual limit of 512
/// tokens. The extremes expose a size that is clamped, and the odd ones a size that is rounded.
constexpr auto kProbeSizes = std::to_array<ProbeSizes>(
    {{1, 0}, {7, 0}, {96, 0}, {480, 0}, {3 << 22, 0}, {3, 2}, {32, 32}, {224, -32}, {49'157, -97}});

/// The dimensions of a graph's inputs that have no size. Those that share a name are one.
class FreeDimensions {
 public:
  FreeDimensions(const Graph& graph, bool trusts_defaults) {
    std::unordered_map<std::string, std::size_t> numbers;
    for (const ValueId id : graph.inputs) {
      const GraphValue& value = graph.values[id];
      if (value.constant && trusts_defaults) {
        continue;
      }
      Input& input = inputs_.emplace_back(Input{id, {}});
      for (const Dimension& dimension : value.shape.value_or(std::vector<Dimension>())) {
        std::size_t number = names_.size();
        if (!dimension.size && !dimension.name.empty()) {
          number = numbers.try_emplace(dimension.name, number).first->second;
        }
        if (!dimension.size && number == names_.size()) {
          names_.push_back(dimension.name);
        }
        input.numbers.push_back(number);
      }
    }
  }

  struct Input {
    ValueId id;
    /// For each axis without a size, the number of its free dimension.
    std::vector<std::size_t> numbers;
  };

  const std::vector<Input>& inputs() const { return inputs_; }
  /// One for each free dimension, which may be empty.
  const std::vector<std::string>& names() const { return names_; }

  std::span<const ProbeSizes> probes() const {
    return std::span(kProbeSizes).first(names_.empty() ? 1 : kProbeSizes.size());
  }
  /// How many probes must agree. A single one may have met the only sizes that fit.
  std::size_t quorum() const { return names_.empty() ? 1 : 2; }

 private:
  std::vector<Input> inputs_;
  std::vector<std::string> names_;
};

/// What the probes of one graph share.
struct Probing {
  SharedConstants* constants = nullptr;
  /// If set, it hears of each shape rule that has succeeded, and of the bends that it noted.
  std::optional<FunctionRef<void(const Graph&, const Node&, const BendLog&)>> listener;
};

/// One pass over a graph or a branch. A node that fails, or has no shape rule, leaves its results
/// unknown, and so do the nodes that read those.
class Probe {
 public:
  Probe(const LoweredGraph& graph, const Probing& probing, const FreeDimensions& free,
        const ProbeSizes& sizes)
      : Probe(graph, probing) {
    for (const auto& [id, numbers] : free.inputs()) {
      const GraphValue& input = graph.values[id];
      slots_[id] = {};
      if (input.shape && input.type.is_tensor()) {
        Shape shape;
        for (std::size_t axis = 0; axis < numbers.size(); ++axis) {
          const std::int64_t probed = sizes.of(numbers[axis], free.names().size());
          shape.push_back((*input.shape)[axis].size.value_or(probed));
        }
        attempt([&] { set_shape(input, slots_[id], shape); });
      }
    }
    visit_nodes();
  }

  /// Null if it is unknown.
  const Shape* shape(ValueId id) const {
    return slots_[id].value.is_tensor() ? &slots_[id].value.tensor().shape() : nullptr;
  }

 private:
  struct Slot {
    enum class Elements : std::uint8_t { kUnknown, kNotYetSought, kKnown };

    /// None if the shape is unknown, and an outline unless the elements are known.
    Value value;
    Elements elements = Elements::kUnknown;
    /// In a branch, the value of the enclosing graph that this one stands for.
    ValueId outer = kNoValue;
  };

  Probe(const LoweredGraph& graph, const Probing& probing)
      : graph_(graph), probing_(probing), slots_(graph.values.size()) {
    for (ValueId id = 0; std::cmp_less(id, slots_.size()); ++id) {
      if (const Tensor* weight = weight_of(id)) {
        slots_[id] = {outline_of(*weight), Slot::Elements::kNotYetSought};
      }
    }
  }

  Probe(const LoweredSubgraph& branch, Probe& outer) : Probe(*branch.body, outer.probing_) {
    outer_ = &outer;
    for (std::size_t index = 0; index < branch.captures.size(); ++index) {
      const ValueId captured = branch.captures[index];
      slots_[graph_.captures[index]] = {outer.slots_[captured].value, Slot::Elements::kNotYetSought,
                                        captured};
    }
    visit_nodes();
  }

  static void attempt(FunctionRef<void()> work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::kCancelled) {
        throw;
      }
    }
  }

  static void set_shape(const GraphValue& value, Slot& slot, const Shape& shape) {
    slot.value = Tensor::borrow(value.type.element, shape, nullptr);
  }

  /// An initializer or a Constant node's `value`, whose elements may have moved to the constants.
  const Tensor* weight_of(ValueId id) const {
    const GraphValue& value = graph_.values[id];
    if (value.producer != kNoNode && graph_.nodes[value.producer].op_type == "Constant") {
      return graph_.nodes[value.producer].attributes.view<Tensor>("value");
    }
    return value.constant ? &*value.constant : nullptr;
  }

  void visit_nodes() {
    for (NodeId id = 0; std::cmp_less(id, graph_.nodes.size()); ++id) {
      check_stop();
      const Node& node = graph_.nodes[id];
      if (node.op_type == "Constant") {
        if (!node.attributes.contains("value")) {
          attempt([&] { compute(id); });
        }
      } else if (node.op_type == "If" && graph_.operations[id].subgraphs.size() == 2) {
        visit_branches(id);
      } else if (!graph_.operations[id].is_dynamic()) {
        attempt([&] { apply_shape_rule(id); });
      }
    }
  }

  std::vector<const Value*> operands_of(const Node& node) const {
    std::vector<const Value*> operands;
    operands.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) {
      operands.push_back(input == kNoValue ? nullptr : &slots_[input].value);
    }
    return operands;
  }

  void apply_shape_rule(NodeId id) {
    const Node& node = graph_.nodes[id];
    const auto has_shape = [&](ValueId input) {
      return input == kNoValue || shape(input) != nullptr;
    };
    const auto has_elements = [&](std::size_t index) { return seek(node.inputs[index], 0); };
    if (!std::ranges::all_of(node.inputs, has_shape) ||
        !std::ranges::all_of(graph_.operations[id].traits.shape_arguments, has_elements)) {
      return;
    }
    BendLog log;
    const std::vector<Shape> shapes = infer_shapes(graph_, id, operands_of(node));
    if (probing_.listener) {
      (*probing_.listener)(graph_, node, log);
    }
    for (std::size_t index = 0; index < shapes.size(); ++index) {
      if (const ValueId output = node.outputs[index]; output != kNoValue) {
        set_shape(graph_.values[output], slots_[output], shapes[index]);
        slots_[output].elements = Slot::Elements::kNotYetSought;
      }
    }
  }

  /// A result has a shape if all the branches that may be taken give it that one.
  void visit_branches(NodeId id) {
    const Node& node = graph_.nodes[id];
    std::span<const LoweredSubgraph> branches = graph_.operations[id].subgraphs;
    if (const ValueId condition = node.inputs[0];
        seek(condition, 0) && shape(condition)->element_count() == 1) {
      branches = branches.subspan(slots_[condition].value.tensor().elements<bool>()[0] ? 0 : 1, 1);
    }
    for (const LoweredSubgraph& branch : branches) {
      const Probe inner(branch, *this);
      for (std::size_t index = 0; index < node.outputs.size(); ++index) {
        const ValueId output = node.outputs[index];
        if (output == kNoValue || !graph_.values[output].type.is_tensor()) {
          continue;
        }
        const Shape* given = inner.shape(branch.body->outputs[index]);
        if (given != nullptr && &branch == branches.data()) {
          set_shape(graph_.values[output], slots_[output], *given);
        } else if (given == nullptr || shape(output) == nullptr || *shape(output) != *given) {
          slots_[output] = {};
        }
      }
    }
  }

  /// Finds the value's elements, unless they are many or depend on those of an input.
  bool seek(ValueId id, int depth) {
    Slot& slot = slots_[id];
    if (slot.elements == Slot::Elements::kNotYetSought) {
      slot.elements = Slot::Elements::kUnknown;
      if (is_small(id) && depth < kLongestShapeArithmetic) {
        attempt([&] { fetch(id, depth); });
      }
    }
    return slot.elements == Slot::Elements::kKnown;
  }

  bool is_small(ValueId id) const {
    return id == kNoValue ||
           (shape(id) != nullptr && shape(id)->element_count() <= kMostProbedElements);
  }

  void fetch(ValueId id, int depth) {
    if (const ValueId outer = slots_[id].outer; outer != kNoValue) {
      if (outer_->seek(outer, depth + 1)) {
        keep(id, outer_->slots_[outer].value);
      }
    } else if (const Tensor* weight = weight_of(id)) {
      const std::shared_ptr<Constant> moved =
          probing_.constants == nullptr ? nullptr : probing_.constants->find(graph_.values[id]);
      keep(id, aligned(moved ? moved->tensor() : *weight));
      if (moved) {
        moved->drop();
      }
    } else {
      const NodeId producer = graph_.values[id].producer;
      const Node& node = graph_.nodes[producer];
      const auto is_at_hand = [&](ValueId input) {
        return input == kNoValue || graph_.operations[producer].traits.reads_only_shapes ||
               seek(input, depth + 1);
      };
      if (std::ranges::all_of(node.outputs, [&](ValueId output) { return is_small(output); }) &&
          std::ranges::all_of(node.inputs, is_at_hand)) {
        compute(producer);
      }
    }
  }

  void compute(NodeId id) {
    BendLog unheard;  // The node's shape rule has had its say.
    const Node& node = graph_.nodes[id];
    ThreadTeam alone(1);
    LeafServices services(alone);
    std::vector<Value> results = evaluate(graph_, id, operands_of(node), services);
    for (std::size_t index = 0; index < results.size(); ++index) {
      if (node.outputs[index] != kNoValue) {
        keep(node.outputs[index], std::move(results[index]));
      }
    }
  }

  void keep(ValueId id, Value value) { slots_[id] = {std::move(value), Slot::Elements::kKnown}; }

  const LoweredGraph& graph_;
  const Probing& probing_;
  std::vector<Slot> slots_;
  Probe* outer_ = nullptr;
};

/// The shape that an output had in a probe that reached it.
struct Sighting {
  ProbeSizes sizes;
  Shape shape;
};

/// A size that never changed, or else the only free dimension that it always equalled.
Dimension common_dimension(std::span<const Sighting> sightings, std::size_t axis,
                           const std::vector<std::string>& names) {
  const std::int64_t first = sightings.front().shape[axis];
  if (std::ranges::all_of(sightings,
                          [&](const Sighting& seen) { return seen.shape[axis] == first; })) {
    return {.size = first};
  }
  std::vector<std::string> followed;
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (std::ranges::all_of(sightings, [&](const Sighting& seen) {
          return seen.shape[axis] == seen.sizes.of(index, names.size());
        })) {
      followed.push_back(names[index]);
    }
  }
  return {.name = followed.size() == 1 ? followed.front() : ""};
}

/// The declaration keeps its rank, its numbers, and the names for which no number was found.
void complete_shape(ValueInfo& output, std::span<const Sighting> sightings,
                    const std::vector<std::string>& names) {
  const std::size_t rank = output.shape ? output.shape->size() : sightings.front().shape.rank();
  if (std::ranges::any_of(sightings,
                          [&](const Sighting& seen) { return seen.shape.rank() != rank; })) {
    return;
  }
  if (!output.shape) {
    output.shape.emplace(rank);
  }
  for (std::size_t axis = 0; axis < rank; ++axis) {
    Dimension& declared = (*output.shape)[axis];
    Dimension found = common_dimension(sightings, axis, names);
    if (!declared.size && (found.size || declared.name.empty())) {
      declared = std::move(found);
    }
  }
}

}  // namespace

bool has_open_shape(const std::vector<ValueInfo>& values) {
  const auto is_open = [](const Dimension& dimension) { return !dimension.size; };
  return std::ranges::any_of(values, [&](const ValueInfo& value) {
    return value.type.is_tensor() && (!value.shape || std::ranges::any_of(*value.shape, is_open));
  });
}

std::vector<ValueInfo> infer_outputs(const LoweredGraph& graph, SharedConstants* constants,
                                     bool trusts_defaults) {
  const FreeDimensions free(graph, trusts_defaults);
  const Probing probing{.constants = constants};
  std::vector<std::vector<Sighting>> sightings(graph.outputs.size());
  for (const ProbeSizes& sizes : free.probes()) {
    const Probe probe(graph, probing, free, sizes);
    for (std::size_t index = 0; index < sightings.size(); ++index) {
      if (const Shape* shape = probe.shape(graph.outputs[index])) {
        sightings[index].push_back({sizes, *shape});
      }
    }
  }
  std::vector<ValueInfo> outputs = signature_of(graph).outputs;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (sightings[index].size() >= free.quorum()) {
      complete_shape(outputs[index], sightings[index], free.names());
    }
  }
  return outputs;
}

void note_bent_shapes(const LoweredGraph& graph) {
  struct Hearing {
    const Graph* graph;
    const Node* node;
    /// Those that every probe has heard, of the `probes` that got through the node.
    std::vector<std::string> sentences;
    std::size_t probes = 0;
  };
  std::vector<Hearing> hearings;
  std::unordered_map<const Node*, std::size_t> places;
  const auto hear = [&](const Graph& owner, const Node& node, const BendLog& log) {
    const auto [place, is_new] = places.try_emplace(&node, hearings.size());
    if (is_new) {
      hearings.push_back({&owner, &node, log.sentences()});
    }
    Hearing& hearing = hearings[place->second];
    ++hearing.probes;
    std::erase_if(hearing.sentences, [&](const std::string& sentence) {
      return std::ranges::count(log.sentences(), sentence) == 0;
    });
  };
  const FreeDimensions free(graph, /*trusts_defaults=*/true);
  Probing probing;
  probing.listener.emplace(hear);
  for (const ProbeSizes& sizes : free.probes()) {
    const Probe probe(graph, probing, free, sizes);
  }
  NodeBends bends;
  for (const Hearing& hearing : hearings) {
    for (const std::string& sentence : hearing.sentences) {
      if (hearing.probes >= free.quorum()) {
        bends.add(*hearing.graph, *hearing.node, sentence);
      }
    }
  }
  bends.report();
}

}  // namespace samebit
