// Inverse: Gauss-Jordan elimination with partial pivoting, in float64 for every element type.

#include <algorithm>
#include <cmath>
#include <span>

#include "base/memory.h"
#include "ops/core/registry.h"
#include "ops/linear/product.h"

namespace samebit::ops {
namespace {

/// Each row of `matrix` has `size` entries and then a row of the identity, which becomes one of the
/// inverse. Rows lie `stride` apart.
void eliminate(double* matrix, std::int64_t size, std::int64_t stride, const Routines& routines) {
  const std::int64_t width = 2 * size;
  const auto row_at = [=](std::int64_t row) { return matrix + row * stride; };
  StopMeter meter;
  const auto clear_entry = [&](std::int64_t row, std::int64_t column) {
    // Entries left of the pivot are never read again, so whole cache lines can be updated.
    const std::int64_t first = column / 8 * 8;
    double* const entries = row_at(row);
    subtract_multiple(entries[column], row_at(column) + first, {entries + first, entries + width},
                      routines);
    meter.add(width);
  };
  for (std::int64_t column = 0; column < size; ++column) {
    double* const pivot_row = row_at(column);
    double* largest = pivot_row;
    double magnitude = std::abs(pivot_row[column]);
    for (std::int64_t row = column + 1; row < size; ++row) {
      if (std::abs(row_at(row)[column]) > magnitude) {
        largest = row_at(row);
        magnitude = std::abs(largest[column]);
      }
    }
    if (largest != pivot_row) {
      std::swap_ranges(pivot_row, pivot_row + width, largest);
    }
    const double pivot = pivot_row[column];
    for (std::int64_t index = column; index < width; ++index) {
      pivot_row[index] /= pivot;
    }
    for (std::int64_t row = column + 1; row < size; ++row) {
      clear_entry(row, column);
    }
  }
  // No step reads the rows above its pivot, so they can take their steps last, in bands that stay
  // in the L1 cache. Each row is still subtracted as it was when it held the pivot.
  constexpr std::int64_t kBandRows = 8;
  for (std::int64_t top = 0; top < size; top += kBandRows) {
    for (std::int64_t column = top + 1; column < size; ++column) {
      for (std::int64_t row = top; row < std::min(top + kBandRows, column); ++row) {
        clear_entry(row, column);
      }
    }
  }
}

class Inverse : public Operator {
 public:
  explicit Inverse(Setup& setup) {
    setup.expect_inputs(1);
    setup.set_output(0, setup.input(0, kFloatTypes));
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    if (input.rank() < 2 || input[input.rank() - 2] != input.back()) {
      fail(ErrorCode::kRunFailed, "the input has shape {}, but only square matrices have inverses",
           input);
    }
    shapes.set_output(0, input);
  }

  void run(Context& context) const override {
    dispatch_float(context.input(0).type(), [&]<class T>() { invert<T>(context); });
  }

 private:
  template <class T>
  static void invert(Context& context) {
    const std::int64_t size = context.input(0).shape().back();
    const std::span<const T> input = context.input(0).elements<T>();
    T* output = context.output(0).elements<T>().data();
    const auto invert_matrices = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      // An odd number of cache lines spreads a column over all the cache's sets.
      const std::int64_t stride = (divide_rounding_up<std::int64_t>(2 * size, 8) | 1) * 8;
      Tensor scratch(ElementType::kFloat64, {size, stride});
      double* const matrix = scratch.elements<double>().data();
      for (std::int64_t first_row = begin * size; first_row < end * size; first_row += size) {
        for (const std::int64_t row : stoppable(size, size)) {
          double* identity =
              std::copy_n(input.data() + (first_row + row) * size, size, matrix + row * stride);
          std::fill_n(identity, size, 0.0);
          identity[row] = 1;
        }
        eliminate(matrix, size, stride, context.routines());
        for (const std::int64_t row : stoppable(size, size)) {
          std::copy_n(matrix + row * stride + size, size, output + (first_row + row) * size);
        }
      }
    };
    const auto side = static_cast<double>(size);
    context.threads().for_ranges(std::ssize(input) / (size * size), 50 + side * side * side,
                                 invert_matrices);
  }
};

}  // namespace

void register_inverse(Registry& registry) {
  registry.add<Inverse>("com.microsoft.Inverse");
}

}  // namespace samebit::ops
