// What the cpu back end's families of steps work with while they claim nodes.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string_view>
#include <tuple>
#include <typeindex>
#include <utility>
#include <vector>

#include "cpu/kernels.h"
#include "plan/backend.h"

namespace samebit::cpu {

/// Packed weights, which all of a session's nodes and plans share. The key is the type that they
/// were packed into, the one or two constants that they came from, and whatever else decided how.
using WeightCache =
    std::map<std::tuple<std::type_index, const GraphValue*, const GraphValue*, Index>,
             std::weak_ptr<const void>>;

/// Writes the elements of the constant that some weights were packed from.
template <class Weights>
using Unpack = std::function<void(const Weights& weights, Tensor& original)>;

class Claimer {
 public:
  Claimer(const GraphIndex& index, const Kernels& kernels, WeightCache& weights)
      : index_(index), kernels_(kernels), weights_(weights), taken_(index.graph().nodes.size()) {}

  const GraphIndex& index() const { return index_; }
  const Kernels& kernels() const { return kernels_; }
  const Node& node(NodeId id) const { return index_.node(id); }

  /// Whether the node is on offer and in no claim yet. kNoNode is not.
  bool is_free(NodeId id) const { return id != kNoNode && index_.is_offered(id) && !taken_[id]; }
  void take(const Claim& claim);

  /// Whether the node is free, and is this operator of the default domain with float32 results.
  bool is(NodeId id, std::string_view op_type) const;

  /// The node's operator if the node is free, is an Op and has float32 results; else null.
  template <class Op>
  const Op* float_operator(NodeId id) const {
    return is_free(id) && makes_floats(id) ? index_.graph().operator_as<Op>(id) : nullptr;
  }

  /// The number in a float32 constant of one element.
  std::optional<float> scalar(ValueId value) const;

  /// What `pack()` makes of the constants `first` and `second`, which may be kNoValue. It is called
  /// only if no step has that yet. `variant` stands for all else that it depends on.
  template <class Pack>
  auto packed(ValueId first, ValueId second, Index variant, const Pack& pack) {
    using Weights = decltype(pack());
    return find_or_make<Weights>(first, second, variant,
                                 [&] { return std::make_shared<Weights>(pack()); });
  }

  /// Lets a constant's memory go, since `recovery` can make it again from packed weights.
  void replace(ValueId value, Constant::Recovery recovery) const;

  /// As packed() and then, unless `unpack` is empty, replace(). But the result stays empty until
  /// pack_postponed(), which calls `pack` with the first constant on any thread. So a step may look
  /// into it only when it is bound.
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

  bool makes_floats(NodeId id) const;

  const GraphIndex& index_;
  const Kernels& kernels_;
  WeightCache& weights_;
  std::vector<bool> taken_;
  std::vector<Postponed> postponed_;
};

/// Offers the free nodes to all of the families below, and packs what they have postponed.
void claim_the_rest(Claimer& claimer, ThreadTeam& threads, std::vector<Claim>& claims);

// The families. Each is given a free node, and claims it with whatever follows, or nothing.
std::optional<Claim> claim_matmul(Claimer& claimer, NodeId id);
std::optional<Claim> claim_quantized(Claimer& claimer, NodeId id);
std::optional<Claim> claim_attention(Claimer& claimer, NodeId id);
std::optional<Claim> claim_blockwise(Claimer& claimer, NodeId id);
std::optional<Claim> claim_movement(Claimer& claimer, NodeId id);
std::optional<Claim> claim_signal_conv(Claimer& claimer, NodeId id);
std::optional<Claim> claim_conv(Claimer& claimer, NodeId id);
std::optional<Claim> claim_conv_transpose(Claimer& claimer, NodeId id);
std::optional<Claim> claim_resize(Claimer& claimer, NodeId id);
std::optional<Claim> claim_pool(Claimer& claimer, NodeId id);
std::optional<Claim> claim_recurrent(Claimer& claimer, NodeId id);
std::optional<Claim> claim_softmax(Claimer& claimer, NodeId id);
std::optional<Claim> claim_normalization(Claimer& claimer, NodeId id);
std::optional<Claim> claim_reduction(Claimer& claimer, NodeId id);
std::optional<Claim> claim_half_cast(Claimer& claimer, NodeId id);
std::optional<Claim> claim_chain(Claimer& claimer, NodeId id);

}  // namespace samebit::cpu
