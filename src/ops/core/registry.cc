#include "ops/core/registry.h"
#include "base/fork.h"
#include "ops/standard_operators.h"

namespace samebit::ops {

const Registry& Registry::standard() {
  return made_once([] { return standard_operators(); });
}

std::vector<std::string> Registry::names() const {
  std::vector<std::string> names;
  for (const auto& [name, entry] : entries_) {
    names.push_back(name);
  }
  return names;
}

const Registry::Entry* Registry::find(const Node& node) const {
  const auto entry = entries_.find(qualified_op_type(node));
  return entry == entries_.end() ? nullptr : &entry->second;
}

}  // namespace samebit::ops
