// A *bend* is a place where a model breaks a rule of ONNX, but has one sensible meaning, and so
// runs. Whatever accepts one notes it here, and `inspect` listens.
#pragma once

#include <string>
#include <vector>

#include "base/format.h"

namespace samebit {

/// Collects the bends that its thread notes while it lives. An inner one hides the outer.
class BendLog {
 public:
  BendLog();
  ~BendLog();
  BendLog(const BendLog&) = delete;
  BendLog& operator=(const BendLog&) = delete;

  /// Null if nobody listens.
  static BendLog* current();

  /// Each sentence is kept once.
  void add(std::string sentence);
  const std::vector<std::string>& sentences() const { return sentences_; }

 private:
  BendLog* outer_;
  std::vector<std::string> sentences_;
};

/// Says what the model does, and how samebit takes it.
template <class... Arguments>
void note_bend(format_internal::Pattern<Arguments...> pattern, const Arguments&... arguments) {
  if (BendLog* log = BendLog::current()) {
    log->add(message<Arguments...>(pattern, arguments...));
  }
}

}  // namespace samebit
