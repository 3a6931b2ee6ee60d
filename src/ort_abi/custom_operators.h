// Operators that a caller brings, through ONNX Runtime's OrtCustomOp. Only a caller can name a
// library of them, never a model.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "ort_abi/table.h"
#include "samebit/session.h"

namespace samebit::ort {

struct CustomDomain {
  std::string name;
  std::vector<const OrtCustomOp*> operators;
};

}  // namespace samebit::ort

struct OrtCustomOpDomain {
  /// Shared with the options that it is added to, which may outlive it.
  std::shared_ptr<samebit::ort::CustomDomain> contents;
};

namespace samebit::ort {

/// The shared environment's threads and operators, and those of these domains too.
std::shared_ptr<const Environment> environment_with(const OrtSessionOptions& options);

/// As above, with the operators of these libraries, which stay loaded.
std::shared_ptr<const Environment> load_custom_operators(std::span<const std::string> libraries);

}  // namespace samebit::ort
