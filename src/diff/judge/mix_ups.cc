#include "diff/judge/mix_ups.h"

#include <algorithm>

#include "base/format.h"
#include "base/memory.h"
#include "diff/causes/inputs.h"
#include "diff/judge/search.h"
#include "formats/elements.h"
#include "numerics/cast.h"

namespace samebit::diagnose {
namespace {

/// What trying other inputs may cost.
constexpr std::uint64_t kInputGigabytes = 8;
/// Tensors whose elements are within this relative error are the same one.
constexpr double kSameTensor = 1e-3;

/// The lengths that are not 1.
std::vector<std::int64_t> long_axes(const Tensor& tensor) {
  std::vector<std::int64_t> lengths(tensor.shape().begin(), tensor.shape().end());
  std::erase(lengths, 1);
  return lengths;
}

const Tensor* tensor_in(const Values& values, const std::string& name) {
  const auto found = values.find(name);
  return found != values.end() && found->second.is_tensor() ? &found->second.tensor() : nullptr;
}

}  // namespace

std::vector<Finding> take_our_types_and_shapes(const Calculator& calculator, const Values& ours,
                                               Values& theirs) {
  std::vector<Finding> findings;
  for (const GraphValue& value : calculator.graph().values) {
    if (value.producer == kNoNode || tensor_in(ours, value.name) == nullptr ||
        tensor_in(theirs, value.name) == nullptr) {
      continue;
    }
    const Tensor& own = ours.at(value.name).tensor();
    Tensor& other = theirs.at(value.name).tensor();
    if (formats::is_float(own.type()) && formats::is_float(other.type())) {
      other = numerics::cast(aligned(other), own.type());
    }
    if (other.shape() == own.shape() || other.size() != own.size() || other.type() != own.type()) {
      continue;
    }
    const bool is_right = measure_gap(own, other.reshaped(own.shape())).relative < kSameTensor;
    if (is_right || long_axes(other).size() == 1 || long_axes(other) == long_axes(own)) {
      const std::string detail = message("The other side has {} as {} instead of {}. {}",
                                         quote(value.name), other.shape(), own.shape(),
                                         is_right ? "Its values are right, and in the right order."
                                                  : "It is compared in row-major order.");
      findings.push_back(
          shown_in(make_finding(calculator.site(value.producer), Cause::kOtherShape, detail),
                   value.producer, value.name, measure_gap(own, other)));
      other = other.reshaped(own.shape());
    }
  }
  return findings;
}

std::optional<Finding> find_other_inputs(const Comparison& comparison, const Inputs& inputs,
                                         const Values& theirs) {
  const Values given = by_name(inputs);
  const Segment segment = Segment::leading_to(theirs, given, comparison.calculator);
  const std::vector<InputMistake> mistakes = input_mistakes(inputs);
  if (mistakes.empty() || segment.is_random()) {
    return std::nullopt;
  }
  const Ruler ruler(segment.plain(), theirs);
  const double noise = segment.measure_noise(ruler).distance;
  const Goal goal = goal_of(segment, ruler, noise);
  if (goal.gap <= kFlipNoiseFactor * noise) {
    return std::nullopt;  // Many changes would flip what rounding flips.
  }
  const Budget budget(comparison.calculator, kInputGigabytes);
  const double unbeatable = 1e-4 * std::min(goal.gap, 1.0);
  const InputMistake* best = nullptr;
  double nearest = goal.gap;
  for (std::size_t index = 0; index < mistakes.size() && !budget.is_spent() && nearest > unbeatable;
       ++index) {
    comparison.progress(index, mistakes.size(), "trying other inputs");
    const double distance = goal.distance(segment.run({mistakes[index].make()}));
    if (distance <= goal.enough && (best == nullptr || distance < 0.8 * nearest)) {
      best = &mistakes[index];
      nearest = distance;
    }
  }
  if (best == nullptr) {
    return std::nullopt;
  }
  Finding finding = {best->input, "input", Cause::kInputMismatch,
                     message("The other side's numbers come out if {}.", best->how)};
  finding.faults.inputs = best->make();
  const Gap gap = measure_gap(given.at(best->input), finding.faults.inputs.at(best->input));
  return shown_in(std::move(finding), kNoNode, best->input, gap);
}

std::optional<Finding> find_swapped_output(const Site& site, const std::string& name,
                                           const Gap& gap, const Value& theirs,
                                           const Values& ours) {
  std::vector<std::string> others = site.output_names();
  const std::vector<std::string> outputs = site.graph->names_of(site.graph->outputs);
  if (std::ranges::count(outputs, name) != 0) {
    others.insert(others.end(), outputs.begin(), outputs.end());
  }
  for (const std::string& other : others) {
    if (other == name || tensor_in(ours, other) == nullptr) {
      continue;
    }
    if (const Gap rest = measure_gap(ours.at(other), theirs);
        rest.relative < kSameTensor && rest.rms < 1e-2 * gap.rms) {
      return make_finding(
          site, Cause::kSwappedOutputs,
          message("What the other side has for {} is {}.", quote(name), quote(other)));
    }
  }
  return std::nullopt;
}

}  // namespace samebit::diagnose
