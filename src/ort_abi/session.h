// The C ABI's OrtSession: a samebit Session and its profiler, run on OrtValues.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "inspect/profiler.h"
#include "ort_abi/options.h"
#include "ort_abi/value.h"

namespace samebit::ort {

class LoadedModel {
 public:
  LoadedModel(FunctionRef<Session()> load, const OrtSessionOptions& options);

  /// `options` may be null.
  std::vector<OrtValue> run(const std::vector<NamedValue>& given,
                            const std::vector<std::string>& output_names,
                            const OrtRunOptions* options);

  diagnose::Profiler profiler;
  const Session session;
  /// The session's declarations, with the sizes that the options give to named dimensions.
  const std::vector<ValueInfo> inputs;
  const std::vector<ValueInfo> optional_inputs;
  const std::vector<ValueInfo> outputs;
};

}  // namespace samebit::ort

struct OrtSession {
  /// Shared with asynchronous runs, which may outlive the session.
  std::shared_ptr<samebit::ort::LoadedModel> model;
};
