// The named constants that configure a node.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "samebit/value.h"

namespace samebit {

struct Graph;

using Ints = std::vector<std::int64_t>;
using Subgraph = std::shared_ptr<const Graph>;

/// A Tensor here may be misaligned, like any weight: see aligned().
using Attribute = std::variant<std::int64_t, float, std::string, Tensor, Subgraph, Type, Ints,
                               std::vector<float>, std::vector<std::string>, std::vector<Tensor>>;

class Attributes {
 public:
  using Entry = std::pair<std::string, Attribute>;

  Attributes() = default;
  Attributes(std::initializer_list<Entry> entries);

  /// Adds the attribute, or replaces the one of that name.
  void set(std::string_view name, Attribute value);
  void erase(std::string_view name);
  bool contains(std::string_view name) const { return lookup(name) != nullptr; }

  /// Null if there is no such attribute. Throws if it is not a T.
  template <class T>
  const T* view(std::string_view name) const {
    const Attribute* attribute = lookup(name);
    if (attribute != nullptr && !std::holds_alternative<T>(*attribute)) {
      reject_kind(name, *attribute, T{});
    }
    return std::get_if<T>(attribute);
  }
  template <class T>
  std::optional<T> find(std::string_view name) const {
    const T* value = view<T>(name);
    return value == nullptr ? std::nullopt : std::optional<T>(*value);
  }

  /// The attributes that are graphs, with their names.
  std::vector<std::pair<std::string, Subgraph>> subgraphs() const;

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  const Attribute* lookup(std::string_view name) const;
  [[noreturn]] static void reject_kind(std::string_view name, const Attribute& found,
                                       const Attribute& wanted);

  std::vector<Entry> entries_;
};

}  // namespace samebit
