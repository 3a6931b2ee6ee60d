// Reductions, rankings, Einsum, and the steps that only move data.

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "selftest/families/families.h"

namespace samebit::diagnose {
namespace {

Length rank_of(const Shape& shape) {
  return static_cast<Length>(shape.rank());
}

/// Two axes are long now and then, so that there are many lines as well as long ones.
Shape draw_lines(Generator& draw) {
  if (draw.one_in(2)) {
    return draw.shape(draw.between(1, 4), 20'000);
  }
  const Length width = draw.length(draw.one_in(4) ? 10 : 150);
  Shape shape = draw.shape(draw.between(1, 3), rest_of(width > 10 ? 20'000 : 45'000, width));
  shape.push_back(width);
  return shape;
}

/// The operand, or what Round makes of it: many ties, between -0 and +0 too.
Drawn draw_with_ties(Generator& draw) {
  Drawn x = draw.operand(draw_lines(draw));
  if (draw.one_in(3)) {
    x.name = draw.sketch().node("Round", {x.name});
  }
  return x;
}

void draw_reduction(Generator& draw) {
  const Drawn x = draw_with_ties(draw);
  if (x.shape.rank() >= 2 && draw.one_in(5)) {
    const std::string op_type = draw.pick({"GlobalAveragePool", "GlobalMaxPool"});
    draw.sketch().output(draw.sketch().node(op_type, {x.name}));
    return;
  }
  Ints axes;
  for (Length axis = 0; axis < rank_of(x.shape); ++axis) {
    if (draw.one_in(2)) {
      axes.push_back(axis);
    }
  }
  const std::string op_type =
      draw.pick({"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceL1", "ReduceL2",
                 "ReduceSumSquare", "ReduceLogSum", "ReduceLogSumExp", "ReduceProd"});
  const Attributes attributes{{"keepdims", draw.between(0, 1)},
                              {"noop_with_empty_axes", draw.one_in(4) ? 1 : 0}};
  draw.sketch().output(draw.sketch().node(op_type, {x.name, draw.integers(axes)}, attributes));
}

/// Lines of more than one block of rule 3, side by side.
void draw_long_sums(Generator& draw) {
  const Shape shape{4096 + draw.pick<Length>({0, 1, 17, 33}), draw.between(8, 11)};
  const std::string x = draw.sketch().input(draw.floats(shape));
  draw.sketch().output(draw.sketch().node("ReduceSum", {x, draw.integers({0})}));
}

void draw_arg_extremum(Generator& draw) {
  const Drawn x = draw_with_ties(draw);
  const Length axis = (draw_axis(draw, x.shape) + rank_of(x.shape)) % rank_of(x.shape);
  const std::string op_type = draw.pick({"ArgMax", "ArgMin"});
  const Attributes attributes{{"axis", axis},
                              {"keepdims", draw.between(0, 1)},
                              {"select_last_index", draw.one_in(8) ? 1 : 0}};
  // An empty axis has no index to give.
  draw.sketch().output(x.shape[axis] == 0 ? draw.sketch().node("Relu", {x.name})
                                          : draw.sketch().node(op_type, {x.name}, attributes));
}

void draw_top_k(Generator& draw) {
  const Drawn x = draw_with_ties(draw);
  const Length axis = (draw_axis(draw, x.shape) + rank_of(x.shape)) % rank_of(x.shape);
  const Length k = std::min(x.shape[axis], draw.length(draw.one_in(2) ? 10 : x.shape[axis]));
  const Attributes attributes{{"axis", axis}, {"largest", draw.between(0, 1)}};
  for (const std::string& output :
       draw.sketch().node_with_outputs(2, "TopK", {x.name, draw.integers({k})}, attributes)) {
    draw.sketch().output(output);
  }
}

std::string shuffled(Generator& draw, std::string letters) {
  for (Length place = 0; place < std::ssize(letters); ++place) {
    std::swap(letters[place], letters[draw.between(place, std::ssize(letters) - 1)]);
  }
  return letters;
}

/// Each letter is in some of the terms. Most that only one input has are in the output.
void draw_einsum(Generator& draw) {
  const Length count = draw.pick<Length>({1, 2, 2, 2, 2, 3});
  const Length letters = draw.between(2, 5);
  Shape lengths = draw.shape(letters - 1, 600);
  lengths.push_back(draw.length(std::min<Length>(rest_of(40'000, lengths.element_count()), 300)));
  std::vector<std::string> terms(count);
  std::string result;
  for (Length index = 0; index < letters; ++index) {
    const auto letter = static_cast<char>('a' + index);
    const Length first = draw.between(0, count - 1);
    const Length second = draw.between(0, count - 1);
    terms[first] += letter;
    if (first != second || (lengths[index] < 4 && draw.one_in(4))) {
      terms[second] += letter;
    }
    if (first == second ? !draw.one_in(12) : draw.one_in(3)) {
      result += letter;
    }
  }
  std::string equation;
  std::vector<std::string> inputs;
  for (std::string& term : terms) {
    term = shuffled(draw, term);
    const Length broadcast = draw.between(0, 24);
    Shape shape;
    for (const char letter : term) {
      shape.push_back(letter - 'a' == broadcast ? 1 : lengths[letter - 'a']);
    }
    equation += (inputs.empty() ? "" : ",") + term;
    inputs.push_back(draw.one_in(4) ? draw.weights(shape) : draw.operand(shape).name);
  }
  equation += "->" + shuffled(draw, result);
  draw.sketch().output(draw.sketch().node("Einsum", inputs, {{"equation", equation}}));
}

ElementType draw_element_type(Generator& draw) {
  return draw.pick({ElementType::kFloat32, ElementType::kFloat32, ElementType::kUInt8,
                    ElementType::kInt16, ElementType::kInt64});
}

/// A graph input that, if `is_channels_last`, lies with its axis 1 fastest.
std::string draw_image(Generator& draw, ElementType type, const Shape& shape,
                       bool is_channels_last) {
  if (!is_channels_last || shape.rank() < 3) {
    return type == ElementType::kFloat32 ? draw.operand(shape).name
                                         : draw.sketch().input(draw.bits(type, shape));
  }
  Shape stored = shape;
  std::rotate(stored.begin() + 1, stored.begin() + 2, stored.end());
  Ints order = {0, rank_of(shape) - 1};
  for (Length axis = 1; axis + 1 < rank_of(shape); ++axis) {
    order.push_back(axis);
  }
  return draw.sketch().node("Transpose", {draw.sketch().input(draw.bits(type, stored))},
                            {{"perm", order}});
}

void draw_concat(Generator& draw) {
  const ElementType type = draw_element_type(draw);
  Shape shape = draw.shape(draw.between(1, 4), 6'000);
  const Length axis = draw.between(0, rank_of(shape) - 1);
  const Length longest = shape[axis];
  const bool is_channels_last = draw.one_in(2);
  std::vector<std::string> parts(draw.between(1, 4));
  for (std::string& part : parts) {
    shape[axis] = draw.length(longest);
    const bool conforms = !draw.one_in(5);
    part = draw_image(draw, type, shape, is_channels_last == conforms);
  }
  draw.sketch().output(draw.sketch().node("Concat", parts, {{"axis", axis}}));
}

void draw_pad(Generator& draw) {
  const ElementType type = draw_element_type(draw);
  const Shape shape = draw.shape(draw.between(1, 4), 600);
  const bool is_channels_last = draw.one_in(2);
  std::vector<std::string> inputs = {draw_image(draw, type, shape, is_channels_last)};
  Ints pads(2 * shape.rank());
  for (std::size_t place = 0; place < pads.size(); ++place) {
    const Length lowest = shape[place % shape.rank()] > 2 ? -1 : 0;
    pads[place] = draw.one_in(2) ? 0 : draw.between(lowest, 5);
  }
  inputs.push_back(draw.integers(pads));
  if (draw.one_in(2)) {
    inputs.push_back(draw.sketch().input(draw.bits(type, {})));
  }
  const std::string mode =
      shape.element_count() == 0 ? "constant" : draw.pick({"constant", "reflect", "edge", "wrap"});
  draw.sketch().output(draw.sketch().node("Pad", inputs, {{"mode", mode}}));
}

void draw_one_slice(Generator& draw) {
  const ElementType type = draw_element_type(draw);
  Shape shape = draw.shape(draw.between(1, 4), 6'000);
  const Length axis = draw.between(0, rank_of(shape) - 1);
  shape[axis] = std::max<Length>(shape[axis], 1);
  const bool is_channels_last = draw.one_in(2);
  const std::string data = draw_image(draw, type, shape, is_channels_last);
  const Length index = draw.between(-shape[axis], shape[axis] - 1);
  const Shape index_shape = draw.one_in(8) ? Shape{1} : Shape();
  const std::string indices =
      draw.sketch().constant(Tensor::of<std::int64_t>(index_shape, {index}));
  draw.sketch().output(draw.sketch().node("Gather", {data, indices}, {{"axis", axis}}));
}

constexpr std::array kReductionFamilies = {
    ModelFamily{"reduction", "reduce", draw_reduction, "ba557f8019ba2a64901fa117652fd1f6"},
    ModelFamily{"long sums", "reduce", draw_long_sums, "2998cd3dfc93afec249af996055e6005"},
    ModelFamily{"arg extremum", "locate", draw_arg_extremum, "2f14f20f1c7d704157f6e2f4367d170c"},
    ModelFamily{"top k", "top k", draw_top_k, "080339c2073440a175bc00b707df5cfe"},
    ModelFamily{"einsum", "einsum", draw_einsum, "7bc1c80449b3123e801b0e92b2ccca0a"},
    ModelFamily{"concat", "concat", draw_concat, "6cf6c1a722e1b953831fa8c2a6e12608"},
    ModelFamily{"pad", "pad", draw_pad, "2041a89099beb057c83c72edf032f6b1"},
    ModelFamily{"one slice", "one slice", draw_one_slice, "4c4d3234a4aec3e189c93148fd4b180f"},
};

}  // namespace

std::span<const ModelFamily> reduction_families() {
  return kReductionFamilies;
}

}  // namespace samebit::diagnose
