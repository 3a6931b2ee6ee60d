// samebit info: what this build is, and what it can use on this machine.
#include "base/format.h"
#include "cli/command.h"
#include "cli/inflate.h"
#include "samebit/session.h"

namespace samebit::cli {
namespace {

class Info : public Command {
 public:
  Help help() const override {
    return {"info", "Print the versions, the CPU target and the back ends", "samebit info --json"};
  }

  std::vector<Option> options() override { return {}; }

  Report execute() override {
    return {.text = message(
                "version:   {}\nnumerics:  {}\ntarget:    {}\ntargets:   {}\nback ends: {}\n",
                version(), numerics_version(), default_target(), join(targets()), join(backends())),
            .json = Json::object({{"version", version()},
                                  {"numerics", numerics_version()},
                                  {"target", default_target()},
                                  {"targets", Json::array(targets())},
                                  {"backends", Json::array(backends())},
                                  {"zlib", inflater() != nullptr},
                                  {"ort_library", Json()}})};
  }
};

}  // namespace

std::unique_ptr<Command> info_command() {
  return std::make_unique<Info>();
}

}  // namespace samebit::cli
