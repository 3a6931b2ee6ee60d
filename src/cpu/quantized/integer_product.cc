// MatMulInteger and ConvInteger with constant weights, as one product with a row for each window of
// the input. Zero points cost one multiplication for each output, and none for each term.

#include <algorithm>
#include <array>
#include <utility>

#include "base/memory.h"
#include "cpu/product/driver.h"
#include "cpu/quantized/byte_image.h"
#include "cpu/quantized/integer_tail.h"
#include "cpu/quantized/integer_weights.h"
#include "cpu/step.h"
#include "ops/conv/conv.h"
#include "ops/core/broadcast.h"

namespace samebit::cpu {
namespace {

/// The zero points of the input, which are known only in a run.
class RowZeros {
 public:
  /// `value` is one number, a vector with one for each row, or shaped as `input` with a depth of 1.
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

  /// Puts the zero points of a region's rows in `offsets`. `zeros` is room for one for each row.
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

struct BoundProduct {
  const Kernels& kernels;
  const IntegerWeights& weights;
  const std::int32_t* bias;
  ByteImage image;
  RowZeros row_zeros;
  RegionOutput output;
  /// Patches::offsets.
  std::vector<Index> offsets;
  RegionGrid grid;
  /// Patches::peaks, for each worker.
  Index peaks_size;
  Address peaks;
};

/// Computes regions for the driver. Successive regions with the same rows share the windows'
/// origins, and within one group also the peaks and the row sums.
class RegionKernel {
 public:
  // NOLINTNEXTLINE(*-member-init): each array is written before it is read.
  RegionKernel(const BoundProduct& product, const Frame& frame, const std::uint8_t* bytes,
               int worker)
      : product_(product),
        frame_(frame),
        bytes_(bytes),
        peaks_(frame.at<std::uint8_t>(product.peaks) + worker * product.peaks_size),
        offsets_{product.bias, product.weights.column_sums(), nullptr,
                 product.weights.column_zeros()} {}

  void operator()(const Region& region) {
    const IntegerWeights& weights = product_.weights;
    const Index group = region.column / product_.grid.columns.length;
    const SumRegion sums{sums_.data(), region.row, region.rows, region.column, region.columns};
    const Patches patches{.rows = origins_.data(),
                          .shift = group * weights.layout().channels,
                          .offsets = product_.offsets.data(),
                          .pieces = std::ssize(product_.offsets),
                          .peaks = peaks_};
    const bool has_new_rows = std::exchange(row_, region.row) != region.row;
    if (has_new_rows) {
      product_.image.locate(bytes_, region.row, region.rows, origins_.data());
      std::fill(origins_.begin() + region.rows, origins_.end(), origins_[0]);
      product_.row_zeros.list(frame_, sums, row_zeros_.data(), offsets_);
    }
    if (std::exchange(group_, group) != group || has_new_rows) {
      weights.find_peaks(patches, region.rows, peaks_);
      if (offsets_.column_zeros != nullptr) {
        weights.sum_rows(patches, sums, row_sums_.data());
        offsets_.row_sums = row_sums_.data();
      }
    }
    product_.kernels.integer->start_sums(offsets_, sums);
    weights.add_products(patches, sums);
    product_.output.store(*product_.kernels.integer, frame_, sums);
  }

 private:
  alignas(kAlignment) std::array<std::int32_t, kRegionRows * kRegionColumns> sums_;
  std::array<const std::uint8_t*, kRegionRows> origins_;
  std::array<std::int32_t, kRegionRows> row_zeros_;
  std::array<std::int32_t, kRegionRows> row_sums_;
  const BoundProduct& product_;
  const Frame& frame_;
  const std::uint8_t* bytes_;
  std::uint8_t* peaks_;
  SumOffsets offsets_;
  /// The first row and the group of the previous region.
  Index row_ = -1;
  Index group_ = -1;
};

RegionGrid integer_grid(const FilterLayout& layout, Index rows) {
  constexpr Index kTallestTile = 6;
  // Depthwise channels count as the columns of one group.
  const Index groups = layout.is_depthwise() ? 1 : layout.groups;
  const Index columns = layout.groups * layout.columns / groups;
  // Few rows cannot keep the multipliers busy: reading the weights then sets the pace.
  const auto outputs = static_cast<double>(std::max<Index>(rows, 4) * groups * columns);
  return {.rows = {rows, kTallestTile, divide_rounding_up(rows, kRegionRows)},
          .columns = {columns, kRegionColumns, divide_rounding_up(columns, kRegionColumns)},
          .groups = groups,
          .nanoseconds = outputs * (0.2 + 0.04 * static_cast<double>(layout.depth()))};
}

void multiply_bytes(const BoundProduct& product, const Frame& frame) {
  const std::uint8_t* bytes = product.image.prepare(frame, product.row_zeros.at(frame, 0));
  compute_regions(
      product.grid, &frame.threads,
      [&](int worker) { return RegionKernel(product, frame, bytes, worker); },
      [&](const Region& region) {
        product.output.target.complete(product.kernels, frame, region);
      });
}

class IntegerProductStep final : public NodeStep<> {
 public:
  IntegerProductStep(const Claimer& claimer, const Kernels& kernels, NodeId id,
                     std::shared_ptr<const IntegerWeights> weights, IntegerTail tail)
      : NodeStep(claimer, kernels, id),
        conv_(graph_.operator_as<ops::ConvInteger>(id)),
        weights_(std::move(weights)),
        tail_(std::move(tail)) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(node_.inputs[0]);
    const ElementType type = type_of(node_.inputs[0]);
    const FilterLayout& layout = weights_->layout();
    const std::vector<ops::WindowAxis> axes =
        conv_ == nullptr ? std::vector<ops::WindowAxis>()
                         : conv_->window(shape, binder.shape(node_.inputs[1]));
    const bool reads_beyond_pixels = layout.is_depthwise()
                                         ? layout.groups % (kMostVectorBytes / kBytesPerWord) != 0
                                         : layout.segment() % kBytesPerWord != 0;
    const ByteImage image(binder, node_.inputs[0], type, axes, reads_beyond_pixels);
    const RegionOutput output = tail_.bind_output(binder);
    const auto peaks_size = round_up<Index>(weights_->bounds_size(), kAlignment);
    BoundProduct product{.kernels = kernels_,
                         .weights = *weights_,
                         .bias = tail_.integer_bias(),
                         .image = image,
                         .row_zeros = RowZeros(binder, node_.input(2), type, shape),
                         .output = output,
                         .offsets = weights_->piece_offsets(image.tap_offsets()),
                         .grid = integer_grid(layout, image.windows()),
                         .peaks_size = peaks_size,
                         .peaks = binder.scratch(binder.thread_count() * peaks_size)};
    const char* conv_name = layout.is_depthwise() ? "int8 depthwise" : "int8 conv";
    const double operations = 2 * static_cast<double>(image.windows() * output.columns) *
                              static_cast<double>(layout.taps * layout.channels);
    binder.emit(
        conv_ == nullptr ? "int8 gemm" : conv_name, operations,
        [product = std::move(product)](const Frame& frame) { multiply_bytes(product, frame); });
    tail_.bind_rest(binder, output);
  }

 private:
  /// Null for a matrix product.
  const ops::ConvInteger* conv_;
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
