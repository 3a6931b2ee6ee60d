// Crop, an experimental operator that ONNX has dropped: a rectangle of each image, as a view.

#include <algorithm>

#include "ops/core/arguments.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

class Crop : public ViewOperator {
 public:
  explicit Crop(Setup& setup)
      : border_(setup.required<Ints>("border")), lengths_(setup.integers("scale")) {
    expect_lengths(border_, 4, "border");
    if (!lengths_.empty()) {
      expect_lengths(lengths_, 2, "scale");
    }
    setup.expect_inputs(1);
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    Shape output = shapes.input(0);
    expect_rank(output, 4, "the input");
    for (const std::size_t axis : {2, 3}) {
      const std::int64_t rest = output[axis] - before(axis);
      const std::int64_t needed = lengths_.empty() ? after(axis) : lengths_[axis - 2];
      if (needed > rest) {
        fail(ErrorCode::kRunFailed, "axis {} of {} is too short for a border of {} and {} more",
             axis, shapes.input(0), before(axis), needed);
      }
      output[axis] = lengths_.empty() ? rest - needed : needed;
    }
    shapes.set_output(0, std::move(output));
  }

  std::optional<View> view(const Shapes& /*shapes*/, std::size_t /*output*/,
                           const Strides& strides) const override {
    return View{before(2) * strides[2] + before(3) * strides[3], strides};
  }

 private:
  static void expect_lengths(const Ints& list, std::size_t count, std::string_view name) {
    if (list.size() != count || std::ranges::min(list) < 0) {
      fail(ErrorCode::kInvalidModel, "attribute {} must have {} numbers, none of them negative",
           quote(name), count);
    }
  }

  std::int64_t before(std::size_t axis) const { return border_[3 - axis]; }
  std::int64_t after(std::size_t axis) const { return border_[5 - axis]; }

  /// Left, top, right and bottom.
  Ints border_;
  /// The result's height and width, which take the place of the right and bottom borders.
  Ints lengths_;
};

}  // namespace

void register_crop(Registry& registry) {
  registry.add<Crop>("Crop");
}

}  // namespace samebit::ops
