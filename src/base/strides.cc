#include "base/strides.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "base/job.h"
#include "base/memory.h"
#include "base/plane_copy.h"

namespace samebit {
namespace {

/// Orders a copy's axes so that the last is the target's fastest. If that is not the source's
/// fastest too, the source's comes just before it. At least two axes result.
void order_for_copy(Shape& shape, Strides& source, Strides& target) {
  std::array strides = {source, target};
  const Shape order = axes_by_falling_stride(shape, target);
  shape = permuted(shape, order);
  for (Strides& operand : strides) {
    operand = permuted(operand, order);
  }
  merge_axes(shape, strides);
  if (shape.rank() == 1) {
    shape = {1, shape[0]};
    strides = {Strides{0, strides[0][0]}, Strides{0, strides[1][0]}};
  }
  source = strides[0];
  target = strides[1];
  const std::size_t row_axis = shape.rank() - 2;
  for (std::size_t axis = 0; axis < row_axis; ++axis) {
    if (source[axis] == 1 && source.back() != 1) {
      for (Shape* list : {&shape, &source, &target}) {
        std::swap((*list)[axis], (*list)[row_axis]);
      }
    }
  }
}

/// Walks the axes outside a copy's planes in row-major order, without dividing.
struct PlaneCursor {
  PlaneCursor(const Shape& outer, const Strides& from, const Strides& to, std::int64_t index)
      : shape(outer), source_strides(from), target_strides(to), position(outer) {
    for (std::size_t axis = shape.rank(); axis-- > 0; index /= shape[axis]) {
      position[axis] = 0;
      move(axis, index % shape[axis]);
    }
  }

  /// There must be a next plane.
  void step() {
    std::size_t axis = shape.rank() - 1;
    for (; position[axis] + 1 == shape[axis]; --axis) {
      move(axis, -position[axis]);
    }
    move(axis, 1);
  }

  void move(std::size_t axis, std::int64_t distance) {
    position[axis] += distance;
    source += distance * source_strides[axis];
    target += distance * target_strides[axis];
  }

  const Shape& shape;
  const Strides& source_strides;
  const Strides& target_strides;
  Shape position;
  std::int64_t source = 0;
  std::int64_t target = 0;
};

}  // namespace

Strides row_major_strides(const Shape& shape) {
  Strides strides = shape;
  std::int64_t stride = 1;
  for (std::size_t axis = shape.rank(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  return strides;
}

Strides channels_last_strides(const Shape& shape) {
  Strides strides = shape;
  strides[1] = 1;
  std::int64_t stride = shape[1];
  for (std::size_t axis = shape.rank(); axis-- > 2;) {
    strides[axis] = stride;
    stride *= shape[axis];
  }
  strides[0] = stride;
  return strides;
}

Shape permuted(const Shape& list, const Shape& order) {
  Shape result;
  for (const std::int64_t axis : order) {
    result.push_back(list[axis]);
  }
  return result;
}

Shape axes_by_falling_stride(const Shape& shape, const Strides& strides) {
  Shape order = shape;
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::int64_t first, std::int64_t second) {
    const std::int64_t difference = std::abs(strides[first]) - std::abs(strides[second]);
    return difference != 0 ? difference > 0 : first < second;
  });
  return order;
}

bool same_layout(const Shape& shape, const Strides& first, const Strides& second) {
  bool same = true;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0) {
      return true;
    }
    same = same && (shape[axis] == 1 || first[axis] == second[axis]);
  }
  return same;
}

std::optional<Strides> reshape_strides(const Shape& shape, const Strides& strides,
                                       const Shape& new_shape) {
  if (same_layout(shape, strides, row_major_strides(shape))) {
    return row_major_strides(new_shape);
  }
  Shape runs = shape;
  Strides run_strides = strides;
  merge_axes(runs, std::span(&run_strides, 1));
  // From the fastest axis outwards, each new axis must lie within one run.
  Strides result = new_shape;
  std::size_t run = runs.rank() - 1;
  std::int64_t used = 1;
  for (std::size_t axis = new_shape.rank(); axis-- > 0;) {
    if (used == runs[run] && run > 0) {
      --run;
      used = 1;
    }
    result[axis] = run_strides[run] * used;
    used *= new_shape[axis];
    if (runs[run] % used != 0) {
      return std::nullopt;
    }
  }
  return result;
}

void merge_axes(Shape& shape, std::span<Strides> operands) {
  std::size_t rank = 0;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    const std::int64_t length = shape[axis];
    if (length == 1) {
      continue;
    }
    const bool continues = rank > 0 && std::ranges::all_of(operands, [&](const Strides& strides) {
                             return strides[rank - 1] == strides[axis] * length;
                           });
    if (continues) {
      shape[rank - 1] *= length;
    } else {
      shape[rank++] = length;
    }
    for (Strides& strides : operands) {
      strides[rank - 1] = strides[axis];
    }
  }
  shape = rank == 0 ? Shape{1} : shape.slice(0, rank);
  for (Strides& strides : operands) {
    strides = rank == 0 ? Strides{1} : strides.slice(0, rank);
  }
}

std::int64_t offset_of(std::int64_t index, const Shape& shape, const Strides& strides) {
  std::int64_t offset = 0;
  for (std::size_t axis = shape.rank(); index != 0 && axis-- > 0;) {
    offset += index % shape[axis] * strides[axis];
    index /= shape[axis];
  }
  return offset;
}

void copy_strided(ElementType type, const Shape& shape, const void* source,
                  const Strides& source_strides, void* target, const Strides& target_strides,
                  ThreadTeam& threads) {
  if (shape.element_count() == 0) {
    return;
  }
  Shape axes = shape;
  Strides from = source_strides;
  Strides to = target_strides;
  order_for_copy(axes, from, to);

  // Threads share the planes, each cut into pieces of a few pages. Where whole rows are copied,
  // the pieces follow the target's order, as the threads that read it next will. Other planes are
  // cut along their longer side.
  constexpr std::int64_t kPieceSize = 8192;
  const bool copies_rows = from.back() == 1;
  const bool takes_one_row = copies_rows && axes.back() >= kPieceSize;
  const std::size_t row_axis = axes.rank() - 2;
  const Plane plane{takes_one_row ? 1 : axes[row_axis],
                    axes.back(),
                    from[row_axis],
                    from.back(),
                    to[row_axis],
                    to.back()};
  const Shape outer = axes.slice(0, takes_one_row ? row_axis + 1 : row_axis);
  const PlaneCopier copy = plane_copier(type);
  const bool cuts_rows = copies_rows ? !takes_one_row : plane.rows > plane.columns;
  const std::int64_t length = cuts_rows ? plane.rows : plane.columns;
  const std::int64_t breadth = cuts_rows ? plane.columns : plane.rows;
  const std::int64_t piece_length = std::min(
      length, round_up(divide_rounding_up(kPieceSize, breadth), copies_rows ? 1 : kPlaneGrain));
  const std::int64_t pieces = divide_rounding_up(length, piece_length);
  const std::size_t cut_axis = cuts_rows ? row_axis : row_axis + 1;
  const std::size_t other_axis = cuts_rows ? row_axis + 1 : row_axis;
  // One piece of a transposition may touch every new page of the target, and so be slow.
  const std::int64_t stretch = copies_rows ? breadth : 1024;
  const auto size = static_cast<std::int64_t>(size_of(type));
  const auto copy_pieces = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
    PlaneCursor cursor(outer, from, to, begin / pieces);
    std::int64_t first = begin % pieces * piece_length;
    for (std::int64_t index = begin; index < end; ++index, first += piece_length) {
      if (first >= length) {
        first = 0;
        cursor.step();
      }
      Plane piece = plane;
      (cuts_rows ? piece.rows : piece.columns) = std::min(piece_length, length - first);
      for (std::int64_t place = 0; place < breadth; place += stretch) {
        if (place > 0) {
          check_stop();
        }
        (cuts_rows ? piece.columns : piece.rows) = std::min(stretch, breadth - place);
        const std::int64_t read_at =
            cursor.source + first * from[cut_axis] + place * from[other_axis];
        const std::int64_t write_at = cursor.target + first * to[cut_axis] + place * to[other_axis];
        copy(piece, static_cast<const std::byte*>(source) + read_at * size,
             static_cast<std::byte*>(target) + write_at * size);
      }
    }
  };
  const double cost = static_cast<double>(piece_length * breadth) * (copies_rows ? 0.1 : 0.25);
  threads.for_ranges(outer.element_count() * pieces, cost, copy_pieces);
}

}  // namespace samebit
