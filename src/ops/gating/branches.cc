#include "ops/gating/branches.h"

#include <string>

#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/slices.h"

namespace samebit::ops {
namespace {

/// A view whose shape follows from its input's, and from another shape that is its second input.
class FittedView : public ReshapingOperator {
 public:
  explicit FittedView(Setup& setup) {
    setup.shape_argument(1);
    setup.set_output(0, setup.input(0));
  }

  void infer(Shapes& shapes) const final {
    shapes.set_output(
        0, fitted(shapes.input(0),
                  shapes.has_input(1) ? Shape(to_integers(shapes.argument(1))) : Shape()));
  }

 private:
  virtual Shape fitted(const Shape& shape, const Shape& other) const = 0;
};

Shape with_last_axes(const Shape& shape, std::size_t dropped, const Shape& added) {
  Shape result = shape.slice(0, shape.rank() - dropped);
  result.append(added);
  return result;
}

class SplitBranches : public FittedView {
 public:
  explicit SplitBranches(Setup& setup)
      : FittedView(setup), count_(setup.integer_within("num_branches", {.least = 0}, 0)) {}

 private:
  Shape fitted(const Shape& shape, const Shape& /*other*/) const override {
    if (count_ == 0 && shape.rank() >= 2) {
      return shape;
    }
    if (count_ == 0 || shape.rank() == 0 || shape.back() % count_ != 0) {
      fail(ErrorCode::kRunFailed, "the input has shape {}, which does not fit a num_branches of {}",
           shape, count_);
    }
    return with_last_axes(shape, 1, {count_, shape.back() / count_});
  }

  std::int64_t count_;
};

class SplitIntoRuns : public FittedView {
 public:
  using FittedView::FittedView;

 private:
  Shape fitted(const Shape& shape, const Shape& run) const override {
    if (run.rank() != 1 || run[0] == 0 || shape.rank() == 0 || shape.back() % run[0] != 0) {
      fail(ErrorCode::kRunFailed,
           "the scale has shape {}, but must be a vector whose length divides the last axis of {}",
           run, shape);
    }
    return with_last_axes(shape, 1, {shape.back() / run[0], run[0]});
  }
};

class FitToBranches : public FittedView {
 public:
  explicit FitToBranches(Setup& setup)
      : FittedView(setup), name_(setup.required<std::string>("name")) {}

 private:
  Shape fitted(const Shape& shape, const Shape& branches) const override {
    const Shape pair = branches.slice(branches.rank() - 2, branches.rank());
    Shape each_branch = with_last_axes(branches, 1, {1});
    if (shape == each_branch || shape == with_last_axes(branches, 1, {})) {
      return each_branch;
    }
    if (shape != branches && shape != with_last_axes(branches, 2, {pair.element_count()})) {
      fail(ErrorCode::kRunFailed,
           "{} has shape {}, but needs a number for each branch or each element of {}", name_,
           shape, branches);
    }
    return branches;
  }

  std::string name_;
};

class FitNormWeights : public FittedView {
 public:
  using FittedView::FittedView;

 private:
  Shape fitted(const Shape& shape, const Shape& branches) const override {
    Shape pair = branches.slice(branches.rank() - 2, branches.rank());
    if (shape == Shape{pair[1]}) {
      return shape;
    }
    if (shape != Shape{pair.element_count()}) {
      expect_shape(shape, pair, "the scale");
    }
    return pair;
  }
};

ValueId axis_list(PartBuilder& parts, std::int64_t axis) {
  return parts.constant(Tensor::of<std::int64_t>({1}, {axis}));
}

}  // namespace

ValueId split_branches(Expansion& parts, ValueId value) {
  return parts.add_own<SplitBranches>("SplitBranches", {value}, parts.pass_on({"num_branches"}));
}

ValueId split_into_runs(PartBuilder& parts, ValueId value, ValueId run) {
  return parts.add_own<SplitIntoRuns>("SplitIntoRuns", {value, parts.add("Shape", {run})});
}

ValueId fit_to_branches(PartBuilder& parts, ValueId factors, ValueId branches,
                        std::string_view name) {
  return parts.add_own<FitToBranches>("FitToBranches", {factors, parts.add("Shape", {branches})},
                                      {{"name", std::string(name)}});
}

ValueId fit_norm_weights(PartBuilder& parts, ValueId weights, ValueId branches) {
  return parts.add_own<FitNormWeights>("FitNormWeights", {weights, parts.add("Shape", {branches})});
}

ValueId reshape_like(PartBuilder& parts, ValueId value, ValueId like) {
  return parts.add("Reshape", {value, parts.add("Shape", {like})}, {{"allowzero", 1}});
}

ValueId add_axis(PartBuilder& parts, ValueId value, std::int64_t axis) {
  return parts.add("Unsqueeze", {value, axis_list(parts, axis)});
}

ValueId sum_along(PartBuilder& parts, ValueId value, std::int64_t axis, bool keeps_axis) {
  return parts.add("ReduceSum", {value, axis_list(parts, axis)},
                   {{"keepdims", keeps_axis ? 1 : 0}});
}

ValueId normalise_runs(Expansion& parts, ValueId value, ValueId weights) {
  return parts.add("RMSNormalization", {value, weights}, parts.pass_on({"epsilon"}));
}

}  // namespace samebit::ops
