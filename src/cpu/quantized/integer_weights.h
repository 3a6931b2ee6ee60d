// The weights of an integer product, packed into panels of signed bytes, with the column sums and
// zero points that correct its sums. Constant weights are packed once, and others in each run.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/memory.h"
#include "cpu/quantized/kernels.h"
#include "fuse/claimer.h"

namespace samebit::cpu {

/// The sizes of a product, and where its weights lie. A matrix has one tap.
struct FilterLayout {
  /// For dense matrices of `depth` by `columns`, one after another. Each is a group.
  static FilterLayout of_matrices(Index count, Index depth, Index columns) {
    return {.groups = count,
            .columns = columns,
            .channels = depth,
            .group_stride = depth * columns,
            .column_stride = 1,
            .channel_stride = columns};
  }

  Index groups;
  /// Both counts are per group.
  Index columns;
  Index channels;
  Index taps = 1;
  /// How many taps lie end to end in the input, so that a word can reach from one into the next.
  Index adjacent_taps = 1;
  /// Strides in the model's weights, where taps are 1 apart.
  Index group_stride;
  Index column_stride;
  Index channel_stride;

  bool is_depthwise() const { return groups > 1 && columns == 1 && channels == 1; }
  Index terms() const { return taps * channels; }
  /// The bytes of adjacent taps, which are padded to whole words.
  Index segment() const { return adjacent_taps * channels; }
  Index segment_words() const { return divide_rounding_up(segment(), kBytesPerWord); }
  /// In words.
  Index depth() const { return taps / adjacent_taps * segment_words(); }
  /// Whether each column lies in whole words of its own.
  bool has_columns_of_words() const {
    return channel_stride == taps && terms() % kBytesPerWord == 0 &&
           (columns == 1 || column_stride % kBytesPerWord == 0);
  }
};

/// Pointers into the memory that WeightFormat::pack() has filled.
struct IntegerWeights {
  /// The panels, in order of group. Depthwise weights are instead int32, with a row for each tap.
  const Word* words;
  /// For PlannedKernels, in order of group.
  const std::byte* limits;
  /// As in SumOffsets.
  const std::int32_t* column_sums;
  const std::int32_t* column_zeros;
};

/// What is known of the rows that some weights will be multiplied by.
enum class LeftOperand : std::uint8_t {
  kAny,
  /// The zero point is the lowest byte, as it is after a Relu.
  kNeverNegative,
  /// Too few to be worth finding limits for.
  kFewRows,
};

/// How weights of one layout and type are packed.
class WeightFormat {
 public:
  WeightFormat(const Kernels& kernels, const FilterLayout& layout, ElementType type,
               LeftOperand left);

  const FilterLayout& layout() const { return layout_; }
  const Kernels& kernels() const { return *kernels_; }
  /// Null if products take the plain kernel.
  const PlannedKernels* planned() const { return planned_; }

  /// In bytes, and multiples of kAlignment.
  Index size() const { return size_; }
  Index workspace_size() const;

  /// The zero points are none, or are shared out evenly among the columns of all groups.
  IntegerWeights pack(const std::uint8_t* weights, std::span<const std::uint8_t> zero_points,
                      std::byte* memory, std::byte* workspace) const;
  /// Not for depthwise weights.
  void unpack(const IntegerWeights& packed, std::uint8_t* weights) const;

  /// Patches::offsets, for an image whose taps lie at these offsets.
  std::vector<Index> piece_offsets(std::span<const Index> tap_offsets) const;
  /// Patches::offsets, for the rows of a matrix.
  std::vector<Index> matrix_offsets() const { return piece_offsets(std::array<Index, 1>{}); }

  /// The panel that starts at this column of the group.
  Panel panel(const IntegerWeights& packed, Index group, Index column) const;
  const std::byte* limits(const IntegerWeights& packed, Index group) const {
    return packed.limits + group * limits_size_;
  }

 private:
  void pack_depthwise(const std::uint8_t* weights, const std::int32_t* zeros, Word* words,
                      std::int32_t* sums) const;
  void pack_group(const std::uint8_t* weights, Word* panels, Word* workspace) const;
  void gather_panel(const std::uint8_t* weights, Index columns, Word* panel) const;

  const Kernels* kernels_;
  const PlannedKernels* planned_ = nullptr;
  FilterLayout layout_;
  LeftOperand left_;
  std::uint8_t flip_;
  /// One for each word of a panel's depth.
  std::vector<WordSource> sources_;
  Index group_words_ = 0;
  Index limits_size_ = 0;
  /// Where the parts lie in the memory, which starts with the words.
  Index limits_offset_;
  Index sums_offset_;
  Index zeros_offset_;
  Index size_;
};

struct PackedWeights {
  std::shared_ptr<const WeightFormat> format;
  std::shared_ptr<std::byte> memory;
  IntegerWeights weights{};
};

/// Null unless the weights, and the zero points if there are any, are constant.
std::shared_ptr<const PackedWeights> pack_if_constant(Claimer& claimer, const Kernels& kernels,
                                                      const FilterLayout& layout, ValueId weights,
                                                      ValueId zero_points,
                                                      LeftOperand left = LeftOperand::kAny);

/// Weights that are known only in a run.
struct LiveWeights {
  FilterLayout layout;
  ElementType type;
  Address weights;
  /// A null address, or `zero_count` zero points.
  Address zero_points;
  Index zero_count = 0;
  /// The rows that they are multiplied by.
  Index rows;
};

/// The weights of one kernel.
class BoundWeights {
 public:
  explicit BoundWeights(const PackedWeights& packed)
      : format_(packed.format), packed_(packed.weights) {}
  /// Takes scratch memory for `copies` sets of weights.
  BoundWeights(Binder& binder, const Kernels& kernels, const LiveWeights& live, Index copies = 1);

  const WeightFormat& format() const { return *format_; }

  /// Packs live weights into one of the copies. The offsets choose among a batch of them.
  IntegerWeights get(const Frame& frame, Index copy = 0, Index offset = 0,
                     Index zero_offset = 0) const;

 private:
  std::shared_ptr<const WeightFormat> format_;
  IntegerWeights packed_{};
  LiveWeights live_{};
  Address copies_;
};

}  // namespace samebit::cpu
