// What a custom operator sees of its node: an OrtKernelInfo when its kernel is made, and an
// OrtKernelContext in each run.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/attributes.h"
#include "ops/core/context.h"
#include "ort_abi/value.h"
#include "runtime/config_entries.h"
#include "samebit/model_info.h"

struct OrtKernelInfo {
  std::string node_name;
  std::string domain;
  std::string op_type;
  int opset = 0;
  samebit::Attributes attributes;
  /// One that the node leaves out has no name.
  std::vector<samebit::ValueInfo> inputs;
  std::vector<samebit::ValueInfo> outputs;
  /// For each input, its elements if it is an initializer that a run cannot replace.
  std::vector<std::optional<OrtValue>> constants;
  samebit::ConfigEntries entries;
};

struct OrtKernelContext {
  const OrtKernelInfo& info;
  samebit::ThreadTeam& threads;
  /// Absent for an input that is left out, and for an output that the kernel has not asked for.
  std::vector<std::optional<OrtValue>> inputs;
  std::vector<std::optional<OrtValue>> outputs;
};
