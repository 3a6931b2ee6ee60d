// MatMulInteger and ConvInteger, as products with a row for each window of the input.

#include <algorithm>
#include <array>
#include <utility>

#include "base/job.h"
#include "cpu/product/driver.h"
#include "cpu/quantized/byte_image.h"
#include "cpu/quantized/byte_product.h"
#include "cpu/quantized/integer_tail.h"
#include "cpu/step.h"
#include "ops/conv/conv.h"
#include "ops/core/broadcast.h"
#include "ops/linear/matmul.h"

namespace samebit::cpu {
namespace {

/// The inputs of both operators.
enum IntegerInput : std::uint8_t { kBytes, kFilters, kByteZeros, kFilterZeros };

/// Packing takes a table of the terms, which would be too large for longer sums.
constexpr Index kMostLiveTerms = Index{1} << 20;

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

  bool vary() const { return rows_.rank() > 0; }

  std::uint8_t at(const Frame& frame, Index row) const {
    const auto* zeros = frame.at<const std::uint8_t>(address_);
    return (zeros == nullptr ? 0 : zeros[offset_of(row, rows_, strides_)]) ^ flip_;
  }

 private:
  std::uint8_t flip_;
  Address address_;
  /// Of rank 0 if there is one zero point.
  Shape rows_;
  Strides strides_;
};

/// Products that each have weights of their own. Most nodes are a batch of one.
struct ProductBatch {
  Shape shape;
  /// Between the products' first rows, their weights, and the zero points of those.
  Strides row_strides;
  Strides weight_strides;
  Strides zero_strides;
};

struct BoundProduct {
  void operator()(const Frame& frame) const {
    const std::uint8_t* bytes = image.prepare(frame, row_zeros.at(frame, 0));
    const double cost = product_cost(weights.format().layout(), rows, 1);
    const Index count = batch.shape.element_count();
    if (count >= frame.threads.useful_threads(cost) && count > 1) {
      frame.threads.for_ranges(count, cost, [&](Index begin, Index end, int worker) {
        for (Index index = begin; index < end; ++index) {
          multiply(frame, bytes, index, nullptr, worker);
        }
      });
      return;
    }
    for (Index index = 0; index < count; ++index) {
      multiply(frame, bytes, index, &frame.threads, 0);
    }
  }

  void multiply(const Frame& frame, const std::uint8_t* bytes, Index index, ThreadTeam* threads,
                int worker) const {
    const WeightFormat& format = weights.format();
    const Index first_row = offset_of(index, batch.shape, batch.row_strides);
    const auto locate = [&](Index first, Index count, const std::uint8_t** origins) {
      image.locate(bytes, first_row + first, count, origins);
    };
    const auto zero_point = [&](Index row) { return row_zeros.at(frame, first_row + row); };
    multiply_bytes(
        {.format = format,
         .weights = weights.get(frame, worker, offset_of(index, batch.shape, batch.weight_strides),
                                offset_of(index, batch.shape, batch.zero_strides)),
         .rows = rows,
         .locate = locate,
         .offsets = offsets,
         .zero_point = zero_point,
         .zero_points_vary = row_zeros.vary(),
         .groups = format.layout().groups,
         .group_shift = format.layout().channels,
         .bias = frame.at<std::int32_t>(output.integer_bias),
         .bias_repeats = output.integer_bias_repeats},
        threads, frame.at<std::byte>(scratch) + worker * product_scratch_size(format, rows),
        [&](SumRegion region) {
          region.first_row += index * rows;
          output.store(format.kernels(), frame, region);
        });
  }

  ProductBatch batch;
  /// In each product.
  Index rows;
  BoundWeights weights;
  ByteImage image;
  RowZeros row_zeros;
  RegionOutput output;
  /// Patches::offsets.
  std::vector<Index> offsets;
  Address scratch;
};

/// The product of a few rows with live weights, which it would take longer to pack than to multiply
/// where they lie. Threads share out strips of each row's columns.
struct UnpackedProduct {
  static constexpr Index kMostRows = 2;
  static constexpr Index kFewestColumns = kMostVectorBytes / kBytesPerWord;
  /// A strip's sums stay in the L1 cache.
  static constexpr Index kWidestStrip = 4096;
  static constexpr Index kTermsAtOnce = 32 * kUnpackedRowsAtOnce;
  static constexpr double kNanosecondsPerWeight = 0.04;

  void operator()(const Frame& frame) const {
    const Index columns = weights.layout.columns;
    const Index rows = batch.shape.element_count() * weights.rows;
    const double row_cost =
        static_cast<double>(columns) * (1 + kNanosecondsPerWeight * static_cast<double>(depth()));
    const Index team = frame.threads.useful_threads(static_cast<double>(rows) * row_cost);
    Cuts strips{columns, kRegionColumns, divide_rounding_up(columns, kWidestStrip)};
    strips.count = std::min(round_up(strips.count, rows < team ? team : 1), strips.units());
    frame.threads.for_ranges(rows * strips.count, row_cost / static_cast<double>(strips.count),
                             [&](Index begin, Index end, int /*worker*/) {
                               for (Index task = begin; task < end; ++task) {
                                 const Index strip = task % strips.count;
                                 multiply(frame, task / strips.count, strips.start(strip),
                                          strips.start(strip + 1));
                               }
                             });
  }

  /// `row` counts through the whole batch.
  void multiply(const Frame& frame, Index row, Index begin, Index end) const {
    const Index index = row / weights.rows;
    const Index own_row = offset_of(index, batch.shape, batch.row_strides) + row % weights.rows;
    const std::uint8_t* terms = frame.at<std::uint8_t>(left) + own_row * depth();
    const std::uint8_t row_zero = row_zeros.at(frame, own_row);
    const std::uint8_t* matrix = frame.at<std::uint8_t>(weights.weights) +
                                 offset_of(index, batch.shape, batch.weight_strides);
    const Index stride = weights.layout.channel_stride;

    alignas(kAlignment) std::array<std::int32_t, kWidestStrip> sums;
    std::fill_n(sums.begin(), round_up(end - begin, kRegionColumns), 0);
    Index row_sum = 0;
    for (Index first = 0; first < depth(); first += kTermsAtOnce) {
      check_stop();
      const Index count = std::min(kTermsAtOnce, depth() - first);
      std::array<std::int16_t, kTermsAtOnce> factors{};
      for (Index term = 0; term < count; ++term) {
        factors[term] = static_cast<std::int16_t>((terms[first + term] ^ left_flip) - row_zero);
        row_sum += factors[term];
      }
      kernels.integer->add_unpacked(
          factors.data(),
          {matrix + first * stride + begin, stride, count, end - begin, flip_of(weights.type)},
          sums.data());
    }
    add_offsets(frame, index, row_sum, begin, std::span(sums).first(end - begin));
    for (Index column = begin; column < end; column += kRegionColumns) {
      output.store(kernels, frame,
                   {&sums[column - begin], row, 1, column, std::min(kRegionColumns, end - column)});
    }
  }

  /// Adds the bias, and takes off what the weights' zero points have added. Sums wrap.
  void add_offsets(const Frame& frame, Index index, Index row_sum, Index first_column,
                   std::span<std::int32_t> sums) const {
    const std::uint8_t* zeros = frame.at<std::uint8_t>(weights.zero_points) +
                                offset_of(index, batch.shape, batch.zero_strides);
    const std::int32_t* bias = frame.at<std::int32_t>(output.integer_bias);
    Index column = first_column;
    for (std::int32_t& sum : sums) {
      const int zero = weights.zero_count == 0 ? 0 : zeros[weights.zero_count == 1 ? 0 : column];
      const Index addend = bias == nullptr ? 0 : bias[output.integer_bias_repeats ? 0 : column];
      sum = static_cast<std::int32_t>(sum + addend - row_sum * (zero ^ flip_of(weights.type)));
      ++column;
    }
  }

  Index depth() const { return weights.layout.channels; }

  const Kernels& kernels;
  ProductBatch batch;
  Address left;
  std::uint8_t left_flip;
  RowZeros row_zeros;
  LiveWeights weights;
  RegionOutput output;
};

/// Absent for weights that the step cannot take.
std::optional<FilterLayout> layout_of_filters(const Node& node, const ops::ConvInteger& conv,
                                              const Shape& shape) {
  if (shape.rank() < 3 || shape.element_count() == 0 || shape[0] % conv.groups() != 0 ||
      !has_modest_padding(node, shape.slice(2, shape.rank()))) {
    return std::nullopt;
  }
  const Index taps = ops::channel_size(shape);
  const Ints dilations = node.attributes.find<Ints>("dilations").value_or(Ints());
  const bool are_adjacent = conv.groups() == 1 && (dilations.empty() || dilations.back() == 1);
  return FilterLayout{.groups = conv.groups(),
                      .columns = shape[0] / conv.groups(),
                      .channels = shape[1],
                      .taps = taps,
                      .adjacent_taps = are_adjacent ? shape.back() : 1,
                      .group_stride = shape.element_count() / conv.groups(),
                      .column_stride = shape[1] * taps,
                      .channel_stride = taps};
}

LeftOperand left_operand_of(const Claimer& claimer, const Node& node) {
  const ValueId value = node.input(kByteZeros);
  const Tensor* zero = claimer.index().constant(value);
  if (value != kNoValue && (zero == nullptr || zero->size() != 1)) {
    return LeftOperand::kAny;
  }
  const std::uint8_t byte = zero == nullptr ? 0 : *static_cast<const std::uint8_t*>(zero->data());
  return byte == flip_of(claimer.index().type(node.inputs[kBytes])) ? LeftOperand::kNeverNegative
                                                                    : LeftOperand::kAny;
}

class IntegerProductStep final : public NodeStep<> {
 public:
  IntegerProductStep(const Claimer& claimer, const Kernels& kernels, NodeId id,
                     std::shared_ptr<const PackedWeights> packed, IntegerTail tail)
      : NodeStep(claimer, kernels, id),
        conv_(graph_.operator_as<ops::ConvInteger>(id)),
        packed_(std::move(packed)),
        tail_(std::move(tail)) {}

  void bind(Binder& binder) const override {
    if (conv_ == nullptr) {
      bind_matrices(binder);
    } else {
      bind_convolution(binder);
    }
  }

 private:
  void bind_definitions(Binder& binder) const {
    bind_as_defined(binder);
    tail_.bind_after(binder, node_.outputs[0]);
  }

  void bind_convolution(Binder& binder) const {
    const Shape& filters = binder.shape(node_.inputs[kFilters]);
    const std::optional<FilterLayout> layout = layout_of_filters(node_, *conv_, filters);
    if (!layout || (!packed_ && layout->terms() > kMostLiveTerms)) {
      bind_definitions(binder);
      return;
    }
    const std::vector<ops::WindowAxis> axes =
        conv_->window(binder.shape(node_.inputs[kBytes]), filters);
    const Index rows = binder.shape(node_.outputs[0]).element_count() / filters[0];
    const BoundWeights weights =
        packed_ ? BoundWeights(*packed_)
                : BoundWeights(
                      binder, kernels_,
                      live(binder, *layout, binder.read_row_major(node_.inputs[kFilters]), rows));
    emit(binder, layout->is_depthwise() ? "int8 depthwise" : "int8 conv", weights, {}, rows, axes);
  }

  void bind_matrices(Binder& binder) const {
    const ValueId right = node_.inputs[kFilters];
    const Shape& a = binder.shape(node_.inputs[kBytes]);
    const Shape& b = binder.shape(right);
    const ops::MatMulShapes shapes = ops::matmul_shapes(a, b);
    const Index all_rows = shapes.batch.element_count() * shapes.rows;
    if (packed_) {
      emit(binder, "int8 gemm", BoundWeights(*packed_), {}, all_rows, {});
      return;
    }
    if (shapes.depth > kMostLiveTerms) {
      bind_definitions(binder);
      return;
    }

    // The weights are read where they lie if they are in rows, or in columns of whole words.
    FilterLayout layout = FilterLayout::of_matrices(1, shapes.depth, shapes.columns);
    Strides strides = binder.strides(right);
    FilterLayout in_place = layout;
    in_place.column_stride = b.rank() == 1 ? 1 : strides.back();
    in_place.channel_stride = strides[b.rank() == 1 ? 0 : b.rank() - 2];
    const bool stays = in_place.column_stride == 1 || in_place.has_columns_of_words();
    LiveWeights weights = live(binder, stays ? in_place : layout,
                               stays ? binder.read(right) : binder.read_row_major(right), all_rows);
    strides = stays ? strides : row_major_strides(b);

    ProductBatch batch;
    if (const std::size_t axes = std::max<std::size_t>(b.rank(), 2) - 2;
        b.slice(0, axes).element_count() > 1) {
      Shape rows_of_a = a;
      rows_of_a.back() = 1;
      const Shape zeros = weights.zero_count == 0
                              ? Shape()
                              : ops::per_line_shape(binder.shape(node_.inputs[kFilterZeros]), b,
                                                    ops::Side::kRight, "b_zero_point");
      batch = {.shape = shapes.batch,
               .row_strides = ops::batch_strides(rows_of_a, shapes.batch),
               .weight_strides =
                   ops::broadcast_strides(b.slice(0, axes), strides.slice(0, axes), shapes.batch),
               .zero_strides = ops::batch_strides(zeros, shapes.batch)};
      weights.rows = shapes.rows;
      weights.zero_count = zeros.rank() == 0 ? weights.zero_count : zeros.back();
    }
    if (weights.rows <= UnpackedProduct::kMostRows && weights.layout.column_stride == 1 &&
        shapes.columns >= UnpackedProduct::kFewestColumns) {
      emit_unpacked(binder, weights, batch);
      return;
    }
    const Index copies = batch.shape.rank() == 0 ? 1 : binder.thread_count();
    emit(binder, "int8 gemm", BoundWeights(binder, kernels_, weights, copies), batch, weights.rows,
         {});
  }

  LiveWeights live(Binder& binder, const FilterLayout& layout, Address weights, Index rows) const {
    const ValueId zeros = node_.input(kFilterZeros);
    return {.layout = layout,
            .type = type_of(node_.inputs[kFilters]),
            .weights = weights,
            .zero_points = zeros == kNoValue ? Address() : binder.read_row_major(zeros),
            .zero_count = zeros == kNoValue ? 0 : binder.shape(zeros).element_count(),
            .rows = rows};
  }

  double operations(Binder& binder, const FilterLayout& layout) const {
    return 2 * static_cast<double>(binder.shape(node_.outputs[0]).element_count()) *
           static_cast<double>(layout.terms());
  }

  RowZeros bind_row_zeros(Binder& binder) const {
    const ValueId input = node_.inputs[kBytes];
    return {binder, node_.input(kByteZeros), type_of(input), binder.shape(input)};
  }

  void emit_unpacked(Binder& binder, const LiveWeights& weights, const ProductBatch& batch) const {
    const UnpackedProduct product{.kernels = kernels_,
                                  .batch = batch,
                                  .left = binder.read_row_major(node_.inputs[kBytes]),
                                  .left_flip = flip_of(type_of(node_.inputs[kBytes])),
                                  .row_zeros = bind_row_zeros(binder),
                                  .weights = weights,
                                  .output = tail_.bind_output(binder, 0)};
    binder.emit("int8 gemv", operations(binder, weights.layout), product);
    tail_.bind_rest(binder, product.output);
  }

  void emit(Binder& binder, const char* name, const BoundWeights& weights,
            const ProductBatch& batch, Index rows, std::span<const ops::WindowAxis> axes) const {
    const WeightFormat& format = weights.format();
    const FilterLayout& layout = format.layout();
    const ValueId input = node_.inputs[kBytes];
    const bool reads_beyond_pixels = layout.is_depthwise()
                                         ? layout.groups % (kMostVectorBytes / kBytesPerWord) != 0
                                         : layout.segment() % kBytesPerWord != 0;
    const ByteImage image(binder, input, type_of(input), axes, reads_beyond_pixels);
    // The product with a vector has no axis for its one column.
    const RegionOutput output = binder.shape(node_.inputs[kFilters]).rank() == 1
                                    ? tail_.bind_column(binder)
                                    : tail_.bind_output(binder, axes.size());
    binder.emit(name, operations(binder, layout),
                BoundProduct{.batch = batch,
                             .rows = rows,
                             .weights = weights,
                             .image = image,
                             .row_zeros = bind_row_zeros(binder),
                             .output = output,
                             .offsets = format.piece_offsets(image.tap_offsets()),
                             .scratch = binder.scratch(binder.thread_count() *
                                                       product_scratch_size(format, rows))});
    tail_.bind_rest(binder, output);
  }

  /// Null for a matrix product.
  const ops::ConvInteger* conv_;
  /// Null if the weights are packed in each run.
  std::shared_ptr<const PackedWeights> packed_;
  IntegerTail tail_;
};

}  // namespace

std::optional<Claim> claim_integer_product(Claimer& claimer, const Kernels& kernels, NodeId id) {
  if (!claimer.is_of_any_type(id, "MatMulInteger") && !claimer.is_of_any_type(id, "ConvInteger")) {
    return std::nullopt;
  }
  const Node& node = claimer.node(id);
  std::optional<FilterLayout> layout;
  if (const Tensor* weights = claimer.index().outline(node.inputs[kFilters])) {
    const Shape& shape = weights->shape();
    if (const auto* conv = claimer.index().graph().operator_as<ops::ConvInteger>(id)) {
      layout = layout_of_filters(node, *conv, shape);
    } else if (shape.rank() == 2) {
      layout = FilterLayout::of_matrices(1, shape[0], shape[1]);
    }
  }
  std::shared_ptr<const PackedWeights> packed =
      layout ? pack_if_constant(claimer, kernels, *layout, node.inputs[kFilters],
                                node.input(kFilterZeros), left_operand_of(claimer, node))
             : nullptr;
  Claim claim{.nodes = {id}};
  if (packed) {
    claim.packed_weights = {node.inputs[kFilters]};
  }
  IntegerTail tail(claimer, kernels, claim.nodes);
  claim.step = std::make_unique<IntegerProductStep>(claimer, kernels, id, std::move(packed),
                                                    std::move(tail));
  return claim;
}

}  // namespace samebit::cpu
