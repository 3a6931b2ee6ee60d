// A model and the inputs of one run or several, for the commands that diagnose.
#pragma once

#include <string>
#include <vector>

#include "cli/options.h"
#include "graph/model.h"

namespace samebit::cli {

class Samples {
 public:
  /// The options of `run`, without --tensor and --output, and with --samples.
  std::vector<Option> options();

  Model load() const;
  const SessionOptions& session() const { return invocation_.session(); }
  bool are_given() const { return invocation_.has_inputs(); }

  /// The inputs of each run: one for each data set of a test case, or each seed of random inputs.
  std::vector<std::vector<NamedValue>> gather(const Model& model,
                                              std::vector<std::string>& notes) const;

 private:
  Invocation invocation_;
  std::uint64_t count_ = 1;
};

}  // namespace samebit::cli
