#include "base/strides.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <vector>
#include "base/format.h"
#include "testing/operator_tester.h"

namespace samebit {
namespace {

using Offsets = std::vector<std::int64_t>;

/// Every element's offset, in row-major order.
Offsets offsets_of(const Shape& shape, const View& view) {
  Offsets offsets = {view.offset};
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    Offsets longer;
    for (const std::int64_t offset : offsets) {
      for (std::int64_t index = 0; index < shape[axis]; ++index) {
        longer.push_back(offset + index * view.strides[axis]);
      }
    }
    offsets = std::move(longer);
  }
  return offsets;
}

/// A view, and the number of elements in a buffer that holds it.
struct Layout {
  View view;
  std::int64_t extent = 1;
};

class StridesProperty : public ::testing::Test {
 protected:
  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }

  Shape random_shape() {
    Shape shape;
    const std::int64_t rank = below(9);
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      shape.push_back(1 + below(rank > 4 ? 2 : 6));
    }
    return shape;
  }

  /// Some axes are swapped, spaced out or reversed, and with `may_repeat` some are broadcast.
  Layout random_layout(const Shape& shape, bool may_repeat) {
    Shape order = shape;
    std::iota(order.begin(), order.end(), 0);
    for (std::int64_t swaps = below(3); swaps > 0 && shape.rank() > 0; --swaps) {
      const auto rank = static_cast<std::int64_t>(shape.rank());
      const std::int64_t first = below(rank);
      std::swap(order[first], order[below(rank)]);
    }
    Layout layout{{0, shape}};
    for (std::size_t place = shape.rank(); place-- > 0;) {
      const std::int64_t axis = order[place];
      const std::int64_t kind = below(8);
      std::int64_t& stride = layout.view.strides[axis];
      stride = kind == 0 && may_repeat ? 0 : layout.extent * (kind == 1 ? 2 : 1);
      layout.extent = std::max(layout.extent, stride * shape[axis]);
      if (kind == 2) {
        layout.view.offset += stride * (shape[axis] - 1);
        stride = -stride;
      }
    }
    return layout;
  }

  /// Another shape of `count` elements.
  Shape random_factors(std::int64_t count) {
    Shape factors;
    while (count > 1 || below(3) == 0) {
      const std::int64_t factor = std::gcd(count, 1 + below(60));
      factors.push_back(factor);
      count /= factor;
    }
    return factors;
  }

  Tensor random_buffer(ElementType type, std::int64_t size) {
    Tensor buffer(type, {size});
    if (type == ElementType::kString) {
      std::ranges::generate(buffer.elements<std::string>(),
                            [&] { return std::to_string(random_()); });
    } else {
      std::generate_n(static_cast<std::uint8_t*>(buffer.data()), buffer.byte_size(),
                      std::ref(random_));
    }
    return buffer;
  }

  /// Compares whole buffers, so that a write between the target's elements is seen too.
  void check_copy(ElementType type, const Shape& shape, ThreadTeam& threads) {
    const Layout from = random_layout(shape, true);
    check_copy(type, shape, from, random_layout(shape, false), threads);
  }

  void check_copy(ElementType type, const Shape& shape, const Layout& from, const Layout& to,
                  ThreadTeam& threads) {
    const Tensor source = random_buffer(type, from.extent);
    Tensor target = random_buffer(type, to.extent);
    Tensor expected = target.clone();
    const Offsets reads = offsets_of(shape, from.view);
    const Offsets writes = offsets_of(shape, to.view);
    for (std::size_t index = 0; index < reads.size(); ++index) {
      if (type == ElementType::kString) {
        expected.elements<std::string>()[writes[index]] =
            source.elements<std::string>()[reads[index]];
      } else {
        std::memcpy(advance(expected.data(), type, writes[index]),
                    advance(source.data(), type, reads[index]), size_of(type));
      }
    }
    copy_strided(type, shape, advance(source.data(), type, from.view.offset), from.view.strides,
                 advance(target.data(), type, to.view.offset), to.view.strides, threads);
    EXPECT_TRUE(testing::same_tensor(target, expected))
        << message("{}{} from {} to {}", type, shape, from.view.strides, to.view.strides);
  }

 private:
  std::mt19937_64 random_{1};
};

TEST_F(StridesProperty, CopyMovesEachElementAndTouchesNothingElse) {
  ThreadTeam threads(1);
  for (const ElementType type :
       {ElementType::kUInt8, ElementType::kInt16, ElementType::kInt32, ElementType::kInt64,
        ElementType::kComplex128, ElementType::kString}) {
    check_copy(type, {2, 0, 3}, threads);
    for (int round = 0; round < 100; ++round) {
      check_copy(type, random_shape(), threads);
    }
  }
}

TEST_F(StridesProperty, CopyTransposesAndRepeatsAtEverySizeAroundATile) {
  ThreadTeam threads(1);
  for (const ElementType type :
       {ElementType::kUInt8, ElementType::kInt16, ElementType::kInt32, ElementType::kInt64}) {
    for (const std::int64_t rows : {2, 3, 4, 5, 8, 15, 17, 32, 67}) {
      for (const std::int64_t columns : {2, 3, 4, 5, 8, 15, 17, 32, 67}) {
        for (const std::int64_t gap : {0, 1}) {
          const Layout to{{0, {columns + gap, 1}}, rows * (columns + gap)};
          const Layout transposed{{0, {1, rows + gap}}, (rows + gap) * columns};
          check_copy(type, {rows, columns}, transposed, to, threads);
          check_copy(type, {rows, columns}, {{0, {gap, 0}}, rows}, to, threads);
        }
      }
    }
  }
}

TEST_F(StridesProperty, CopyCutsLargePlanesIntoPiecesForThreads) {
  ThreadTeam threads(3);
  for (const Shape& shape :
       {Shape{50001}, Shape{301, 173}, Shape{3, 9001, 2}, Shape{2, 3, 9001}, Shape{2, 67, 5, 71}}) {
    for (int round = 0; round < 6; ++round) {
      check_copy(ElementType::kInt16, shape, threads);
    }
  }
}

TEST_F(StridesProperty, ReshapeFindsStridesExactlyWhenSomeExist) {
  int refusals = 0;
  for (int round = 0; round < 2000; ++round) {
    const Shape shape = random_shape();
    const Strides strides = random_layout(shape, true).view.strides;
    const Shape new_shape = random_factors(shape.element_count());
    const Offsets offsets = offsets_of(shape, {0, strides});
    // The only strides that can work are those that the first step along each axis shows.
    Strides candidate = new_shape;
    for (std::size_t axis = 0; axis < new_shape.rank(); ++axis) {
      const std::int64_t step = new_shape.slice(axis + 1, new_shape.rank()).element_count();
      candidate[axis] = new_shape[axis] == 1 ? 0 : offsets[step];
    }
    SCOPED_TRACE(message("{} with strides {} as {}", shape, strides, new_shape));
    const std::optional<Strides> found = reshape_strides(shape, strides, new_shape);
    ASSERT_EQ(found.has_value(), offsets_of(new_shape, {0, candidate}) == offsets);
    if (found) {
      ASSERT_EQ(offsets_of(new_shape, {0, *found}), offsets);
    } else {
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 100);
}

TEST_F(StridesProperty, MergingAxesKeepsEveryOperandsWalk) {
  for (int round = 0; round < 1000; ++round) {
    const Shape shape = random_shape();
    const std::array before = {random_layout(shape, true).view.strides,
                               random_layout(shape, true).view.strides};
    Shape merged = shape;
    std::array after = before;
    merge_axes(merged, after);
    ASSERT_GE(merged.rank(), 1);
    for (std::size_t operand = 0; operand < before.size(); ++operand) {
      ASSERT_EQ(offsets_of(merged, {0, after[operand]}), offsets_of(shape, {0, before[operand]}));
    }
  }
}

TEST_F(StridesProperty, OffsetOfFindsAnyElement) {
  for (int round = 0; round < 200; ++round) {
    const Shape shape = random_shape();
    const Strides strides = random_layout(shape, true).view.strides;
    const std::int64_t index = below(shape.element_count());
    EXPECT_EQ(offset_of(index, shape, strides), offsets_of(shape, {0, strides})[index]);
  }
}

TEST(Strides, MergeOnlyTheAxesThatAllOperandsWalkAsOne) {
  Shape shape = {2, 1, 3, 4};
  std::array operands = {Strides{12, 7, 4, 1}, Strides{0, 0, 4, 1}};
  merge_axes(shape, operands);
  EXPECT_EQ(shape, (Shape{2, 12}));
  EXPECT_EQ(operands[1], (Strides{0, 1}));
}

TEST(Strides, DescribeTheTwoDenseLayouts) {
  const Shape shape = {2, 3, 4, 5};
  EXPECT_EQ(row_major_strides(shape), (Strides{60, 20, 5, 1}));
  EXPECT_EQ(channels_last_strides(shape), (Strides{60, 1, 15, 3}));
  EXPECT_EQ(axes_by_falling_stride(shape, {60, 1, 15, 3}), (Shape{0, 2, 3, 1}));
  EXPECT_FALSE(same_layout(shape, {60, 20, 5, 1}, {60, 1, 15, 3}));
  EXPECT_TRUE(same_layout({2, 1, 4, 5}, {20, 20, 5, 1}, {20, 1, 5, 1}));
}

}  // namespace
}  // namespace samebit
