// Where the time of one run went.
#pragma once

#include <string>
#include <vector>

namespace samebit {

struct ProfileEntry {
  /// The name of the step's first node or, if it has none, of that node's first output.
  std::string node;
  /// The operators that the step computes, such as "Conv+Add+Relu".
  std::string operators;
  /// What ran: a tuned kernel such as "gemm", or "definition", or "copy" for a change of layout,
  /// or "upload" or "download" for a transfer to or from a GPU.
  std::string kernel;
  /// When it began, in seconds on std::chrono::steady_clock.
  double start = 0;
  double seconds = 0;
  /// Multiplications and additions in dot products; 0 for steps that have none.
  double flops = 0;
  /// Where it ran: "cpu" or "cuda".
  std::string device = "cpu";
};

/// Steps in the order in which they ran.
using Profile = std::vector<ProfileEntry>;

}  // namespace samebit
