#include "fuse/row_selection.h"

#include <algorithm>
#include <set>

#include "base/memory.h"
#include "fuse/program.h"
#include "ops/core/axes.h"
#include "ops/normalization/normalization.h"
#include "ops/reduce/reduce.h"

namespace samebit {
namespace {

/// More than the end of a transformer has. It keeps the search of a deep network short.
constexpr int kMostNodesOnTheWay = 64;

/// The integer in a constant of one element.
std::optional<Index> lone_integer(const Claimer& claimer, ValueId value) {
  const Tensor* outline = claimer.index().outline(value);
  if (outline == nullptr || outline->size() != 1) {
    return std::nullopt;
  }
  return ops::to_integers(aligned(*claimer.index().constant(value)))[0];
}

/// Whether each row of the node's results depends only on that row of its inputs.
bool keeps_rows_apart(const Claimer& claimer, NodeId id) {
  const Node& node = claimer.node(id);
  if (claimer.is(id, "MatMul")) {
    const Tensor* weights = claimer.index().outline(node.inputs[1]);
    return weights != nullptr && weights->rank() == 2;
  }
  if (const auto* normalization = claimer.float_operator<ops::RowNormalization>(id)) {
    return normalization->axis() == -1;
  }
  if (const auto* reduce = claimer.float_operator<ops::Reduce>(id)) {
    return reduce->keeps_dimensions() && lone_integer(claimer, node.input(1)) == -1;
  }
  return claimer.float_operator<ops::SkipNormalization>(id) != nullptr ||
         !program_of(claimer, id).empty();
}

}  // namespace

std::optional<RowSelection> RowSelection::at(const Claimer& claimer, NodeId id) {
  const Node& node = claimer.node(id);
  std::optional<Index> axis;
  if (claimer.is(id, "Gather")) {
    axis = node.attributes.find<std::int64_t>("axis").value_or(0);
  } else if (claimer.is(id, "Slice") || claimer.is(id, "DynamicSlice")) {
    axis = lone_integer(claimer, node.input(3));
  }
  const std::optional<Index> position = axis ? lone_integer(claimer, node.input(1)) : std::nullopt;
  if (!axis || !position) {
    return std::nullopt;
  }
  RowSelection selection;
  selection.node_ = id;
  selection.input_ = node.inputs[0];
  selection.output_ = node.outputs[0];
  selection.axis_ = *axis;
  selection.position_ = *position;
  return selection;
}

std::optional<RowSelection> RowSelection::find(const Claimer& claimer, ValueId value) {
  const GraphIndex& index = claimer.index();
  // Readers are met in graph order, so the selection must be the only one that is left.
  std::set<NodeId> readers(index.readers(value).begin(), index.readers(value).end());
  for (int passed = 0; passed < kMostNodesOnTheWay && !readers.empty(); ++passed) {
    const NodeId id = readers.extract(readers.begin()).value();
    if (id == kNoNode) {
      break;
    }
    if (index.graph().operations[id].traits.reads_only_shapes) {
      continue;
    }
    if (std::optional<RowSelection> selection = readers.empty() ? at(claimer, id) : std::nullopt) {
      selection->passes_other_nodes_ = selection->input_ != value;
      return selection;
    }
    if (!keeps_rows_apart(claimer, id)) {
      break;
    }
    for (const ValueId output : claimer.node(id).outputs) {
      if (output != kNoValue) {
        readers.insert(index.readers(output).begin(), index.readers(output).end());
      }
    }
  }
  return std::nullopt;
}

std::optional<Index> RowSelection::row_of(Binder& binder, const Shape& shape) const {
  if (shape.rank() < 2 || shape[shape.rank() - 2] < 2 || !binder.look_ahead(node_)) {
    return std::nullopt;
  }
  const Index rows = shape[shape.rank() - 2];
  const Shape& input = binder.shape(input_);
  const Index row = position_ < 0 ? position_ + rows : position_;
  const bool picks_one_row = (axis_ == -2 || axis_ == static_cast<Index>(input.rank()) - 2) &&
                             row >= 0 && row < rows &&
                             binder.shape(output_).element_count() == input.element_count() / rows;
  return picks_one_row ? std::optional(row) : std::nullopt;
}

}  // namespace samebit
