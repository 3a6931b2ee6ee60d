// Trilu: the upper or lower triangle of each matrix, with zeros in the rest.

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "base/elements.h"
#include "base/stoppable.h"
#include "ops/core/arguments.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

template <class Element>
void clear(Element* first, std::int64_t count) {
  if constexpr (std::is_trivial_v<Element>) {
    for_pieces(count, [=](std::int64_t begin, std::int64_t end) {
      std::memset(first + begin, 0, (end - begin) * sizeof(Element));
    });
  } else {
    stoppable_fill(first, count, Element{});
  }
}

class Trilu : public Operator {
 public:
  explicit Trilu(Setup& setup) : keeps_upper_(setup.flag("upper", true)) {
    setup.expect_inputs(1, 2);
    setup.optional_input(1, {ElementType::kInt64});
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    if (input.rank() < 2) {
      fail(ErrorCode::kRunFailed, "the input has rank {}, but needs at least 2", input.rank());
    }
    if (shapes.has_input(1)) {
      expect_one_element(shapes.input(1), "k");
    }
    shapes.set_output(0, input);
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    const std::int64_t height = input.shape()[input.rank() - 2];
    const std::int64_t width = input.shape().back();
    const std::int64_t k = context.has_input(1) ? context.input(1).elements<std::int64_t>()[0] : 0;
    // The first column to the right of the cut in row 0. The diagonal itself is kept.
    const std::int64_t first_cut = std::clamp(k, -height, width) + (keeps_upper_ ? 0 : 1);
    const auto mask_rows = [&](std::int64_t begin, std::int64_t end, int) {
      dispatch_by_size(input.type(), [&]<class Element>() {
        for (std::int64_t row = begin; row < end; ++row) {
          const auto* source = static_cast<const Element*>(input.data()) + row * width;
          auto* target = static_cast<Element*>(context.output(0).data()) + row * width;
          const std::int64_t cut = std::clamp<std::int64_t>(first_cut + row % height, 0, width);
          if (keeps_upper_) {
            clear(target, cut);
            stoppable_copy(source + cut, width - cut, target + cut);
          } else {
            stoppable_copy(source, cut, target);
            clear(target + cut, width - cut);
          }
        }
      });
    };
    context.threads().for_ranges(input.size() / width, copy_cost(input.type(), width), mask_rows);
  }

 private:
  bool keeps_upper_;
};

}  // namespace

void register_trilu(Registry& registry) {
  registry.add<Trilu>("Trilu");
  registry.add<Trilu>("com.microsoft.Trilu");
}

}  // namespace samebit::ops
