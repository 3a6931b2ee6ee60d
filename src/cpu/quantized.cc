// MatMulInteger with constant weights, and the DynamicQuantizeLinear that usually feeds it.
//
// The kernels multiply unsigned activations by signed weights. Flipping the top bit of the other
// kind of byte shifts it by 128, and its zero point is shifted with it. Zero points are then
// applied to the finished sums, where they cost one multiplication for each output.

#include <algorithm>
#include <utility>

#include "base/memory.h"
#include "cpu/chain.h"
#include "cpu/product.h"
#include "numerics/arithmetic.h"
#include "numerics/order.h"
#include "ops/broadcast.h"
#include "ops/quantize.h"

namespace samebit::cpu {
namespace {

constexpr std::uint8_t kTopBit = 0x80;

struct IntegerWeights {
  Index terms;
  Index columns;
  std::shared_ptr<Word> packed;
  std::vector<std::int32_t> column_sums;
  /// Empty if all are 0.
  std::vector<std::int32_t> column_zeros;
};

IntegerWeights pack_weights(const Kernels& kernels, const Tensor& weights,
                            const Tensor* zero_points) {
  const Index terms = weights.shape()[0];
  const Index columns = weights.shape()[1];
  const Index depth = divide_rounding_up(terms, kernels.terms_per_word);
  const std::uint8_t flip = weights.type() == ElementType::kUInt8 ? kTopBit : 0;
  const auto signed_at = [&](const Tensor& tensor, Index index) {
    return static_cast<std::int8_t>(static_cast<const std::uint8_t*>(tensor.data())[index] ^ flip);
  };
  IntegerWeights result{terms, columns, allocate_words(packed_size(kernels, depth, columns))};
  result.column_sums.resize(columns);
  for (Index column = 0; column < columns; ++column) {
    result.column_zeros.push_back(zero_points
                                      ? signed_at(*zero_points, column % zero_points->size())
                                      : static_cast<std::int8_t>(flip));
  }
  const auto term_bits = static_cast<unsigned>(32 / kernels.terms_per_word);
  const auto word_at = [&](Index row, Index column) {
    std::uint32_t word = 0;
    for (Index term = std::min(terms, (row + 1) * kernels.terms_per_word);
         term-- > row * kernels.terms_per_word;) {
      const std::int8_t weight = signed_at(weights, term * columns + column);
      word = (word << term_bits) | (static_cast<std::uint32_t>(weight) & ((1U << term_bits) - 1));
      result.column_sums[column] =
          numerics::add(result.column_sums[column], weight - result.column_zeros[column]);
    }
    return static_cast<Word>(word);
  };
  Word* next = result.packed.get();
  for (Index block = 0; block < depth; block += numerics::kDotBlock) {
    for (Index panel = 0; panel < columns; panel += kernels.panel_width) {
      const Index end = std::min(panel + kernels.panel_width, round_up(columns, kernels.lanes));
      for (Index row = block; row < std::min(block + numerics::kDotBlock, depth); ++row) {
        for (Index column = panel; column < end; ++column) {
          *next++ = column < columns ? word_at(row, column) : 0;
        }
      }
    }
  }
  if (std::ranges::all_of(result.column_zeros, [](std::int32_t zero) { return zero == 0; })) {
    result.column_zeros.clear();
  }
  return result;
}

class IntegerMatMulStep final : public Step {
 public:
  /// With a tail, `result` is the float32 output of a Cast.
  IntegerMatMulStep(const Claimer& claimer, const Node& node, ValueId result,
                    std::shared_ptr<const IntegerWeights> weights, std::optional<Chain> tail)
      : kernels_(claimer.kernels()),
        a_(node.inputs[0]),
        a_zero_(node.input(2)),
        result_(result),
        flip_(claimer.index().type(a_) == ElementType::kInt8 ? kTopBit : 0),
        weights_(std::move(weights)),
        tail_(std::move(tail)) {}

  void bind(Binder& binder) const override {
    const Shape& shape = binder.shape(result_);
    const RowLayout layout = rows_along(shape, shape.rank() - 1, shape.rank());
    const BoundOutput output = tail_ ? tail_->bind_output(binder, result_, layout)
                                     : BoundOutput{binder.write_row_major(result_)};
    const Address a = binder.read_row_major(a_);
    const Address a_zero = a_zero_ == kNoValue ? Address() : binder.read_row_major(a_zero_);
    const Shape row_shape = shape.slice(0, shape.rank() - 1);
    const Strides zero_strides = zero_point_strides(binder, row_shape);
    const Index terms = weights_->terms;
    const Index depth = divide_rounding_up(terms, kernels_.terms_per_word);
    const Product sizes{layout.rows, layout.columns, depth, weights_->packed.get(),
                        nullptr,     layout.columns};
    const Address scratch = binder.scratch(layout.rows * (depth + 2) * sizeof(Word));

    binder.emit(
        "int8 gemm", sizes.flops() * static_cast<double>(kernels_.terms_per_word),
        [=, this](const Frame& frame) {
          Word* left = frame.at<Word>(scratch);
          std::int32_t* row_sums = left + sizes.rows * depth;
          std::int32_t* row_zeros = row_sums + sizes.rows;
          const auto* zeros = frame.at<const std::uint8_t>(a_zero);
          frame.threads.for_ranges(
              sizes.rows, 0.05 * static_cast<double>(terms), [&](Index begin, Index end, int) {
                for (Index row = begin; row < end; ++row) {
                  row_sums[row] = kernels_.pack_bytes(frame.at<const std::uint8_t>(a) + row * terms,
                                                      terms, flip_, left + row * depth);
                  row_zeros[row] =
                      (zeros == nullptr ? 0 : zeros[offset_of(row, row_shape, zero_strides)]) ^
                      flip_;
                }
              });
          const ZeroPoints zero_points{
              row_zeros, weights_->column_sums.data(),
              weights_->column_zeros.empty() ? nullptr : weights_->column_zeros.data(), row_sums,
              tail_.has_value()};
          Product product = sizes;
          product.c = frame.at<Word>(output.address);
          product.epilogue = output.epilogue(frame);
          product.zero_points = &zero_points;
          multiply(kernels_, product, LeftRows{left, depth}, &frame.threads);
        });
    if (tail_) {
      tail_->bind_links(binder, output.links);
    }
  }

 private:
  /// A zero point is one number, a vector with one for each row, or shaped as A with a depth of 1.
  Strides zero_point_strides(Binder& binder, const Shape& row_shape) const {
    const Shape shape = a_zero_ == kNoValue ? Shape() : binder.shape(a_zero_);
    if (shape.element_count() == 1) {
      return Strides::filled(row_shape.rank(), 0);
    }
    return ops::broadcast_strides(shape.rank() == 1 ? shape : shape.slice(0, shape.rank() - 1),
                                  row_shape);
  }

  const Kernels& kernels_;
  ValueId a_;
  ValueId a_zero_;
  ValueId result_;
  std::uint8_t flip_;
  std::shared_ptr<const IntegerWeights> weights_;
  std::optional<Chain> tail_;
};

class DynamicQuantizationStep final : public Step {
 public:
  DynamicQuantizationStep(const Kernels& kernels, const Node& node)
      : kernels_(kernels), node_(node) {}

  void bind(Binder& binder) const override {
    const Index size = binder.shape(node_.inputs[0]).element_count();
    const Address x = binder.read_row_major(node_.inputs[0]);
    const Address y = binder.write_row_major(node_.outputs[0]);
    const Address scale = binder.write_row_major(node_.outputs[1]);
    const Address zero_point = binder.write_row_major(node_.outputs[2]);
    const Index workers = binder.thread_count();
    const Address scratch = binder.scratch(workers * sizeof(Range));
    binder.emit("quantize", 0, [=, this](const Frame& frame) {
      const std::span ranges(frame.at<Range>(scratch), workers);
      const auto widen = [](Range& range, Range other) {
        range = {std::min(range.minimum, other.minimum), std::max(range.maximum, other.maximum)};
      };
      std::ranges::fill(ranges, Range{0, 0});
      constexpr double kCost = 0.1;
      frame.threads.for_ranges(size, kCost, [&](Index begin, Index end, int worker) {
        widen(ranges[worker], kernels_.find_range(frame.at<float>(x) + begin, end - begin));
      });
      for (const Range range : ranges) {
        widen(ranges[0], range);
      }
      const ops::QuantizationParameters parameters =
          ops::dynamic_parameters(ranges[0].minimum, ranges[0].maximum);
      *frame.at<float>(scale) = parameters.scale;
      *frame.at<std::uint8_t>(zero_point) = parameters.zero_point;
      frame.threads.for_ranges(size, kCost, [&](Index begin, Index end, int) {
        kernels_.quantize(frame.at<float>(x) + begin, end - begin, parameters.scale,
                          parameters.zero_point, frame.at<std::uint8_t>(y) + begin);
      });
    });
  }

 private:
  const Kernels& kernels_;
  const Node& node_;
};

bool is_default(const Node& node, std::string_view op_type) {
  return node.domain.empty() && node.op_type == op_type;
}

std::optional<Claim> claim_integer_matmul(Claimer& claimer, NodeId id) {
  const Node& node = claimer.node(id);
  const Tensor* b = claimer.index().constant(node.input(1));
  const Tensor* b_zero = claimer.index().constant(node.input(3));
  if (!is_default(node, "MatMulInteger") || b == nullptr || b->rank() != 2) {
    return std::nullopt;
  }
  if (node.input(3) != kNoValue &&
      (b_zero == nullptr || (b_zero->size() != 1 && b_zero->size() != b->shape()[1]))) {
    return std::nullopt;
  }
  Claim claim{.nodes = {id}, .packed_inputs = {1}};
  ValueId result = node.outputs[0];
  std::optional<Chain> tail;
  if (const NodeId cast = claimer.index().sole_reader(result); claimer.is(cast, "Cast")) {
    claim.nodes.push_back(cast);
    result = claimer.node(cast).outputs[0];
    tail.emplace(claimer, claim.nodes);
  }
  auto weights = claimer.packed(node.inputs[1], node.input(3), 0,
                                [&] { return pack_weights(claimer.kernels(), *b, b_zero); });
  claim.step = std::make_unique<IntegerMatMulStep>(claimer, node, result, std::move(weights),
                                                   std::move(tail));
  return claim;
}

std::optional<Claim> claim_dynamic_quantization(Claimer& claimer, NodeId id) {
  const Node& node = claimer.node(id);
  if (!is_default(node, "DynamicQuantizeLinear") || node.outputs.size() != 3 ||
      std::ranges::count(node.outputs, kNoValue) != 0) {
    return std::nullopt;
  }
  return Claim{{id}, std::make_unique<DynamicQuantizationStep>(claimer.kernels(), node)};
}

}  // namespace

std::optional<Claim> claim_quantized(Claimer& claimer, NodeId id) {
  std::optional<Claim> claim = claim_integer_matmul(claimer, id);
  return claim ? std::move(claim) : claim_dynamic_quantization(claimer, id);
}

}  // namespace samebit::cpu
