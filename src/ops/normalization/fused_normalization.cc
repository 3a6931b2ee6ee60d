// ONNX Runtime's operators that fuse a layer normalisation with the sum before it. Each has the
// bits of the nodes that it stands for.
#include <algorithm>
#include <cstdint>
#include <functional>
#include <string_view>

#include "base/stoppable.h"
#include "ops/core/axes.h"
#include "ops/core/broadcast.h"
#include "ops/core/outputs.h"
#include "ops/core/registry.h"
#include "ops/elementwise/elementwise.h"
#include "ops/normalization/normalization.h"
#include "ops/normalization/standardise.h"

namespace samebit::ops {
namespace {

constexpr float kDefaultEpsilon = 1e-12F;

void expect_shape(const Shapes& shapes, std::size_t input, std::string_view name,
                  const Shape& expected) {
  if (shapes.has_input(input) && shapes.input(input) != expected) {
    fail(ErrorCode::kRunFailed, "'{}' has shape {}, but must have {}", name, shapes.input(input),
         expected);
  }
}

void add(const Tensor& first, const Tensor& second, Tensor& sum, ThreadTeam& threads) {
  dispatch_float(sum.type(),
                 [&]<class T>() { map_pairs<T>(first, second, sum, threads, std::plus<T>()); });
}

/// BERT's first layer: the normalised sum of embeddings, (word + position) + segment.
class EmbedLayerNormalization : public Operator {
 public:
  explicit EmbedLayerNormalization(Setup& setup)
      : epsilon_(setup.real("epsilon", kDefaultEpsilon)) {
    setup.ignore("mask_index_type");
    setup.expect_inputs(1, kPositionIds + 1);
    const ElementType type = setup.input(kWords, kFloatTypes);
    for (const Input index : {kPositions, kGamma, kBeta}) {
      setup.input(index, {type});
    }
    setup.optional_input(kSegments, {type});
    for (const Input index : {kWordIds, kSegmentIds, kMask, kPositionIds}) {
      setup.optional_input(index, {ElementType::kInt32});
    }
    if (setup.has_input(kSegmentIds) != setup.has_input(kSegments)) {
      fail(ErrorCode::kInvalidModel, "'segment_ids' and 'segment_embedding' must come together");
    }
    setup.set_output(0, type);
    setup.set_output(kMaskIndex, ElementType::kInt32);
    setup.set_output(kSum, type);
  }

  void infer(Shapes& shapes) const override {
    const Shape& ids = shapes.input(kWordIds);
    const Shape& words = shapes.input(kWords);
    if (ids.rank() != 2 || words.rank() != 2) {
      fail(ErrorCode::kRunFailed,
           "'input_ids' has shape {} and 'word_embedding' {}, but both must have rank 2", ids,
           words);
    }
    const std::int64_t hidden = words[1];
    for (const Input table : {kPositions, kSegments}) {
      if (shapes.has_input(table) &&
          (shapes.input(table).rank() != 2 || shapes.input(table)[1] != hidden)) {
        fail(ErrorCode::kRunFailed, "the {} embedding has shape {}, but must have rows of {}",
             table == kPositions ? "position" : "segment", shapes.input(table), hidden);
      }
    }
    expect_shape(shapes, kSegmentIds, "segment_ids", ids);
    expect_shape(shapes, kGamma, "gamma", {hidden});
    expect_shape(shapes, kBeta, "beta", {hidden});
    expect_shape(shapes, kMask, "mask", ids);
    if (shapes.has_input(kPositionIds) && shapes.input(kPositionIds) != Shape{1, ids[1]}) {
      expect_shape(shapes, kPositionIds, "position_ids", ids);
    }
    shapes.set_output(0, {ids[0], ids[1], hidden});
    shapes.set_output(kMaskIndex, {ids[0]});
    shapes.set_output(kSum, shapes.output(0));
  }

  void run(Context& context) const override {
    const Tensor& ids = context.input(kWordIds);
    ThreadTeam& threads = context.threads();
    Tensor output =
        output_or_scratch(context, 0, context.input(kWords).type(), context.shapes().output(0));
    Tensor sum = context.has_output(kSum) ? context.output(kSum) : output;
    const Tensor positions =
        context.has_input(kPositionIds) ? context.input(kPositionIds) : count_to(ids.shape()[1]);
    add(look_up(context.input(kWords), ids, "word"),
        look_up(context.input(kPositions), positions, "position"), sum, threads);
    if (context.has_input(kSegments)) {
      add(sum, look_up(context.input(kSegments), context.input(kSegmentIds), "segment"), sum,
          threads);
    }
    standardise(sum, ids.size(), Centring::kMean, epsilon_, output, threads);
    scale_and_shift(output, context.input(kGamma), &context.input(kBeta), threads);
    if (context.has_output(kMaskIndex)) {
      count_unmasked(context);
    }
  }

 private:
  enum Input : std::uint8_t {
    kWordIds,
    kSegmentIds,
    kWords,
    kPositions,
    kSegments,
    kGamma,
    kBeta,
    kMask,
    kPositionIds,
  };
  enum Output : std::uint8_t { kMaskIndex = 1, kSum };

  static Tensor count_to(std::int64_t length) {
    Tensor positions(ElementType::kInt64, {length});
    std::int64_t next = 0;
    std::ranges::generate(positions.elements<std::int64_t>(), [&] { return next++; });
    return positions;
  }

  static Tensor look_up(const Tensor& table, const Tensor& ids, std::string_view kind) {
    Shape shape = ids.shape();
    shape.push_back(table.shape()[1]);
    Tensor rows(table.type(), shape);
    const auto row_bytes = shape.back() * static_cast<std::int64_t>(size_of(table.type()));
    auto* next = static_cast<std::byte*>(rows.data());
    const Ints listed = to_integers(ids);
    for (const std::int64_t id : stoppable(listed, shape.back())) {
      if (id < 0 || id >= table.shape()[0]) {
        fail(ErrorCode::kRunFailed, "{} {} is out of range for an embedding of {} rows", kind, id,
             table.shape()[0]);
      }
      next = std::copy_n(static_cast<const std::byte*>(table.data()) + id * row_bytes, row_bytes,
                         next);
    }
    return rows;
  }

  static void count_unmasked(Context& context) {
    const auto counts = context.output(kMaskIndex).elements<std::int32_t>();
    std::ranges::fill(counts, 0);
    if (context.has_input(kMask)) {
      const Tensor& mask = context.input(kMask);
      for (const std::int64_t index : stoppable(mask.size())) {
        counts[index / mask.shape()[1]] += mask.elements<std::int32_t>()[index] == 1 ? 1 : 0;
      }
    }
  }

  float epsilon_;
};

}  // namespace

SkipNormalization::SkipNormalization(Setup& setup, Centring centring)
    : centring_(centring), epsilon_(setup.real("epsilon", kDefaultEpsilon)) {
  setup.expect_inputs(3, bias_input() + 1);
  const ElementType type = setup.input(0, kFloatTypes);
  for (std::size_t index = kSkip; index <= bias_input(); ++index) {
    setup.optional_input(index, {type});
  }
  setup.set_output(0, type);
  setup.set_output(kMean, ElementType::kFloat32);
  setup.set_output(kInverseDeviation, ElementType::kFloat32);
  setup.set_output(kSum, type);
}

void SkipNormalization::infer(Shapes& shapes) const {
  const Shape& input = shapes.input(0);
  const std::size_t last = resolve_axis(-1, input.rank());
  if (!broadcasts_to(shapes.input(kSkip), input)) {
    fail(ErrorCode::kRunFailed, "'skip' has shape {}, which does not broadcast to the input's, {}",
         shapes.input(kSkip), input);
  }
  expect_shape(shapes, kGamma, "gamma", {input.back()});
  expect_shape(shapes, bias_input(), "bias", {input.back()});
  if (centring_ == Centring::kMean) {
    expect_shape(shapes, kBeta, "beta", {input.back()});
  }
  shapes.set_output(0, input);
  shapes.set_output(kMean, statistics_shape(input, last));
  shapes.set_output(kInverseDeviation, statistics_shape(input, last));
  shapes.set_output(kSum, input);
}

void SkipNormalization::run(Context& context) const {
  const Tensor& input = context.input(0);
  ThreadTeam& threads = context.threads();
  Tensor output = output_or_scratch(context, 0, input.type(), input.shape());
  Tensor sum = context.has_output(kSum) ? context.output(kSum) : output;
  const bool has_bias = context.has_input(bias_input());
  if (has_bias) {
    add(input, context.input(bias_input()), sum, threads);
  }
  add(has_bias ? sum : input, context.input(kSkip), sum, threads);

  const std::int64_t rows = input.shape().slice(0, input.rank() - 1).element_count();
  const RowStatistics statistics = standardise(sum, rows, centring_, epsilon_, output, threads);
  store_statistic(statistics.means, context, kMean);
  store_statistic(statistics.inverse_deviations, context, kInverseDeviation);
  const bool has_beta = centring_ == Centring::kMean && context.has_input(kBeta);
  scale_and_shift(output, context.input(kGamma), has_beta ? &context.input(kBeta) : nullptr,
                  threads);
}

void register_fused_normalization(Registry& registry) {
  registry.add<EmbedLayerNormalization>("com.microsoft.EmbedLayerNormalization");
  registry.add<SkipNormalization, Centring::kMean>("com.microsoft.SkipLayerNormalization");
  registry.add<SkipNormalization, Centring::kNone>(
      "com.microsoft.SkipSimplifiedLayerNormalization");
}

}  // namespace samebit::ops
