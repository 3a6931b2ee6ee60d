// The C ABI's OrtSession: a samebit Session and its profiler, run on OrtValues.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "inspect/profiler.h"
#include "inspect/witness.h"
#include "ort_abi/options.h"
#include "ort_abi/value.h"

namespace samebit::ort {

class LoadedModel {
 public:
  LoadedModel(FunctionRef<Model()> read, const OrtSessionOptions& options);

  /// `places` has, for each output, null or a value that it is to be written into. The run itself
  /// writes into most, and write_into() must then finish the others. `options` may be null.
  std::vector<OrtValue> run(const std::vector<NamedValue>& given,
                            const std::vector<std::string>& output_names,
                            std::span<OrtValue* const> places, const OrtRunOptions* options);

  /// A declaration, with the sizes that the options give to named dimensions.
  ValueInfo with_sizes(ValueInfo value) const;

  const Session& session() const { return session_; }
  diagnose::Profiler& profiler() { return profiler_; }

 private:
  std::map<std::string, std::int64_t> sizes_;
  diagnose::Witness witness_;
  diagnose::Profiler profiler_;
  Session session_;
};

}  // namespace samebit::ort

struct OrtSession {
  /// Shared with asynchronous runs, which may outlive the session.
  std::shared_ptr<samebit::ort::LoadedModel> model;
};
