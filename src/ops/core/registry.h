// The table from an operator's name to the code that lowering calls for its nodes: a constructor,
// or an expansion into other nodes. One entry serves all opsets and element types.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "ops/core/operator.h"
#include "ops/core/upgrade.h"

namespace samebit::ops {

class Expansion;

class Registry {
 public:
  using Factory = std::function<std::unique_ptr<Operator>(Setup&)>;

  /// The functions may hold state, such as the library that a custom operator comes from.
  struct Entry {
    Factory create;
    std::function<void(Upgrade&)> upgrade;
    /// An entry has either this, or `create` and perhaps `upgrade`.
    std::function<void(Expansion&)> expand;
  };

  /// Op is constructed from a Setup and then kArguments. If it has a `static void
  /// upgrade(Upgrade&)`, lowering calls that first. Outside the default domain, `name` is
  /// "domain.OpType".
  template <class Op, auto... kArguments>
  void add(std::string_view name) {
    // Plain pointers, so that no std::function is compiled for each operator.
    void (*upgrade)(Upgrade&) = nullptr;
    if constexpr (requires { &Op::upgrade; }) {
      upgrade = &Op::upgrade;
    }
    add(
        name,
        +[](Setup& setup) -> std::unique_ptr<Operator> {
          return std::make_unique<Op>(setup, kArguments...);
        },
        upgrade);
  }

  /// For an operator whose class depends on its node: `create` checks the node and chooses.
  void add(std::string_view name, std::unique_ptr<Operator> (*create)(Setup&),
           void (*upgrade)(Upgrade&) = nullptr);

  /// For an operator that is by definition a few others: lowering replaces its node with those
  /// that `expand` emits.
  void add(std::string_view name, void (*expand)(Expansion&));

  /// Replaces any entry of that name.
  void add_entry(std::string_view name, Entry entry);

  /// Every operator's name, as add() took it, sorted.
  std::vector<std::string> names() const;

  const Entry* find(const Node& node) const;

 private:
  std::map<std::string, Entry> entries_;
};

}  // namespace samebit::ops
