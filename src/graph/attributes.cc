#include "graph/attributes.h"

#include <algorithm>
#include <array>

#include "base/format.h"

namespace samebit {

Attributes::Attributes(std::initializer_list<Entry> entries) : entries_(entries) {}

void Attributes::set(std::string_view name, Attribute value) {
  erase(name);
  entries_.emplace_back(name, std::move(value));
}

void Attributes::erase(std::string_view name) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.first == name; });
}

std::vector<std::pair<std::string, Subgraph>> Attributes::subgraphs() const {
  std::vector<std::pair<std::string, Subgraph>> found;
  for (const auto& [name, attribute] : entries_) {
    if (const auto* subgraph = std::get_if<Subgraph>(&attribute)) {
      found.emplace_back(name, *subgraph);
    }
  }
  return found;
}

const Attribute* Attributes::lookup(std::string_view name) const {
  const auto entry = std::ranges::find(entries_, name, &Entry::first);
  return entry == entries_.end() ? nullptr : &entry->second;
}

void Attributes::reject_kind(std::string_view name, const Attribute& found,
                             const Attribute& wanted) {
  static constexpr std::array<std::string_view, std::variant_size_v<Attribute>> kKinds = {
      "an integer",        "a float",          "a string",           "a tensor",
      "a graph",           "a type",           "a list of integers", "a list of floats",
      "a list of strings", "a list of tensors"};
  fail(ErrorCode::kInvalidModel, "attribute {} must be {}, but is {}", quote(name),
       kKinds[wanted.index()], kKinds[found.index()]);
}

}  // namespace samebit
