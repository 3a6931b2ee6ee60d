// The attention operators differ only in where their operands lie, and in what hides a key. Each
// describes that as a spec, from which follow its shape rule, its definition and a back end's step.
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

/// The place of an input or output that no node has.
inline constexpr std::size_t kAbsent = Setup::kAnyNumber;

/// The heads of one part, as they lie in an input. Input 0 stands for its projection, if it has
/// one.
struct PartSource {
  std::size_t input = 0;
  Shape shape;
  View view;
  /// Where its biases start in the spec's `part_biases`, if it has any.
  std::optional<std::int64_t> first_bias;
};

/// Each sequence's past tokens, then its fresh ones, and then zeros.
struct Cache {
  /// An input and an output, either of which the node may lack.
  std::size_t past = kAbsent;
  std::size_t present = kAbsent;
  /// Tokens are rounded to this type.
  ElementType declared = ElementType::kFloat32;
  /// If the past and the present each hold two caches, which of them this is.
  std::optional<std::int64_t> half;
  /// As heads.
  Shape shape;
  std::int64_t past_capacity = 0;

  Shape past_shape() const;
  /// Where the cache starts in the past or the present, in which it has these heads.
  std::int64_t start(const Shape& heads) const { return half.value_or(0) * heads.element_count(); }
};

/// An input that is added to the scores.
struct BiasSource {
  std::size_t input;
  /// Shows it as (batch, head, query, key).
  View view;
  /// If given, the input holds flags, and this is the bias of those that are not positive.
  std::optional<float> filter;
};

struct RotarySource {
  /// Two inputs. The sines come after the cosines, and the node may lack the positions.
  std::size_t cosines;
  std::size_t positions;
  bool is_interleaved;
};

struct AttentionSpec {
  AttentionOptions options;
  std::array<PartSource, 3> parts;
  std::size_t part_biases = kAbsent;
  /// Turns the queries and the fresh keys.
  std::optional<RotarySource> rotary;
  Cache keys;
  Cache values;
  /// (batch, head, query, key). The caches may have room for more keys.
  Shape scores;
  std::vector<BiasSource> biases;
  /// Sinks are this input if the node has it, and else 0.
  std::optional<std::size_t> sinks;
  /// The result is (batch, token, head * element), and not heads.
  bool merges_heads = true;

  const Shape& queries() const { return parts[kQueries].shape; }
  Shape result() const { return result_shape(queries(), values.shape); }

  /// Gives the caches and the scores their shapes, for the node's past, if any, and the parts.
  void append_parts(const Shapes& shapes);
};

struct Sequence {
  SequenceExtent extent;
  /// The tokens that its caches take from the past and from the parts.
  std::int64_t past_count = 0;
  std::int64_t fresh_count = 0;
};

/// Output 0 is the result.
class AttentionOperator : public Operator {
 public:
  void infer(Shapes& shapes) const override;
  /// It finds any fault in the sequences or the positions before it projects or writes anything.
  void run(Context& context) const final;

  /// Checks the shapes too.
  virtual AttentionSpec spec(const Shapes& shapes) const = 0;
  /// One batch entry. Throws if an input gives it a length that cannot be.
  virtual Sequence sequence(const Context& context, const AttentionSpec& spec,
                            std::int64_t index) const = 0;
  /// Whether it works in float32 on floats and flags, and keeps its scores to itself.
  virtual bool is_plain() const { return !scores_ && working_type_ == ElementType::kFloat32; }
  /// Whether its parts lie in the product of inputs 0 and 1, plus input 2.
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

 private:
  ElementType working_type_ = ElementType::kFloat32;
  std::optional<ScoreOutput> scores_;
};

/// A part that fills an input of rank 3 or 4, which holds these heads.
PartSource whole_part(const Shapes& shapes, std::size_t input, const Shape& heads);

/// An input that broadcasts to the scores.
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
