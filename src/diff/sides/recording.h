// What one side of a comparison computed, and the trace files that hold it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "diff/gap.h"
#include "diff/walk.h"
#include "formats/data/zip.h"

namespace samebit::diagnose {

using Inputs = std::vector<NamedValue>;

using Summaries = std::unordered_map<std::string, Summary>;

struct Failure {
  /// False if the runtime returned an error instead.
  bool is_crash = false;
  std::string text;
};

struct Recording {
  Inputs inputs;
  /// Any of the main graph's tensors.
  Values tensors;
  /// Summaries of the tensors whose elements were not kept.
  Summaries summaries;
  /// The outputs of a plain run, for a runtime whose results may change if all tensors are shown.
  Values usual_outputs;
  Summaries usual_summaries;
  std::optional<Failure> failure;

  /// The tensors, with the outputs as a user of this side gets them.
  Values outputs() const {
    Values values = usual_outputs;
    values.insert(tensors.begin(), tensors.end());
    return values;
  }
  /// Null unless only a summary was kept.
  const Summary* summary_of_output(const std::string& name) const {
    const Summaries& kept = usual_summaries.contains(name) ? usual_summaries : summaries;
    return kept.contains(name) ? &kept.at(name) : nullptr;
  }
};

/// The results of the nodes that the outputs need, without those of Constant nodes.
std::vector<std::string> observable_names(const Graph& graph);

/// Those of them that another runtime can show and still run as it usually does. It fuses a node
/// with the DequantizeLinear nodes before it and the QuantizeLinear after it, so such a group stays
/// whole.
std::vector<std::string> names_to_show(const Graph& graph);

Recording record_samebit(const Model& model, const Inputs& inputs, const SessionOptions& options);

/// Such as "samebit 0.1.0 (cpu, avx2)".
std::string describe_samebit(const SessionOptions& options);

struct Trace {
  std::string runtime;
  std::string platform;
  /// See graph_fingerprint().
  std::string graph;
  std::vector<Recording> samples;
};

/// A hash of the operators, the names of their inputs and outputs, and the initializers.
std::string graph_fingerprint(const Graph& graph);

void write_trace(const std::filesystem::path& path, const Trace& trace, bool hashes_only);

/// Absent for a file of another kind.
std::optional<Trace> read_trace(const std::filesystem::path& path);

}  // namespace samebit::diagnose
