#include "formats/data/table.h"

#include <algorithm>
#include <optional>
#include <span>

#include "base/memory.h"
#include "formats/data/cells.h"
#include "formats/elements.h"
#include "formats/source.h"

namespace samebit::formats {
namespace {

/// What a byte of text can take, once it is split into rows and cells.
constexpr double kMemoryPerTextByte = 64;

/// The ways to give these axes `count` elements. Where there are several, two of them.
std::vector<Shape> spread(std::span<const Dimension> axes, std::int64_t count) {
  Shape shape;
  std::vector<std::size_t> open;
  for (const Dimension& axis : axes) {
    const std::int64_t size = axis.size.value_or(-1);
    if (size < 0) {
      open.push_back(shape.rank());
    } else if (size == 0 || count % size != 0) {
      return {};
    } else {
      count /= size;
    }
    shape.push_back(std::max<std::int64_t>(size, 1));
  }
  if (open.empty()) {
    return count == 1 ? std::vector{shape} : std::vector<Shape>();
  }
  std::vector<Shape> ways = {shape, shape};
  ways[0][open.front()] = count;
  ways[1][open.back()] = count;
  return ways;
}

/// The rows fill the first axes and the columns the rest. One row or one column may fill any.
Shape fit_table(std::int64_t rows, std::int64_t columns, const ValueInfo& input) {
  if (!input.shape) {
    return {rows, columns};
  }
  const std::span<const Dimension> axes = *input.shape;
  std::vector<Shape> ways;
  for (std::size_t split = 0; split <= axes.size(); ++split) {
    for (const Shape& first : spread(axes.first(split), rows)) {
      for (const Shape& rest : spread(axes.subspan(split), columns)) {
        ways.push_back(first);
        ways.back().append(rest);
      }
    }
  }
  if (columns > 1 && std::ranges::count(ways, Shape{rows, columns}) != 0) {
    return {rows, columns};
  }
  if (ways.empty()) {
    fail(ErrorCode::kInvalidArgument, "its {} rows of {} numbers do not fit {}", rows, columns,
         input);
  }
  const auto other = std::ranges::find_if(ways, [&](const Shape& way) { return way != ways[0]; });
  if (other != ways.end()) {
    fail(ErrorCode::kInvalidArgument,
         "its {} rows of {} numbers fit {} both as {} and as {}; an .npy or JSON file keeps the "
         "shape",
         rows, columns, input, ways[0], *other);
  }
  return ways[0];
}

std::optional<bool> are_commas_decimal_for(const ValueInfo& input) {
  if (!is_float(input.type.element)) {
    return false;
  }
  const std::int64_t width =
      input.shape && !input.shape->empty() ? input.shape->back().size.value_or(-1) : -1;
  if (input.shape && input.shape->size() > 1 && (width == 1 || width == 2)) {
    return width == 1;
  }
  return std::nullopt;
}

}  // namespace

Tensor parse_table(std::string_view bytes, const ValueInfo& input,
                   std::vector<std::string>& notes) {
  const ElementType type = input.type.element;
  if (!input.type.is_tensor() || type == ElementType::kString || type == ElementType::kComplex64 ||
      type == ElementType::kComplex128) {
    fail(ErrorCode::kInvalidArgument, "a table of numbers cannot hold {}; use JSON or .npy",
         input.type);
  }
  expect_memory(kMemoryPerTextByte * static_cast<double>(bytes.size()));
  const std::vector<Row> rows = parse_rows(bytes, are_commas_decimal_for(input), notes);
  Tensor tensor(type, fit_table(std::ssize(rows), std::ssize(rows[0].cells), input));
  std::int64_t index = 0;
  for (const Row& row : rows) {
    within(message("line {}", row.line), [&] {
      for (const std::string& cell : row.cells) {
        parse_element(cell, tensor, index++);
      }
    });
  }
  return tensor;
}

}  // namespace samebit::formats
