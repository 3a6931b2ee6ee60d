#include "fuse/pattern.h"

#include <algorithm>
#include <bit>
#include <string>

#include "base/job.h"
#include "fuse/program.h"

namespace samebit {

struct Pattern::Term {
  enum class Kind : std::uint8_t { kValue, kNode, kEither, kRepeated };

  Kind kind;
  /// A node's inputs, the alternatives, or the start of a repetition.
  std::vector<Pattern> operands;
  /// For a node: the values that `operands` must stand for, or nothing if the node does not fit.
  /// `known` is one of its inputs that the match computes, or kNoValue.
  std::function<std::optional<std::vector<ValueId>>(const Claimer&, NodeId, ValueId known)>
      inputs_of;
  bool is_commutative = false;
  patterns::ValueTest test;
  std::function<Pattern(const Pattern&)> step;
};

namespace {

using Term = Pattern::Term;
using NodeInputs = std::optional<std::vector<ValueId>>;

Pattern pattern_of(Term term) {
  return {std::make_shared<const Term>(std::move(term))};
}

/// Works forwards from the first node, and backtracks. Each function makes one choice and calls
/// `next` to match the rest. If that fails, it takes the choice back and tries another.
class Matcher {
 public:
  Matcher(const Claimer& claimer, NodeId first) : claimer_(claimer), first_(first) {}

  std::optional<Match> run(const Pattern& pattern) {
    std::optional<Match> found;
    visit(*pattern.term, [&] { return (found = finish()).has_value(); });
    return found;
  }

 private:
  using Next = FunctionRef<bool()>;

  /// Bounds the depth of the recursion.
  static constexpr int kMostRepeats = 32;

  /// What a term stands for: a value, or whatever another term does.
  struct Choice {
    const Term* term;
    const Term* same_as = nullptr;
    ValueId value = kNoValue;
    /// The value's producer, if the match computes it.
    NodeId node = kNoNode;
  };

  /// Has no value while the term is still open.
  Choice resolve(const Term* term) const {
    const auto choice = std::ranges::find(choices_, term, &Choice::term);
    if (choice == choices_.end()) {
      return {term};
    }
    return choice->same_as == nullptr ? *choice : resolve(choice->same_as);
  }

  bool choose(const Choice& choice, Next next) {
    choices_.push_back(choice);
    const bool fits = next();
    choices_.pop_back();
    return fits;
  }

  bool is_taken(NodeId id) const {
    return id != kNoNode && std::ranges::count(choices_, id, &Choice::node) != 0;
  }
  /// Whether only nodes of the match read the value.
  bool is_hidden(ValueId value) const {
    return std::ranges::all_of(claimer_.index().readers(value),
                               [&](NodeId id) { return is_taken(id); });
  }
  NodeId producer(ValueId value) const { return claimer_.index().graph().values[value].producer; }

  /// Finds the nodes of a term. A value stays open until a node that reads it is found.
  bool visit(const Term& term, Next next) {
    if (term.kind == Term::Kind::kValue ||
        std::ranges::count(choices_, &term, &Choice::term) != 0) {
      return next();
    }
    if (term.kind == Term::Kind::kEither) {
      return std::ranges::any_of(term.operands, [&](const Pattern& alternative) {
        return visit(*alternative.term,
                     [&] { return choose({&term, alternative.term.get()}, next); });
      });
    }
    return visit_all(term.operands, [&] {
      return term.kind == Term::Kind::kNode ? find_node(term, next)
                                            : repeat(term, term.operands[0], 0, next);
    });
  }

  bool visit_all(std::span<const Pattern> terms, Next next) {
    return terms.empty() ? next()
                         : visit(*terms[0].term, [&] { return visit_all(terms.subspan(1), next); });
  }

  bool repeat(const Term& term, const Pattern& so_far, int count, Next next) {
    const Pattern longer = term.step(so_far);
    // Each step must use up the value before it. That also keeps the search linear.
    const auto go_on = [&] {
      const Choice before = resolve(so_far.term.get());
      return (before.node == kNoNode || is_hidden(before.value)) &&
             repeat(term, longer, count + 1, next);
    };
    return (count < kMostRepeats && visit(*longer.term, go_on)) ||
           choose({&term, so_far.term.get()}, next);
  }

  /// A node is among the readers of an operand that the match computes. Without such an operand it
  /// is the first node or else, on a side branch, stays open like a value.
  bool find_node(const Term& term, Next next) {
    for (const Pattern& operand : term.operands) {
      if (const Choice known = resolve(operand.term.get()); known.node != kNoNode) {
        const std::vector<NodeId>& readers = claimer_.index().readers(known.value);
        // A node that reads the value twice is listed twice, and is tried once.
        NodeId tried = kNoNode;
        return std::ranges::any_of(readers, [&](NodeId reader) {
          return std::exchange(tried, reader) != reader && take(term, reader, known.value, next);
        });
      }
    }
    return is_taken(first_) ? next() : take(term, first_, kNoValue, next);
  }

  bool take(const Term& term, NodeId id, ValueId known, Next next) {
    check_stop();
    NodeInputs inputs =
        claimer_.is_free(id) && !is_taken(id) ? term.inputs_of(claimer_, id, known) : std::nullopt;
    if (!inputs || claimer_.node(id).output(0) == kNoValue) {
      return false;
    }
    const auto in_this_order = [&] {
      return choose({&term, nullptr, claimer_.node(id).outputs[0], id},
                    [&] { return unify(term.operands, *inputs, next); });
    };
    if (in_this_order()) {
      return true;
    }
    std::ranges::reverse(*inputs);
    return term.is_commutative && inputs->front() != inputs->back() && in_this_order();
  }

  /// Makes each of the terms stand for the value in its place.
  bool unify(std::span<const Pattern> terms, std::span<const ValueId> values, Next next) {
    if (terms.empty() || values.empty() || values[0] == kNoValue) {
      return terms.empty() && next();
    }
    const ValueId value = values[0];
    const auto rest = [&] { return unify(terms.subspan(1), values.subspan(1), next); };
    const Choice choice = resolve(terms[0].term.get());
    const Term& term = *choice.term;
    if (choice.value != kNoValue) {
      return choice.value == value && rest();
    }
    if (term.kind == Term::Kind::kNode) {
      return take(term, producer(value), kNoValue,
                  [&] { return resolve(&term).value == value && rest(); });
    }
    return !is_taken(producer(value)) && (!term.test || term.test(claimer_, value)) &&
           choose({&term, nullptr, value}, rest);
  }

  /// Absent if anything outside the match needs a result that a fused step would not store.
  std::optional<Match> finish() const {
    Match found;
    for (const Choice& choice : choices_) {
      found.values.emplace_back(choice.term, resolve(choice.term).value);
      if (choice.node != kNoNode) {
        found.nodes.push_back(choice.node);
      } else if (choice.value != kNoValue && is_taken(producer(choice.value))) {
        return std::nullopt;
      }
    }
    if (found.nodes.empty()) {
      return std::nullopt;
    }
    std::ranges::sort(found.nodes);
    found.output = claimer_.node(found.nodes.back()).outputs[0];
    for (const NodeId id : std::span(found.nodes).first(found.nodes.size() - 1)) {
      for (const ValueId output : claimer_.node(id).outputs) {
        if (output != kNoValue && !is_hidden(output)) {
          return std::nullopt;
        }
      }
    }
    return found;
  }

  const Claimer& claimer_;
  NodeId first_;
  std::vector<Choice> choices_;
};

Pattern primitive(Primitive operation, std::vector<Pattern> operands) {
  const auto inputs_of = [operation](const Claimer& claimer, NodeId id, ValueId) -> NodeInputs {
    const Program program = program_of(claimer, id);
    if (program.size() != 1 || program[0].operation != operation) {
      return std::nullopt;
    }
    return std::vector{program[0].first.value, program[0].second.value};
  };
  return pattern_of({Term::Kind::kNode, std::move(operands), inputs_of,
                     operation == Primitive::kAdd || operation == Primitive::kMul});
}

}  // namespace

ValueId Match::value(const Pattern& pattern) const {
  const auto found =
      std::ranges::find(values, pattern.term.get(), &decltype(values)::value_type::first);
  return found == values.end() ? kNoValue : found->second;
}

std::optional<Match> match(const Claimer& claimer, NodeId first, const Pattern& pattern) {
  return Matcher(claimer, first).run(pattern);
}

namespace patterns {

Pattern any_value(ValueTest test) {
  return pattern_of({.kind = Term::Kind::kValue, .test = std::move(test)});
}

Pattern scalar(std::optional<float> number) {
  return any_value([number](const Claimer& claimer, ValueId value) {
    const std::optional<float> found = claimer.scalar(value);
    return found && std::bit_cast<std::uint32_t>(*found) ==
                        std::bit_cast<std::uint32_t>(number.value_or(*found));
  });
}

Pattern op(NodeTest test, std::vector<Pattern> inputs) {
  return pattern_of({Term::Kind::kNode, std::move(inputs),
                     [test = std::move(test)](const Claimer& claimer, NodeId id, ValueId) {
                       return test(claimer, id) ? NodeInputs(claimer.node(id).inputs)
                                                : std::nullopt;
                     }});
}

Pattern op(std::string_view op_type, std::vector<Pattern> inputs) {
  return op([name = std::string(op_type)](const Claimer& claimer,
                                          NodeId id) { return claimer.is(id, name); },
            std::move(inputs));
}

Pattern commutative_op(NodeTest test, const Pattern& first, const Pattern& second) {
  Term term = *op(std::move(test), {first, second}).term;
  term.is_commutative = true;
  return pattern_of(std::move(term));
}

Pattern reader_of(const Pattern& input, std::function<bool(const Claimer&, NodeId, ValueId)> test) {
  return pattern_of({Term::Kind::kNode,
                     {input},
                     [test = std::move(test)](const Claimer& claimer, NodeId id, ValueId known) {
                       return known != kNoValue && test(claimer, id, known)
                                  ? NodeInputs(std::vector{known})
                                  : std::nullopt;
                     }});
}

Pattern repeated(const Pattern& start, std::function<Pattern(const Pattern&)> step) {
  return pattern_of({.kind = Term::Kind::kRepeated, .operands = {start}, .step = std::move(step)});
}

Pattern sqrt(const Pattern& operand) {
  return primitive(Primitive::kSqrt, {operand});
}

}  // namespace patterns

Pattern operator|(const Pattern& first, const Pattern& second) {
  return pattern_of({Term::Kind::kEither, {first, second}});
}

Pattern operator+(const Pattern& first, const Pattern& second) {
  return primitive(Primitive::kAdd, {first, second});
}

Pattern operator-(const Pattern& first, const Pattern& second) {
  return primitive(Primitive::kSub, {first, second});
}

Pattern operator*(const Pattern& first, const Pattern& second) {
  return primitive(Primitive::kMul, {first, second});
}

Pattern operator/(const Pattern& first, const Pattern& second) {
  return primitive(Primitive::kDiv, {first, second});
}

}  // namespace samebit
