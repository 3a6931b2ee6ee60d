// The file in which the processes under `samebit exec` say what they did. Each line is a letter for
// the kind of event, and then its text. This header needs only the C library.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace samebit::redirect {

inline constexpr const char* kLedgerVariable = "SAMEBIT_EXEC_LEDGER";
inline constexpr const char* kCaptureVariable = "SAMEBIT_EXEC_CAPTURE";

/// A path with this in it is loaded as it is. So `diff` can reach ONNX Runtime itself.
inline constexpr const char* kLiteralPathMark = "/././";

/// sitecustomize.py and samebit/_swap.py write the letters of their own events.
enum class Event : char {
  /// The text names the model.
  kSamebitRan = 's',
  kOrtRan = 'o',
  /// The text is the process's number, a space and the path of ONNX Runtime's Python module.
  kOrtModuleLoaded = 'm',
  /// Follows the loading of that module, if samebit takes over. The text is the process's number.
  kPythonPrepared = 'p',
  /// The text is the folder of a test case.
  kCaptured = 'c',
  /// The text is a message.
  kFault = 'f',
};

/// The text must have no line break. Does nothing outside `samebit exec`, or once that has ended.
inline void record(Event event, const char* text) {
  const char* path = std::getenv(kLedgerVariable);
  // One write to a file that is open for appending is never mixed with another process's.
  if (std::FILE* file = path == nullptr ? nullptr : std::fopen(path, "a")) {
    std::fprintf(file, "%c%.3000s\n", static_cast<char>(event), text);
    std::fclose(file);
  }
}

}  // namespace samebit::redirect
