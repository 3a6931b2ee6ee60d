// Concat: tensors joined along an axis.

#include "ops/axes.h"
#include "ops/registry.h"
#include "ops/slices.h"

namespace samebit::ops {
namespace {

class Concat : public Operator {
 public:
  explicit Concat(Setup& setup)
      : axis_(setup.opset() < 4 ? setup.integer("axis", 1) : setup.required<std::int64_t>("axis")) {
    const ElementType type = setup.input(0);
    for (std::size_t index = 1; index < setup.input_count(); ++index) {
      setup.input(index, {type});
    }
    setup.set_output(0, type);
  }

  void infer(Shapes& shapes) const override {
    const std::size_t axis = resolve_axis(axis_, shapes.input(0).rank());
    const auto shape_of = [&](std::size_t index) -> const Shape& { return shapes.input(index); };
    shapes.set_output(0, joined_shape(shapes.input_count(), shape_of, axis, "input"));
  }

  void run(Context& context) const override {
    Tensor& output = context.output(0);
    const auto part = [&](std::size_t index) -> const Tensor& { return context.input(index); };
    join_into(context.input_count(), part, resolve_axis(axis_, output.rank()), output,
              context.threads());
  }

 private:
  std::int64_t axis_;
};

}  // namespace

void register_concat(Registry& registry) {
  registry.add<Concat>("Concat");
}

}  // namespace samebit::ops
