#include "diff/sides/recording.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/parse.h"
#include "formats/data/json.h"
#include "formats/data/npy.h"
#include "lower/lower.h"
#include "runtime/engine.h"

namespace samebit::diagnose {
namespace {

using formats::Json;

constexpr int kTraceFormat = 1;
constexpr std::string_view kIndexName = "samebit-trace.json";

class TraceWriter {
 public:
  Json add_list(const Values& values, bool keeps_elements) {
    Json list = Json::array();
    for (const auto& [name, value] : std::map(values.begin(), values.end())) {
      if (value.is_tensor()) {
        list.push_back(add(name, value.tensor(), keeps_elements));
      }
    }
    return list;
  }

  std::vector<formats::ZipEntry> entries;

 private:
  Json add(const std::string& name, const Tensor& tensor, bool keeps_elements) {
    const Summary summary = summarize_tensor(tensor);
    Json json = Json::object({{"name", name},
                              {"type", name_of(tensor.type())},
                              {"shape", tensor.shape()},
                              {"fingerprint", summary.fingerprint},
                              {"min", summary.least},
                              {"max", summary.greatest},
                              {"mean", summary.mean},
                              {"nans", summary.nans}});
    if (keeps_elements) {
      entries.push_back({message("{}.npy", entries.size()), formats::serialize_npy(tensor)});
      json["file"] = entries.back().name;
    }
    return json;
  }
};

class TraceReader {
 public:
  explicit TraceReader(const std::vector<formats::ZipMember>& members) {
    for (const formats::ZipMember& member : members) {
      files_[member.name] = member.bytes;
    }
  }

  std::optional<Trace> read() const {
    const auto found = files_.find(std::string(kIndexName));
    if (found == files_.end()) {
      return std::nullopt;
    }
    const Json index = formats::parse_json(found->second.view);
    if (const int format = number_of<int>(field(index, "format")); format != kTraceFormat) {
      fail(ErrorCode::kUnsupported,
           "it is a trace of format {}, and this samebit reads {}; upgrade it", format,
           kTraceFormat);
    }
    Trace trace = {text_of(field(index, "runtime")), text_of(field(index, "platform")),
                   text_of(field(index, "graph"))};
    for (const Json& sample : field(index, "samples")) {
      Recording& recording = trace.samples.emplace_back();
      Values inputs;
      Summaries unused;
      read_list(field(sample, "inputs"), inputs, unused);
      for (const auto& [name, value] : inputs) {
        recording.inputs.push_back({name, value});
      }
      read_list(field(sample, "tensors"), recording.tensors, recording.summaries);
      read_list(field(sample, "usual_outputs"), recording.usual_outputs, recording.usual_summaries);
    }
    return trace;
  }

 private:
  static const Json& field(const Json& object, std::string_view key) {
    const auto found = object.find(key);
    if (found == object.end()) {
      fail(ErrorCode::kMalformedFile, "its index lacks the key {}", quote(key));
    }
    return *found;
  }

  template <class T>
  static T number_of(const Json& json) {
    const std::optional<T> number = parse_number<T>(text_of(json));
    if (!number) {
      fail(ErrorCode::kMalformedFile, "its index has {} for a number", quote(text_of(json)));
    }
    return *number;
  }

  static ElementType type_named(const std::string& name) {
    for (int code = 1; code < kElementTypeCount; ++code) {
      if (name_of(static_cast<ElementType>(code)) == name) {
        return static_cast<ElementType>(code);
      }
    }
    fail(ErrorCode::kMalformedFile, "its index has the unknown type {}", quote(name));
  }

  static Summary read_summary(const Json& entry) {
    Shape shape;
    for (const Json& size : field(entry, "shape")) {
      shape.push_back(number_of<std::int64_t>(size));
    }
    return {message("{}{}", type_named(text_of(field(entry, "type"))), shape),
            text_of(field(entry, "fingerprint")),
            number_of<double>(field(entry, "min")),
            number_of<double>(field(entry, "max")),
            number_of<double>(field(entry, "mean")),
            number_of<std::int64_t>(field(entry, "nans"))};
  }

  void read_list(const Json& list, Values& values, Summaries& summaries) const {
    for (const Json& entry : list) {
      const std::string name = text_of(field(entry, "name"));
      const auto file = entry.find("file");
      if (file == entry.end()) {
        summaries[name] = read_summary(entry);
      } else if (const auto bytes = files_.find(text_of(*file)); bytes != files_.end()) {
        values[name] = formats::parse_npy(bytes->second, type_named(text_of(field(entry, "type"))));
      } else {
        fail(ErrorCode::kMalformedFile, "it lacks the member {}", quote(text_of(*file)));
      }
    }
  }

  std::map<std::string, formats::SharedBytes> files_;
};

}  // namespace

std::vector<std::string> observable_names(const Graph& graph) {
  const std::vector<bool> needed = needed_nodes(graph, graph.outputs);
  std::vector<std::string> names;
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    for (const ValueId output : graph.nodes[id].outputs) {
      if (needed[id] && output != kNoValue &&
          (graph.nodes[id].op_type != "Constant" ||
           std::ranges::count(graph.outputs, output) != 0)) {
        names.push_back(graph.values[output].name);
      }
    }
  }
  return names;
}

std::vector<std::string> names_to_show(const Graph& graph) {
  std::set<std::string> hidden;
  const auto is_dequantized = [&](ValueId id) {
    return producer_of(graph, id, "DequantizeLinear") != nullptr;
  };
  for (const Node& node : graph.nodes) {
    if (node.op_type == "DequantizeLinear") {
      hidden.insert(graph.values[node.outputs[0]].name);
    }
    if (node.op_type != "QuantizeLinear") {
      continue;
    }
    std::vector<ValueId> inside = {node.input(0)};
    for (const char* clamp : {"Relu", "Clip"}) {
      if (const Node* before = producer_of(graph, inside.back(), clamp)) {
        inside.push_back(before->input(0));
      }
    }
    const NodeId head = graph.values[inside.back()].producer;
    if (is_dequantized(inside.back()) ||
        (head != kNoNode && std::ranges::any_of(graph.nodes[head].inputs, is_dequantized))) {
      std::ranges::move(graph.names_of(inside), std::inserter(hidden, hidden.end()));
    }
  }
  std::vector<std::string> names = observable_names(graph);
  std::erase_if(names, [&](const std::string& name) { return hidden.contains(name); });
  return names;
}

Recording record_samebit(const Model& model, const Inputs& inputs, const SessionOptions& options) {
  std::vector<std::string> names = observable_names(model.graph);
  for (const ValueId id : model.graph.outputs) {
    if (model.graph.values[id].producer == kNoNode) {
      names.push_back(model.graph.values[id].name);
    }
  }
  const ValueList results = Engine(model, options).run(inputs, names, {});
  Recording recording = {inputs};
  for (std::size_t index = 0; index < names.size(); ++index) {
    recording.tensors[names[index]] = results[index];
  }
  return recording;
}

std::string describe_samebit(const SessionOptions& options) {
  return message("samebit {} ({}, {})", version(), options.backend,
                 options.target.empty() ? default_target() : options.target);
}

std::string graph_fingerprint(const Graph& graph) {
  std::vector<std::string> texts;
  ValueList parts;
  for_each_site(graph, [&](const Site& site) {
    const NodeSpec node = spec_of(*site.graph, *site.node);
    texts.push_back(message("{}({}) = {}", node.op_type, join(node.inputs), join(node.outputs)));
  });
  parts.emplace_back(Tensor::of({std::ssize(texts)}, texts));
  for (const GraphValue& value : graph.values) {
    if (value.constant) {
      parts.emplace_back(*value.constant);
    }
  }
  return fingerprint(parts);
}

void write_trace(const std::filesystem::path& path, const Trace& trace, bool hashes_only) {
  TraceWriter writer;
  Json samples = Json::array();
  for (const Recording& recording : trace.samples) {
    for (const auto& [name, value] : recording.inputs) {
      if (!value.is_tensor() && !value.is_none()) {
        fail(ErrorCode::kUnsupported, "a trace holds only tensors, and input {} is {}", quote(name),
             value);
      }
    }
    samples.push_back(
        Json::object({{"inputs", writer.add_list(by_name(recording.inputs), true)},
                      {"tensors", writer.add_list(recording.tensors, !hashes_only)},
                      {"usual_outputs", writer.add_list(recording.usual_outputs, !hashes_only)}}));
  }
  const Json index = Json::object({{"format", kTraceFormat},
                                   {"runtime", trace.runtime},
                                   {"platform", trace.platform},
                                   {"numerics", numerics_version()},
                                   {"graph", trace.graph},
                                   {"samples", samples}});
  writer.entries.push_back({std::string(kIndexName), {formats::share(to_line(index))}});
  formats::write_zip(path, writer.entries);
}

std::optional<Trace> read_trace(const std::filesystem::path& path) {
  const formats::SharedBytes bytes = formats::read_file(path);
  if (!formats::is_zip(bytes.view)) {
    return std::nullopt;
  }
  return formats::within("cannot read " + quote(path.string()),
                         [&] { return TraceReader(formats::parse_zip(bytes)).read(); });
}

}  // namespace samebit::diagnose
