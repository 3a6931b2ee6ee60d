// ONNX Runtime's operators that fuse a layer normalisation with the sum before it. Each has the
// bits of the nodes that it stands for.
#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

#include "base/stoppable.h"
#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/outputs.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"
#include "ops/elementwise/elementwise.h"
#include "ops/indexing/indices.h"
#include "ops/normalization/normalization.h"
#include "ops/normalization/standardise.h"

namespace samebit::ops {
namespace {

constexpr float kDefaultEpsilon = 1e-12F;

void add(const Tensor& first, const Tensor& second, Tensor& sum, ThreadTeam& threads) {
  dispatch_float(sum.type(),
                 [&]<class T>() { map_pairs<T>(first, second, sum, threads, std::plus<T>()); });
}

/// BERT's first layer: the normalised sum of embeddings, (word + position) + segment.
class EmbedLayerNormalization : public Operator {
 public:
  /// QEmbedLayerNormalization's tables, gamma and beta are bytes. It has their scales and zero
  /// points in place of the position ids.
  enum class Storage : std::uint8_t { kFloats, kBytes };

  EmbedLayerNormalization(Setup& setup, Storage storage)
      : is_quantized_(storage == Storage::kBytes),
        epsilon_(setup.real("epsilon", kDefaultEpsilon)) {
    setup.expect_inputs(1, is_quantized_ ? kBeta + kToZeroPoint + 1 : kPositionIds + 1);
    const ElementType stored = setup.input(kWords, is_quantized_ ? kByteTypes : kFloatTypes);
    const ElementType type =
        is_quantized_ ? setup.input(kWords + kToScale, kNarrowFloatTypes) : stored;
    for (const Input index : kWeightInputs) {
      if (index == kSegments && !setup.has_input(index)) {
        continue;
      }
      setup.input(index, {stored});
      if (is_quantized_) {
        setup.input(index + kToScale, {type});
        setup.input(index + kToZeroPoint, {stored});
      }
    }
    setup.optional_inputs({kWordIds, kSegmentIds, kMask}, {ElementType::kInt32});
    setup.expect_together(kSegmentIds, kSegments, "'segment_ids' and 'segment_embedding'");
    setup.set_output(0, type);
    setup.set_output(kMaskIndex, ElementType::kInt32);
    if (!is_quantized_) {
      setup.ignore("mask_index_type");
      setup.optional_input(kPositionIds, {ElementType::kInt32});
      setup.set_output(kSum, type);
    }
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
    expect_shape(shapes, kSegmentIds, ids, "'segment_ids'");
    expect_shape(shapes, kGamma, {hidden}, "'gamma'");
    expect_shape(shapes, kBeta, {hidden}, "'beta'");
    expect_shape(shapes, kMask, ids, "'mask'");
    for (const Input index : kWeightInputs) {
      if (is_quantized_ && shapes.has_input(index)) {
        expect_one_element(shapes.input(index + kToScale), "scale");
        expect_one_element(shapes.input(index + kToZeroPoint), "zero_point");
      }
    }
    if (!is_quantized_ && shapes.has_input(kPositionIds) &&
        shapes.input(kPositionIds) != Shape{1, ids[1]}) {
      expect_shape(shapes, kPositionIds, ids, "'position_ids'");
    }
    shapes.set_output(0, {ids[0], ids[1], hidden});
    shapes.set_output(kMaskIndex, {ids[0]});
    shapes.set_output(kSum, shapes.output(0));
  }

  void run(Context& context) const override {
    const Tensor& ids = context.input(kWordIds);
    ThreadTeam& threads = context.threads();
    const Tensor gamma = as_floats(context, kGamma, context.input(kGamma));
    const Tensor beta = as_floats(context, kBeta, context.input(kBeta));
    Tensor output = output_or_scratch(context, 0, gamma.type(), context.shapes().output(0));
    Tensor sum = context.has_output(kSum) ? context.output(kSum) : output;
    const std::int64_t length = ids.shape()[1];
    const Tensor positions = !is_quantized_ && context.has_input(kPositionIds)
                                 ? context.input(kPositionIds)
                                 : Tensor::of({length}, counting_to(length));
    add(look_up(context, kWords, ids, "word"), look_up(context, kPositions, positions, "position"),
        sum, threads);
    if (context.has_input(kSegments)) {
      add(sum, look_up(context, kSegments, context.input(kSegmentIds), "segment"), sum, threads);
    }
    standardise(sum, ids.size(), Centring::kMean, epsilon_, output, threads);
    scale_and_shift(output, gamma, &beta, threads);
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
  static constexpr std::array kWeightInputs = {kWords, kPositions, kSegments, kGamma, kBeta};
  /// How many places after a quantized input its scale and its zero point come.
  static constexpr std::size_t kToScale = 6;
  static constexpr std::size_t kToZeroPoint = 11;

  /// `values` are elements of the input `source`.
  Tensor as_floats(Context& context, Input source, const Tensor& values) const {
    if (!is_quantized_) {
      return values;
    }
    const auto scale = only_element<float>(context.input(source + kToScale), "scale");
    const auto zero_point = only_element<float>(context.input(source + kToZeroPoint), "zero_point");
    Tensor numbers(ElementType::kFloat32, values.shape());
    dispatch<std::int8_t, std::uint8_t>(values.type(), [&]<class Byte>() {
      map_elements<Byte>(values, numbers, context.threads(), [=](Byte byte) {
        return (static_cast<float>(byte) - zero_point) * scale;
      });
    });
    return numbers;
  }

  /// Unlike Gather's indices, the ids do not count from the end.
  Tensor look_up(Context& context, Input embedding, const Tensor& ids,
                 std::string_view kind) const {
    const Tensor& table = context.input(embedding);
    const Ints listed = to_integers(ids);
    for (const std::int64_t id : stoppable(listed)) {
      if (id < 0 || id >= table.shape()[0]) {
        fail(ErrorCode::kRunFailed, "{} {} is out of range for an embedding of {} rows", kind, id,
             table.shape()[0]);
      }
    }
    return as_floats(context, embedding, take(table, 0, listed, context.threads()))
        .reshaped(with_axis(ids.shape(), ids.rank(), table.shape()[1]));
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

  bool is_quantized_;
  float epsilon_;
};

}  // namespace

SkipNormalization::SkipNormalization(Setup& setup, Centring centring)
    : centring_(centring), epsilon_(setup.real("epsilon", kDefaultEpsilon)) {
  setup.expect_inputs(3, bias_input() + 1);
  const ElementType type = setup.common_type(kFloatTypes);
  setup.set_output(0, type);
  setup.set_output(kMean, ElementType::kFloat32);
  setup.set_output(kInverseDeviation, ElementType::kFloat32);
  setup.set_output(kSum, type);
}

void SkipNormalization::infer(Shapes& shapes) const {
  const Shape& input = shapes.input(0);
  const std::size_t last = resolve_axis(-1, input.rank());
  expect_broadcasts_to(shapes.input(kSkip), input, "'skip'", "the input's");
  expect_shape(shapes, kGamma, {input.back()}, "'gamma'");
  expect_shape(shapes, bias_input(), {input.back()}, "'bias'");
  if (centring_ == Centring::kMean) {
    expect_shape(shapes, kBeta, {input.back()}, "'beta'");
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
  using enum EmbedLayerNormalization::Storage;
  registry.add<EmbedLayerNormalization, kFloats>("com.microsoft.EmbedLayerNormalization");
  registry.add<EmbedLayerNormalization, kBytes>("com.microsoft.QEmbedLayerNormalization");
  registry.add<SkipNormalization, Centring::kMean>("com.microsoft.SkipLayerNormalization");
  registry.add<SkipNormalization, Centring::kNone>(
      "com.microsoft.SkipSimplifiedLayerNormalization");
}

}  // namespace samebit::ops
