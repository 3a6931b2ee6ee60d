#include "ops/attention/rotary.h"

#include "base/stoppable.h"
#include "numerics/arithmetic.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

class StandardRotaryEmbedding : public RotaryEmbedding {
 public:
  explicit StandardRotaryEmbedding(Setup& setup) : RotaryEmbedding(setup, kCosines, kPositions) {
    setup.expect_inputs(3, 4);
  }

 private:
  static constexpr std::size_t kCosines = 1;
  static constexpr std::size_t kPositions = 3;

  Shape input_heads(const Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    return heads_shape(input, input.rank() == 4 ? 0 : stated_heads(), "X");
  }

  Shape table_shape(const Shapes& shapes, const Shape& heads) const override {
    const Shape& table = shapes.input(kCosines);
    if (shapes.has_input(kPositions)) {
      expect_shape(shapes.input(kPositions), {heads[kBatchAxis], heads[kTokenAxis]},
                   "position_ids");
      return table;
    }
    expect_rank(table, 3, "cos_cache");
    expect_shape(table, {heads[kBatchAxis], heads[kTokenAxis], table[2]}, "cos_cache");
    return {table[0] * table[1], table[2]};
  }

  std::int64_t position(const Context& context, const Shape& /*heads*/,
                        std::int64_t index) const override {
    return context.has_input(kPositions) ? context.input(kPositions).elements<std::int64_t>()[index]
                                         : index;
  }
};

class MicrosoftRotaryEmbedding : public RotaryEmbedding {
 public:
  explicit MicrosoftRotaryEmbedding(Setup& setup) : RotaryEmbedding(setup, kCosines, kPositions) {
    setup.expect_inputs(4);
    // This attribute only lets a sequence be longer than the tables, which samebit always allows.
    setup.ignore("is_packed_batching");
    setup.ignore("scale");  // No kernel of ONNX Runtime's applies it.
  }

 private:
  static constexpr std::size_t kPositions = 1;
  static constexpr std::size_t kCosines = 2;

  Shape input_heads(const Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    const Shape& table = shapes.input(kCosines);
    expect_rank(table, 2, "cos_cache");
    std::int64_t count = input.rank() == 4 ? 0 : stated_heads();
    if (count == 0 && input.rank() == 3 && table[1] > 0) {
      count = input[2] / (2 * table[1]);
    }
    return heads_shape(input, count, "input");
  }

  Shape table_shape(const Shapes& shapes, const Shape& heads) const override {
    if (!is_offset(shapes.input(kPositions))) {
      expect_shape(shapes.input(kPositions), {heads[kBatchAxis], heads[kTokenAxis]},
                   "position_ids");
    }
    // ONNX Runtime's kernels read a table of half a head as if its rows were as short as needed.
    const Shape& table = shapes.input(kCosines);
    const bool is_wide = turned() > 0 && turned() < heads.back() && table[1] == heads.back() / 2;
    return is_wide ? Shape{table[0], turned() / 2} : table;
  }

  std::int64_t position(const Context& context, const Shape& heads,
                        std::int64_t index) const override {
    const Tensor& given = context.input(kPositions);
    const std::span<const std::int64_t> rows = given.elements<std::int64_t>();
    return is_offset(given.shape()) ? numerics::add(rows[0], index % heads[kTokenAxis])
                                    : rows[index];
  }

  static bool is_offset(const Shape& positions) {
    return positions.rank() <= 1 && positions.element_count() == 1;
  }
};

}  // namespace

RotaryEmbedding::RotaryEmbedding(Setup& setup, std::size_t cosines, std::size_t positions)
    : cosines_(cosines),
      head_count_(head_count(setup, "num_heads", false)),
      turned_(setup.integer("rotary_embedding_dim", 0)),
      is_interleaved_(setup.flag("interleaved")) {
  const ElementType type = setup.input(0, kNarrowFloatTypes);
  setup.input(cosines, {type});
  setup.input(cosines + 1, {type});
  setup.optional_input(positions, {ElementType::kInt64});
  if (turned_ < 0 || turned_ % 2 != 0) {
    fail(ErrorCode::kInvalidModel,
         "attribute 'rotary_embedding_dim' is {}, but must be even and not negative", turned_);
  }
  setup.set_output(0, type);
}

void RotaryEmbedding::infer(Shapes& shapes) const {
  const Shape heads = input_heads(shapes);
  const Shape table = table_shape(shapes, heads);
  expect_shape(shapes.input(cosines_ + 1), shapes.input(cosines_), "sin_cache");
  expect_rotary_tables(table, table, heads[kElementAxis]);
  const std::int64_t turned = turned_ == 0 ? heads[kElementAxis] : turned_;
  if (turned != 2 * table[1]) {
    fail(ErrorCode::kRunFailed, "cos_cache has {} columns, but {} elements of each head turn",
         table[1], turned);
  }
  shapes.set_output(0, shapes.input(0));
}

void RotaryEmbedding::run(Context& context) const {
  const Shape heads = input_heads(context.shapes());
  const Shape table = table_shape(context.shapes(), heads);
  Ints positions(heads[kBatchAxis] * heads[kTokenAxis]);
  find_positions(context, heads, positions);
  const auto rows_of = [&](std::size_t input) {
    return Tensor::borrow(ElementType::kFloat32, table, context.input(input).data());
  };
  const Tensor result =
      rotate(to_heads(context.input(0), heads, context.threads()), rows_of(cosines_),
             rows_of(cosines_ + 1), positions, is_interleaved_);
  store_heads(result, context.output(0), context.threads());
}

void RotaryEmbedding::find_positions(const Context& context, const Shape& heads,
                                     std::span<std::int64_t> positions) const {
  const std::int64_t rows = table_shape(context.shapes(), heads)[0];
  for (const std::int64_t index : stoppable(std::ssize(positions))) {
    positions[index] = position(context, heads, index);
    expect_position(positions[index], rows);
  }
}

void expect_position(std::int64_t position, std::int64_t rows) {
  if (position < 0 || position >= rows) {
    fail(ErrorCode::kRunFailed, "position {} is out of range: cos_cache has {} rows", position,
         rows);
  }
}

void expect_rotary_tables(const Shape& cosines, const Shape& sines, std::int64_t head_size) {
  expect_rank(cosines, 2, "cos_cache");
  expect_shape(sines, cosines, "sin_cache");
  if (cosines[1] > head_size / 2) {
    fail(ErrorCode::kRunFailed, "cos_cache has {} columns, but a head has only {} pairs",
         cosines[1], head_size / 2);
  }
}

Tensor rotate(const Tensor& heads, const Tensor& cosines, const Tensor& sines,
              std::span<const std::int64_t> positions, bool is_interleaved) {
  const Shape& shape = heads.shape();
  const std::int64_t tokens = shape[kTokenAxis];
  const std::int64_t size = shape[kElementAxis];
  const std::int64_t pairs = cosines.shape()[1];
  const std::int64_t pair_stride = is_interleaved ? 2 : 1;
  const std::int64_t partner = is_interleaved ? 1 : pairs;
  Tensor result = heads.clone();
  StopMeter meter;
  for (std::int64_t row = 0; row * size < result.size(); ++row) {
    meter.add(size);
    const std::int64_t position =
        positions[row / tokens / shape[kHeadAxis] * tokens + row % tokens];
    const float* cosine = cosines.elements<float>().data() + position * pairs;
    const float* sine = sines.elements<float>().data() + position * pairs;
    float* elements = &result.elements<float>()[row * size];
    for (std::int64_t pair = 0; pair < pairs; ++pair) {
      const std::int64_t first = pair * pair_stride;
      const float x = elements[first];
      const float y = elements[first + partner];
      elements[first] = cosine[pair] * x - sine[pair] * y;
      elements[first + partner] = sine[pair] * x + cosine[pair] * y;
    }
  }
  return result;
}

void register_rotary(Registry& registry) {
  registry.add<StandardRotaryEmbedding>("RotaryEmbedding");
  registry.add<MicrosoftRotaryEmbedding>("com.microsoft.RotaryEmbedding");
}

}  // namespace samebit::ops
