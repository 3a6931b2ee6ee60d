#include "cuda/product.h"

#include <array>

#include "numerics/order.h"

namespace samebit::cuda {
namespace {

SlidingAxis sliding_axis(ops::WindowAxis axis) {
  // A stride or dilation that has no effect may be too large for 32 bits, so it becomes 1.
  axis.stride = axis.output > 1 ? axis.stride : 1;
  axis.dilation = axis.kernel > 1 ? axis.dilation : 1;
  const SlidingAxis result = {narrow(axis.input),  divisor(axis.output),  divisor(axis.kernel),
                              narrow(axis.stride), narrow(axis.dilation), narrow(axis.pad_begin),
                              narrow(axis.pad_end)};
  narrow(axis.pad_begin + axis.input + axis.pad_end);
  narrow(axis.output * axis.stride + axis.kernel * axis.dilation);
  return result;
}

}  // namespace

Product::Product(const Gpu& gpu, Kind kind, const Shape& batch_shape, Index row_count,
                 Index term_count, Index column_count)
    : gpu_(gpu), kind_(kind) {
  rows = narrow(row_count);
  depth = part_depth = narrow(term_count);
  columns = narrow(column_count);
  batch = space_of(batch_shape);
  matrices = divisor(batch_shape.element_count());
  narrow(size());
  narrow(term_count * column_count);
  // The large tile does twice the work for each word that it reads, if it can fill the GPU.
  choose_tile(kLargeTile);
  if (!gpu.fits_large_tile() || std::min(rows, columns) <= kSmallTile ||
      blocks() < gpu.multiprocessors()) {
    choose_tile(kSmallTile);
  }
}

void Product::choose_tile(int side) {
  constexpr std::array kSmall = {entry::multiply_small, entry::convolve_small,
                                 entry::multiply_bytes_small};
  constexpr std::array kLarge = {entry::multiply_large, entry::convolve_large,
                                 entry::multiply_bytes_large};
  tiles_down = divisor(divide_rounding_up(rows, side));
  tiles_across = divisor(divide_rounding_up(columns, side));
  entry_ = (side == kLargeTile ? kLarge : kSmall)[static_cast<std::size_t>(kind_)];
  entry_.shared_bytes = side == kLargeTile ? ProductTile<kLargeTile>::kSharedBytes
                                           : ProductTile<kSmallTile>::kSharedBytes;
}

double Product::flops() const {
  return (kind_ == Kind::kBytes ? 8.0 : 2.0) * static_cast<double>(size()) * depth;
}

void Product::emit_into(Binder& binder, const char* name, const Chain& chain,
                        const Chain::Result& result) {
  const Index parts = divide_rounding_up<Index>(depth, numerics::kDotBlock);
  if (kind_ == Kind::kBytes || parts < 2 || blocks() >= gpu_.multiprocessors()) {
    chain.emit(binder, result, *this, name, entry_, blocks() * kBlockThreads, flops());
    return;
  }
  // Too few tiles for the GPU. Rule 2's blocks are independent, as long as they are added in order.
  part_depth = numerics::kDotBlock;
  Call<MapArguments> sum;
  sum.point(sum.sums, emit_into_scratch(binder, name, parts));
  sum.parts = narrow(parts);
  cover(sum, size(), columns);
  chain.emit(binder, result, sum, "block sums", entry::map_floats, sum.quads);
}

Address Product::emit_into_scratch(Binder& binder, const char* name, Index parts) {
  const Address output = binder.scratch(narrow(parts * size()) * sizeof(float));
  point(tail.output, output);
  emit(binder, name, entry_, parts * blocks() * kBlockThreads, flops());
  return output;
}

Image image_of(std::span<const ops::WindowAxis> axes, Index channels) {
  constexpr ops::WindowAxis kSinglePixel = {1, 1, 1, 1, 1, 0, 0};
  return {sliding_axis(axes.size() > 1 ? axes.front() : kSinglePixel),
          sliding_axis(axes.empty() ? kSinglePixel : axes.back()), divisor(channels)};
}

Order channels_last_order(std::size_t rank) {
  return order_with_last(rank, 1);
}

Order term_order(std::size_t rank) {
  Order order = row_major_order(rank).slice(2, rank);
  order.append({1, 0});
  return order;
}

}  // namespace samebit::cuda
