// The table of operators. One entry serves all of an operator's opsets and element types.
#pragma once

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
  struct Entry {
    std::unique_ptr<Operator> (*create)(Setup&) = nullptr;
    void (*upgrade)(Upgrade&) = nullptr;
    /// Set instead of the other two.
    void (*expand)(Expansion&) = nullptr;
  };

  /// The registry of every operator that samebit has.
  static const Registry& standard();

  /// Op is constructed from a Setup and then kArguments. If it has a `static void
  /// upgrade(Upgrade&)`, lowering calls that first. Outside the default domain, `name` is
  /// "domain.OpType".
  template <class Op, auto... kArguments>
  void add(std::string_view name) {
    Entry& entry = entries_[std::string(name)];
    entry.create = [](Setup& setup) -> std::unique_ptr<Operator> {
      return std::make_unique<Op>(setup, kArguments...);
    };
    if constexpr (requires { &Op::upgrade; }) {
      entry.upgrade = &Op::upgrade;
    }
  }

  /// For an operator whose class depends on its node: `create` checks the node and chooses.
  void add(std::string_view name, std::unique_ptr<Operator> (*create)(Setup&)) {
    entries_[std::string(name)].create = create;
  }

  /// For an operator that is by definition a few others: lowering replaces its node with those
  /// that `expand` emits.
  void add(std::string_view name, void (*expand)(Expansion&)) {
    entries_[std::string(name)].expand = expand;
  }

  /// Every operator's name, as add() took it, sorted.
  std::vector<std::string> names() const;

  /// Null if there is no such operator.
  const Entry* find(const Node& node) const;

 private:
  std::map<std::string, Entry> entries_;
};

}  // namespace samebit::ops
