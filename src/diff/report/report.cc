#include "diff/report/report.h"

#include <algorithm>

#include "base/format.h"
#include "formats/data/json.h"
#include "formats/model/onnx_writer.h"

namespace samebit::diagnose {
namespace {

using formats::Json;

/// The most findings of one cause in the text. The JSON and the page have them all.
constexpr std::size_t kFindingsShown = 8;

bool is_check(const Diagnosis& diagnosis) {
  return diagnosis.theirs.empty();
}

std::vector<Cause> causes_in_order(const Diagnosis& diagnosis) {
  std::vector<Cause> causes;
  for (const Finding& finding : diagnosis.findings) {
    if (std::ranges::count(causes, finding.cause) == 0) {
      causes.push_back(finding.cause);
    }
  }
  return causes;
}

Json gap_to_json(const Gap& gap) {
  Json worst = Json::array();
  for (const auto& [place, ours, theirs] : gap.worst) {
    worst.push_back(Json::object({{"index", place}, {"ours", ours}, {"theirs", theirs}}));
  }
  return Json::object({{"differing", gap.differing},
                       {"elements", gap.count},
                       {"absolute", gap.absolute},
                       {"relative", gap.relative},
                       {"ulps", gap.ulps},
                       {"worst", worst}});
}

Json finding_to_json(const Finding& finding, const Diagnosis& diagnosis) {
  Json json = Json::object({{"node", finding.node},
                            {"op", finding.op},
                            {"cause", name_of(finding.cause)},
                            {"detail", finding.detail},
                            {"remedy", remedy_for(finding.cause)}});
  if (!is_check(diagnosis)) {
    json["side"] = finding.side;
    json["sample"] = finding.sample;
    json["tensor"] = finding.tensor;
    json["error"] = gap_to_json(finding.gap);
    json["from_float64"] =
        finding.our_error
            ? Json::object({{"ours", *finding.our_error}, {"theirs", *finding.their_error}})
            : Json();
  }
  return json;
}

/// ONNX's checker asks for the type and shape of every output.
Model with_declared_outputs(const Reproducer& reproducer) {
  Model model = reproducer.excerpt.model;
  for (std::size_t index = 0; index < reproducer.outputs.size(); ++index) {
    const Tensor& tensor = reproducer.outputs[index].value.tensor();
    GraphValue& output = model.graph.values[model.graph.outputs[index]];
    output.type = Type::tensor(tensor.type());
    output.shape.emplace(tensor.rank());
  }
  return model;
}

}  // namespace

std::string verdict_of(const Diagnosis& diagnosis) {
  std::vector<std::string> parts;
  for (const Cause cause : causes_in_order(diagnosis)) {
    parts.push_back(message(
        "{} at {}", name_of(cause),
        show_count(std::ranges::count(diagnosis.findings, cause, &Finding::cause), "node")));
  }
  if (is_check(diagnosis)) {
    return parts.empty()
               ? message("Nothing found{}.",
                         diagnosis.samples == 0 ? " in the graph; data may show more" : "")
               : message("Found {}.", join(parts));
  }
  if (!parts.empty()) {
    return message("{} and {} disagree: {}.", diagnosis.ours, diagnosis.theirs, join(parts));
  }
  return message("{} and {} agree{}.", diagnosis.ours, diagnosis.theirs,
                 diagnosis.rounded_nodes == 0 ? " exactly" : " within rounding");
}

std::vector<std::string> remarks_on(const Diagnosis& diagnosis) {
  std::vector<std::string> lines;
  if (diagnosis.rounded_nodes > 0) {
    lines.push_back(
        message("Rounding: {} of {} differ{}.", diagnosis.rounded_nodes,
                show_count(diagnosis.nodes.size(), "compared node"),
                diagnosis.largest_rounding_ulps == 0
                    ? ""
                    : message(", by at most {:.3g} ULP", diagnosis.largest_rounding_ulps)));
  }
  for (const OutputEffect& output : diagnosis.outputs) {
    const std::string tops =
        message("; the top element moves in {}", show_count(output.changed_tops, "row"));
    lines.push_back(message("Output {}{}: {}{}.", quote(output.name),
                            diagnosis.samples > 1 ? message(" of sample {}", output.sample) : "",
                            output.gap, output.changed_tops > 0 ? tops : ""));
  }
  return lines;
}

std::vector<std::string> evidence_for(const Finding& finding, const Diagnosis& diagnosis) {
  std::vector<std::string> lines = {finding.detail};
  if (finding.side != diagnosis.theirs) {
    lines.push_back(message("The other side here is {}.", finding.side));
  }
  if (!finding.gap.is_zero()) {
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

std::string to_text(const Diagnosis& diagnosis) {
  std::string text = verdict_of(diagnosis) + "\n";
  for (const Cause cause : causes_in_order(diagnosis)) {
    std::size_t count = 0;
    text += "\n";
    for (const Finding& finding : diagnosis.findings) {
      if (finding.cause == cause && count++ < kFindingsShown) {
        text += message("{} at {} ({})\n  {}\n", name_of(cause), quote(finding.node),
                        escaped(finding.op), join(evidence_for(finding, diagnosis), "\n  "));
      }
    }
    if (count > kFindingsShown) {
      text += message("and at {} more; --json lists them\n", count - kFindingsShown);
    }
    text += message("Remedy: {}\n", remedy_for(cause));
  }
  const std::vector<std::string> remarks = remarks_on(diagnosis);
  return remarks.empty() ? text
                         : message("{}{}{}\n", text, diagnosis.findings.empty() ? "" : "\n",
                                   join(remarks, "\n"));
}

Json to_json(const Diagnosis& diagnosis) {
  Json findings = Json::array();
  for (const Finding& finding : diagnosis.findings) {
    findings.push_back(finding_to_json(finding, diagnosis));
  }
  Json json = Json::object(
      {{"verdict", verdict_of(diagnosis)}, {"samples", diagnosis.samples}, {"findings", findings}});
  if (is_check(diagnosis)) {
    return json;
  }
  Json nodes = Json::array();
  for (const NodeError& node : diagnosis.nodes) {
    nodes.push_back(Json::object(
        {{"node", node.node}, {"op", node.op}, {"own", node.own}, {"total", node.total}}));
  }
  Json outputs = Json::array();
  for (const OutputEffect& output : diagnosis.outputs) {
    outputs.push_back(Json::object({{"name", output.name},
                                    {"sample", output.sample},
                                    {"error", gap_to_json(output.gap)},
                                    {"changed_tops", output.changed_tops}}));
  }
  json["ours"] = diagnosis.ours;
  json["theirs"] = diagnosis.theirs;
  json["nodes"] = nodes;
  json["outputs"] = outputs;
  json["rounding"] =
      Json::object({{"nodes", diagnosis.rounded_nodes}, {"ulps", diagnosis.largest_rounding_ulps}});
  return json;
}

std::vector<std::string> write_reproducers(const std::filesystem::path& folder,
                                           const Diagnosis& diagnosis) {
  const auto is_tensor = [](const NamedValue& named) { return named.value.is_tensor(); };
  std::vector<std::string> folders;
  for (std::size_t index = 0; index < diagnosis.findings.size(); ++index) {
    const std::optional<Reproducer>& reproducer = diagnosis.findings[index].reproducer;
    if (reproducer && std::ranges::all_of(reproducer->excerpt.inputs, is_tensor) &&
        std::ranges::all_of(reproducer->outputs, is_tensor)) {
      folders.push_back(
          (folder / message("{}-{}", index + 1, name_of(diagnosis.findings[index].cause)))
              .string());
      formats::write_test_case(folders.back(), with_declared_outputs(*reproducer),
                               reproducer->excerpt.inputs, reproducer->outputs);
    }
  }
  return folders;
}

}  // namespace samebit::diagnose
