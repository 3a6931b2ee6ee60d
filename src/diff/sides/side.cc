#include "diff/sides/side.h"

#include <algorithm>
#include <set>

#include "base/process.h"
#include "base/type_set.h"
#include "formats/data/test_case.h"
#include "formats/data/value_file.h"
#include "formats/elements.h"
#include "formats/model/onnx.h"
#include "lower/lower.h"
#include "numerics/cast.h"
#include "runtime/engine.h"
#include "runtime/environment.h"

namespace samebit::diagnose {
namespace {

namespace fs = std::filesystem;

Side runtime_side(const std::string& library, const Model& model, int threads) {
  const auto runtime = std::make_shared<const OtherRuntime>(library, threads);
  return {
      .name = runtime->name(),
      .record = [runtime, &model](const Inputs& inputs) { return runtime->record(model, inputs); },
      .runtime = runtime,
      .is_runtime = true};
}

Side trace_side(Trace trace, const fs::path& path, const Model& model) {
  Side side = {message("{} on {}", escaped(trace.runtime), escaped(trace.platform)),
               std::move(trace.samples)};
  if (trace.graph != graph_fingerprint(model.graph)) {
    side.notes.push_back(
        message("{} was recorded from another graph, or with other weights", quote(path.string())));
  }
  return side;
}

Side test_data_side(const fs::path& folder, const Model& model) {
  Side side = {"the test data in " + quote(folder.string())};
  const std::vector<formats::TestCase> cases = formats::find_test_cases(folder);
  for (const fs::path& set : cases.size() == 1 ? cases[0].data_sets : std::vector{folder}) {
    const formats::TestData data = formats::read_test_data(set, signature_of(model.graph));
    side.stored.push_back({data.inputs, by_name(data.outputs)});
    std::ranges::copy(data.notes, std::back_inserter(side.notes));
  }
  return side;
}

Side arrays_side(const fs::path& path, const Model& model) {
  const LoweredGraph typed = lower(model.graph, Environment::shared()->registry);
  const std::span values = std::span(typed.values).first(model.graph.values.size());
  const auto declaration_of = [&](const std::string& name) {
    const auto found = std::ranges::find(values, name, &GraphValue::name);
    if (found == values.end()) {
      fail(ErrorCode::kInvalidArgument, "the model has no tensor {}", quote(name));
    }
    return static_cast<const ValueInfo*>(&*found);
  };
  Recording recording;
  for (const auto& [name, value] : formats::read_values(path, declaration_of)) {
    if (std::ranges::find(model.graph.values, name, &GraphValue::name)->producer == kNoNode) {
      recording.inputs.push_back({name, value});
    } else {
      recording.tensors[name] = value;
    }
  }
  return {"the arrays in " + quote(path.string()), {recording}};
}

bool works_in_fewer_bits(const Graph& graph, const Node& node) {
  const auto is_half_weight = [&](ValueId id) {
    return graph.values[id].constant && kHalfTypes.contains(graph.values[id].constant->type());
  };
  const auto target = node.op_type == "Cast" && node.opset > 1
                          ? node.attributes.find<std::int64_t>("to")
                          : std::nullopt;
  return (target && kHalfTypes.contains(static_cast<ElementType>(*target))) ||
         node.op_type.find("uantize") != std::string::npos || node.op_type.starts_with('Q') ||
         node.op_type.ends_with("Integer") || node.op_type == "MatMulNBits" ||
         node.op_type == "MatMulBnb4" || std::ranges::any_of(node.reads(), is_half_weight);
}

/// Its tensors are matched with the first model's by name, and its outputs else by position.
class SecondModel {
 public:
  SecondModel(const fs::path& path, const Model& first, SessionOptions options)
      : model_(formats::read_model(path)), options_(std::move(options)) {
    for (const Graph* graph : {&first.graph, &std::as_const(model_).graph}) {
      const LoweredGraph typed = lower(*graph, Environment::shared()->registry);
      auto& types = graph == &first.graph ? first_types_ : own_types_;
      for (std::size_t id = 0; id < graph->values.size(); ++id) {
        types[typed.values[id].name] = typed.values[id].type.element;
      }
    }
    for (std::size_t place = 0;
         place < std::min(first.graph.outputs.size(), model_.graph.outputs.size()); ++place) {
      if (const std::string& name = first.graph.values[first.graph.outputs[place]].name;
          !own_types_.contains(name)) {
        renamed_[name] = model_.graph.values[model_.graph.outputs[place]].name;
      }
    }
  }

  Recording record(const Inputs& inputs) const {
    Inputs own = inputs;
    for (auto& [name, value] : own) {
      value = own_types_.contains(name) ? as_float(value, own_types_.at(name)) : value;
    }
    Values tensors = record_samebit(model_, own, options_).tensors;
    Recording recording = {inputs};
    for (const auto& [name, type] : first_types_) {
      if (const auto found = tensors.find(own_name(name)); found != tensors.end()) {
        const Value value = as_float(found->second, type);
        if (value.is_tensor() && value.tensor().type() == type) {
          recording.tensors[name] = value;
        }
      }
    }
    return recording;
  }

  bool narrows(const std::string& name, const Values& known) const {
    const Graph& graph = model_.graph;
    const auto value = std::ranges::find(graph.values, own_name(name), &GraphValue::name);
    if (kHalfTypes.contains(own_types_.at(value->name)) &&
        !kHalfTypes.contains(first_types_.at(name))) {
      return true;
    }
    for (std::set<NodeId> open = {value->producer}; !open.empty();) {
      const Node& node = graph.nodes[open.extract(std::prev(open.end())).value()];
      if (works_in_fewer_bits(graph, node)) {
        return true;
      }
      for (const ValueId id : node.reads()) {
        if (graph.values[id].producer != kNoNode && !known.contains(graph.values[id].name)) {
          open.insert(graph.values[id].producer);
        }
      }
    }
    return false;
  }

 private:
  static Value as_float(const Value& value, ElementType type) {
    return value.is_tensor() && formats::is_float(value.tensor().type()) && formats::is_float(type)
               ? numerics::cast(value.tensor(), type)
               : value;
  }

  std::string own_name(const std::string& name) const {
    return renamed_.contains(name) ? renamed_.at(name) : name;
  }

  Model model_;
  SessionOptions options_;
  std::unordered_map<std::string, ElementType> first_types_;
  std::unordered_map<std::string, ElementType> own_types_;
  std::unordered_map<std::string, std::string> renamed_;
};

/// Whether the bytes start as a shared library of Linux, Windows or macOS does.
bool is_library(std::string_view bytes) {
  return bytes.starts_with("\177ELF") || bytes.starts_with("MZ") ||
         bytes.starts_with("\xCF\xFA\xED\xFE") || bytes.starts_with("\xCA\xFE\xBA\xBE");
}

}  // namespace

Side open_side(const std::string& description, const Model& model, const SessionOptions& options) {
  if (OtherRuntime::is_name(description)) {
    return runtime_side(description, model, options.threads);
  }
  if (std::ranges::count(kBackendNames, description) != 0) {
    SessionOptions other = options;
    other.backend = description;
    return {.name = describe_samebit(other),
            .record = [other, &model](
                          const Inputs& inputs) { return record_samebit(model, inputs, other); },
            .is_runtime = true};
  }
  const fs::path path = description;
  if (std::error_code ignored; fs::is_directory(path, ignored)) {
    return test_data_side(path, model);
  }
  // Only its first bytes are looked at here.
  const formats::SharedBytes bytes = formats::read_file(path, FileAccess::kMap);
  if (is_library(bytes.view)) {
    return runtime_side(description, model, options.threads);
  }
  if (std::optional<Trace> trace = read_trace(path)) {
    return trace_side(std::move(*trace), path, model);
  }
  if (formats::is_zip(bytes.view) || path.extension() == ".json") {
    return arrays_side(path, model);
  }
  const auto second = std::make_shared<const SecondModel>(path, model, options);
  return {.name = "the model " + quote(description),
          .record = std::bind_front(&SecondModel::record, second),
          .narrows = std::bind_front(&SecondModel::narrows, second)};
}

Trace make_trace(const Model& model, const std::vector<Inputs>& samples, const std::string& runtime,
                 const SessionOptions& options) {
  const Side side = runtime.empty() ? open_side(options.backend, model, options)
                                    : runtime_side(runtime, model, options.threads);
  Trace trace = {side.name, platform_name(), graph_fingerprint(model.graph)};
  for (const Inputs& inputs : samples) {
    if (const auto& failure = trace.samples.emplace_back(side.record(inputs)).failure) {
      fail(ErrorCode::kRunFailed, "{} {}: {}", side.name,
           failure->is_crash ? "crashes on the model" : "refuses the model", failure->text);
    }
  }
  return trace;
}

}  // namespace samebit::diagnose
