#include "cpu/quantized/integer_weights.h"

#include <algorithm>

#include "base/job.h"
#include "base/memory.h"
#include "base/stoppable.h"
#include "cpu/quantized/quantized.h"

namespace samebit::cpu {
namespace {

/// Lets kernels read the last of an array's columns as part of a whole vector.
constexpr Index kSlack = kMostVectorBytes / kBytesPerWord;

constexpr std::uint32_t kEachByte = 0x01010101;

std::vector<WordSource> word_sources(const FilterLayout& layout) {
  expect_memory(sizeof(WordSource) * static_cast<double>(layout.depth()));
  std::vector<WordSource> sources;
  sources.reserve(layout.depth() + 1);
  for (Index first_tap = 0; first_tap < layout.taps; first_tap += layout.adjacent_taps) {
    Index byte = 0;
    for (Index tap = first_tap; tap < first_tap + layout.adjacent_taps; ++tap) {
      for (Index channel = 0; channel < layout.channels; ++channel) {
        WordSource& word = byte == 0 ? sources.emplace_back() : sources.back();
        word.offsets[byte] = tap + channel * layout.channel_stride;
        word.mask |= 0xFFU << static_cast<unsigned>(8 * byte);
        byte = (byte + 1) % kBytesPerWord;
      }
    }
  }
  sources.resize(round_up(layout.depth(), kPanelDepthUnit));
  return sources;
}

Index aligned_size(Index words) {
  return round_up<Index>(words * kBytesPerWord, kAlignment);
}

}  // namespace

WeightFormat::WeightFormat(const Kernels& kernels, const FilterLayout& layout, ElementType type,
                           LeftOperand left)
    : kernels_(&kernels), layout_(layout), left_(left), flip_(flip_of(type) ^ kTopBit) {
  // Planning costs about as much as a product with one vector of columns, or with a few words.
  constexpr Index kLeastPlannedDepth = 4;
  Index words = layout.taps * layout.groups + kSlack;
  if (!layout.is_depthwise()) {
    sources_ = word_sources(layout);
    group_words_ = round_up(layout.columns, kernels.lanes) * std::ssize(sources_);
    words = layout.groups * group_words_;
    if (left != LeftOperand::kFewRows && layout.columns > kernels.lanes &&
        layout.depth() >= kLeastPlannedDepth) {
      planned_ = kernels.integer->planned;
    }
  }
  if (planned_ != nullptr && planned_->limits_size != nullptr) {
    limits_size_ = planned_->limits_size(std::ssize(sources_));
  }
  const Index by_column = aligned_size(layout.groups * layout.columns + kSlack);
  limits_offset_ = aligned_size(words);
  sums_offset_ = limits_offset_ + round_up<Index>(layout.groups * limits_size_, kAlignment);
  zeros_offset_ = sums_offset_ + by_column;
  size_ = zeros_offset_ + by_column;
}

Index WeightFormat::workspace_size() const {
  const Index width = std::min(kernels_->panel_width, round_up(layout_.columns, kernels_->lanes));
  return layout_.has_columns_of_words() ? aligned_size(layout_.terms() / kBytesPerWord * width) : 0;
}

IntegerWeights WeightFormat::pack(const std::uint8_t* weights,
                                  std::span<const std::uint8_t> zero_points, std::byte* memory,
                                  std::byte* workspace) const {
  const Index columns = layout_.groups * layout_.columns;
  auto* const words = reinterpret_cast<Word*>(memory);
  auto* const sums = reinterpret_cast<std::int32_t*>(memory + sums_offset_);
  auto* const zeros = reinterpret_cast<std::int32_t*>(memory + zeros_offset_);
  IntegerWeights packed{words, memory + limits_offset_, sums, nullptr};
  std::fill(memory + sums_offset_, memory + size_, std::byte{0});
  const Index count = std::clamp<Index>(std::ssize(zero_points), 1, std::max<Index>(columns, 1));
  for (Index index = 0; index < count; ++index) {
    const std::uint8_t zero = zero_points.empty() ? 0 : zero_points[index];
    std::fill_n(zeros + index * (columns / count), columns / count,
                (zero ^ flip_ ^ kTopBit) - kTopBit);
  }
  if (layout_.is_depthwise()) {
    pack_depthwise(weights, zeros, words, sums);
    return packed;
  }

  const Index depth = std::ssize(sources_);
  for (Index group = 0; group < layout_.groups; ++group) {
    Word* const panels = words + group * group_words_;
    pack_group(weights + group * layout_.group_stride, panels, reinterpret_cast<Word*>(workspace));
    for (Index first = 0; first < layout_.columns; first += kernels_->panel_width) {
      check_stop();
      kernels_->integer->sum_columns(panel(packed, group, first),
                                     sums + group * layout_.columns + first);
    }
    for (Index first = 0; limits_size_ > 0 && first < depth; first += kSpanWords) {
      check_stop();
      planned_->find_limits(panels, divide_rounding_up(layout_.columns, kernels_->lanes), depth,
                            first, left_ != LeftOperand::kNeverNegative,
                            memory + limits_offset_ + group * limits_size_);
    }
  }
  if (std::any_of(zeros, zeros + columns, [](std::int32_t zero) { return zero != 0; })) {
    packed.column_zeros = zeros;
    for (Index column = 0; column < columns; ++column) {
      sums[column] = static_cast<std::int32_t>(sums[column] - layout_.terms() * zeros[column]);
    }
  }
  return packed;
}

/// Depthwise weights are few, so they are widened to int32, with their zero points taken off.
void WeightFormat::pack_depthwise(const std::uint8_t* weights, const std::int32_t* zeros,
                                  Word* words, std::int32_t* sums) const {
  std::fill_n(words + layout_.taps * layout_.groups, kSlack, 0);
  for (const Index channel : stoppable(layout_.groups, layout_.taps)) {
    for (Index tap = 0; tap < layout_.taps; ++tap) {
      const std::int32_t weight = static_cast<std::int8_t>(*weights++ ^ flip_) - zeros[channel];
      words[tap * layout_.groups + channel] = weight;
      sums[channel] += weight;
    }
  }
}

void WeightFormat::pack_group(const std::uint8_t* weights, Word* panels, Word* workspace) const {
  const bool has_rows = layout_.column_stride == 1 && !layout_.has_columns_of_words();
  const Index depth = std::ssize(sources_);
  const Index step = has_rows ? 4 * kRegionColumns : kernels_->panel_width;
  for (Index first = 0; depth > 0 && first < layout_.columns; first += step) {
    check_stop();
    const PanelSources sources{sources_.data(), depth, std::min(step, layout_.columns - first),
                               flip_};
    const std::uint8_t* const start = weights + first * layout_.column_stride;
    if (has_rows) {
      kernels_->integer->interleave_rows(start, sources, panels + first * depth);
    } else if (layout_.has_columns_of_words()) {
      kernels_->pack_floats(start, 1, layout_.column_stride / kBytesPerWord,
                            layout_.terms() / kBytesPerWord, sources.columns,
                            reinterpret_cast<float*>(workspace));
      kernels_->integer->reorder_bytes(workspace, sources, panels + first * depth);
    } else {
      gather_panel(start, sources.columns, panels + first * depth);
    }
  }
}

void WeightFormat::gather_panel(const std::uint8_t* weights, Index columns, Word* panel) const {
  const Index width = round_up(columns, kernels_->lanes);
  for (const WordSource source : sources_) {
    for (Index column = 0; column < columns; ++column) {
      const auto at = [&, own = weights + column * layout_.column_stride](unsigned byte) {
        return std::uint32_t{own[source.offsets[byte]]} << (8 * byte);
      };
      panel[column] =
          static_cast<Word>(((at(0) | at(1) | at(2) | at(3)) ^ (flip_ * kEachByte)) & source.mask);
    }
    std::fill(panel + columns, panel + width, 0);
    panel += width;
  }
}

void WeightFormat::unpack(const IntegerWeights& packed, std::uint8_t* weights) const {
  for (const Index index : stoppable(layout_.groups * layout_.columns, layout_.terms())) {
    const Index group = index / layout_.columns;
    const Index column = index % layout_.columns;
    const Index lane = column % kernels_->panel_width;
    const Panel own = panel(packed, group, column - lane);
    std::uint8_t* const target =
        weights + group * layout_.group_stride + column * layout_.column_stride;
    for (Index word = 0; word < own.depth; ++word) {
      const auto bytes =
          static_cast<std::uint32_t>(own.words[word * own.vectors * kernels_->lanes + lane]);
      for (unsigned byte = 0; byte < kBytesPerWord && sources_[word].mask >> (8 * byte) != 0;
           ++byte) {
        target[sources_[word].offsets[byte]] =
            static_cast<std::uint8_t>(bytes >> (8 * byte)) ^ flip_;
      }
    }
  }
}

std::vector<Index> WeightFormat::piece_offsets(std::span<const Index> tap_offsets) const {
  std::vector<Index> offsets;
  for (Index tap = 0; tap < layout_.taps; tap += layout_.adjacent_taps) {
    for (Index byte = 0; byte < layout_.segment(); byte += kBytesPerWord) {
      offsets.push_back(tap_offsets[tap] + byte);
    }
  }
  return offsets;
}

Panel WeightFormat::panel(const IntegerWeights& packed, Index group, Index column) const {
  const Index columns = std::min(kernels_->panel_width, layout_.columns - column);
  return {.words = packed.words + group * group_words_ + column * std::ssize(sources_),
          .vectors = divide_rounding_up(columns, kernels_->lanes),
          .depth = std::ssize(sources_)};
}

std::shared_ptr<const PackedWeights> pack_if_constant(Claimer& claimer, const Kernels& kernels,
                                                      const FilterLayout& layout, ValueId weights,
                                                      ValueId zero_points, LeftOperand left) {
  const Tensor* zeros = claimer.index().constant(zero_points);
  if (claimer.index().outline(weights) == nullptr ||
      (zero_points != kNoValue && zeros == nullptr)) {
    return nullptr;
  }
  const auto pack = [&kernels, layout, left,
                     points = zeros == nullptr ? Tensor() : *zeros](const Tensor& given) {
    auto format = std::make_shared<const WeightFormat>(kernels, layout, given.type(), left);
    std::shared_ptr<std::byte> memory =
        allocate_bytes(std::min<std::uint64_t>(format->size(), SIZE_MAX));
    std::vector<Word> workspace(format->workspace_size() / kBytesPerWord);
    const IntegerWeights packed = format->pack(
        static_cast<const std::uint8_t*>(given.data()),
        {static_cast<const std::uint8_t*>(points.data()), static_cast<std::size_t>(points.size())},
        memory.get(), reinterpret_cast<std::byte*>(workspace.data()));
    return PackedWeights{std::move(format), std::move(memory), packed};
  };
  const auto unpack = [](const PackedWeights& packed, Tensor& original) {
    packed.format->unpack(packed.weights, static_cast<std::uint8_t*>(original.data()));
  };
  const Index variant = 8 * layout.groups + (left == LeftOperand::kNeverNegative ? 4 : 0) +
                        (layout.adjacent_taps > 1 ? 2 : 0) +
                        (layout.channel_stride == layout.taps ? 1 : 0);
  return claimer.packed_later<PackedWeights>(
      weights, zero_points, variant, pack,
      layout.is_depthwise() ? Unpack<PackedWeights>() : Unpack<PackedWeights>(unpack));
}

BoundWeights::BoundWeights(Binder& binder, const Kernels& kernels, const LiveWeights& live,
                           Index copies)
    : live_(live) {
  constexpr Index kManyRows = 4;
  format_ = std::make_shared<WeightFormat>(
      kernels, live.layout, live.type,
      live.rows >= kManyRows ? LeftOperand::kAny : LeftOperand::kFewRows);
  copies_ = binder.scratch(copies * (format_->size() + format_->workspace_size()));
}

IntegerWeights BoundWeights::get(const Frame& frame, Index copy, Index offset,
                                 Index zero_offset) const {
  if (copies_.buffer < 0) {
    return packed_;
  }
  std::byte* const memory =
      frame.at<std::byte>(copies_) + copy * (format_->size() + format_->workspace_size());
  return format_->pack(frame.at<std::uint8_t>(live_.weights) + offset,
                       {frame.at<std::uint8_t>(live_.zero_points) + zero_offset,
                        static_cast<std::size_t>(live_.zero_count)},
                       memory, memory + format_->size());
}

}  // namespace samebit::cpu
