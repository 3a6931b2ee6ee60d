// The one exception type that samebit throws.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "samebit/export.h"

namespace samebit {

enum class ErrorCode : std::uint8_t {
  kInvalidArgument,  ///< The caller gave a wrong name, type, shape or option.
  kFileNotFound,
  kIo,             ///< A file exists but cannot be read or written.
  kMalformedFile,  ///< The bytes are not in the format that they should be in.
  kInvalidModel,   ///< The file parses, but breaks a rule of ONNX.
  kUnsupported,    ///< The model may be valid, but samebit cannot run it.
  kRunFailed,      ///< A node cannot compute its result from the values it was given.
  kOutOfMemory,
  kCancelled,      ///< The caller ended the run, or its time was up.
  kLimitExceeded,  ///< See samebit/limits.h. Too much memory is kOutOfMemory.
};

/// `what()` is a complete message, ready to show to a person.
class SAMEBIT_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace samebit
