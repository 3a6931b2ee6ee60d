// MatMulInteger and ConvInteger with constant weights, as one product with a row for each window of
// the input. Zero points cost one multiplication for each output, and none for each term.

#include <algorithm>
#include <array>
#include <utility>

#include "base/memory.h"
#include "cpu/fusions.h"
#include "cpu/quantized/byte_image.h"
#include "cpu/quantized/integer_tail.h"
#include "cpu/quantized/integer_weights.h"
#include "ops/conv/conv.h"
#include "ops/core/broadcast.h"

namespace samebit::cpu {
namespace {

/// The zero points of the input, which are known only when it is.
class RowZeros {
 public:
  /// They are one number, a vector with one for each row, or shaped as a matrix with a depth of 1.
  RowZeros(Binder& binder, ValueId value, ElementType type, const Shape& input)
      : flip_(flip_of(type)) {
    if (value == kNoValue) {
      return;
    }
    address_ = binder.read_row_major(value);
    if (const Shape& shape = binder.shape(value); shape.element_count() != 1) {
      rows_ = input.slice(0, input.rank() - 1);
      strides_ = ops::broadcast_strides(
          shape.rank() == 1 ? shape : shape.slice(0, shape.rank() - 1), rows_);
    }
  }

  std::uint8_t at(const Frame& frame, Index row) const {
    const auto* zeros = frame.at<const std::uint8_t>(address_);
    return (zeros == nullptr ? 0 : zeros[offset_of(row, rows_, strides_)]) ^ flip_;
  }

  /// Sets those of a region's rows in `offsets`, with `zeros` as their room.
  void list(const Frame& frame, const SumRegion& region, std::int32_t* zeros,
            SumOffsets& offsets) const {
    if (rows_.rank() == 0) {
      offsets.row_zero = at(frame, 0);
      return;
    }
    for (Index row = 0; row < region.rows; ++row) {
      zeros[row] = at(frame, region.first_row + row);
    }
    offsets.row_zeros = zeros;
  }

 private:
  std::uint8_t flip_;
  Address address_;
  /// Of rank 0 if there is one zero point.
  Shape rows_;
  Strides strides_;
};

/// A product whose shapes are known. Its regions go by band of rows, then by group, then by column.
class BoundProduct {
 public:
  BoundProduct(Binder& binder, const IntegerKernels& kernels, const IntegerWeights& weights,
               const std::int32_t* bias, ByteImage image, RowZeros row_zeros,
               const RegionOutput& output)
      : kernels_(kernels),
        weights_(weights),
        bias_(bias),
        image_(std::move(image)),
        row_zeros_(std::move(row_zeros)),
        output_(output),
        offsets_(weights.piece_offsets(image_.tap_offsets())),
        groups_(weights.layout().is_depthwise() ? 1 : weights.layout().groups),
        columns_(output_.columns / groups_),
        bands_(divide_rounding_up(image_.windows(), kRegionRows)),
        peaks_size_(round_up<Index>(weights.bounds_size(), kAlignment)),
        peaks_(binder.scratch(binder.thread_count() * peaks_size_)) {}

  double operations() const {
    return 2 * static_cast<double>(image_.windows() * output_.columns) *
           static_cast<double>(weights_.layout().taps * weights_.layout().channels);
  }

  void operator()(const Frame& frame) const {
    const std::uint8_t* bytes = image_.prepare(frame, row_zeros_.at(frame, 0));
    const Index regions = bands_ * groups_ * divide_rounding_up(columns_, kRegionColumns);
    // Few rows cannot keep the multipliers busy: reading the weights then sets the pace.
    const auto outputs =
        static_cast<double>(std::max<Index>(image_.windows(), 4) * output_.columns);
    const double nanoseconds = outputs * (0.2 + 0.04 * static_cast<double>(std::ssize(offsets_)));
    frame.threads.for_ranges(
        regions, nanoseconds / static_cast<double>(regions),
        [&](Index begin, Index end, int worker) { compute(frame, bytes, begin, end, worker); });
  }

 private:
  /// Bands are nearly equal, and start at multiples of the tallest tile.
  Index band_start(Index band) const {
    constexpr Index kUnit = 6;
    return std::min(image_.windows(),
                    divide_rounding_up(image_.windows(), kUnit) * band / bands_ * kUnit);
  }

  void compute(const Frame& frame, const std::uint8_t* bytes, Index begin, Index end,
               int worker) const {
    // NOLINTBEGIN(*-member-init): each is written before it is read.
    alignas(kAlignment) std::array<std::int32_t, kRegionRows * kRegionColumns> sums;
    std::array<const std::uint8_t*, kRegionRows> origins;
    std::array<std::int32_t, kRegionRows> row_zeros;
    std::array<std::int32_t, kRegionRows> row_sums;
    // NOLINTEND(*-member-init)
    SumRegion region{sums.data()};
    std::uint8_t* peaks = frame.at<std::uint8_t>(peaks_) + worker * peaks_size_;
    Patches patches{origins.data(), 0, offsets_.data(), std::ssize(offsets_), peaks};
    SumOffsets offsets{bias_, weights_.column_sums(), nullptr, weights_.column_zeros()};
    const Index across = divide_rounding_up(columns_, kRegionColumns);
    for (Index index = begin; index < end; ++index) {
      const Index column = index % across * kRegionColumns;
      const Index group = index / across % groups_;
      if (index == begin || (group == 0 && column == 0)) {
        const Index band = index / across / groups_;
        region.first_row = band_start(band);
        region.rows = band_start(band + 1) - region.first_row;
        image_.locate(bytes, region.first_row, region.rows, origins.data());
        std::fill(origins.begin() + region.rows, origins.end(), origins[0]);
        row_zeros_.list(frame, region, row_zeros.data(), offsets);
      }
      if (index == begin || column == 0) {
        patches.shift = group * weights_.layout().channels;
        weights_.find_peaks(patches, region.rows, peaks);
        if (offsets.column_zeros != nullptr) {
          weights_.sum_rows(patches, region, row_sums.data());
          offsets.row_sums = row_sums.data();
        }
      }
      region.first_column = group * columns_ + column;
      region.columns = std::min(kRegionColumns, columns_ - column);
      kernels_.start_sums(offsets, region);
      weights_.add_products(patches, region);
      output_.store(kernels_, frame, region);
    }
  }

  const IntegerKernels& kernels_;
  const IntegerWeights& weights_;
  const std::int32_t* bias_;
  ByteImage image_;
  RowZeros row_zeros_;
  RegionOutput output_;
  std::vector<Index> offsets_;
  /// Depthwise channels count as the columns of one group.
  Index groups_;
  Index columns_;
  Index bands_;
  /// For each worker.
  Index peaks_size_;
  Address peaks_;
};

class IntegerProductStep final : public Step {
 public:
  IntegerProductStep(const Claimer& claimer, const Kernels& kernels, NodeId id,
                     std::shared_ptr<const IntegerWeights> weights, IntegerTail tail)
      : kernels_(*kernels.integer),
        node_(claimer.node(id)),
        conv_(claimer.index().graph().operator_as<ops::ConvInteger>(id)),
        type_(claimer.index().type(node_.inputs[0])),
        weights_(std::move(weights)),
        tail_(std::move(tail)) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(node_.inputs[0]);
    const FilterLayout& layout = weights_->layout();
    const std::vector<ops::WindowAxis> axes =
        conv_ == nullptr ? std::vector<ops::WindowAxis>()
                         : conv_->window(shape, binder.shape(node_.inputs[1]));
    const bool reads_beyond_pixels = layout.is_depthwise()
                                         ? layout.groups % (kMostVectorBytes / kBytesPerWord) != 0
                                         : layout.segment() % kBytesPerWord != 0;
    ByteImage image(binder, node_.inputs[0], type_, axes, reads_beyond_pixels);
    RowZeros row_zeros(binder, node_.input(2), type_, shape);
    const RegionOutput output = tail_.bind_output(binder);
    BoundProduct product(binder, kernels_, *weights_, tail_.integer_bias(), std::move(image),
                         std::move(row_zeros), output);
    const char* conv_name = layout.is_depthwise() ? "int8 depthwise" : "int8 conv";
    const double operations = product.operations();
    binder.emit(conv_ == nullptr ? "int8 gemm" : conv_name, operations, std::move(product));
    tail_.bind_rest(binder, output);
  }

 private:
  const IntegerKernels& kernels_;
  const Node& node_;
  /// Null for a matrix product.
  const ops::ConvInteger* conv_;
  ElementType type_;
  std::shared_ptr<const IntegerWeights> weights_;
  IntegerTail tail_;
};

std::optional<FilterLayout> find_layout(const Claimer& claimer, NodeId id, const Shape& shape) {
  const auto* conv = claimer.index().graph().operator_as<ops::ConvInteger>(id);
  if (conv == nullptr) {
    return shape.rank() == 2 ? std::optional(FilterLayout{1, shape[1], shape[0], 1, 1, 1, shape[1]})
                             : std::nullopt;
  }
  const Node& node = claimer.node(id);
  if (shape.rank() < 3 || shape.element_count() == 0 || shape[0] % conv->groups() != 0 ||
      !has_modest_padding(node, shape.slice(2, shape.rank()))) {
    return std::nullopt;
  }
  const Index taps = ops::channel_size(shape);
  const Ints dilations = node.attributes.find<Ints>("dilations").value_or(Ints());
  const bool are_adjacent = conv->groups() == 1 && (dilations.empty() || dilations.back() == 1);
  return FilterLayout{.groups = conv->groups(),
                      .columns = shape[0] / conv->groups(),
                      .channels = shape[1],
                      .taps = taps,
                      .adjacent_taps = are_adjacent ? shape.back() : 1,
                      .column_stride = shape[1] * taps,
                      .channel_stride = taps};
}

}  // namespace

std::optional<Claim> claim_integer_product(Claimer& claimer, const Kernels& kernels, NodeId id) {
  if (!claimer.is_of_any_type(id, "MatMulInteger") && !claimer.is_of_any_type(id, "ConvInteger")) {
    return std::nullopt;
  }
  const Node& node = claimer.node(id);
  const Tensor* weights = claimer.index().outline(node.inputs[1]);
  const std::optional<FilterLayout> layout =
      weights == nullptr ? std::nullopt : find_layout(claimer, id, weights->shape());
  if (!layout) {
    return std::nullopt;
  }
  const Index columns = layout->groups * layout->columns;
  const Tensor* zeros = claimer.index().constant(node.input(3));
  if (node.input(3) != kNoValue &&
      (zeros == nullptr || (zeros->size() != 1 && zeros->size() != columns))) {
    return std::nullopt;
  }
  const Index variant = 2 * layout->groups + (layout->adjacent_taps > 1 ? 1 : 0);
  const auto pack = [&kernels, layout = *layout,
                     points = zeros == nullptr ? Tensor() : *zeros](const Tensor& given) {
    return IntegerWeights(kernels, layout, given, points.size() == 0 ? nullptr : &points);
  };
  auto packed = claimer.packed_later<IntegerWeights>(
      node.inputs[1], node.input(3), variant, pack,
      layout->is_depthwise() ? nullptr : &IntegerWeights::unpack);
  Claim claim{.nodes = {id}, .packed_weights = {node.inputs[1]}};
  IntegerTail tail(claimer, kernels, claim.nodes, columns, weights->rank() - 2);
  claim.step = std::make_unique<IntegerProductStep>(claimer, kernels, id, std::move(packed),
                                                    std::move(tail));
  return claim;
}

}  // namespace samebit::cpu
