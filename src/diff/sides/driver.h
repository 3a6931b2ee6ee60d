// What it takes to call one kind of runtime. A driver's functions run only in a child process,
// which ends without releasing anything.
#pragma once

#include <string>

#include "diff/sides/recording.h"

namespace samebit::diagnose {

struct Request {
  const std::string& library;
  const Model& model;
  /// Where the model is saved, if it is too large to be passed in memory.
  std::string path;
  const Inputs& inputs;
  int threads;
  bool optimizes;
  std::vector<std::string> custom_libraries;
};

/// A driver throws this when its runtime returns an error.
struct Refusal {
  std::string text;
};

using Deliver = FunctionRef<void(const std::string& output, const Tensor&)>;

struct Driver {
  /// As `--against` and pip know it.
  const char* package;
  const char* title;
  /// Where its library lies in the Python package, and how the file's name starts.
  const char* folder;
  const char* file;
  bool can_stop_optimizing;
  /// What the library says that it is.
  std::string (*identify)(const std::string& library);
  void (*run)(const Request& request, Deliver deliver);
};

extern const Driver kOnnxRuntimeDriver;
extern const Driver kOpenVinoDriver;

}  // namespace samebit::diagnose
