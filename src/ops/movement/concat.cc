#include "ops/movement/concat.h"

#include "ops/core/axes.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"

namespace samebit::ops {

Concat::Concat(Setup& setup)
    : axis_(setup.opset() < 4 ? setup.integer("axis", 1) : setup.required<std::int64_t>("axis")) {
  setup.expect_inputs(setup.input_count());
  setup.set_output(0, setup.common_type());
}

std::size_t Concat::axis_of(const Shape& shape) const {
  return resolve_axis(axis_, shape.rank());
}

void Concat::infer(Shapes& shapes) const {
  const auto shape_of = [&](std::size_t index) -> const Shape& { return shapes.input(index); };
  shapes.set_output(0, joined_shape(shapes.input_count(), shape_of, axis_, "input"));
}

void Concat::run(Context& context) const {
  Tensor& output = context.output(0);
  const auto part = [&](std::size_t index) -> const Tensor& { return context.input(index); };
  join_into(context.input_count(), part, axis_of(output.shape()), output, context.threads());
}

void register_concat(Registry& registry) {
  registry.add<Concat>("Concat");
}

}  // namespace samebit::ops
