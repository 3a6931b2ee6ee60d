#include "base/type_set.h"

#include <vector>

namespace samebit {

std::string to_string(TypeSet types) {
  std::vector<std::string> names;
  for (int code = 0; code < kElementTypeCount; ++code) {
    const auto type = static_cast<ElementType>(code);
    if (types.contains(type)) {
      names.emplace_back(name_of(type));
    }
  }
  if (names.size() < 2) {
    return join(names);
  }
  return join(std::span(names).first(names.size() - 1)) + " or " + names.back();
}

}  // namespace samebit
