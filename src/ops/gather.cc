// Gather and GatherElements: slices or single elements, picked along an axis by indices.

#include <algorithm>
#include <utility>

#include "base/elements.h"
#include "ops/axes.h"
#include "ops/registry.h"

namespace samebit::ops {
namespace {

/// An int32 or int64 tensor, read as indices into an axis.
class Indices {
 public:
  Indices(const Tensor& tensor, std::size_t axis, std::int64_t length)
      : data_(tensor.data()),
        is_wide_(tensor.type() == ElementType::kInt64),
        axis_(axis),
        length_(length) {}

  /// Counted from the start of the axis. Throws if the index is out of range.
  std::int64_t operator[](std::int64_t place) const {
    const std::int64_t index = is_wide_ ? static_cast<const std::int64_t*>(data_)[place]
                                        : static_cast<const std::int32_t*>(data_)[place];
    if (index < -length_ || index >= length_) {
      fail(ErrorCode::kRunFailed,
           "index {} (element {} of 'indices') is out of range for axis {}, whose length is {}",
           index, place, axis_, length_);
    }
    return index < 0 ? index + length_ : index;
  }

 private:
  const void* data_;
  bool is_wide_;
  std::size_t axis_;
  std::int64_t length_;
};

/// What the two operators share: their attribute and their types.
class Gathering : public Operator {
 public:
  explicit Gathering(Setup& setup) : axis_(setup.integer("axis", 0)) {
    setup.expect_inputs(2);
    setup.input(1, kIndexTypes);
    setup.set_output(0, setup.input(0));
  }

 protected:
  std::size_t axis_of(const Shape& data) const { return resolve_axis(axis_, data.rank()); }

 private:
  std::int64_t axis_;
};

class Gather : public Gathering {
 public:
  using Gathering::Gathering;

  void infer(Shapes& shapes) const override {
    const Shape& data = shapes.input(0);
    const std::size_t axis = axis_of(data);
    Shape output = data.slice(0, axis);
    output.append(shapes.input(1));
    output.append(data.slice(axis + 1, data.rank()));
    shapes.set_output(0, std::move(output));
  }

  void run(Context& context) const override {
    const Tensor& data = context.input(0);
    const std::size_t axis = axis_of(data.shape());
    const AxisSplit split = split_at(data.shape(), axis, axis + 1);
    const Indices indices(context.input(1), axis, split.length);
    const std::int64_t count = context.input(1).size();
    void* const output = context.output(0).data();
    const auto gather_slices = [&](std::int64_t begin, std::int64_t end, int) {
      dispatch_by_size(data.type(), [&]<class Element>() {
        const std::int64_t block_size = split.length * split.inner;
        const auto* block = static_cast<const Element*>(data.data()) + begin / count * block_size;
        auto* target = static_cast<Element*>(output) + begin * split.inner;
        std::int64_t place = begin % count;
        for (std::int64_t slice = begin; slice < end; ++slice) {
          if (split.inner == 1) {
            *target++ = block[indices[place]];
          } else {
            target = std::copy_n(block + indices[place] * split.inner, split.inner, target);
          }
          if (++place == count) {
            place = 0;
            block += block_size;
          }
        }
      });
    };
    context.threads().for_ranges(split.outer * count, copy_cost(data.type(), split.inner),
                                 gather_slices);
  }
};

class GatherElements : public Gathering {
 public:
  using Gathering::Gathering;

  void infer(Shapes& shapes) const override {
    const Shape& data = shapes.input(0);
    const Shape& indices = shapes.input(1);
    const std::size_t axis = axis_of(data);
    if (indices.rank() != data.rank()) {
      fail(ErrorCode::kRunFailed, "'indices' has rank {}, but 'data' has rank {}", indices.rank(),
           data.rank());
    }
    for (std::size_t other = 0; other < data.rank(); ++other) {
      if (other != axis && indices[other] > data[other]) {
        fail(ErrorCode::kRunFailed, "on axis {}, 'indices' has length {}, but 'data' only {}",
             other, indices[other], data[other]);
      }
    }
    shapes.set_output(0, indices);
  }

  void run(Context& context) const override {
    const Tensor& data = context.input(0);
    Tensor& output = context.output(0);
    const std::size_t axis = axis_of(data.shape());
    const Indices indices(context.input(1), axis, data.shape()[axis]);
    Strides strides = row_major_strides(data.shape());
    const std::int64_t index_stride = std::exchange(strides[axis], 0);
    const std::int64_t column_stride = strides.back();
    const std::int64_t width = output.shape().back();
    const auto gather_rows = [&](std::int64_t begin, std::int64_t end, int) {
      dispatch_by_size(data.type(), [&]<class Element>() {
        auto* const target = static_cast<Element*>(output.data());
        for (std::int64_t first = begin * width; first < end * width; first += width) {
          const auto* const row =
              static_cast<const Element*>(data.data()) + offset_of(first, output.shape(), strides);
          for (std::int64_t column = 0; column < width; ++column) {
            target[first + column] =
                row[column * column_stride + indices[first + column] * index_stride];
          }
        }
      });
    };
    context.threads().for_ranges(output.size() / width, static_cast<double>(width), gather_rows);
  }
};

}  // namespace

void register_gather(Registry& registry) {
  registry.add<Gather>("Gather");
  registry.add<GatherElements>("GatherElements");
}

}  // namespace samebit::ops
