// Turns a session's options into the back end that they ask for.
#pragma once

#include <array>
#include <memory>
#include <string_view>

#include "samebit/session.h"

namespace samebit {

class Backend;

/// All the names, including those that this build or machine cannot run.
inline constexpr std::array<std::string_view, 3> kBackendNames = {"cpu", "reference", "cuda"};

inline constexpr int kMostThreads = 1024;

/// Checks the options, and fills in `target` and `threads`.
SessionOptions resolved(SessionOptions options);

/// For resolved options. Null for the reference back end, which claims nothing.
std::unique_ptr<Backend> backend_for(const SessionOptions& options);

}  // namespace samebit
