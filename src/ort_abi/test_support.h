// What the tests of the C ABI share. They call it through ONNX Runtime's own C++ header where that
// can say what they mean.
#pragma once

#define ORT_API_MANUAL_INIT
#include <gtest/gtest.h>
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <string>
#include <vector>

#include "ort_abi/table.h"
#include "testing/file_bytes.h"

namespace samebit::testing {

class OrtTest : public ::testing::Test {
 protected:
  const OrtApi& api = (Ort::InitApi(&ort::table()), ort::table());
  Ort::Env environment;
  Ort::AllocatorWithDefaultOptions allocator;
  Ort::MemoryInfo memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);

  Ort::Session load(const std::string& model, const Ort::SessionOptions& options = {}) const {
    return {environment, model.data(), model.size(), options};
  }

  template <class T>
  Ort::Value view(std::vector<T>& elements, const std::vector<std::int64_t>& shape) const {
    return Ort::Value::CreateTensor(memory, elements.data(), elements.size(), shape.data(),
                                    shape.size());
  }
};

/// From the input x to the output y.
inline Ort::Value run(Ort::Session& session, const Ort::Value& x,
                      const Ort::RunOptions& options = Ort::RunOptions(nullptr)) {
  const char* input = "x";
  const char* output = "y";
  return std::move(session.Run(options, &input, &x, 1, &output, 1)[0]);
}

template <class T>
std::vector<T> elements_of(const Ort::Value& value) {
  const std::span elements(value.GetTensorData<T>(), value.GetTensorSizeInBytes() / sizeof(T));
  return {elements.begin(), elements.end()};
}

/// Releases the status.
inline ::testing::AssertionResult fails(OrtStatus* given, OrtErrorCode code,
                                        std::string_view part) {
  const Ort::Status status(given);
  if (status.IsOK()) {
    return ::testing::AssertionFailure() << "it succeeded";
  }
  const bool fits =
      status.GetErrorCode() == code && status.GetErrorMessage().find(part) != std::string::npos;
  return ::testing::AssertionResult(fits)
         << status.GetErrorCode() << ": " << status.GetErrorMessage();
}

// These encode ONNX's messages.

/// Of shape [batch, 2].
inline std::string tensor_type(int element) {
  const std::string shape =
      bytes_field(1, bytes_field(2, "batch")) + bytes_field(1, number_field(1, 2));
  return bytes_field(1, number_field(1, element) + bytes_field(2, shape));
}

/// y = op_type(x), where both have the given type.
inline std::string unary_model(const std::string& op_type, const std::string& type = tensor_type(1),
                               const std::string& more_of_graph = "") {
  const std::string node =
      bytes_field(1, "x") + bytes_field(2, "y") + bytes_field(3, "only") + bytes_field(4, op_type);
  const std::string graph = bytes_field(1, node) + bytes_field(2, "unary") +
                            bytes_field(11, bytes_field(1, "x") + bytes_field(2, type)) +
                            bytes_field(12, bytes_field(1, "y") + bytes_field(2, type));
  return number_field(1, 10) + bytes_field(2, "tests") + number_field(5, 7) +
         bytes_field(7, graph + more_of_graph) + bytes_field(8, number_field(2, 25)) +
         bytes_field(14, bytes_field(1, "colour") + bytes_field(2, "green"));
}

}  // namespace samebit::testing
