// Errors, as C callers get them.
#include <exception>
#include <new>

#include "lower/lower.h"
#include "ort_abi/table.h"

struct OrtStatus {
  OrtErrorCode code;
  /// Null only in `out_of_memory`.
  const std::string* text;
};

namespace samebit::ort {
namespace {

/// What is returned when not even a status can be allocated.
OrtStatus out_of_memory = {ORT_FAIL, nullptr};

OrtErrorCode code_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
      return ORT_INVALID_ARGUMENT;
    case ErrorCode::kFileNotFound:
      return ORT_NO_SUCHFILE;
    case ErrorCode::kMalformedFile:
      return ORT_INVALID_PROTOBUF;
    case ErrorCode::kInvalidModel:
      return ORT_INVALID_GRAPH;
    case ErrorCode::kUnsupported:
      return ORT_NOT_IMPLEMENTED;
    case ErrorCode::kIo:
    case ErrorCode::kRunFailed:
    case ErrorCode::kOutOfMemory:
    case ErrorCode::kCancelled:
    case ErrorCode::kLimitExceeded:
      break;
  }
  return ORT_FAIL;
}

OrtStatus* create_status(OrtErrorCode code, const char* text) noexcept {
  try {
    auto copy = std::make_unique<std::string>(text == nullptr ? "" : text);
    auto* status = new OrtStatus{code, nullptr};
    status->text = copy.release();
    return status;
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  }
}

const char* text_of(const OrtStatus* status) {
  if (status == nullptr) {
    return "";
  }
  return status == &out_of_memory ? "out of memory" : status->text->c_str();
}

void release_status(OrtStatus* status) {
  if (status != nullptr && status != &out_of_memory) {
    delete status->text;
    delete status;
  }
}

}  // namespace

OrtStatus* current_status(std::size_t slot) noexcept {
  const auto status = [slot](OrtErrorCode code, const char* text) {
    return create_status(code, message("{}: {}", slot_name(slot), text).c_str());
  };
  try {
    try {
      throw;
    } catch (const UnknownOperatorError& error) {
      return status(ORT_INVALID_GRAPH, error.what());
    } catch (const Error& error) {
      return status(code_of(error.code()), error.what());
    } catch (const std::bad_alloc&) {
      return &out_of_memory;
    } catch (const std::exception& error) {
      return status(ORT_RUNTIME_EXCEPTION, error.what());
    } catch (...) {
      return status(ORT_RUNTIME_EXCEPTION, "the caller's allocator threw an exception");
    }
  } catch (const std::bad_alloc&) {
    return &out_of_memory;
  }
}

void install_status(OrtApi& api) {
  api.CreateStatus = create_status;
  define<&OrtApi::GetErrorCode>(api, [](const OrtStatus& status) { return status.code; });
  define<&OrtApi::GetErrorMessage>(api, text_of);
  define<&OrtApi::ReleaseStatus>(api, release_status);
}

}  // namespace samebit::ort
