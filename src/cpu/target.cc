#include "cpu/target.h"

#include "base/format.h"
#include "base/system.h"

namespace samebit::cpu {
namespace {

std::vector<Target> runnable_targets() {
  return {{"portable", nullptr}};
}

}  // namespace

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const Target& target : runnable_targets()) {
    names.emplace_back(target.name);
  }
  return names;
}

Target choose_target(std::string_view name) {
  const std::string wanted =
      name.empty() ? environment_variable("SAMEBIT_TARGET").value_or("") : std::string(name);
  for (const Target& target : runnable_targets()) {
    if (wanted.empty() || wanted == target.name) {
      return target;
    }
  }
  fail(ErrorCode::kInvalidArgument, "{} {} is not one that this machine can run; choose one of {}",
       name.empty() ? "SAMEBIT_TARGET" : "the target", quote(wanted), join(target_names()));
}

}  // namespace samebit::cpu
