#include "ops/linear/matmul.h"

#include <cmath>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/bends.h"
#include "base/stoppable.h"
#include "numerics/convert.h"
#include "numerics/dot.h"
#include "ops/core/arguments.h"
#include "ops/core/broadcast.h"
#include "ops/core/registry.h"
#include "ops/elementwise/elementwise.h"
#include "ops/reduce/reduce.h"

namespace samebit::ops {
namespace {

Shape batch_of(const Shape& operand) {
  return operand.rank() > 2 ? operand.slice(0, operand.rank() - 2) : Shape();
}

/// The matrices of an operand, as lines: the rows of the left one, or the columns of the right one.
struct Lines {
  Lines(const Tensor& operand, const MatMulShapes& shapes, std::int64_t count, bool are_dense)
      : tensor(operand),
        matrix_strides(batch_strides(operand.shape(), shapes.batch)),
        line_stride(are_dense ? shapes.depth : 1),
        term_stride(are_dense ? 1 : count) {}

  const Tensor& tensor;
  Strides matrix_strides;
  std::int64_t line_stride;
  std::int64_t term_stride;
};

/// Fills the outputs from `begin` to `end`, counted down the columns so that each column of the
/// right operand is gathered once.
template <class T>
void multiply_range(const MatMulShapes& shapes, const Lines& rows, const Lines& columns, T* output,
                    std::int64_t begin, std::int64_t end) {
  const T* a = rows.tensor.elements<T>().data();
  const T* b = columns.tensor.elements<T>().data();
  std::vector<T> terms = stoppable_vector<T>(shapes.depth);
  for (std::int64_t index = begin; index < end; ++index) {
    const std::int64_t row = index % shapes.rows;
    const std::int64_t column = index / shapes.rows % shapes.columns;
    const std::int64_t matrix = index / shapes.rows / shapes.columns;
    if (row == 0 || index == begin) {
      const std::int64_t start =
          offset_of(matrix, shapes.batch, columns.matrix_strides) + column * columns.line_stride;
      for_pieces(shapes.depth, [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t term = first; term < last; ++term) {
          terms[term] = b[start + term * columns.term_stride];
        }
      });
    }
    const std::int64_t start =
        offset_of(matrix, shapes.batch, rows.matrix_strides) + row * rows.line_stride;
    // With no terms there is no element to point at.
    const T* line = shapes.depth == 0 ? a : a + start;
    output[(matrix * shapes.rows + row) * shapes.columns + column] =
        numerics::dot(shapes.depth, line, rows.term_stride, terms.data(), 1);
  }
}

void multiply(const MatMulShapes& shapes, const Lines& rows, const Lines& columns, Tensor& output,
              ThreadTeam& threads) {
  const double cost = 10 + 2 * static_cast<double>(shapes.depth);
  threads.for_ranges(
      output.size(), cost, [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
        dispatch_summable(output.type(), [&]<class T>() {
          multiply_range(shapes, rows, columns, output.elements<T>().data(), begin, end);
        });
      });
}

class MatMul : public Operator {
 public:
  explicit MatMul(Setup& setup) {
    setup.expect_inputs(2);
    setup.set_output(0, setup.common_type(kSummableTypes));
  }

  void infer(Shapes& shapes) const override {
    shapes.set_output(0, matmul_shapes(shapes.input(0), shapes.input(1)).output);
  }

  void run(Context& context) const override {
    matmul(context.input(0), context.input(1), context.output(0), context.threads());
  }
};

class MatMulInteger : public Operator {
 public:
  explicit MatMulInteger(Setup& setup) {
    setup.expect_inputs(2, 4);
    for (const std::size_t operand : {kLeft, kRight}) {
      setup.optional_input(operand + kZeroPoint, {setup.input(operand, kByteTypes)});
    }
    setup.set_output(0, ElementType::kInt32);
  }

  void infer(Shapes& shapes) const override {
    shapes.set_output(0, matmul_shapes(shapes.input(kLeft), shapes.input(kRight)).output);
    for (const std::size_t operand : {kLeft, kRight}) {
      if (shapes.has_input(operand + kZeroPoint)) {
        zero_point_shape(shapes, operand);
      }
    }
  }

  void run(Context& context) const override {
    matmul(centred_operand(context, kLeft), centred_operand(context, kRight), context.output(0),
           context.threads());
  }

 private:
  static constexpr std::size_t kLeft = 0;
  static constexpr std::size_t kRight = 1;
  /// The index of a zero point, less that of its operand.
  static constexpr std::size_t kZeroPoint = 2;

  static Shape zero_point_shape(const Shapes& shapes, std::size_t operand) {
    return per_line_shape(shapes.input(operand + kZeroPoint), shapes.input(operand),
                          operand == kLeft ? Side::kLeft : Side::kRight,
                          operand == kLeft ? "a_zero_point" : "b_zero_point");
  }

  static Tensor centred_operand(Context& context, std::size_t operand) {
    const std::size_t zero_point = operand + kZeroPoint;
    return centred(
        context.input(operand),
        context.has_input(zero_point)
            ? context.input(zero_point).reshaped(zero_point_shape(context.shapes(), operand))
            : Tensor(),
        context.threads());
  }
};

MatMulShapes gemm_shapes(const Gemm& gemm, const Shape& a, const Shape& b) {
  if (a.rank() == 1 && !gemm.takes_any_rank() && !gemm.transposes_a()) {
    note_bend("A is a vector, and is taken as a matrix of one row");
    return gemm_shapes(gemm, {1, a[0]}, b);
  }
  expect_gemm_ranks(a, b, gemm.takes_any_rank());
  const bool swaps_a = gemm.transposes_a() && a.rank() > 1;
  const std::size_t a_axis = a.rank() - (swaps_a ? 2 : 1);
  const std::size_t b_axis = gemm.transposes_b() ? 1 : 0;
  if (a[a_axis] != b[b_axis]) {
    fail(ErrorCode::kRunFailed,
         "cannot multiply {}{} by {}{}: the first has {} columns, but the second has {} rows", a,
         swaps_a ? " transposed" : "", b, gemm.transposes_b() ? " transposed" : "", a[a_axis],
         b[b_axis]);
  }
  Shape left = a;
  std::swap(left[a_axis], left.back());
  return matmul_shapes(left, {b[b_axis], b[1 - b_axis]});
}

bool is_whole(float factor) {
  return std::trunc(factor) == factor && std::abs(factor) < 0x1p63F;
}

/// (alpha * product) + (beta * addend), or the first of the two alone if beta is 0.
template <class T>
T scale_and_add(float alpha, T product, float beta, T addend) {
  if constexpr (std::is_floating_point_v<T>) {
    return beta == 0 ? alpha * product : (alpha * product) + (beta * addend);
  } else if (is_whole(alpha) && is_whole(beta)) {
    const auto scale = [](float factor, T value) {
      return numerics::multiply(static_cast<T>(static_cast<std::int64_t>(factor)), value);
    };
    return numerics::add(scale(alpha, product), scale(beta, addend));
  } else {
    return numerics::saturating_cast<T>(
        scale_and_add(alpha, static_cast<double>(product), beta, static_cast<double>(addend)));
  }
}

}  // namespace

void matmul(const Tensor& a, const Tensor& b, Tensor& output, ThreadTeam& threads) {
  const MatMulShapes shapes = matmul_shapes(a.shape(), b.shape());
  multiply(shapes, Lines(a, shapes, shapes.rows, true), Lines(b, shapes, shapes.columns, false),
           output, threads);
}

MatMulShapes matmul_shapes(const Shape& a, const Shape& b) {
  if (a.rank() == 0 || b.rank() == 0) {
    fail(ErrorCode::kRunFailed, "cannot multiply {} by {}: neither may be a scalar", a, b);
  }
  const bool has_rows = a.rank() > 1;
  const bool has_columns = b.rank() > 1;
  const std::int64_t b_depth = b[has_columns ? b.rank() - 2 : 0];
  if (a.back() != b_depth) {
    fail(ErrorCode::kRunFailed,
         "cannot multiply {} by {}: the first has {} columns, but the second has {} rows", a, b,
         a.back(), b_depth);
  }
  const std::optional<Shape> batch = try_broadcast(batch_of(a), batch_of(b));
  if (!batch) {
    fail(ErrorCode::kRunFailed,
         "cannot multiply {} by {}: the batch dimensions {} and {} do not broadcast", a, b,
         batch_of(a), batch_of(b));
  }
  MatMulShapes shapes{*batch, has_rows ? a[a.rank() - 2] : 1, b_depth, has_columns ? b.back() : 1,
                      *batch};
  if (has_rows) {
    shapes.output.push_back(shapes.rows);
  }
  if (has_columns) {
    shapes.output.push_back(shapes.columns);
  }
  return shapes;
}

Strides batch_strides(const Shape& operand, const Shape& batch) {
  return broadcast_strides(batch_of(operand), batch_of(row_major_strides(operand)), batch);
}

void expect_gemm_ranks(const Shape& a, const Shape& b, bool takes_any_rank) {
  if (takes_any_rank && (a.rank() == 0 || b.rank() != 2)) {
    fail(ErrorCode::kRunFailed,
         "cannot multiply {} by {}: the first must have rank 1 or more, and the second rank 2", a,
         b);
  }
  if (!takes_any_rank && (a.rank() != 2 || b.rank() != 2)) {
    fail(ErrorCode::kRunFailed, "cannot multiply {} by {}: both must have rank 2", a, b);
  }
}

Shape per_line_shape(const Shape& given, const Shape& operand, Side side, std::string_view name) {
  if (given.element_count() == 1) {
    return {};
  }
  const bool is_left = side == Side::kLeft;
  Shape shape = given;
  if (given.rank() == 1) {
    shape = is_left ? Shape{given[0], 1} : Shape{1, given[0]};
  }
  const std::size_t summed_axis = shape.rank() - (is_left ? 1 : 2);
  if (shape[summed_axis] != 1 || !broadcasts_to(shape, operand)) {
    fail(ErrorCode::kRunFailed,
         "{} has shape {}, but must hold one number, or one for each {} of {}", name, given,
         is_left ? "row" : "column", operand);
  }
  return shape;
}

Tensor centred(const Tensor& bytes, const Tensor& zero_point, ThreadTeam& threads) {
  Tensor result(ElementType::kInt32, bytes.shape());
  dispatch<std::int8_t, std::uint8_t>(bytes.type(), [&]<class T>() {
    const bool is_given = zero_point.type() != ElementType::kUndefined;
    map_pairs<T>(bytes, is_given ? zero_point : Tensor::of<T>({}, {0}), result, threads,
                 [](T x, T zero) -> std::int32_t { return x - zero; });
  });
  return result;
}

Gemm::Gemm(Setup& setup)
    : alpha_(setup.real("alpha", 1)),
      beta_(setup.real("beta", 1)),
      transposes_a_(setup.flag("transA")),
      transposes_b_(setup.flag("transB")),
      takes_any_rank_(setup.opset() >= 29) {
  if (setup.opset() < 7) {
    setup.ignore("broadcast");
  }
  setup.expect_inputs(2, 3);
  setup.set_output(0, setup.common_type(kSummableTypes));
}

void Gemm::infer(Shapes& shapes) const {
  Shape output = gemm_shapes(*this, shapes.input(0), shapes.input(1)).output;
  if (shapes.has_input(2)) {
    expect_broadcasts_to(shapes.input(2), output, "C", "the product's");
  }
  shapes.set_output(0, std::move(output));
}

Expression Gemm::tail(const KnownInputs& inputs) const {
  const auto times = [](const Expression& x, float factor) { return factor == 1 ? x : x * factor; };
  const Expression product = times(Expression::result(), alpha_);
  return inputs.has(2) && beta_ != 0 ? product + times(Expression::input(2), beta_) : product;
}

void Gemm::run(Context& context) const {
  const Tensor& a = context.input(0);
  const Tensor& b = context.input(1);
  Tensor& output = context.output(0);
  const MatMulShapes shapes = gemm_shapes(*this, a.shape(), b.shape());
  multiply(shapes, Lines(a, shapes, shapes.rows, !transposes_a_),
           Lines(b, shapes, shapes.columns, transposes_b_), output, context.threads());
  dispatch_summable(output.type(), [&]<class T>() {
    if (context.has_input(2) && beta_ != 0) {
      map_pairs<T>(output, context.input(2), output, context.threads(),
                   [this](T product, T c) { return scale_and_add(alpha_, product, beta_, c); });
    } else {
      map_elements<T>(output, output, context.threads(),
                      [this](T product) { return scale_and_add<T>(alpha_, product, 0, 0); });
    }
  });
}

void register_matmul(Registry& registry) {
  registry.add<Gemm>("Gemm");
  registry.add<MatMul>("MatMul");
  registry.add<MatMulInteger>("MatMulInteger");
}

}  // namespace samebit::ops
