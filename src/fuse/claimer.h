// Hands out a graph's nodes to fusions, each node at most once, and keeps the weights that they
// pack. All back ends share one claimer, so what one of them leaves is free for the next.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <typeindex>
#include <vector>

#include "base/index.h"
#include "plan/backend.h"

namespace samebit {

/// Packed weights, which all of a session's nodes and plans share. The key is the type that they
/// were packed into, the one or two constants that they came from, and whatever else decided how.
using WeightCache =
    std::map<std::tuple<std::type_index, const GraphValue*, const GraphValue*, Index>,
             std::weak_ptr<const void>>;

/// Writes the elements of the constant that some weights were packed from.
template <class Weights>
using Unpack = std::function<void(const Weights& weights, Tensor& original)>;

class Claimer;

/// Given a free node, returns a claim for it and any others that one step can compute, or nothing.
using Fusion = std::function<std::optional<Claim>(Claimer&, NodeId)>;

class Claimer {
 public:
  Claimer(const GraphIndex& index, WeightCache& weights);
  Claimer(const Claimer&) = delete;
  Claimer& operator=(const Claimer&) = delete;

  /// Offers each free node, in graph order, to these fusions in turn. Returns what they claim.
  std::vector<Claim> offer(std::span<const Fusion> fusions);

  /// What the fusions would claim if `nodes` were the only free nodes. Nothing is actually taken. A
  /// node that no fusion wants gets a claim without a step. This gives a step a fallback.
  std::vector<Claim> try_among(const std::vector<NodeId>& nodes, std::span<const Fusion> fusions);

  const GraphIndex& index() const { return index_; }
  const Node& node(NodeId id) const { return index_.node(id); }

  /// Whether the node is on offer and in no claim yet. kNoNode is not.
  bool is_free(NodeId id) const { return id != kNoNode && is_free_[id]; }

  /// Whether the node is free, and is this operator of the default domain with float32 results.
  bool is(NodeId id, std::string_view op_type) const;
  /// As is(), for results of any type.
  bool is_of_any_type(NodeId id, std::string_view op_type) const;

  /// The node's operator if the node is free, is an Op and has float32 results; else null.
  template <class Op>
  const Op* float_operator(NodeId id) const {
    return is_free(id) && makes_floats(id) ? index_.graph().operator_as<Op>(id) : nullptr;
  }

  /// The number in a float32 constant of one element.
  std::optional<float> scalar(ValueId value) const;

  /// The weights that `pack()` makes of the constants `first` and `second`, which may be kNoValue.
  /// It runs only if no step holds them yet. `variant` must encode all else that they depend on.
  template <class Pack>
  auto packed(ValueId first, ValueId second, Index variant, const Pack& pack) {
    using Weights = decltype(pack());
    return find_or_make<Weights>(first, second, variant,
                                 [&] { return std::make_shared<Weights>(pack()); });
  }

  /// Lets a constant's memory go, since `recovery` can make it again from packed weights.
  void replace(ValueId value, Constant::Recovery recovery) const;

  /// As packed() followed, unless `unpack` is empty, by replace(). But the result stays empty until
  /// pack_postponed() calls `pack` with the constant `first`, on any thread. So a step must not
  /// read the weights before its bind().
  template <class Weights>
  std::shared_ptr<const Weights> packed_later(ValueId first, ValueId second, Index variant,
                                              std::function<Weights(const Tensor&)> pack,
                                              Unpack<Weights> unpack) {
    return find_or_make<Weights>(first, second, variant, [&] {
      auto weights = std::make_shared<Weights>();
      Postponed& work = postponed_.emplace_back(Postponed{first, *index_.constant(first)});
      work.pack = [weights, pack](const Tensor& original) { *weights = pack(original); };
      if (unpack) {
        work.recovery = [weights, unpack](Tensor& original) { unpack(*weights, original); };
      }
      return weights;
    });
  }

  void pack_postponed(ThreadTeam& threads);

 private:
  struct Postponed {
    ValueId value;
    Tensor original;
    std::function<void(const Tensor&)> pack;
    Constant::Recovery recovery;
  };

  template <class Weights, class Make>
  std::shared_ptr<const Weights> find_or_make(ValueId first, ValueId second, Index variant,
                                              const Make& make) {
    std::weak_ptr<const void>& entry =
        weights_[{typeid(Weights), index_.origin(first), index_.origin(second), variant}];
    auto weights = std::static_pointer_cast<const Weights>(entry.lock());
    if (!weights) {
      weights = make();
      entry = weights;
    }
    return weights;
  }

  /// The first claim that one of the fusions makes at this node. Its nodes are then taken.
  std::optional<Claim> claim_at(NodeId id, std::span<const Fusion> fusions);
  bool makes_floats(NodeId id) const;

  const GraphIndex& index_;
  WeightCache& weights_;
  std::vector<bool> is_free_;
  std::vector<Postponed> postponed_;
};

}  // namespace samebit
