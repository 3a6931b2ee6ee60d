#include "diff/report/sentences.h"

#include <algorithm>
#include <cmath>

#include "base/format.h"
#include "diff/report/remedies.h"

namespace samebit::diagnose {
namespace {

constexpr std::size_t kChangesShown = 3;

std::vector<std::vector<const Finding*>> by_cause(const std::vector<Finding>& findings,
                                                  FunctionRef<bool(const Finding&)> is_wanted) {
  std::vector<std::vector<const Finding*>> lists;
  for (const Finding& finding : findings) {
    if (is_wanted(finding)) {
      const auto list =
          std::ranges::find(lists, finding.cause, [](const auto& x) { return x[0]->cause; });
      (list == lists.end() ? lists.emplace_back() : *list).push_back(&finding);
    }
  }
  return lists;
}

/// Such as "int8-saturation at 2 nodes, tie-order at 1 node".
std::string count_causes(const std::vector<std::vector<const Finding*>>& lists) {
  std::vector<std::string> parts;
  for (const std::vector<const Finding*>& list : lists) {
    parts.push_back(message("{} at {}", name_of(list[0]->cause),
                            show_count(list.size(), list[0]->op == "input" ? "input" : "node")));
  }
  return join(parts);
}

/// If no finding matters, they are all that there is to tell.
bool is_main(const Finding& finding, const Diagnosis& diagnosis) {
  return finding.matters || !diagnosis.findings.front().matters;
}

std::string output_label(const OutputEffect& output, const Diagnosis& diagnosis) {
  return message("{}{}", quote(output.name),
                 diagnosis.samples > 1 ? message(" of sample {}", output.sample) : "");
}

std::string describe_change(const OutputEffect& output, const Diagnosis& diagnosis) {
  const std::string label = output_label(output, diagnosis);
  if (!output.gap.mismatch.empty()) {
    return message("Output {} has changed: {}.", label, output.gap.mismatch);
  }
  if (output.changes.empty() || (!output.has_classes && output.beyond > 0)) {
    return message("In output {}, {} of {} elements are beyond the tolerance, {}.", label,
                   output.beyond, output.gap.count,
                   std::isinf(output.gap.absolute)
                       ? "with a NaN or an infinity on one side"
                       : message("by up to {:.3g}", output.gap.absolute));
  }
  const auto& [row, ours, theirs] = output.changes.front();
  const std::size_t more = output.changes.size() - 1;
  return message("In output {}, {} {} became {}{}{}.", label,
                 output.has_classes ? "class" : "the top element", ours,
                 output.has_classes ? "class " + theirs : theirs,
                 row > 0 || more > 0 ? message(" in row {}", row) : "",
                 more > 0 ? message(", and {} changed too", show_count(more, "other row")) : "");
}

/// Rounded down, so that it promises no more than was measured.
int percent(double share) {
  return static_cast<int>(share * 100 + 0.01);
}

}  // namespace

bool agrees(const Diagnosis& diagnosis) {
  return diagnosis.findings.empty() && diagnosis.unjudged.empty() &&
         std::ranges::none_of(diagnosis.outputs, &OutputEffect::is_random);
}

std::vector<std::string> changes_in(const Diagnosis& diagnosis) {
  std::vector<const OutputEffect*> changed;
  for (const OutputEffect& output : diagnosis.outputs) {
    if (!output.agrees()) {
      changed.push_back(&output);
    }
  }
  std::ranges::stable_sort(
      changed, {}, [](const OutputEffect* x) { return !x->has_classes || x->changes.empty(); });
  std::vector<std::string> lines;
  for (std::size_t index = 0; index < std::min(changed.size(), kChangesShown); ++index) {
    lines.push_back(describe_change(*changed[index], diagnosis));
  }
  if (changed.size() > kChangesShown) {
    lines.back() += message(" So for {} more.", changed.size() - kChangesShown);
  }
  return lines;
}

std::string verdict_of(const Diagnosis& diagnosis) {
  const std::string causes = count_causes(main_findings(diagnosis));
  if (is_check(diagnosis)) {
    return causes.empty()
               ? message("Nothing found{}.",
                         diagnosis.samples == 0 ? " in the graph; data may show more" : "")
               : message("Found {}.", causes);
  }
  const std::string sides = message("{} and {}", diagnosis.ours, diagnosis.theirs);
  if (!causes.empty()) {
    return message("{} disagree: {}.", sides, causes);
  }
  if (!agrees(diagnosis)) {
    return message(
        "No node of {} is seen to differ beyond rounding, but not all outputs can be judged.",
        sides);
  }
  const bool is_exact =
      diagnosis.rounded_nodes == 0 &&
      std::ranges::all_of(diagnosis.outputs, [](const auto& x) { return x.gap.is_zero(); });
  return message("{} agree {}.", sides,
                 !diagnosis.tolerated.empty() ? "within the stated tolerance"
                                              : (is_exact ? "exactly" : "within rounding"));
}

std::string account_of(const Diagnosis& diagnosis) {
  if (!diagnosis.account) {
    const bool is_hidden = !diagnosis.findings.empty() && !diagnosis.outputs.empty() &&
                           all_agree(diagnosis.outputs) && diagnosis.unjudged.empty();
    return is_hidden ? "On these inputs, the outputs' values stay within the tolerance." : "";
  }
  if (diagnosis.account->share == 0) {
    return "";
  }
  return message(
      "Through the whole model, {} {}% of the outputs' difference{}.",
      main_findings(diagnosis).size() == 1 ? "this explains" : "the named causes explain",
      percent(diagnosis.account->share),
      diagnosis.account->rest_is_rounding ? "; the rest is what the model makes of rounding" : "");
}

std::vector<std::vector<const Finding*>> main_findings(const Diagnosis& diagnosis) {
  return by_cause(diagnosis.findings, [&](const Finding& x) { return is_main(x, diagnosis); });
}

std::vector<std::string> evidence_for(const Finding& finding, const Diagnosis& diagnosis) {
  std::vector<std::string> lines = {finding.detail};
  if (finding.side != diagnosis.theirs) {
    lines.push_back(message("The other side here is {}.", finding.side));
  }
  if (finding.effect && std::isfinite(*finding.effect) &&
      finding.cause != Cause::kAmplifiedRounding) {
    lines.push_back(
        message("Alone, it moves the outputs by {:.2g} of their RMS.", *finding.effect));
  }
  if (!finding.gap.is_zero() && finding.cause != Cause::kOtherShape) {
    lines.push_back(message("In {}, {}.", quote(finding.tensor), finding.gap));
  }
  if (!finding.gap.worst.empty()) {
    const auto& [place, ours, theirs] = finding.gap.worst.front();
    lines.push_back(message("At {}, samebit has {} and the other side {}.", place, escaped(ours),
                            escaped(theirs)));
  }
  if (finding.our_error) {
    lines.push_back(
        message("{} nearer a float64 evaluation: RMS errors are {:.2g} for samebit and {:.2g} for "
                "the other side.",
                *finding.their_error < *finding.our_error ? "The other side is" : "samebit is",
                *finding.our_error, *finding.their_error));
  }
  return lines;
}

std::string promise_of(const Finding& finding) {
  const bool has_cure = finding.cause != Cause::kUnexplained &&
                        (finding.cause != Cause::kAmplifiedRounding || finding.repaired_as);
  return finding.share && has_cure
             ? message("That should remove about {}% of the difference.", percent(*finding.share))
             : "";
}

std::vector<std::string> remarks_on(const Diagnosis& diagnosis) {
  std::vector<std::string> lines;
  if (const auto idle =
          by_cause(diagnosis.findings, [&](const Finding& x) { return !is_main(x, diagnosis); });
      !idle.empty()) {
    lines.push_back(message("With no effect of their own on the outputs: {}.", count_causes(idle)));
  }
  if (!diagnosis.tolerated.empty()) {
    lines.push_back(
        message("Within the stated tolerance: {}.",
                count_causes(by_cause(diagnosis.tolerated, [](const Finding&) { return true; }))));
  }
  if (diagnosis.rounded_nodes > 0) {
    lines.push_back(
        message("Rounding: {} of {} differ{}.", diagnosis.rounded_nodes,
                show_count(diagnosis.nodes.size(), "compared node"),
                diagnosis.largest_rounding_ulps == 0
                    ? ""
                    : message(", by at most {:.3g} ULP", diagnosis.largest_rounding_ulps)));
  }
  for (const OutputEffect& output : diagnosis.outputs) {
    std::string line = message("Output {}: {}", output_label(output, diagnosis), output.gap);
    if (output.changed_tops > 0) {
      line += message("; the top element moves in {}", show_count(output.changed_tops, "row"));
    }
    if (output.is_random) {
      line += ". It depends on random numbers, and is not judged";
    } else if (!output.gap.is_zero() && output.gap.mismatch.empty()) {
      line += message(". {} beyond --rtol {:.2g} --atol {:.2g}",
                      output.beyond == 0
                          ? "None is"
                          : message("{} {}", output.beyond, output.beyond == 1 ? "is" : "are"),
                      output.tolerance.relative, output.tolerance.absolute);
    }
    lines.push_back(line + ".");
  }
  for (const std::string& name : diagnosis.unjudged) {
    lines.push_back(
        message("Output {} is not judged: its values are not known on both sides.", quote(name)));
  }
  return lines;
}

}  // namespace samebit::diagnose
