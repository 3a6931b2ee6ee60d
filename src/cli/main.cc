// Parses the command line, runs one command, and prints its report or its error.
#include <algorithm>
#include <cstdio>
#include <new>
#include <optional>

#include "base/format.h"
#include "base/output_file.h"
#include "base/system.h"
#include "cli/command.h"
#include "cli/parser.h"

namespace samebit::cli {
namespace {

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  for (const auto make :
       {run_command, test_command, inspect_command, bench_command, trace_command, diff_command,
        check_command, exec_command, selftest_command, info_command}) {
    commands.push_back(make());
  }
  return commands;
}

std::string_view name_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInvalidArgument:
      return "invalid_argument";
    case ErrorCode::kFileNotFound:
      return "file_not_found";
    case ErrorCode::kIo:
      return "io";
    case ErrorCode::kMalformedFile:
      return "malformed_file";
    case ErrorCode::kInvalidModel:
      return "invalid_model";
    case ErrorCode::kUnsupported:
      return "unsupported";
    case ErrorCode::kRunFailed:
      return "run_failed";
    case ErrorCode::kOutOfMemory:
      return "out_of_memory";
    case ErrorCode::kCancelled:
      return "cancelled";
    case ErrorCode::kLimitExceeded:
      return "limit_exceeded";
  }
  return "internal";
}

bool print(std::FILE* stream, std::string_view text) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
         std::fflush(stream) == 0;
}

ExitStatus print_report(Report report, bool as_json) {
  for (const std::string& note : report.notes) {
    print(stderr, message("note: {}\n", note));
  }
  // The help has no JSON form.
  if (as_json && report.json.is_object()) {
    report.json["notes"] = report.notes;
    report.text = to_line(report.json) + "\n";
  }
  if (!print(stdout, report.text)) {
    fail(ErrorCode::kIo, "cannot write to standard output");
  }
  return report.status;
}

ExitStatus print_error(std::string_view code, std::string_view text, bool as_json) {
  print(stderr, message("error: {}\n", text));
  if (as_json) {
    const Json error = Json::object({{"code", code}, {"message", text}});
    print(stdout, to_line(Json::object({{"error", error}})) + "\n");
  }
  return ExitStatus::kError;
}

ExitStatus run_program(const std::vector<std::string>& arguments) {
  // Known before parsing, so that errors of parsing come as JSON too.
  const bool as_json =
      std::count(arguments.begin(), std::ranges::find(arguments, "--"), "--json") != 0;
  try {
    const std::vector<std::unique_ptr<Command>> commands = all_commands();
    const Request request = parse_arguments(arguments, commands);
    std::optional<InputGuard> guard;
    if (!request.may_overwrite) {
      guard.emplace("choose another name, or pass --overwrite");
    }
    return print_report(
        request.command == nullptr ? Report{.text = request.answer} : request.command->execute(),
        as_json);
  } catch (const Error& error) {
    return print_error(name_of(error.code()), error.what(), as_json);
  } catch (const std::bad_alloc&) {
    return print_error(name_of(ErrorCode::kOutOfMemory), "out of memory", as_json);
  } catch (const std::exception& error) {
    return print_error("internal", escaped(error.what()), as_json);
  }
}

}  // namespace
}  // namespace samebit::cli

int main(int argc, char** argv) {
  return static_cast<int>(samebit::cli::run_program(samebit::start_program(argc, argv)));
}
