#include "ops/core/left_out.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "base/format.h"

namespace samebit::ops {
namespace {

constexpr std::array<std::string_view, 4> kTrainingOperators = {
    "ai.onnx.preview.training.Adagrad", "ai.onnx.preview.training.Adam",
    "ai.onnx.preview.training.Gradient", "ai.onnx.preview.training.Momentum"};

/// Empty for an operator that is merely unknown.
std::string_view reason_and_remedy(std::string_view name) {
  if (name == "ImageDecoder") {
    return "image codecs differ in the pixels that they give. Decode the image first, and give the "
           "model its pixels as a uint8 tensor";
  }
  if (name == "com.microsoft.SparseToDenseMatMul") {
    return "samebit has no sparse values. Give the model a dense matrix, and use MatMul";
  }
  if (name == "com.microsoft.MatMulFpQ4") {
    return "its weights are in a packing that is private to ONNX Runtime. Quantize the model to "
           "MatMulNBits instead";
  }
  if (name == "com.microsoft.GatherPacked") {
    return "four of its formats need ggml's codebooks, which samebit lacks. Quantize the table for "
           "GatherBlockQuantized instead";
  }
  if (std::ranges::count(kTrainingOperators, name) != 0) {
    return "samebit runs models, and does not train them. Export the trained model for inference, "
           "without its gradient and optimizer nodes";
  }
  return {};
}

}  // namespace

std::string explain_left_out(std::span<const std::string> names) {
  std::string text;
  for (const std::string& name : names) {
    if (const std::string_view reason = reason_and_remedy(name); !reason.empty()) {
      text += message("\n  {} is left out on purpose: {}", quote(name), reason);
    }
  }
  return text;
}

}  // namespace samebit::ops
