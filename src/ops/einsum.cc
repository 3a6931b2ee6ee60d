// Einsum. Operands are contracted in pairs from the left, and each element of a pair's result is
// one dot product by rule 2, so that a plain matrix product has MatMul's bits.

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "numerics/cast.h"
#include "numerics/dot.h"
#include "ops/reduce.h"
#include "ops/registry.h"

namespace samebit::ops {
namespace {

/// A letter's code, or -n for the axis of an ellipsis that is n-th from its end.
using Label = std::int64_t;
using Labels = std::vector<Label>;

/// Stands for "..." in a parsed term.
constexpr char kEllipsis = '.';

struct Equation {
  std::vector<std::string> inputs;
  std::string output;
};

bool has(const Labels& labels, Label label) {
  return std::ranges::find(labels, label) != labels.end();
}

/// Those of `labels` that `others` has, or else those that it lacks.
Labels select(Labels labels, const Labels& others, bool shared) {
  std::erase_if(labels, [&](Label label) { return has(others, label) != shared; });
  return labels;
}

Labels joined(Labels first, const Labels& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::string parse_term(std::string_view text) {
  std::string term(text);
  const std::size_t ellipsis = term.find("...");
  if (ellipsis != std::string::npos) {
    term.erase(ellipsis, 2);
  }
  for (std::size_t index = 0; index < term.size(); ++index) {
    const char letter = term[index];
    if (index != ellipsis && (letter < 'a' || letter > 'z') && (letter < 'A' || letter > 'Z')) {
      fail(ErrorCode::kInvalidModel,
           "the equation's term {} must consist of letters and at most one '...'", quote(text));
    }
  }
  return term;
}

Equation parse(std::string text) {
  std::erase(text, ' ');
  const std::size_t arrow = std::min(text.find("->"), text.size());
  Equation equation;
  std::map<char, int> uses;
  for (std::size_t start = 0; start <= arrow;) {
    const std::size_t end = std::min(text.find(',', start), arrow);
    equation.inputs.push_back(parse_term(text.substr(start, end - start)));
    for (const char letter : equation.inputs.back()) {
      ++uses[letter];
    }
    start = end + 1;
  }
  if (arrow == text.size()) {
    // The ellipsis sorts before every letter.
    for (const auto& [letter, count] : uses) {
      if (count == 1 || letter == kEllipsis) {
        equation.output.push_back(letter);
      }
    }
    return equation;
  }
  equation.output = parse_term(text.substr(arrow + 2));
  for (const char letter : equation.output) {
    if (letter != kEllipsis && uses.erase(letter) == 0) {
      fail(ErrorCode::kInvalidModel,
           "the output of the equation {} has '{}' more than once, or no input has it", quote(text),
           letter);
    }
  }
  return equation;
}

Labels labels_of(const std::string& term, std::int64_t ellipsis_rank) {
  Labels labels;
  for (const char letter : term) {
    if (letter != kEllipsis) {
      labels.push_back(letter);
      continue;
    }
    for (Label label = -ellipsis_rank; label < 0; ++label) {
      labels.push_back(label);
    }
  }
  return labels;
}

/// An equation, applied to shapes.
struct Binding {
  Binding(const Equation& equation, const Shapes& shapes) {
    std::int64_t widest_ellipsis = 0;
    for (const std::string& term : equation.inputs) {
      const Shape& shape = shapes.input(inputs.size());
      const std::int64_t ellipses = std::ranges::count(term, kEllipsis);
      const std::int64_t letters = std::ssize(term) - ellipses;
      const std::int64_t unnamed = static_cast<std::int64_t>(shape.rank()) - letters;
      if (unnamed < 0 || (unnamed > 0 && ellipses == 0)) {
        fail(ErrorCode::kRunFailed, "input {} has shape {}, but its term names {} axes",
             inputs.size(), shape, letters);
      }
      widest_ellipsis = std::max(widest_ellipsis, unnamed);
      add_input(labels_of(term, unnamed), shape);
    }
    output = labels_of(equation.output, widest_ellipsis);
  }

  void add_input(const Labels& labels, const Shape& shape) {
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      const Label label = labels[axis];
      const auto [entry, is_new] = lengths.try_emplace(label, shape[axis]);
      if (is_new) {
        order.push_back(label);
      }
      // The axes of a diagonal do not broadcast.
      const std::int64_t first = shape[std::ranges::find(labels, label) - labels.begin()];
      std::int64_t& length = entry->second;
      if (shape[axis] != first || (shape[axis] != length && shape[axis] != 1 && length != 1)) {
        fail(ErrorCode::kRunFailed, "input {} has shape {}, but its axis {} must have length {}",
             inputs.size(), shape, axis, shape[axis] != first ? first : length);
      }
      length = length == 1 ? shape[axis] : length;
    }
    inputs.push_back(labels);
  }

  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (const Label label : labels) {
      shape.push_back(lengths.at(label));
    }
    return shape;
  }

  std::int64_t count(const Labels& labels) const { return shape_of(labels).element_count(); }

  std::vector<Labels> inputs;
  Labels output;
  /// Every label, in the order of first appearance.
  Labels order;
  std::map<Label, std::int64_t> lengths;
};

/// A tensor with a label for each axis.
struct Operand {
  Tensor tensor;
  Labels labels;
};

class Evaluator {
 public:
  Evaluator(const Binding& binding, ThreadPool& threads) : binding_(binding), threads_(threads) {}

  /// Copies the operand into a row-major array whose axes are `labels`.
  void arrange(const Operand& operand, const Labels& labels, Tensor& target) const {
    const Shape& shape = operand.tensor.shape();
    const Strides own = row_major_strides(shape);
    Strides strides = Shape::filled(labels.size(), 0);
    for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] > 1) {
        strides[std::ranges::find(labels, operand.labels[axis]) - labels.begin()] += own[axis];
      }
    }
    if (target.size() > 0) {
      copy_strided(target.type(), target.shape(), operand.tensor.data(), strides, target.data(),
                   row_major_strides(target.shape()), threads_);
    }
  }

  /// Sums over the labels that are not `wanted`, by rule 3.
  Operand keep(const Operand& operand, const Labels& wanted) const {
    const Labels labels = varying(operand);
    const Labels kept = select(labels, wanted, true);
    if (kept.size() == labels.size()) {
      return operand;
    }
    const Labels summed = select(labels, wanted, false);
    const Tensor rows = arranged(operand, joined(kept, summed))
                            .reshaped({binding_.count(kept), binding_.count(summed)});
    Tensor sums(rows.type(), {rows.shape()[0]});
    if (sums.size() > 0) {
      reduce(Reduction::kSum, rows, {false, true}, sums, threads_);
    }
    return {sums.reshaped(binding_.shape_of(kept)), kept};
  }

  /// The product of the two, summed over the labels that are not `wanted`.
  Operand contract(const Operand& first, const Operand& second, const Labels& wanted) const {
    const Operand left = keep(first, joined(wanted, varying(second)));
    const Operand right = keep(second, joined(wanted, varying(first)));
    const Labels shared = select(varying(left), varying(right), true);
    const Labels batch = select(shared, wanted, true);
    const Labels summed = select(shared, wanted, false);
    const Labels rows = joined(batch, select(varying(left), shared, false));
    const Labels columns = select(varying(right), shared, false);
    const Tensor a = arranged(left, joined(rows, summed));
    const Tensor b = arranged(right, joined(joined(batch, columns), summed));
    Tensor product(a.type(), binding_.shape_of(joined(rows, columns)));
    if (product.size() > 0) {
      multiply(a, b, binding_.count(rows) / binding_.count(batch), binding_.count(columns),
               binding_.count(summed), product);
    }
    return {product, joined(rows, columns)};
  }

 private:
  /// The operand's labels in the equation's order, without those along which it is broadcast.
  Labels varying(const Operand& operand) const {
    Labels labels;
    for (std::size_t axis = 0; axis < operand.labels.size(); ++axis) {
      if (operand.tensor.shape()[axis] == binding_.lengths.at(operand.labels[axis])) {
        labels.push_back(operand.labels[axis]);
      }
    }
    return select(binding_.order, labels, true);
  }

  Tensor arranged(const Operand& operand, const Labels& labels) const {
    if (operand.labels == labels) {
      return operand.tensor;
    }
    Tensor result(operand.tensor.type(), binding_.shape_of(labels));
    arrange(operand, labels, result);
    return result;
  }

  /// `a` is (batch, rows, depth) and `b` is (batch, columns, depth).
  void multiply(const Tensor& a, const Tensor& b, std::int64_t rows, std::int64_t columns,
                std::int64_t depth, Tensor& product) const {
    dispatch<float, double, std::int64_t>(a.type(), [&]<class T>() {
      const T* left = a.elements<T>().data();
      const T* right = b.elements<T>().data();
      T* output = product.elements<T>().data();
      const auto compute = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
        for (std::int64_t index = begin; index < end; ++index) {
          const std::int64_t row = index / columns;
          const std::int64_t column = row / rows * columns + index % columns;
          output[index] = numerics::dot(depth, left + row * depth, 1, right + column * depth, 1);
        }
      };
      threads_.for_ranges(product.size(), 10 + 2 * static_cast<double>(depth), compute);
    });
  }

  const Binding& binding_;
  ThreadPool& threads_;
};

class Einsum : public Operator {
 public:
  explicit Einsum(Setup& setup) : equation_(parse(setup.required<std::string>("equation"))) {
    if (setup.input_count() != equation_.inputs.size()) {
      fail(ErrorCode::kInvalidModel, "it has {} inputs, but its equation has {}",
           setup.input_count(), equation_.inputs.size());
    }
    const ElementType type = setup.input(0, kNumberTypes);
    for (std::size_t index = 1; index < setup.input_count(); ++index) {
      setup.input(index, {type});
    }
    setup.set_output(0, type);
  }

  void infer(Shapes& shapes) const override {
    const Binding binding(equation_, shapes);
    shapes.set_output(0, binding.shape_of(binding.output));
  }

  void run(Context& context) const override {
    const Binding binding(equation_, context.shapes());
    const Evaluator evaluator(binding, context.threads());
    Tensor& output = context.output(0);
    // Arithmetic that wraps in 64 bits gives the same low bits as any that wraps in fewer.
    const ElementType type =
        kIntegerTypes.contains(output.type()) ? ElementType::kInt64 : output.type();
    const auto operand = [&](std::size_t index) {
      return Operand{numerics::cast(context.input(index), type), binding.inputs[index]};
    };
    Operand result = operand(0);
    for (std::size_t index = 1; index < binding.inputs.size(); ++index) {
      Labels wanted = binding.output;
      for (const Labels& later : std::span(binding.inputs).subspan(index + 1)) {
        wanted = joined(wanted, select(later, wanted, false));
      }
      result = evaluator.contract(result, operand(index), wanted);
    }
    result = evaluator.keep(result, binding.output);
    result.tensor = numerics::cast(result.tensor, output.type());
    evaluator.arrange(result, binding.output, output);
  }

 private:
  Equation equation_;
};

}  // namespace

void register_einsum(Registry& registry) {
  registry.add<Einsum>("Einsum");
}

}  // namespace samebit::ops
