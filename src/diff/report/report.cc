#include "diff/report/report.h"

#include <algorithm>

#include "base/format.h"
#include "diff/report/remedies.h"
#include "diff/report/sentences.h"
#include "formats/data/json.h"
#include "formats/model/onnx_writer.h"

namespace samebit::diagnose {
namespace {

using formats::Json;

/// The most findings of one cause in the text. The JSON and the page have them all.
constexpr std::size_t kFindingsShown = 3;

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
  const Remedy remedy = remedy_for(finding, diagnosis);
  Json json = Json::object(
      {{"node", finding.node},
       {"op", finding.op},
       {"cause", name_of(finding.cause)},
       {"detail", finding.detail},
       {"remedy",
        remedy.command.empty() ? remedy.advice : message("{} `{}`", remedy.advice, remedy.command)},
       {"command", remedy.command.empty() ? Json() : Json(remedy.command)}});
  if (!is_check(diagnosis)) {
    json["side"] = finding.side;
    json["sample"] = finding.sample;
    json["tensor"] = finding.tensor;
    json["error"] = gap_to_json(finding.gap);
    json["effect"] = finding.effect ? Json(*finding.effect) : Json();
    json["share"] = finding.share ? Json(*finding.share) : Json();
    json["matters"] = finding.matters;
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

std::string to_text(const Diagnosis& diagnosis) {
  std::vector<std::string> lines = changes_in(diagnosis);
  lines.push_back(verdict_of(diagnosis));
  if (std::string account = account_of(diagnosis); !account.empty()) {
    lines.push_back(std::move(account));
  }
  for (const std::vector<const Finding*>& findings : main_findings(diagnosis)) {
    lines.emplace_back();
    for (const Finding* finding :
         std::span(findings).first(std::min(findings.size(), kFindingsShown))) {
      lines.push_back(message("{} at {} ({})\n  {}", name_of(finding->cause), quote(finding->node),
                              escaped(finding->op),
                              join(evidence_for(*finding, diagnosis), "\n  ")));
    }
    if (findings.size() > kFindingsShown) {
      lines.push_back(
          message("and at {} more; --json lists them", findings.size() - kFindingsShown));
    }
    const auto [advice, command] = remedy_for(*findings[0], diagnosis);
    const std::string promise = promise_of(*findings[0]);
    lines.push_back(message("Remedy: {}{}{}", advice, promise.empty() ? "" : " " + promise,
                            command.empty() ? "" : "\n  " + command));
  }
  const std::vector<std::string> remarks = remarks_on(diagnosis);
  if (!remarks.empty() && !diagnosis.findings.empty()) {
    lines.emplace_back();
  }
  lines.insert(lines.end(), remarks.begin(), remarks.end());
  return join(lines, "\n") + "\n";
}

Json to_json(const Diagnosis& diagnosis) {
  const auto list_of = [&](const std::vector<Finding>& findings) {
    Json list = Json::array();
    for (const Finding& finding : findings) {
      list.push_back(finding_to_json(finding, diagnosis));
    }
    return list;
  };
  Json json = Json::object({{"verdict", verdict_of(diagnosis)},
                            {"samples", diagnosis.samples},
                            {"findings", list_of(diagnosis.findings)}});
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
    Json changes = Json::array();
    for (const auto& [row, ours, theirs] : output.changes) {
      changes.push_back(Json::object({{"row", row}, {"ours", ours}, {"theirs", theirs}}));
    }
    outputs.push_back(Json::object({{"name", output.name},
                                    {"sample", output.sample},
                                    {"error", gap_to_json(output.gap)},
                                    {"changed_tops", output.changed_tops},
                                    {"changes", changes},
                                    {"rtol", output.tolerance.relative},
                                    {"atol", output.tolerance.absolute},
                                    {"beyond", output.beyond}}));
  }
  json["agree"] = agrees(diagnosis);
  json["explained"] = diagnosis.account ? Json(diagnosis.account->share) : Json();
  json["tolerated"] = list_of(diagnosis.tolerated);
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
