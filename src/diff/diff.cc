#include "diff/diff.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/float_mode.h"
#include "base/format.h"
#include "diff/check/check.h"
#include "diff/judge/judge.h"

namespace samebit::diagnose {
namespace {

std::vector<Inputs> settle_samples(std::span<const Side> sides, std::vector<Inputs> samples) {
  for (const Side& side : sides) {
    if (side.record) {
      continue;
    }
    if (side.stored.empty() || (!samples.empty() && samples.size() != side.stored.size())) {
      fail(ErrorCode::kInvalidArgument, "there are {} samples, but {} has {}", samples.size(),
           side.name, side.stored.size());
    }
    samples.resize(side.stored.size());
    for (std::size_t index = 0; index < samples.size(); ++index) {
      const Values given = by_name(samples[index]);
      for (const NamedValue& input : side.stored[index].inputs) {
        if (!given.contains(input.name)) {
          samples[index].push_back(input);
        } else if (!measure_gap(given.at(input.name), input.value).is_zero()) {
          fail(ErrorCode::kInvalidArgument, "{} was made with another input {}", side.name,
               quote(input.name));
        }
      }
    }
  }
  samples.resize(std::max<std::size_t>(samples.size(), 1));
  return samples;
}

class Tally {
 public:
  Tally(const Graph& graph, Diagnosis& diagnosis) : graph_(graph), diagnosis_(diagnosis) {}

  /// `base` is the run that `theirs` is compared with: samebit's, or the other of two sides'.
  void add(Verdict verdict, const Recording& base, const Recording& theirs, const std::string& side,
           std::size_t sample) {
    for (Finding& finding : verdict.findings) {
      finding.side = side;
      finding.sample = sample;
      if (finding.cause == Cause::kInt8Saturation && !finding.faults.nodes.empty()) {
        finding.has_repair = find_weight_input(*finding.faults.nodes[0].site).has_value();
      }
      finding.faults = {};
      add(std::move(finding));
    }
    for (const auto& [id, gap] : verdict.gaps) {
      Row& row = rows_[id];
      row.own = std::max(row.own, gap.relative);
      row.rounding_ulps = gap.is_zero() ? row.rounding_ulps
                                        : std::max(row.rounding_ulps.value_or(0),
                                                   std::isinf(gap.ulps) ? 0 : gap.ulps);
      for (const std::string& name : graph_.names_of(graph_.nodes[id].outputs)) {
        if (base.tensors.contains(name) && theirs.tensors.contains(name)) {
          row.total = std::max(
              row.total, measure_gap(base.tensors.at(name), theirs.tensors.at(name)).relative);
        }
      }
    }
  }

  void finish() {
    rank(diagnosis_.findings);
    // Below this an error is rounding, however suddenly it comes.
    double largest = 1e-6;
    for (const auto& [id, row] : rows_) {
      const Site site = {&graph_, &graph_.nodes[id]};
      const auto finding = std::ranges::find(diagnosis_.findings, id, &Finding::shown_at);
      const bool has_finding = finding != diagnosis_.findings.end();
      diagnosis_.nodes.push_back({site.name(), qualified_op_type(*site.node), row.own, row.total,
                                  has_finding, row.total > 100 * largest,
                                  has_finding ? finding->node : ""});
      largest = std::max(largest, row.total);
      const bool is_tolerated =
          std::ranges::count(diagnosis_.tolerated, id, &Finding::shown_at) != 0;
      if (!has_finding && !is_tolerated && row.rounding_ulps) {
        ++diagnosis_.rounded_nodes;
        diagnosis_.largest_rounding_ulps =
            std::max(diagnosis_.largest_rounding_ulps, *row.rounding_ulps);
      }
    }
  }

 private:
  struct Row {
    double own = 0;
    double total = 0;
    std::optional<double> rounding_ulps;
  };

  /// Causes by their share, and a cause's findings by their effect. Else the graph's order stays.
  static void rank(std::vector<Finding>& findings) {
    std::map<Cause, double> shares;
    for (const Finding& finding : findings) {
      shares[finding.cause] =
          std::max(shares[finding.cause], finding.share.value_or(finding.is_estimate ? 1 : 0));
    }
    std::ranges::stable_sort(findings, {}, [&](const Finding& finding) {
      return std::tuple(!finding.matters, -shares.at(finding.cause), -finding.effect.value_or(0),
                        finding.shown_at);
    });
  }

  /// Of the same fault in several samples or outputs, the worst stays.
  void add(Finding finding) {
    const auto same = std::ranges::find_if(diagnosis_.findings, [&](const Finding& earlier) {
      return earlier.node == finding.node && earlier.cause == finding.cause &&
             earlier.side == finding.side;
    });
    if (same == diagnosis_.findings.end()) {
      diagnosis_.findings.push_back(std::move(finding));
    } else if (std::tuple(finding.matters, finding.effect, finding.gap.relative) >
               std::tuple(same->matters, same->effect, same->gap.relative)) {
      *same = std::move(finding);
    }
  }

  const Graph& graph_;
  Diagnosis& diagnosis_;
  std::map<NodeId, Row> rows_;
};

/// Drops what two sides get wrong alike, which is no difference between them.
void drop_shared_faults(Verdict& first, Verdict& second, std::span<const Recording> recordings) {
  const auto is_the_same = [&](const Finding& finding) {
    if (finding.cause != Cause::kUnexplained) {
      return finding.cause != Cause::kAmplifiedRounding && finding.cause != Cause::kCrash &&
             finding.cause != Cause::kRefusal;
    }
    const auto in = [&](const Recording& x) {
      return x.tensors.contains(finding.tensor) ? x.tensors.at(finding.tensor) : Value();
    };
    return have_same_bits(in(recordings[0]), in(recordings[1]));
  };
  const auto is_in = [&](const std::vector<Finding>& others) {
    return [&, others](const Finding& finding) {
      return is_the_same(finding) && std::ranges::any_of(others, [&](const Finding& other) {
               return other.node == finding.node && other.detail == finding.detail;
             });
    };
  };
  const auto is_in_first = is_in(first.findings);
  std::erase_if(first.findings, is_in(second.findings));
  std::erase_if(second.findings, is_in_first);
}

/// The outputs that were not judged, and whose fingerprints are not known to be equal.
void list_unjudged(const Graph& graph, const Recording& base, const Recording& theirs,
                   const std::vector<OutputEffect>& judged, std::vector<std::string>& names) {
  const auto fingerprint_in = [](const Recording& recording, const std::string& name) {
    const Values values = recording.outputs();
    const Summary* summary = recording.summary_of_output(name);
    return summary != nullptr ? summary->fingerprint
                              : (values.contains(name) ? fingerprint({&values.at(name), 1}) : "");
  };
  for (const ValueId id : graph.outputs) {
    const std::string& name = graph.values[id].name;
    if (graph.values[id].producer == kNoNode || std::ranges::count(names, name) != 0 ||
        std::ranges::count(judged, id, &OutputEffect::output) != 0) {
      continue;
    }
    if (const std::string first = fingerprint_in(base, name);
        first.empty() || first != fingerprint_in(theirs, name)) {
      names.push_back(name);
    }
  }
}

/// Whatever else was found or missed, an output beyond the tolerance must have a finding.
void blame_outputs(const Calculator& calculator, const std::vector<OutputEffect>& outputs,
                   std::vector<Verdict>& verdicts) {
  const bool has_cause = std::ranges::any_of(verdicts, [](const Verdict& verdict) {
    return std::ranges::any_of(verdict.findings, [](const Finding& finding) {
      return finding.matters && finding.cause != Cause::kOtherShape;
    });
  });
  const Graph& graph = calculator.graph();
  for (const OutputEffect& output : outputs) {
    if (!has_cause && !output.agrees()) {
      const NodeId id = graph.values[output.output].producer;
      const std::string detail =
          "This output is beyond the tolerance, and no node accounts for that.";
      Finding finding = id == kNoNode
                            ? Finding{output.name, "input", Cause::kUnexplained, detail}
                            : make_finding(calculator.site(id), Cause::kUnexplained, detail);
      verdicts.back().findings.push_back(shown_in(std::move(finding), id, output.name, output.gap));
    }
  }
}

/// Differences in numbers are the tolerance's business. Failures and shapes are not.
void tolerate(Diagnosis& diagnosis) {
  const auto rest = std::ranges::stable_partition(diagnosis.findings, [](const Finding& finding) {
    return finding.cause == Cause::kCrash || finding.cause == Cause::kRefusal ||
           finding.cause == Cause::kOtherShape;
  });
  diagnosis.tolerated.assign(rest.begin(), rest.end());
  diagnosis.findings.erase(rest.begin(), rest.end());
}

}  // namespace

Diagnosis diff(const Model& model, std::span<const Side> sides, std::vector<Inputs> samples,
               const SessionOptions& options, const StatedTolerance& tolerance,
               const ShowProgress& progress) {
  if (sides.empty() || sides.size() > 2) {
    fail(ErrorCode::kInvalidArgument, "a model is compared against one side or two, not {}",
         sides.size());
  }
  const StandardFloatMode mode;
  samples = settle_samples(sides, std::move(samples));
  const bool is_pair = sides.size() == 2;
  Diagnosis diagnosis = {model.path, is_pair ? sides[0].name : describe_samebit(options),
                         sides.back().name, samples.size()};
  const ShowProgress show =
      progress ? progress : [](std::size_t, std::size_t, const std::string&) {};
  Tally tally(model.graph, diagnosis);
  double worst_error = -1;
  for (std::size_t sample = 0; sample < samples.size(); ++sample) {
    show(0, 1, "running on samebit");
    const Recording ours = record_samebit(model, samples[sample], options);
    std::vector<Recording> recordings;
    for (const Side& side : sides) {
      show(0, 1, "running on " + side.name);
      recordings.push_back(side.record ? side.record(samples[sample]) : side.stored[sample]);
    }
    // Only now may our threads start: see OtherRuntime::run().
    const Calculator calculator(model.graph, options);
    const std::vector<Replay> replays = known_replays(calculator);
    const Comparison comparison = {model, calculator, replays, tolerance, show};
    std::vector<Verdict> verdicts;
    for (const Side& side : sides) {
      verdicts.push_back(judge(comparison, ours, recordings[verdicts.size()], side));
      if (verdicts.back().gaps.empty() && verdicts.back().findings.empty() &&
          judge_outputs(model.graph, ours.tensors, recordings[verdicts.size() - 1].tensors,
                        tolerance)
              .empty()) {
        fail(ErrorCode::kInvalidArgument, "{} has no tensor that can be compared with the model's",
             side.name);
      }
      for (const std::vector<std::string>* notes :
           {&side.notes, &std::as_const(verdicts.back().notes)}) {
        std::ranges::copy_if(*notes, std::back_inserter(diagnosis.notes),
                             [&](const std::string& note) {
                               return std::ranges::count(diagnosis.notes, note) == 0;
                             });
      }
    }
    const Recording& base = is_pair ? recordings[0] : ours;
    const Recording& theirs = recordings.back();
    std::vector<OutputEffect> outputs =
        judge_outputs(model.graph, base.outputs(), theirs.outputs(), tolerance);
    list_unjudged(model.graph, base, theirs, outputs, diagnosis.unjudged);
    if (is_pair) {
      drop_shared_faults(verdicts[0], verdicts[1], recordings);
    }
    for (Verdict& verdict : verdicts) {
      // Two sides may be alike, and both far from samebit.
      std::erase_if(verdict.findings, [&](const Finding& finding) {
        return finding.cause == Cause::kAmplifiedRounding && all_agree(outputs);
      });
    }
    blame_outputs(calculator, outputs, verdicts);
    for (const OutputEffect& output : outputs) {
      if (!is_pair && !output.agrees() && output.gap.relative > worst_error) {
        worst_error = output.gap.relative;
        diagnosis.account = verdicts[0].account;
      }
    }
    if (is_pair) {
      tally.add(std::move(verdicts[0]), theirs, base, sides[0].name, sample);
    }
    tally.add(std::move(verdicts.back()), base, theirs, sides.back().name, sample);
    for (OutputEffect& output : outputs) {
      output.sample = sample;
      diagnosis.outputs.push_back(std::move(output));
    }
  }
  const bool is_judged = diagnosis.unjudged.empty() &&
                         std::ranges::none_of(diagnosis.outputs, &OutputEffect::is_random);
  if ((tolerance.absolute || tolerance.relative) && is_judged && all_agree(diagnosis.outputs)) {
    tolerate(diagnosis);
  }
  tally.finish();
  return diagnosis;
}

}  // namespace samebit::diagnose
