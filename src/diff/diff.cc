#include "diff/diff.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/float_mode.h"
#include "base/format.h"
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

const Value* find_output(const Recording& recording, const std::string& name) {
  for (const Values* values : {&recording.usual_outputs, &recording.tensors}) {
    if (const auto found = values->find(name);
        found != values->end() && found->second.is_tensor()) {
      return &found->second;
    }
  }
  return nullptr;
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

  void add_outputs(const Recording& base, const Recording& theirs, std::size_t sample) {
    for (const std::string& name : graph_.names_of(graph_.outputs)) {
      const Value* first = find_output(base, name);
      const Value* second = find_output(theirs, name);
      if (first != nullptr && second != nullptr) {
        diagnosis_.outputs.push_back({name, sample, measure_gap(*first, *second),
                                      count_changed_tops(first->tensor(), second->tensor())});
      }
    }
  }

  void finish() {
    std::ranges::stable_sort(diagnosis_.findings, {}, &Finding::shown_at);
    for (const auto& [id, row] : rows_) {
      const Site site = {&graph_, &graph_.nodes[id]};
      const bool has_finding = std::ranges::count(diagnosis_.findings, id, &Finding::shown_at) != 0;
      diagnosis_.nodes.push_back(
          {site.name(), qualified_op_type(*site.node), row.own, row.total, has_finding});
      if (!has_finding && row.rounding_ulps) {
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

  /// Of the same fault in several samples or outputs, the worst stays.
  void add(Finding finding) {
    const auto same = std::ranges::find_if(diagnosis_.findings, [&](const Finding& earlier) {
      return earlier.node == finding.node && earlier.cause == finding.cause &&
             earlier.side == finding.side;
    });
    if (same == diagnosis_.findings.end()) {
      diagnosis_.findings.push_back(std::move(finding));
    } else if (finding.gap.relative > same->gap.relative) {
      *same = std::move(finding);
    }
  }

  const Graph& graph_;
  Diagnosis& diagnosis_;
  std::map<NodeId, Row> rows_;
};

/// Drops what two sides get wrong alike, which is no difference between them.
void drop_shared_faults(Verdict& first, Verdict& second) {
  const auto is_in = [](const std::vector<Finding>& others) {
    return [others](const Finding& finding) {
      return finding.cause != Cause::kUnexplained &&
             std::ranges::any_of(others, [&](const Finding& other) {
               return other.node == finding.node && other.detail == finding.detail;
             });
    };
  };
  const auto is_in_first = is_in(first.findings);
  std::erase_if(first.findings, is_in(second.findings));
  std::erase_if(second.findings, is_in_first);
}

}  // namespace

Diagnosis diff(const Model& model, std::span<const Side> sides, std::vector<Inputs> samples,
               const SessionOptions& options, const ShowProgress& progress) {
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
  const Calculator calculator(model.graph, options);
  Tally tally(model.graph, diagnosis);
  for (std::size_t sample = 0; sample < samples.size(); ++sample) {
    show(0, 1, "running on samebit");
    const Recording ours = record_samebit(model, samples[sample], options);
    std::vector<Recording> recordings;
    std::vector<Verdict> verdicts;
    for (const Side& side : sides) {
      show(0, 1, "running on " + side.name);
      recordings.push_back(side.record ? side.record(samples[sample]) : side.stored[sample]);
      verdicts.push_back(judge(model, ours, recordings.back(), side, calculator, show));
      if (verdicts.back().gaps.empty() && verdicts.back().findings.empty()) {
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
    if (is_pair) {
      drop_shared_faults(verdicts[0], verdicts[1]);
      tally.add(std::move(verdicts[0]), recordings[1], recordings[0], sides[0].name, sample);
    }
    const Recording& base = is_pair ? recordings[0] : ours;
    tally.add(std::move(verdicts.back()), base, recordings.back(), sides.back().name, sample);
    tally.add_outputs(base, recordings.back(), sample);
  }
  tally.finish();
  return diagnosis;
}

}  // namespace samebit::diagnose
