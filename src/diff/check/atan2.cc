#include "diff/check/atan2.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "base/memory.h"
#include "formats/elements.h"
#include "numerics/cast.h"

namespace samebit::diagnose {
namespace {

/// Where one runtime has a y of 0, another has a rounding error of either sign. So the jump moves
/// to this angle below the negative x axis. Angles in between come out just above +π.
constexpr double kAngleOfJump = 0x1p-12;

/// A divisor just above 0 in place of either zero gives 0 at the origin, and y's sign on its axis.
double least_divisor(ElementType type) {
  return type == ElementType::kFloat16 ? 0x1p-24 : 0x1p-126;
}

bool is_constant_zero(const Graph& graph, ValueId id) {
  for (const char* cast : {"Cast", "CastLike"}) {
    if (const Node* node = producer_of(graph, id, cast)) {
      return is_constant_zero(graph, node->input(0));
    }
  }
  const std::optional<Tensor> constant = find_constant(graph, id);
  return constant && constant->size() == 1 && formats::number_at(aligned(*constant), 0) == 0;
}

}  // namespace

std::optional<Atan2> find_atan2(const Site& site) {
  const Graph& graph = *site.graph;
  if (!site.is("Greater") || !is_constant_zero(graph, site.node->input(1))) {
    return std::nullopt;
  }
  for (const Node* choice : readers_of(graph, site.node->output(0))) {
    const Node* raised =
        choice->op_type == "Where" ? producer_of(graph, choice->input(1), "Add") : nullptr;
    for (const ValueId term : raised == nullptr ? std::vector<ValueId>() : raised->inputs) {
      const Node* angle = producer_of(graph, term, "Atan");
      const Node* slope = angle == nullptr ? nullptr : producer_of(graph, angle->input(0), "Div");
      if (slope != nullptr && slope->input(0) == site.node->input(0)) {
        return Atan2{slope, angle, choice};
      }
    }
  }
  return std::nullopt;
}

std::optional<Faults> replay_atan2_repair(const Site& site, const Values& run,
                                          const Calculator& calculator) {
  const Node& slope = *find_atan2(site).value().slope;
  const std::vector<std::string> names = site.graph->names_of(
      std::array{slope.input(0), slope.input(1), slope.output(0), site.node->output(0)});
  if (!run.contains(names[0]) || !run.contains(names[1])) {
    return std::nullopt;
  }
  const Value& y = run.at(names[0]);
  const Value& x = run.at(names[1]);
  const auto scalar = [&](double number) {
    return numerics::cast(Tensor::of<double>({}, {number}), x.tensor().type());
  };
  const Value least = scalar(least_divisor(x.tensor().type()));
  const Value divisor =
      calculator.apply("Where", {calculator.apply("Equal", {x, scalar(0)}), least, x});
  const Value is_upper =
      calculator.apply("Greater", {y, calculator.apply("Mul", {x, scalar(kAngleOfJump)})});
  return Faults{.patches = {{names[0], {}, y},
                            {names[1], {}, x},
                            {names[2], {}, calculator.apply("Div", {y, divisor})},
                            {names[3], {}, is_upper}}};
}

void repair_atan2(const Site& site, Editor& editor) {
  const std::optional<Atan2> found = find_atan2(site);
  if (!found) {
    fail(ErrorCode::kInvalidArgument, "node {} is not the `y > 0` of an atan2", quote(site.name()));
  }
  const auto [slope, angle, choice] = *found;
  const ElementType type = editor.type_of(slope->input(1));
  const std::string y = editor.name_of(slope->input(0));
  const std::string x = editor.name_of(slope->input(1));
  const std::string is_zero = editor.add("Equal", {x, editor.scalar(0, type)});
  // These are new nodes, since the old ones may have other readers.
  editor.spec(*angle).inputs[0] = editor.add(
      "Div", {y, editor.add("Where", {is_zero, editor.scalar(least_divisor(type), type), x})});
  editor.spec(*choice).inputs[0] =
      editor.add("Greater", {y, editor.add("Mul", {x, editor.scalar(kAngleOfJump, type)})});
  for (const Node* old : {slope, site.node}) {
    if (readers_of(*site.graph, old->output(0)).size() == 1 &&
        std::ranges::count(site.graph->outputs, old->output(0)) == 0) {
      editor.remove(*old);
    }
  }
}

}  // namespace samebit::diagnose
