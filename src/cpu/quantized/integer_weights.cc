#include "cpu/quantized/integer_weights.h"

#include <algorithm>
#include <array>

#include "base/job.h"
#include "cpu/quantized/quantized.h"

namespace samebit::cpu {
namespace {

/// Lets kernels read the last of an array's columns as part of a whole vector.
constexpr Index kSlack = kMostVectorBytes / kBytesPerWord;

constexpr std::uint32_t kEachByte = 0x01010101;

/// Where a word's terms lie among the weights of a column.
struct WordSource {
  std::array<Index, kBytesPerWord> offsets{};
  /// 0xFF in each byte that is a term, and 0 in padding.
  std::uint32_t mask = 0;
};

std::vector<WordSource> word_sources(const FilterLayout& layout) {
  std::vector<WordSource> sources;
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
  return sources;
}

/// Makes the panels of a layout: for each word of the depth, a row with that word of each column.
class PanelWriter {
 public:
  PanelWriter(const Kernels& kernels, const FilterLayout& layout, std::uint8_t flip)
      : kernels_(kernels),
        sources_(word_sources(layout)),
        column_stride_(layout.column_stride),
        has_words_in_order_(layout.taps == 1 && layout.channel_stride == 1),
        flips_(flip * kEachByte),
        transposed_(column_stride_ % kBytesPerWord == 0
                        ? column_stride_ / kBytesPerWord *
                              std::min(kernels.panel_width, round_up(layout.columns, kernels.lanes))
                        : 0) {}

  const std::vector<WordSource>& sources() const { return sources_; }

  void write(const std::uint8_t* weights, Index columns, Word* panel) {
    const Index width = round_up(columns, kernels_.lanes);
    const Index stride = column_stride_;
    if (columns < width) {
      std::fill_n(panel, std::ssize(sources_) * width, 0);
    }
    if (stride == 1) {
      gather_bytes(columns, width, panel,
                   [=](Index offset, Index column) { return weights[offset + column]; });
    } else if (transposed_.empty()) {
      gather_bytes(columns, width, panel,
                   [=](Index offset, Index column) { return weights[offset + column * stride]; });
    } else {
      const Index depth = stride / kBytesPerWord;
      kernels_.pack_floats(weights, 1, depth, depth, columns,
                           reinterpret_cast<float*>(transposed_.data()));
      gather_transposed(columns, width, panel);
    }
  }

 private:
  /// Transposing whole words first lets the loop over the columns use vectors.
  void gather_transposed(Index columns, Index width, Word* panel) const {
    const auto word_at = [words = transposed_.data(), width](std::uint64_t offset, Index column) {
      return words[offset / kBytesPerWord * width + column] >> (offset % kBytesPerWord * 8);
    };
    if (has_words_in_order_) {
      gather(columns, width, panel, [=](const WordSource& source, Index column) {
        return word_at(source.offsets[0], column);
      });
    } else {
      gather_bytes(columns, width, panel, word_at);
    }
  }

  /// The low bits of `byte_at(offset, column)` are the weight at that offset in that column.
  template <class ByteAt>
  void gather_bytes(Index columns, Index width, Word* panel, ByteAt byte_at) const {
    gather(columns, width, panel, [=](const WordSource& source, Index column) {
      const auto at = [&](unsigned index) {
        return (byte_at(source.offsets[index], column) & 0xFFU) << (8 * index);
      };
      return at(0) | at(1) | at(2) | at(3);
    });
  }

  template <class WordAt>
  void gather(Index columns, Index width, Word* panel, WordAt word_at) const {
    const std::uint32_t flips = flips_;
    for (const WordSource source : sources_) {
      for (Index column = 0; column < columns; ++column) {
        panel[column] = static_cast<Word>((word_at(source, column) ^ flips) & source.mask);
      }
      panel += width;
    }
  }

  const Kernels& kernels_;
  std::vector<WordSource> sources_;
  Index column_stride_;
  bool has_words_in_order_;
  std::uint32_t flips_;
  /// Empty unless each column is stored as whole words.
  std::vector<std::uint32_t> transposed_;
};

}  // namespace

IntegerWeights::IntegerWeights(const Kernels& kernels, const FilterLayout& layout,
                               const Tensor& weights, const Tensor* zero_points)
    : kernels_(kernels.integer),
      lanes_(kernels.lanes),
      panel_width_(kernels.panel_width),
      layout_(layout) {
  const Index columns = layout.groups * layout.columns;
  const std::uint8_t flip = flip_of(weights.type()) ^ kTopBit;
  column_sums_.resize(columns + kSlack);
  column_zeros_.resize(columns + kSlack);
  for (Index column = 0; column < columns; ++column) {
    const std::uint8_t zero =
        zero_points == nullptr
            ? 0
            : static_cast<const std::uint8_t*>(zero_points->data())[column % zero_points->size()];
    column_zeros_[column] = (zero ^ flip ^ kTopBit) - kTopBit;
  }
  const auto* source = static_cast<const std::uint8_t*>(weights.data());
  if (layout.is_depthwise()) {
    pack_depthwise(source, flip);
  } else {
    pack_panels(kernels, source, flip);
  }
}

/// Depthwise weights are few, so they are widened to int32, with their zero points taken off.
void IntegerWeights::pack_depthwise(const std::uint8_t* source, std::uint8_t flip) {
  const Index size = layout_.taps * layout_.groups + kSlack;
  words_ = allocate_bytes(size * sizeof(std::int32_t));
  auto* packed = reinterpret_cast<std::int32_t*>(words_.get());
  std::fill_n(packed, size, 0);
  for (Index channel = 0; channel < layout_.groups; ++channel) {
    for (Index tap = 0; tap < layout_.taps; ++tap) {
      const std::int32_t weight =
          static_cast<std::int8_t>(*source++ ^ flip) - column_zeros_[channel];
      packed[tap * layout_.groups + channel] = weight;
      column_sums_[channel] += weight;
    }
  }
  column_zeros_.clear();
}

void IntegerWeights::pack_panels(const Kernels& kernels, const std::uint8_t* source,
                                 std::uint8_t flip) {
  const Index depth = layout_.depth();
  const Index word_count = (layout_.groups * round_up(layout_.columns, lanes_) + lanes_) * depth;
  const Index panel_count = layout_.groups * divide_rounding_up(layout_.columns, panel_width_) + 1;
  words_ = allocate_bytes(word_count * kBytesPerWord + panel_count * bounds_size());
  PanelWriter writer(kernels, layout_, flip);
  auto* words = reinterpret_cast<Word*>(words_.get());
  auto* limits = reinterpret_cast<std::uint8_t*>(words + word_count);
  const auto close_panel = [&](Index vectors) {
    kernels_->find_limits(words, depth, vectors, limits);
    panels_.push_back({words, vectors, limits});
    words += depth * vectors * lanes_;
    limits += bounds_size();
  };
  for (Index group = 0; group < layout_.groups; ++group) {
    for (Index first = 0; first < layout_.columns; first += panel_width_) {
      check_stop();
      const Index column = group * layout_.columns + first;
      const Index count = std::min(panel_width_, layout_.columns - first);
      writer.write(source + column * layout_.column_stride, count, words);
      close_panel(divide_rounding_up(count, lanes_));
      kernels_->sum_columns(panels_.back(), depth, &column_sums_[column]);
    }
  }

  if (std::ranges::all_of(column_zeros_, [](std::int32_t zero) { return zero == 0; })) {
    column_zeros_.clear();
    return;
  }
  const Index terms = layout_.taps * layout_.channels;
  for (std::size_t column = 0; column < column_sums_.size(); ++column) {
    column_sums_[column] =
        static_cast<std::int32_t>(column_sums_[column] - terms * column_zeros_[column]);
  }
  for (Index word = 0; word < depth; ++word) {
    std::fill_n(words + word * lanes_, lanes_, writer.sources()[word].mask & kEachByte);
  }
  close_panel(1);
}

void IntegerWeights::unpack(Tensor& weights) const {
  const std::uint8_t flip = flip_of(weights.type()) ^ kTopBit;
  const std::vector<WordSource> sources = word_sources(layout_);
  const Index group_panels = divide_rounding_up(layout_.columns, panel_width_);
  for (Index column = 0; column < layout_.groups * layout_.columns; ++column) {
    check_stop();
    const Index within = column % layout_.columns;
    const Panel& panel = panels_[column / layout_.columns * group_panels + within / panel_width_];
    auto* target = static_cast<std::uint8_t*>(weights.data()) + column * layout_.column_stride;
    for (Index word = 0; word < std::ssize(sources); ++word) {
      const auto bytes = static_cast<std::uint32_t>(
          panel.words[word * panel.vectors * lanes_ + within % panel_width_]);
      for (unsigned byte = 0; byte < kBytesPerWord && sources[word].mask >> (8 * byte) != 0;
           ++byte) {
        target[sources[word].offsets[byte]] = static_cast<std::uint8_t>(bytes >> (8 * byte)) ^ flip;
      }
    }
  }
}

Index IntegerWeights::bounds_size() const {
  return divide_rounding_up(layout_.depth(), kBlockWords) * kBlockBounds;
}

void IntegerWeights::find_peaks(const Patches& patches, Index rows, std::uint8_t* peaks) const {
  if (!layout_.is_depthwise()) {
    kernels_->find_peaks(patches, rows, layout_.segment_words(), peaks);
  }
}

std::vector<Index> IntegerWeights::piece_offsets(std::span<const Index> tap_offsets) const {
  std::vector<Index> offsets;
  for (Index tap = 0; tap < layout_.taps; tap += layout_.adjacent_taps) {
    for (Index byte = 0; byte < layout_.segment(); byte += kBytesPerWord) {
      offsets.push_back(tap_offsets[tap] + byte);
    }
  }
  return offsets;
}

void IntegerWeights::add_products(const Patches& patches, const SumRegion& region) const {
  if (layout_.is_depthwise()) {
    kernels_->add_depthwise(patches, reinterpret_cast<const std::int32_t*>(words_.get()),
                            layout_.groups, region);
    return;
  }
  const Index width = panel_width_;
  Index panel = region.first_column / layout_.columns * divide_rounding_up(layout_.columns, width) +
                region.first_column % layout_.columns / width;
  for (Index column = 0; column < region.columns; column += width) {
    kernels_->add_panel(patches, region.rows, panels_[panel++], region.sums + column);
  }
}

void IntegerWeights::sum_rows(const Patches& patches, const SumRegion& region,
                              std::int32_t* row_sums) const {
  for (Index row = 0; row < region.rows; ++row) {
    std::fill_n(region.sums + row * kRegionColumns, kSlack, 0);
  }
  kernels_->add_panel(patches, region.rows, panels_.back(), region.sums);
  for (Index row = 0; row < region.rows; ++row) {
    row_sums[row] = region.sums[row * kRegionColumns];
  }
}

}  // namespace samebit::cpu
