#include "ops/core/registry.h"

namespace samebit::ops {

void Registry::add(std::string_view name, std::unique_ptr<Operator> (*create)(Setup&),
                   void (*upgrade)(Upgrade&)) {
  add_entry(name, {.create = create, .upgrade = upgrade});
}

void Registry::add(std::string_view name, void (*expand)(Expansion&)) {
  add_entry(name, {.expand = expand});
}

void Registry::add_entry(std::string_view name, Entry entry) {
  entries_[std::string(name)] = std::move(entry);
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
