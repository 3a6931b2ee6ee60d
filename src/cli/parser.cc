#include "cli/parser.h"

#include <CLI/CLI.hpp>

#include "base/format.h"
#include "base/limits.h"
#include "samebit/session.h"

namespace samebit::cli {
namespace {

void declare(const Option& option, CLI::App& parser) {
  const bool is_positional = !option.name.starts_with('-');
  const auto take_all = [option](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) {
        option.take(value);
      }
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", option.name.substr(option.name.find(',') + 1), error.what());
    }
    return true;
  };
  CLI::Option* declared = parser.add_option(option.name, take_all, option.help);
  declared->type_name(option.value_name)->required(is_positional);
  if (!is_positional && option.value_name.empty()) {
    declared->expected(0)->disable_flag_override()->take_last();
  } else if (option.repeats) {
    declared->take_all();
    if (is_positional) {
      declared->expected(1, -1)->allow_extra_args();
    }
  }
}

void set_limits(const std::string& text) {
  for (const auto& [name, value] : parse_limits(text)) {
    set_limit(name, value);
  }
}

void declare(Command& command, CLI::App& program, Request& request) {
  const Help help = command.help();
  CLI::App* parser = program.add_subcommand(std::string(help.name), std::string(help.summary));
  parser->footer(message("Example:\n{}", help.example));
  for (const Option& option : command.options()) {
    declare(option, *parser);
    if (option.name == "--output" || option.name == "--html") {
      declare({"--overwrite", "", "Let an output file replace an input",
               [&](const std::string&) { request.may_overwrite = true; }},
              *parser);
    }
  }
  if (command.rest() != nullptr) {
    return;
  }
  declare({"--limit", "NAME=N", "Change a limit, as in memory=2G or run_ms=500; `info` lists them",
           set_limits, true},
          *parser);
  declare({"--json", "", "Print one JSON object, for an error too", [](const std::string&) {}},
          *parser);
}

}  // namespace

Request parse_arguments(const std::vector<std::string>& arguments,
                        std::span<const std::unique_ptr<Command>> commands) {
  CLI::App program("Runs ONNX models, with the same bits on every machine.", "samebit");
  program.allow_windows_style_options(false);  // On Windows too, a path may start with a slash.
  program.set_version_flag("--version", message("samebit {}", version()));
  program.require_subcommand(0, 1);
  program.footer(
      "Example:\nsamebit run model.onnx --input x=x.npy\n\n"
      "Exit status: 0 for success, 1 for a difference or finding, 2 for an error.");
  Request parsed;
  Command* chosen = nullptr;
  std::vector<std::string> names;
  for (const std::unique_ptr<Command>& command : commands) {
    declare(*command, program, parsed);
    names.emplace_back(command->help().name);
    if (!arguments.empty() && arguments.front() == names.back()) {
      chosen = command.get();
    }
  }
  auto end = arguments.end();
  if (chosen != nullptr && chosen->rest() != nullptr) {
    end = std::ranges::find(arguments, "--");
    chosen->rest()->assign(std::next(end, end == arguments.end() ? 0 : 1), arguments.end());
  }
  try {
    program.parse(std::vector<std::string>(std::reverse_iterator(end), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    return {.answer = program.help()};
  } catch (const CLI::CallForVersion& request) {
    return {.answer = message("{}\n", request.what())};
  } catch (const CLI::ParseError& error) {
    if (chosen != nullptr) {
      fail(ErrorCode::kInvalidArgument, "{}; {}see `samebit {} --help`", escaped(error.what()),
           chosen->rest() == nullptr ? "" : "put -- before the command; ", chosen->help().name);
    }
  }
  if (chosen == nullptr) {
    fail(ErrorCode::kInvalidArgument, "{}; the commands are {}; see `samebit --help`",
         arguments.empty() ? "no command is given" : quote(arguments.front()) + " is not a command",
         join(names));
  }
  parsed.command = chosen;
  return parsed;
}

}  // namespace samebit::cli
