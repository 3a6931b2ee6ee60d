#include "ops/linear/einsum_equation.h"

#include <algorithm>
#include <string_view>

#include "base/format.h"

namespace samebit::ops::einsum {
namespace {

/// Stands for "..." in a parsed term.
constexpr char kEllipsis = '.';

bool has(const Labels& labels, Label label) {
  return std::ranges::find(labels, label) != labels.end();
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

}  // namespace

Labels select(Labels labels, const Labels& others, bool shared) {
  std::erase_if(labels, [&](Label label) { return has(others, label) != shared; });
  return labels;
}

Labels joined(Labels first, const Labels& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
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

Pairing::Pairing(const Labels& left, const Labels& right, const Labels& wanted)
    : batch(select(select(left, right, true), wanted, true)),
      rows(select(left, right, false)),
      columns(select(right, left, false)),
      summed(select(select(left, right, true), wanted, false)) {}

Binding::Binding(const Equation& equation, std::span<const Shape> shapes) {
  std::int64_t widest_ellipsis = 0;
  for (const std::string& term : equation.inputs) {
    const Shape& shape = shapes[inputs.size()];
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

void Binding::add_input(const Labels& labels, const Shape& shape) {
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

Shape Binding::shape_of(const Labels& labels) const {
  Shape shape;
  for (const Label label : labels) {
    shape.push_back(lengths.at(label));
  }
  return shape;
}

Labels Binding::varying(const Labels& labels, const Shape& shape) const {
  Labels whole;
  for (std::size_t axis = 0; axis < labels.size(); ++axis) {
    if (shape[axis] == lengths.at(labels[axis])) {
      whole.push_back(labels[axis]);
    }
  }
  return select(order, whole, true);
}

Labels Binding::wanted_after(std::size_t input) const {
  Labels wanted = output;
  for (const Labels& later : std::span(inputs).subspan(input + 1)) {
    wanted = joined(wanted, select(later, wanted, false));
  }
  return wanted;
}

Strides strides_along(const Labels& wanted, const Labels& labels, const Shape& shape,
                      const Strides& strides) {
  Strides result = Shape::filled(wanted.size(), 0);
  for (std::size_t place = 0; place < wanted.size(); ++place) {
    for (std::size_t axis = 0; axis < labels.size(); ++axis) {
      result[place] += labels[axis] == wanted[place] && shape[axis] > 1 ? strides[axis] : 0;
    }
  }
  return result;
}

}  // namespace samebit::ops::einsum
