#include "ops/registry.h"

#include "ops/families.h"

namespace samebit::ops {

const Registry& Registry::standard() {
  static const Registry registry = [] {
    Registry all;
    register_softmax(all);
    return all;
  }();
  return registry;
}

const Registry::Entry* Registry::find(const Node& node) const {
  const auto entry = entries_.find(qualified_op_type(node));
  return entry == entries_.end() ? nullptr : &entry->second;
}

}  // namespace samebit::ops
