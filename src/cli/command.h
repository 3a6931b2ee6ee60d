// What a command of the executable is. It declares its options and returns a report; main.cc does
// the parsing, the printing and the handling of errors for all of them.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "formats/data/json.h"

namespace samebit::cli {

using formats::Json;

struct Option {
  /// "--name" or "-n,--name", or for a positional argument, which is required, "NAME".
  std::string name;
  /// What the help calls the option's value. Empty for a flag and a positional argument.
  std::string value_name;
  std::string help;
  /// Receives each value as it was typed, and throws Error for a bad one.
  std::function<void(const std::string& value)> take;
  bool repeats = false;
};

/// `exec` ends with its command's status, which may be any other.
enum class ExitStatus : std::uint8_t { kSuccess = 0, kFinding = 1, kError = 2 };

/// One result as text and as JSON, of which --json picks the second.
struct Report {
  ExitStatus status = ExitStatus::kSuccess;
  /// Whole lines, in which everything from a file or a user is escaped.
  std::string text;
  Json json;
  /// Remarks that are no part of the result. They go to standard error, and into the JSON.
  std::vector<std::string> notes;
};

struct Help {
  std::string_view name;
  std::string_view summary;
  std::string_view example;
};

class Command {
 public:
  virtual ~Command() = default;

  virtual Help help() const = 0;
  /// Every command also has --help, and one without a `rest` has --limit and --json.
  virtual std::vector<Option> options() = 0;
  /// Where a command that runs another takes the words after "--".
  virtual std::vector<std::string>* rest() { return nullptr; }
  virtual Report execute() = 0;
};

// Each of these is defined in the file of its name, and listed in main.cc.
std::unique_ptr<Command> bench_command();
std::unique_ptr<Command> check_command();
std::unique_ptr<Command> diff_command();
std::unique_ptr<Command> exec_command();
std::unique_ptr<Command> info_command();
std::unique_ptr<Command> inspect_command();
std::unique_ptr<Command> run_command();
std::unique_ptr<Command> selftest_command();
std::unique_ptr<Command> test_command();
std::unique_ptr<Command> trace_command();

}  // namespace samebit::cli
