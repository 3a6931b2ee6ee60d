// samebit inspect: what a model holds, also one that cannot be run.
#include <algorithm>

#include "base/bends.h"
#include "base/format.h"
#include "cli/command.h"
#include "cli/options.h"
#include "cli/presentation.h"
#include "cli/progress.h"
#include "formats/model/onnx.h"
#include "inspect/summary.h"

namespace samebit::cli {
namespace {

using diagnose::GraphSummary;

std::string_view display_domain(const std::string& domain) {
  return domain.empty() ? std::string_view("ai.onnx") : domain;
}

std::string section(std::string_view title, const std::vector<Row>& rows,
                    std::size_t numeric_columns = 0) {
  return rows.empty() ? "" : message("{}:\n{}", title, show_table(rows, numeric_columns));
}

std::string show_values(std::string_view title, const std::vector<ValueInfo>& values) {
  std::vector<Row> rows;
  for (const ValueInfo& value : values) {
    rows.push_back({escaped(value.name), to_string(value)});
  }
  return section(title, rows);
}

std::string show_header(const Model& model, const GraphSummary& summary) {
  const ModelMetadata& metadata = model.metadata;
  std::vector<std::string> opsets;
  for (const auto& [domain, version] : metadata.opsets) {
    opsets.push_back(message("{} {}", escaped(display_domain(domain)), version));
  }
  std::vector<Row> rows = {
      {"IR version", std::to_string(metadata.ir_version)},
      {"opsets", join(opsets)},
      {"size", message("{}, {} in {}", show_count(summary.nodes, "node"),
                       show_count(summary.weights, "weight"), show_bytes(summary.weight_bytes))},
  };
  if (!metadata.producer_name.empty()) {
    rows.push_back({"producer", escaped(metadata.producer_name + " " + metadata.producer_version)});
  }
  std::vector<Row> properties;
  for (const auto& [key, value] : metadata.properties) {
    const std::string text = escaped(value);
    const std::string start = message("{:.60}", text);
    properties.push_back({escaped(key), start == text ? text : start + "..."});
  }
  return section(escaped(model.path), rows) + section("metadata", properties);
}

std::string show_operators(const GraphSummary& summary) {
  std::vector<std::pair<std::string, std::int64_t>> operators(summary.operators.begin(),
                                                              summary.operators.end());
  std::ranges::stable_sort(operators, {}, [](const auto& entry) { return -entry.second; });
  std::vector<Row> rows;
  for (const auto& [name, count] : operators) {
    const bool is_unknown = std::ranges::count(summary.unknown_operators, name) != 0;
    rows.push_back({std::to_string(count), escaped(name), is_unknown ? "unsupported" : ""});
  }
  return section("operators", rows, 1);
}

std::string show_bends(const std::vector<std::string>& bends) {
  std::vector<Row> rows;
  for (const std::string& bend : bends) {
    rows.push_back({bend});
  }
  return section("bent rules", rows);
}

Json values_to_json(const std::vector<ValueInfo>& values) {
  Json list = Json::array();
  for (const ValueInfo& value : values) {
    Json shape = value.shape ? Json::array() : Json();
    for (const Dimension& dimension : value.shape.value_or(std::vector<Dimension>())) {
      const Json name = dimension.name.empty() ? Json() : Json(dimension.name);
      shape.push_back(dimension.size ? Json(*dimension.size) : name);
    }
    list.push_back(
        Json::object({{"name", value.name}, {"type", to_string(value.type)}, {"shape", shape}}));
  }
  return list;
}

Json to_json(const ModelMetadata& metadata, const Signature& signature, const GraphSummary& summary,
             const std::vector<std::string>& bends) {
  Json opsets = Json::object();
  for (const auto& [domain, version] : metadata.opsets) {
    opsets[display_domain(domain)] = version;
  }
  return Json::object({
      {"ir_version", metadata.ir_version},
      {"opsets", opsets},
      {"producer_name", metadata.producer_name},
      {"producer_version", metadata.producer_version},
      {"metadata", metadata.properties},
      {"inputs", values_to_json(signature.inputs)},
      {"optional_inputs", values_to_json(signature.optional_inputs)},
      {"outputs", values_to_json(signature.outputs)},
      {"nodes", summary.nodes},
      {"weights", summary.weights},
      {"weight_bytes", summary.weight_bytes},
      {"operators", summary.operators},
      {"unsupported", summary.unknown_operators},
      {"bends", bends},
      {"obstacle", summary.obstacle ? Json(*summary.obstacle) : Json()},
  });
}

class Inspect : public Command {
 public:
  Help help() const override {
    return {"inspect",
            "List a model's inputs, outputs, operators and size, and what is unsupported",
            "samebit inspect model.onnx"};
  }

  std::vector<Option> options() override {
    return {model_option(path_), custom_operators_option()};
  }

  Report execute() override {
    const Progress progress("reading " + quote(path_.filename().string()));
    BendLog bends;
    // It reads no weights, so a model may be larger than the memory.
    const Model model = formats::read_model(path_, /*copies_files=*/false);
    const Signature signature = signature_of(model.graph);
    const GraphSummary summary = diagnose::summarize(model.graph);
    std::string text = show_header(model, summary);
    text += show_values("inputs", signature.inputs);
    text += show_values("inputs with a default", signature.optional_inputs);
    text += show_values("outputs", signature.outputs);
    text += show_operators(summary);
    text += show_bends(bends.sentences());
    text += summary.obstacle ? message("samebit cannot run this model: {}\n", *summary.obstacle)
                             : "samebit supports this model.\n";
    return {.status = summary.obstacle ? ExitStatus::kFinding : ExitStatus::kSuccess,
            .text = text,
            .json = to_json(model.metadata, signature, summary, bends.sentences())};
  }

 private:
  std::filesystem::path path_;
};

}  // namespace

std::unique_ptr<Command> inspect_command() {
  return std::make_unique<Inspect>();
}

}  // namespace samebit::cli
