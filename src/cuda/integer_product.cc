// MatMulInteger and ConvInteger with constant weights. Both operands become signed bytes, four
// terms to a word, and sums of their rows and columns take the zero points off afterwards.

#include <vector>

#include "cuda/product.h"
#include "numerics/arithmetic.h"
#include "ops/conv/conv.h"
#include "ops/core/broadcast.h"
#include "ops/linear/matmul.h"

namespace samebit::cuda {
namespace {

constexpr std::size_t kInputZeroPoint = 2;
constexpr std::size_t kWeightZeroPoint = 3;

int flip_for(ElementType type) {
  return type == ElementType::kUInt8 ? 0x80 : 0;
}

struct ByteWeights {
  Index depth;
  Index columns;
  Memory words;
  Memory lines;
};

/// `terms` is [term, column]. `zero_points` is null, one element, or one for each column.
ByteWeights pack(Gpu& gpu, const Tensor& terms, Index columns, const Tensor* zero_points) {
  const Index depth = terms.size() / columns;
  const auto signed_byte = [flip = flip_for(terms.type())](const Tensor* tensor, Index index) {
    const int byte =
        tensor == nullptr ? 0 : static_cast<const std::uint8_t*>(tensor->data())[index];
    return static_cast<std::int8_t>(byte ^ flip);
  };
  narrow(terms.size());
  std::vector<std::int8_t> words(divide_rounding_up<Index>(depth, kQuad) * columns * kQuad);
  std::vector<ByteLine> lines(columns);
  for (Index column = 0; column < columns; ++column) {
    lines[column].zero_point =
        signed_byte(zero_points, zero_points == nullptr ? 0 : column % zero_points->size());
  }
  for (Index term = 0; term < depth; ++term) {
    for (Index column = 0; column < columns; ++column) {
      const std::int8_t weight = signed_byte(&terms, term * columns + column);
      words[(term / kQuad * columns + column) * kQuad + term % kQuad] = weight;
      lines[column].sum = numerics::add<int>(lines[column].sum, weight - lines[column].zero_point);
    }
  }
  return {depth, columns, gpu.upload(words.data(), words.size()),
          gpu.upload(lines.data(), lines.size() * sizeof(ByteLine))};
}

class IntegerProductStep final : public GpuStep {
 public:
  IntegerProductStep(Claimer& claimer, Gpu& gpu, std::vector<NodeId>& nodes,
                     const ops::ConvInteger* conv, std::shared_ptr<const ByteWeights> weights)
      : GpuStep(claimer, gpu, nodes[0]),
        conv_(conv),
        weights_(std::move(weights)),
        chain_(claimer, gpu, nodes) {}

 private:
  void bind_zero_points(Binder& binder, Call<PackArguments>& call) const {
    const ValueId value = node_.input(kInputZeroPoint);
    if (value == kNoValue) {
      return;
    }
    const Shape& given = binder.shape(value);
    Operand zero_points = read(binder, value, row_major_order(given.rank()));
    if (given.element_count() > 1) {
      Shape rows = binder.shape(node_.inputs[0]);
      const Shape shape = ops::per_line_shape(given, rows, ops::Side::kLeft, "a_zero_point");
      rows.back() = 1;
      zero_points.strides = ops::broadcast_strides(shape, rows);
      zero_points = spread(binder, rows, row_major_order(rows.rank()), zero_points);
      call.zero_point_stride = 1;
    }
    call.point(call.zero_points, zero_points.address);
  }

  void bind_on_gpu(Binder& binder) const override {
    const ValueId input = node_.inputs[0];
    const Shape& shape = binder.shape(input);
    const Shape& output = binder.shape(node_.outputs[0]);
    const auto order = conv_ == nullptr ? row_major_order : channels_last_order;
    const Index rows = output.element_count() / weights_->columns;
    const auto words = divide_rounding_up<Index>(weights_->depth, kQuad);

    Call<PackArguments> packing;
    packing.rows = narrow(rows);
    packing.depth = narrow(weights_->depth);
    packing.flip = flip_for(type(input));
    packing.image = conv_ == nullptr
                        ? image_of({}, weights_->depth)
                        : image_of(conv_->window(shape, binder.shape(node_.inputs[1])), shape[1]);
    packing.point(packing.input, read(binder, input, order(shape.rank())).address);
    bind_zero_points(binder, packing);
    const Address packed = binder.scratch(narrow(rows * words) * sizeof(int));
    const Address lines = binder.scratch(rows * sizeof(ByteLine));
    packing.point(packing.words, packed);
    packing.point(packing.lines, lines);
    packing.emit(binder, "pack bytes", entry::pack_bytes, rows * kWarpThreads);

    Product product(gpu_, Product::Kind::kBytes, {}, rows, words, weights_->columns);
    product.point(product.a.data, packed);
    product.point(product.b.data, binder.resident(weights_->words));
    product.point(product.row_lines, lines);
    product.point(product.column_lines, binder.resident(weights_->lines));
    product.a_row_stride = product.depth;
    product.b_row_stride = product.columns;
    product.emit_into(binder, "integer gemm", chain_,
                      {node_.outputs[0], order(output.rank()), weights_->columns});
  }

  /// Null for MatMulInteger.
  const ops::ConvInteger* conv_;
  std::shared_ptr<const ByteWeights> weights_;
  Chain chain_;
};

}  // namespace

std::optional<Claim> claim_integer_product(Claimer& claimer, Gpu& gpu, NodeId id) {
  const Node& node = claimer.node(id);
  const auto* conv = claimer.index().graph().operator_as<ops::ConvInteger>(id);
  const Tensor* weights = claimer.index().constant(node.input(1));
  const ValueId zero_point = node.input(kWeightZeroPoint);
  const Tensor* zero_points = claimer.index().constant(zero_point);
  if (weights == nullptr || (zero_point != kNoValue && zero_points == nullptr)) {
    return std::nullopt;
  }
  const std::size_t rank = weights->rank();
  if (conv == nullptr ? node.op_type != "MatMulInteger" || !node.domain.empty() || rank != 2
                      : conv->groups() != 1 || rank < 3 || rank > 4) {
    return std::nullopt;
  }
  const Index columns = weights->shape()[conv == nullptr ? 1 : 0];
  if (zero_points != nullptr && zero_points->size() != 1 && zero_points->size() != columns) {
    return std::nullopt;
  }
  auto packed = claimer.packed(node.inputs[1], zero_point, 0, [&] {
    return pack(gpu, conv == nullptr ? *weights : rearranged(*weights, term_order(rank)), columns,
                zero_points);
  });
  Claim claim{.nodes = {id}, .packed_weights = {node.inputs[1]}};
  claim.step =
      std::make_unique<IntegerProductStep>(claimer, gpu, claim.nodes, conv, std::move(packed));
  return claim;
}

}  // namespace samebit::cuda
