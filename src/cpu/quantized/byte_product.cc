#include "cpu/quantized/byte_product.h"

#include <algorithm>
#include <array>
#include <new>

#include "base/job.h"
#include "cpu/product/driver.h"

namespace samebit::cpu {
namespace {

/// One thread's state, in its scratch memory. Successive regions with the same rows share their
/// origins, and within one group also their plan and their row sums.
class alignas(kAlignment) RegionKernel {
 public:
  // NOLINTNEXTLINE(*-member-init): each array is written before it is read.
  explicit RegionKernel(const ByteProduct& product)
      : product_(product),
        format_(product.format),
        kernels_(*format_.kernels().integer),
        offsets_{.bias = product.bias,
                 .bias_repeats = product.bias_repeats,
                 .column_sums = product.weights.column_sums,
                 .column_zeros = product.weights.column_zeros},
        patches_{.rows = origins_.data(),
                 .offsets = product.offsets.data(),
                 .pieces = std::ssize(product.offsets),
                 .adjacent_pieces = format_.layout().segment_words()} {}

  SumRegion compute(const Region& region, Index group, Index column) {
    const FilterLayout& layout = format_.layout();
    const SumRegion sums{sums_.data(), region.row, region.rows, group * layout.columns + column,
                         region.columns};
    if (row_ != region.row) {
      take_rows(region);
      group_ = -1;
    }
    if (group_ != group) {
      take_group(group, region.rows);
    }
    if (layout.is_depthwise()) {
      kernels_.start_sums(offsets_, sums);
      kernels_.add_depthwise(patches_, product_.weights.words, layout.groups, sums);
      return sums;
    }
    const bool shares_start = planner_ == nullptr && offsets_.row_zeros == nullptr &&
                              offsets_.row_sums == nullptr && patches_.pieces > 0;
    kernels_.start_sums(offsets_, shares_start ? SumRegion{start_.data(), region.row, 1,
                                                           sums.first_column, region.columns}
                                               : sums);
    for (Index place = 0; place < region.columns; place += format_.kernels().panel_width) {
      const Panel panel = format_.panel(product_.weights, group, column + place);
      if (planner_ != nullptr) {
        planner_->add_panel(plan(), region.rows, panel, sums.sums + place);
      } else {
        kernels_.add_panel(patches_, region.rows, panel, shares_start ? &start_[place] : nullptr,
                           sums.sums + place);
      }
    }
    return sums;
  }

 private:
  /// The rest of the thread's scratch memory.
  void* plan() { return this + 1; }

  void take_rows(const Region& region) {
    row_ = region.row;
    product_.locate(region.row, region.rows, origins_.data());
    std::fill(origins_.begin() + region.rows, origins_.end(), origins_[0]);
    const std::uint8_t first = product_.zero_point(product_.zero_points_vary ? region.row : 0);
    planner_ = format_.planned();
    if (planner_ != nullptr && region.rows < planner_->fewest_rows) {
      planner_ = nullptr;
    }
    subtracted_ = planner_ != nullptr && region.rows > 1 ? first : 0;
    if (!product_.zero_points_vary) {
      offsets_.row_zero = first - subtracted_;
      return;
    }
    for (Index row = 0; row < region.rows; ++row) {
      row_zeros_[row] = product_.zero_point(region.row + row) - subtracted_;
    }
    offsets_.row_zeros = row_zeros_.data();
  }

  void take_group(Index group, Index rows) {
    group_ = group;
    patches_.shift = group * product_.group_shift;
    if (planner_ != nullptr) {
      planner_->plan_rows(patches_, rows, subtracted_, format_.limits(product_.weights, group),
                          plan());
    }
    if (offsets_.column_zeros == nullptr) {
      return;
    }
    kernels_.sum_rows(patches_, rows, format_.layout().segment(), row_sums_.data());
    for (Index row = 0; row < rows; ++row) {
      row_sums_[row] =
          static_cast<std::int32_t>(row_sums_[row] - subtracted_ * format_.layout().terms());
    }
    offsets_.row_sums = row_sums_.data();
  }

  std::array<std::int32_t, kRegionRows * kRegionColumns> sums_;
  /// What all rows start from, if that is the same.
  std::array<std::int32_t, kRegionColumns> start_;
  std::array<const std::uint8_t*, kRegionRows> origins_;
  std::array<std::int32_t, kRegionRows> row_zeros_;
  std::array<std::int32_t, kRegionRows> row_sums_;
  const ByteProduct& product_;
  const WeightFormat& format_;
  const IntegerKernels& kernels_;
  SumOffsets offsets_;
  Patches patches_;
  /// Null if the current rows take the plain product.
  const PlannedKernels* planner_ = nullptr;
  /// The zero point that the plan takes off the bytes.
  std::uint8_t subtracted_ = 0;
  /// The first row and the group of the previous region.
  Index row_ = -1;
  Index group_ = -1;
};

RegionGrid integer_grid(const ByteProduct& product) {
  constexpr Index kTallestTile = 6;
  const FilterLayout& layout = product.format.layout();
  // Depthwise channels count as the columns of one group.
  const Index columns = layout.is_depthwise() ? layout.groups : layout.columns;
  return {.rows = {product.rows, kTallestTile, divide_rounding_up(product.rows, kRegionRows)},
          .columns = {columns, kRegionColumns, divide_rounding_up(columns, kRegionColumns)},
          .groups = layout.is_depthwise() ? 1 : product.groups,
          .nanoseconds = product_cost(layout, product.rows, product.groups)};
}

}  // namespace

Index product_scratch_size(const WeightFormat& format, Index rows) {
  const PlannedKernels* planned = format.planned();
  return Index{sizeof(RegionKernel)} +
         (planned == nullptr ? 0
                             : planned->plan_size(std::clamp<Index>(rows, 1, kRegionRows),
                                                  format.layout().depth()));
}

double product_cost(const FilterLayout& layout, Index rows, Index groups) {
  // Few rows cannot keep the multipliers busy: reading the weights then sets the pace.
  const auto outputs = static_cast<double>(std::max<Index>(rows, 4) * groups * layout.columns);
  return outputs * (0.2 + 0.04 * static_cast<double>(layout.depth()));
}

void multiply_bytes(const ByteProduct& product, ThreadTeam* threads, std::byte* scratch,
                    FunctionRef<void(const SumRegion&)> store) {
  const RegionGrid grid = integer_grid(product);
  const Index size = product_scratch_size(product.format, product.rows);
  for (int worker = 0; worker < (threads == nullptr ? 1 : threads->size()); ++worker) {
    new (scratch + worker * size) RegionKernel(product);
  }
  const auto make_kernel = [&](int worker) {
    return [&, kernel = std::launder(reinterpret_cast<RegionKernel*>(scratch + worker * size))](
               const Region& region) {
      if (threads == nullptr) {
        check_stop();
      }
      store(kernel->compute(region, product.first_group + region.column / grid.columns.length,
                            region.column % grid.columns.length));
    };
  };
  compute_regions(grid, threads, make_kernel, kIgnoreRegion);
}

}  // namespace samebit::cpu
