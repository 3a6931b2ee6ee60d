#include "cpu/linear/routines.h"

#include <algorithm>

#include "base/stoppable.h"
#include "cpu/attention/kernels.h"
#include "cpu/blockwise/product.h"
#include "cpu/linear/kernels.h"
#include "cpu/product/driver.h"
#include "numerics/order.h"
#include "ops/linear/product.h"

namespace samebit::cpu {
namespace {

using ops::MatrixProduct;

StridedKernel strided_kernel_for(const WideProductKernels& table, const MatrixProduct& product) {
  const bool is_narrow = size_of(product.type) == sizeof(float);
  if (product.term == ops::ProductTerm::kFusedDistance) {
    return table.fused_distance;
  }
  if (product.term == ops::ProductTerm::kDistance) {
    return is_narrow ? table.float_distance : table.double_distance;
  }
  if (product.type == ElementType::kFloat32 || product.type == ElementType::kFloat64) {
    return is_narrow ? table.float_product : table.double_product;
  }
  return is_narrow ? table.int32_product : table.int64_product;
}

/// A result of one column would fill one lane. Its transpose is a row with the same elements, since
/// no kind of term changes if its operands change places.
MatrixProduct with_lanes_filled(const MatrixProduct& product) {
  MatrixProduct result = product;
  if (product.columns == 1 && product.c_stride == 1) {
    std::swap(result.rows, result.columns);
    result.a = {product.b.data, product.b.column_stride, product.b.row_stride};
    result.b = {product.a.data, product.a.column_stride, product.a.row_stride};
  }
  return result;
}

/// Memory sets the pace of a few rows, so their regions follow the order in which `b` lies: a few
/// whole columns at a time, or long stretches of its rows.
Index region_columns(const Kernels& kernels, const MatrixProduct& product) {
  constexpr Index kFewRows = 12;
  if (product.rows <= kFewRows && product.b.column_stride != 1 &&
      product.depth > numerics::kDotBlock) {
    // A single row takes two vectors at a time.
    return product.rows == 1 ? std::max<Index>(16, 2 * kernels.lanes) : 32;
  }
  return product.rows == 1 ? 2048 : 512;
}

void multiply_region(StridedKernel kernel, const MatrixProduct& product, const Region& region) {
  const auto& [type, rows, depth, columns, a, b, c, c_stride, kind] = product;
  StopMeter meter;
  for (Index term = 0; term < depth; term += numerics::kDotBlock) {
    const Index terms = std::min(numerics::kDotBlock, depth - term);
    kernel({.rows = region.rows,
            .columns = region.columns,
            .depth = terms,
            .a = advance(a.data, type, region.row * a.row_stride + term * a.column_stride),
            .a_row_stride = a.row_stride,
            .a_term_stride = a.column_stride,
            .b = advance(b.data, type, term * b.row_stride + region.column * b.column_stride),
            .b_term_stride = b.row_stride,
            .b_column_stride = b.column_stride,
            .c = advance(c, type, region.row * c_stride + region.column),
            .c_stride = c_stride,
            .is_first = term == 0});
    meter.add(region.rows * region.columns * terms / 16 + terms);
  }
}

bool multiply_strided(const Kernels& kernels, const MatrixProduct& given, ThreadTeam& threads) {
  // One block of a region's left-hand rows stays in the L2 cache while all its panels pass, and
  // there are enough rows to pay for packing those.
  constexpr Index kRegionRowBytes = 1152;
  // Whole tiles of every shape.
  constexpr Index kRowUnit = 24;
  constexpr Index kColumnUnit = 64;
  constexpr double kBytesPerNanosecond = 128;
  constexpr Index kRowsAtFullSpeed = 4;

  const StridedKernel kernel = strided_kernel_for(*kernels.wide_product, given);
  if (kernel == nullptr) {
    return false;
  }
  const MatrixProduct product = with_lanes_filled(given);
  const auto size = static_cast<Index>(size_of(product.type));
  const double nanoseconds = static_cast<double>(std::max(product.rows, kRowsAtFullSpeed) * size) *
                             static_cast<double>(round_up<Index>(product.columns, 8)) *
                             static_cast<double>(product.depth) / kBytesPerNanosecond;
  const Index most_columns = region_columns(kernels, product);
  const Index team = threads.useful_threads(nanoseconds);
  if (team == 1 && product.rows * size <= kRegionRowBytes && product.columns <= most_columns) {
    multiply_region(kernel, product, {0, product.rows, 0, product.columns});
    return true;
  }
  RegionGrid grid{
      .rows = {product.rows, kRowUnit, divide_rounding_up(product.rows * size, kRegionRowBytes)},
      .columns = {product.columns, std::min(kColumnUnit, most_columns),
                  divide_rounding_up(product.columns, most_columns)},
      .nanoseconds = nanoseconds};
  grid.share_among(team, product.depth);
  compute_regions(
      grid, &threads,
      [&](int /*worker*/) {
        return [&](const Region& region) { multiply_region(kernel, product, region); };
      },
      kIgnoreRegion);
  return true;
}

class TunedProducts final : public ops::ProductRoutines {
 public:
  explicit TunedProducts(const Kernels& kernels) : kernels_(kernels) {}

  bool multiply(const MatrixProduct& product, ThreadTeam& threads) const override {
    return multiply_strided(kernels_, product, threads);
  }

  bool multiply_blockwise(const ops::MatMulNBits& op, ops::Context& context) const override {
    return multiply_by_live_blocks(kernels_, op, context);
  }

  void subtract_multiple(double factor, const double* source,
                         std::span<double> row) const override {
    kernels_.wide_product->subtract_multiple(factor, source, std::ssize(row), row.data());
  }

  void softmax(std::span<float> scores) const override {
    kernels_.attention->softmax_rows({.input = scores.data(),
                                      .output = scores.data(),
                                      .rows = 1,
                                      .columns = std::ssize(scores),
                                      .stride = std::ssize(scores)});
  }

  void apply(Primitive function, std::span<float> values) const override {
    const Index count = std::ssize(values);
    kernels_.map(function, {values.data(), count}, {}, 1, count, values.data(), count);
  }

  void combine(Primitive operation, std::span<float> rows,
               std::span<const float> other) const override {
    const Index columns = std::ssize(other);
    kernels_.map(operation, {rows.data(), columns}, {other.data()}, std::ssize(rows) / columns,
                 columns, rows.data(), columns);
  }

 private:
  const Kernels& kernels_;
};

}  // namespace

std::shared_ptr<const ops::ProductRoutines> product_routines(const Kernels& kernels) {
  return std::make_shared<TunedProducts>(kernels);
}

}  // namespace samebit::cpu
