// com.microsoft's MRotaryEmbedding, in which a token has three positions: time, height and width.
// It is RotaryEmbedding with tables whose columns each follow one of the three.

#include <algorithm>
#include <limits>

#include "ops/attention/rotary.h"
#include "ops/core/expansion.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

/// From a table and the positions, (3, batch, token), makes a row of the table for each token.
class SectionedRows : public Operator {
 public:
  explicit SectionedRows(Setup& setup)
      : sections_(setup.required<Ints>("mrope_section")),
        takes_turns_(setup.integer_within("mrope_layout", {0, 1}, 0) == 1) {
    const auto is_length = [](std::int64_t length) {
      return length >= 0 && length <= std::numeric_limits<std::int32_t>::max();
    };
    if (std::ssize(sections_) != kStreams || !std::ranges::all_of(sections_, is_length)) {
      fail(ErrorCode::kInvalidModel, "attribute 'mrope_section' is {}, but must be three lengths",
           Shape(sections_));
    }
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    const Shape& table = shapes.input(0);
    const Shape& positions = shapes.input(1);
    expect_rank(table, 2, "cos_cache or sin_cache");
    expect_rank(positions, 3, "position_ids");
    expect_shape(positions, {kStreams, positions[1], positions[2]}, "position_ids");
    if (sections_[0] + sections_[1] + sections_[2] != table[1]) {
      fail(ErrorCode::kRunFailed, "mrope_section is {}, but the tables have {} columns",
           Shape(sections_), table[1]);
    }
    shapes.set_output(0, {positions[1], positions[2], table[1]});
  }

  void run(Context& context) const override {
    const Tensor& table = context.input(0);
    const std::span<const std::int64_t> positions = context.input(1).elements<std::int64_t>();
    for (const std::int64_t position : stoppable(positions)) {
      expect_position(position, table.shape()[0]);
    }
    const std::int64_t pairs = table.shape()[1];
    const std::int64_t tokens = std::ssize(positions) / kStreams;
    const std::span<float> rows = context.output(0).elements<float>();
    for (const std::int64_t token : stoppable(tokens, pairs)) {
      for (const std::int64_t pair : stoppable(pairs)) {
        rows[token * pairs + pair] =
            table.elements<float>()[positions[stream_of(pair) * tokens + token] * pairs + pair];
      }
    }
  }

 private:
  static constexpr std::int64_t kStreams = 3;

  std::int64_t stream_of(std::int64_t pair) const {
    if (takes_turns_) {
      return pair / kStreams < sections_[pair % kStreams] ? pair % kStreams : 0;
    }
    return (pair >= sections_[0] ? 1 : 0) + (pair >= sections_[0] + sections_[1] ? 1 : 0);
  }

  Ints sections_;
  bool takes_turns_;
};

void expand_multimodal_rotary(Expansion& parts) {
  Setup& setup = parts.setup();
  setup.expect_inputs(4);
  const ElementType type = setup.input(0, kNarrowFloatTypes);
  setup.input(1, {ElementType::kInt64});
  setup.optional_inputs({2, 3}, {type});
  setup.ignore("is_packed_batching");
  setup.set_output(0, type);
  const float scale = setup.real("scale", 1);
  const auto rows_of = [&](std::size_t table) {
    const ValueId rows =
        parts.add_own<SectionedRows>("SectionedRows", {parts.input(table), parts.input(1)},
                                     parts.pass_on({"mrope_section", "mrope_layout"}));
    return scale == 1 ? rows : parts.add("Mul", {rows, parts.scalar(scale, parts.input(0))});
  };
  parts.add("RotaryEmbedding", {parts.input(0), rows_of(2), rows_of(3)},
            parts.pass_on({"num_heads", "rotary_embedding_dim", "interleaved"}));
}

}  // namespace

void register_multimodal_rotary(Registry& registry) {
  registry.add("com.microsoft.MRotaryEmbedding", expand_multimodal_rotary);
}

}  // namespace samebit::ops
