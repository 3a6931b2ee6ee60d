// samebit info: what this build is, and what it can use on this machine.
#include "base/format.h"
#include "cli/command.h"
#include "cli/installation.h"
#include "samebit/session.h"

namespace samebit::cli {
namespace {

class Info : public Command {
 public:
  Help help() const override {
    return {"info",
            "Print the versions, the CPU target, the back ends and the path of libonnxruntime",
            "samebit info --json"};
  }

  std::vector<Option> options() override { return {}; }

  Report execute() override {
    const std::optional<std::string> library = find_ort_library();
    std::vector<std::string> settings;
    for (const auto& [name, value] : limits()) {
      settings.push_back(message("{}={}", name, value));
    }
    return {.text = message("version:     {}\nnumerics:    {}\ntarget:      {}\ntargets:     {}\n"
                            "back ends:   {}\nlimits:      {}\nort library: {}\n",
                            version(), numerics_version(), default_target(), join(targets()),
                            join(backends()), join(settings, ","),
                            escaped(library.value_or("not installed"))),
            .json = Json::object({{"version", version()},
                                  {"numerics", numerics_version()},
                                  {"target", default_target()},
                                  {"targets", targets()},
                                  {"backends", backends()},
                                  {"limits", limits()},
                                  {"zlib", true},
                                  {"ort_library", library ? Json(*library) : Json()}})};
  }
};

}  // namespace

std::unique_ptr<Command> info_command() {
  return std::make_unique<Info>();
}

}  // namespace samebit::cli
