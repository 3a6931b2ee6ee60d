#include "ops/quantized/scaled_product.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/memory.h"
#include "ops/conv/conv.h"
#include "ops/core/arguments.h"
#include "ops/core/broadcast.h"
#include "ops/elementwise/elementwise.h"
#include "ops/linear/matmul.h"

namespace samebit::ops {
namespace {

class OneNumber : public ReshapingOperator {
 public:
  explicit OneNumber(Setup& setup) : name_(setup.required<std::string>("name")) {
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    expect_one_element(shapes.input(0), name_);
    shapes.set_output(0, {});
  }

 private:
  std::string name_;
};

/// A scale or a bias, under a shape that broadcasts along the channels of a convolution's output.
/// The second input is the shape of the weights.
class PerFilter : public ReshapingOperator {
 public:
  explicit PerFilter(Setup& setup) : is_bias_(setup.flag("is_bias")) {
    setup.shape_argument(1);
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    const Shape weights = length_list(shapes.argument(1), "w");
    if (is_bias_) {
      expect_conv_bias(shapes.input(0), weights);
    }
    const Shape shape = per_filter_shape(shapes.input(0), weights, "the scale of the weights");
    shapes.set_output(0, shape.rank() == 0 ? shape : shape.slice(0, shape.rank() - 1));
  }

 private:
  bool is_bias_;
};

/// a_scale * b_scale, under a shape that broadcasts to the product's. It also makes the checks that
/// the other parts, which take any rank and broadcast both ways, do not.
class ProductScale : public Operator {
 public:
  explicit ProductScale(Setup& setup)
      : is_gemm_(setup.flag("is_gemm")), takes_any_rank_(setup.flag("takes_any_rank")) {
    setup.shape_argument(kShapeOfA);
    setup.shape_argument(kShapeOfB);
    setup.set_output(0, ElementType::kFloat32);
  }

  void infer(Shapes& shapes) const override {
    const auto [left, right] = scale_shapes(shapes);
    shapes.set_output(0, broadcast(left, right));
  }

  void run(Context& context) const override {
    const auto [left, right] = scale_shapes(context.shapes());
    map_pairs<float>(context.input(0).reshaped(left), context.input(1).reshaped(right),
                     context.output(0), context.threads(), [](float a, float b) { return a * b; });
  }

 private:
  static constexpr std::size_t kShapeOfA = 2;
  static constexpr std::size_t kShapeOfB = 3;
  static constexpr std::size_t kBias = 4;

  std::array<Shape, 2> scale_shapes(const Shapes& shapes) const {
    const Shape a = length_list(shapes.argument(kShapeOfA), "a");
    const Shape b = length_list(shapes.argument(kShapeOfB), "b");
    if (is_gemm_) {
      expect_gemm_ranks(a, b, takes_any_rank_);
    }
    const Shape output = matmul_shapes(a, b).output;
    if (shapes.has_input(kBias)) {
      expect_broadcasts_to(shapes.input(kBias), output, "the bias", "the product's");
    }
    Shape left = per_line_shape(shapes.input(0), a, Side::kLeft, "a_scale");
    Shape right = per_line_shape(shapes.input(1), b, Side::kRight, "b_scale");
    // Where an operand is a vector, the product lacks the axis that the other's scale has as 1.
    if (b.rank() == 1 && left.rank() > 0) {
      left = left.slice(0, left.rank() - 1);
    }
    if (a.rank() == 1 && right.rank() > 0) {
      const std::int64_t columns = right.back();
      right = right.slice(0, right.rank() - 1);
      right.back() = columns;
    }
    return {left, right};
  }

  bool is_gemm_;
  bool takes_any_rank_;
};

ValueId add_if_given(PartBuilder& parts, ValueId value, ValueId addend) {
  return addend == kNoValue ? value : parts.add("Add", {value, addend});
}

/// An int32 bias as the part that joins the integer sum, and the part that could make that
/// overflow.
struct SplitBias {
  ValueId joined;
  ValueId huge = kNoValue;
};

SplitBias split_bias(PartBuilder& parts, ValueId bias) {
  const std::optional<Tensor> known = parts.known_tensor(bias);
  const Tensor numbers = known ? aligned(*known) : Tensor();
  if (!known || std::ranges::none_of(numbers.elements<std::int32_t>(), is_huge_bias)) {
    return {bias};
  }
  const auto where = [&](bool is_huge) {
    Tensor part = numbers.clone();
    std::ranges::replace_if(
        part.elements<std::int32_t>(), [&](std::int32_t x) { return is_huge_bias(x) != is_huge; },
        0);
    return parts.constant(std::move(part));
  };
  const ValueId joined = where(false);
  return {joined, where(true)};
}

ValueId scaled(PartBuilder& parts, ValueId sum, const SplitBias& bias, ValueId scale) {
  const auto times_scale = [&](ValueId integers) {
    const ValueId real =
        parts.add("Cast", {integers}, {{"to", static_cast<std::int64_t>(ElementType::kFloat32)}});
    return parts.add("Mul", {real, scale});
  };
  const ValueId addend = bias.huge == kNoValue ? kNoValue : times_scale(bias.huge);
  return add_if_given(parts, times_scale(add_if_given(parts, sum, bias.joined)), addend);
}

}  // namespace

ValueId add_scaled_matmul(PartBuilder& parts, const Quantized& a, const Quantized& b,
                          const MatMulOptions& options) {
  const auto [joined, addend] = options.bias;
  const ValueId left = options.transposes_a ? parts.move_axis(a.value, -1, -2) : a.value;
  const ValueId right = options.transposes_b ? parts.move_axis(b.value, -1, -2) : b.value;
  const ValueId scale = parts.add_own<ProductScale>(
      "ProductScale",
      {a.scale, b.scale, parts.add("Shape", {left}), parts.add("Shape", {right}),
       joined == kNoValue ? addend : joined},
      {{"is_gemm", std::int64_t{options.is_gemm ? 1 : 0}},
       {"takes_any_rank", std::int64_t{options.takes_any_rank ? 1 : 0}}});
  const ValueId sum = parts.add("MatMulInteger", {left, right, a.zero_point, b.zero_point});
  ValueId result = scaled(parts, sum, split_bias(parts, joined), scale);
  if (options.alpha != 1) {
    result = parts.add("Mul", {result, parts.scalar(options.alpha, a.scale)});
  }
  return add_if_given(parts, result, addend);
}

ValueId add_scaled_conv(PartBuilder& parts, const Quantized& x, const Quantized& w,
                        const ProductBias& bias, const Attributes& attributes) {
  Attributes window;
  for (const auto& [name, attribute] : attributes) {
    if (std::ranges::find(kConvAttributes, name) != kConvAttributes.end()) {
      window.set(name, attribute);
    }
  }
  const ValueId shape = parts.add("Shape", {w.value});
  const auto per_filter = [&](ValueId value, std::int64_t is_bias) {
    return value == kNoValue
               ? kNoValue
               : parts.add_own<PerFilter>("PerFilter", {value, shape}, {{"is_bias", is_bias}});
  };
  const ValueId scale =
      parts.add("Mul", {add_one_number(parts, x.scale, "x_scale"), per_filter(w.scale, 0)});
  const SplitBias split = split_bias(parts, bias.joined);
  const SplitBias joined = {per_filter(split.joined, 1), per_filter(split.huge, 1)};
  const ValueId addend = per_filter(bias.addend, 1);
  const ValueId sum =
      parts.add("ConvInteger", {x.value, w.value, x.zero_point, w.zero_point}, std::move(window));
  return add_if_given(parts, scaled(parts, sum, joined, scale), addend);
}

ValueId add_one_number(PartBuilder& parts, ValueId value, std::string_view name) {
  return parts.add_own<OneNumber>("OneNumber", {value}, {{"name", std::string(name)}});
}

}  // namespace samebit::ops
