// Reductions.

#include <algorithm>
#include <array>
#include <utility>

#include "diagnose/families/families.h"

namespace samebit::diagnose {
namespace {

void draw_sum(Generator& draw) {
  const Drawn x = draw_rows(draw);
  if (x.shape.rank() >= 2 && draw.one_in(3)) {
    draw.sketch().output(draw.sketch().node("GlobalAveragePool", {x.name}));
    return;
  }
  Ints axes;
  for (Length axis = 0; std::cmp_less(axis, x.shape.rank()); ++axis) {
    if (draw.one_in(2)) {
      axes.push_back(axis);
    }
  }
  const std::string op_type = draw.pick({"ReduceSum", "ReduceMean"});
  const Attributes attributes{{"keepdims", draw.between(0, 1)},
                              {"noop_with_empty_axes", draw.one_in(4) ? 1 : 0}};
  draw.sketch().output(draw.sketch().node(op_type, {x.name, draw.integers(axes)}, attributes));
}

constexpr std::array kFamilies = {
    ModelFamily{"sum", "sum", draw_sum, "4f9da11951525f874777273c90209f89"},
};

}  // namespace

std::span<const ModelFamily> reduction_families() {
  return kFamilies;
}

}  // namespace samebit::diagnose
