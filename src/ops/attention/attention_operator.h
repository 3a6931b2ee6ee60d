// The base of Attention and of com.microsoft's attention operators. They differ only in where their
// operands lie, and in what hides a key. Each describes that in an AttentionSpec, from which the
// shape rule, the definition and the back ends all work. heads.h says what "heads" are.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "ops/attention/attention_core.h"

namespace samebit::ops {

enum Part : std::size_t { kQueries, kKeys, kValues };

/// An index of an input or output that no node has.
inline constexpr std::size_t kAbsent = Setup::kAnyNumber;

/// Where the queries, keys or values lie in an input. If the operator projects(), input 0 stands
/// for the result of that projection.
struct PartSource {
  std::size_t input = 0;
  Shape shape;
  View view;
  /// Where their biases start in the input AttentionSpec::part_biases, if they have any.
  std::optional<std::int64_t> first_bias;
  /// If the node has this input, each head is RMS-normalised and then multiplied by it.
  std::size_t norm_weights = kAbsent;
  float norm_epsilon = 0;
};

/// A key or value cache. For each sequence it holds the past tokens, the new ones, and then zeros.
struct Cache {
  /// The indices of an input and of an output, either of which the node may lack.
  std::size_t past = kAbsent;
  std::size_t present = kAbsent;
  /// Tokens are rounded to this type.
  ElementType declared = ElementType::kFloat32;
  /// If one tensor holds both caches along its first axis, the index of this one there.
  std::optional<std::int64_t> half;
  /// (batch, head, token, element) of the present cache.
  Shape shape;
  std::int64_t past_capacity = 0;
  /// 4 or 8 if the cache holds integers, whose scales are the input `scales`, and else 0.
  std::int64_t bits = 0;
  std::size_t scales = kAbsent;
  /// The cache keeps only each sequence's last Sequence::kept_count tokens.
  bool slides = false;

  Shape past_shape() const;
  /// The shape in which the cache holds these heads. Two integers of 4 bits share an element.
  Shape stored_shape(Shape heads) const;
  /// The cache's offset in the past or the present tensor, given its shape there.
  std::int64_t start(const Shape& heads) const { return half.value_or(0) * heads.element_count(); }
};

/// An input that is added to the scores.
struct BiasSource {
  std::size_t input;
  /// Reads the input as (batch, head, query, key).
  View view;
  /// If given, the input is a mask: a positive element adds +0, and any other adds this.
  std::optional<float> filter;
};

struct RotarySource {
  /// Indices of inputs. The sines come after the cosines, and the node may lack the positions.
  std::size_t cosines;
  std::size_t positions;
  bool is_interleaved;
};

struct AttentionSpec {
  AttentionOptions options;
  std::array<PartSource, 3> parts;
  std::size_t part_biases = kAbsent;
  /// Rotary embedding of the queries and the new keys.
  std::optional<RotarySource> rotary;
  Cache keys;
  Cache values;
  /// If the node has this input, (batch, beam, token), it says in which beam's cache each past
  /// token lies.
  std::size_t beam_sources = kAbsent;
  /// (batch, head, query, key). The caches may have room for more keys.
  Shape scores;
  std::vector<BiasSource> biases;
  /// If set, there are AttentionProblem::sinks: this input if the node has it, and else zeros.
  std::optional<std::size_t> sinks;
  /// The result is (batch, token, head * element), and not (batch, head, token, element).
  bool merges_heads = true;

  const Shape& queries() const { return parts[kQueries].shape; }
  Shape result() const { return result_shape(queries(), values.shape); }

  /// Sets the shapes of the caches and the scores, from `parts` and any past that the node has.
  void append_parts(const Shapes& shapes);
};

struct Sequence {
  SequenceExtent extent;
  /// How many tokens the caches take from the past, and how many from this run's keys and values.
  std::int64_t past_count = 0;
  std::int64_t fresh_count = 0;
  /// How many of those a sliding cache keeps.
  std::int64_t kept_count = 0;
};

/// Output 0 is the result.
class AttentionOperator : public Operator {
 public:
  void infer(Shapes& shapes) const override;
  /// Finds any fault in the lengths or the positions before it projects or writes anything.
  void run(Context& context) const final;

  /// Describes the node for these shapes. Throws if they do not fit it.
  virtual AttentionSpec spec(const Shapes& shapes) const = 0;
  /// The lengths of batch entry `index`. Throws if an input gives it an impossible one.
  virtual Sequence sequence(const Context& context, const AttentionSpec& spec,
                            std::int64_t index) const = 0;
  /// Whether kernels can run the node: it works in float32, any mask is float32 or a mask of flags,
  /// and the scores are not an output.
  virtual bool is_plain() const { return !scores_ && working_type_ == ElementType::kFloat32; }
  /// Whether the queries, keys and values are cut from input 0 times input 1, plus input 2.
  virtual bool projects() const { return false; }

 protected:
  struct ScoreOutput {
    std::size_t output;
    ScoreStage stage;
    /// As for attention_scores().
    float unseen = -std::numeric_limits<float>::infinity();
  };

  void set_working_type(ElementType type) { working_type_ = type; }
  void set_score_output(const ScoreOutput& scores) { scores_ = scores; }
  virtual Tensor project(Context& context) const { return context.input(0); }
  virtual std::optional<BlockMask> block_mask(const Context& /*context*/) const { return {}; }

 private:
  ElementType working_type_ = ElementType::kFloat32;
  std::optional<ScoreOutput> scores_;
};

/// Queries, keys or values that fill a whole input of rank 3 or 4, and have the shape `heads`.
PartSource whole_part(const Shapes& shapes, std::size_t input, const Shape& heads);

/// Inputs 0 to 2, each (batch, token, head * element). Without a key, input 0 holds all three.
std::array<PartSource, 3> grouped_parts(const Shapes& shapes, std::int64_t query_heads,
                                        std::int64_t key_heads);

BiasSource broadcast_bias(std::size_t input, const Shape& shape,
                          std::optional<float> filter = std::nullopt);

/// A batch entry without padding, whose first query stands after its past.
Sequence whole_sequence(const AttentionSpec& spec);

/// Writes the row of the rotary tables for each token of one sequence. Throws if there is none.
void find_positions(const Context& context, const AttentionSpec& spec, std::int64_t index,
                    const SequenceExtent& extent, std::span<std::int64_t> positions);

/// Writes +0 for each bool or int32 flag that is positive, and `filter` for the others.
void flags_to_biases(const Tensor& flags, float filter, float* biases);

}  // namespace samebit::ops
