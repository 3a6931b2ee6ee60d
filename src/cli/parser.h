// Hands the command line to the options of one command. The one place that compiles CLI11.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cli/command.h"

namespace samebit::cli {

struct Request {
  /// Null where the arguments ask for the help or the version, which is then in `answer`.
  Command* command = nullptr;
  std::string answer;
  bool may_overwrite = false;
};

/// `arguments` leaves out the program's name. Throws Error if they are wrong.
Request parse_arguments(const std::vector<std::string>& arguments,
                        std::span<const std::unique_ptr<Command>> commands);

}  // namespace samebit::cli
