// The operators that make, read and change sequences. Sequences share their tensors' elements. One
// that nothing else reads is changed in place, so a Loop appends in linear time.

#include <utility>

#include "base/bends.h"
#include "base/job.h"
#include "base/memory.h"
#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"

namespace samebit::ops {
namespace {

Type sequence_of(ElementType element) {
  return {Type::Kind::kSequence, ElementType::kUndefined, {Type::tensor(element)}};
}

/// The type of the first input's items. Throws unless that is a sequence.
const Type& item_type(const Setup& setup) {
  const Type& type = setup.input_type(0);
  if (type.kind != Type::Kind::kSequence) {
    fail(ErrorCode::kInvalidModel, "input 0 is {}, but must be a sequence", type);
  }
  return type.contents.at(0);
}

/// The place in the first input that input `index` names, or else the last place. With
/// `allows_end`, the place after the last item is one too.
std::int64_t resolve_position(const Context& context, std::size_t index, bool allows_end) {
  const std::int64_t length = std::ssize(context.input_value(0).sequence());
  const std::int64_t last = allows_end ? length : length - 1;
  const std::int64_t position =
      optional_element<std::int64_t>(context, index, "position").value_or(last);
  if (position < -length || position > last) {
    fail(ErrorCode::kRunFailed, "position {} is out of range for a sequence of {}", position,
         length);
  }
  return position < 0 ? position + length : position;
}

class SequenceEmpty : public DynamicOperator {
 public:
  explicit SequenceEmpty(Setup& setup) {
    setup.expect_inputs(0);
    setup.set_output(
        0,
        sequence_of(setup.element_type("dtype", TypeSet::all()).value_or(ElementType::kFloat32)));
  }

  void run(Context& context) const override { context.set_output(0, Value(Value::Sequence())); }
};

class SequenceConstruct : public DynamicOperator {
 public:
  explicit SequenceConstruct(Setup& setup) {
    setup.takes_halves();
    setup.expect_inputs(setup.input_count());
    setup.set_output(0, sequence_of(setup.common_type()));
  }

  void run(Context& context) const override {
    Value::Sequence items;
    for (std::size_t index = 0; index < context.input_count(); ++index) {
      items.push_back(context.input_value(index));
    }
    context.set_output(0, Value(std::move(items)));
  }
};

class SequenceLength : public DynamicOperator {
 public:
  explicit SequenceLength(Setup& setup) {
    setup.expect_inputs(1);
    item_type(setup);
    setup.set_output(0, ElementType::kInt64);
  }

  void run(Context& context) const override {
    context.set_output(
        0, Tensor::of<std::int64_t>({}, {std::ssize(context.input_value(0).sequence())}));
  }
};

class SequenceAt : public DynamicOperator {
 public:
  explicit SequenceAt(Setup& setup) {
    setup.expect_inputs(2);
    setup.input(1, kIndexTypes);
    setup.set_output(0, item_type(setup));
  }

  void run(Context& context) const override {
    context.set_output(0, context.input_value(0).sequence()[resolve_position(context, 1, false)]);
  }
};

class SequenceInsert : public DynamicOperator {
 public:
  explicit SequenceInsert(Setup& setup) {
    setup.takes_halves();
    setup.expect_inputs(2, 3);
    if (setup.input_type(1) != item_type(setup)) {
      fail(ErrorCode::kInvalidModel, "input 1 is {}, but the sequence holds {}",
           setup.input_type(1), item_type(setup));
    }
    setup.optional_input(2, kIndexTypes);
    setup.set_output(0, setup.input_type(0));
  }

  void run(Context& context) const override {
    const std::int64_t position = resolve_position(context, 2, true);
    Value items = context.services().take_input(0);
    expect_memory(static_cast<double>(2 * sizeof(Value) * items.sequence().size()));
    items.sequence().insert(items.sequence().begin() + position, context.input_value(1));
    context.set_output(0, std::move(items));
  }
};

class SequenceErase : public DynamicOperator {
 public:
  explicit SequenceErase(Setup& setup) {
    setup.expect_inputs(1, 2);
    item_type(setup);
    setup.optional_input(1, kIndexTypes);
    setup.set_output(0, setup.input_type(0));
  }

  void run(Context& context) const override {
    const std::int64_t position = resolve_position(context, 1, false);
    Value items = context.services().take_input(0);
    items.sequence().erase(items.sequence().begin() + position);
    context.set_output(0, std::move(items));
  }
};

class SplitToSequence : public DynamicOperator {
 public:
  explicit SplitToSequence(Setup& setup)
      : axis_(setup.integer("axis", 0)), keeps_axis_(setup.flag("keepdims", true)) {
    setup.takes_halves();
    setup.expect_inputs(1, 2);
    setup.optional_input(1, kIndexTypes);
    setup.set_output(0, sequence_of(setup.input(0)));
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    const std::size_t axis = resolve_axis(axis_, input.rank());
    const Tensor* split = split_of(context, input.shape()[axis]);
    // ONNX ignores keepdims beside any split, but PyTorch writes unbind with a split of 1.
    const bool keeps_axis = keeps_axis_ || (split != nullptr && !is_scalar_one(*split));
    Value::Sequence parts;
    std::int64_t first = 0;
    const Ints lengths = part_lengths(split, input.shape()[axis]);
    parts.reserve(lengths.size());
    for (const std::int64_t length : lengths) {
      parts.emplace_back(keeps_axis ? cut(input, axis, first, length, context.threads())
                                    : slice_at(input, axis, first, context.threads()));
      first += length;
      check_stop();
    }
    context.set_output(0, Value(std::move(parts)));
  }

 private:
  /// Null if it is left out.
  static const Tensor* split_of(const Context& context, std::int64_t total) {
    if (context.has_input(1) && context.input(1).size() == 0 && total > 0) {
      note_bend("'split' is empty, and counts as left out");
      return nullptr;
    }
    return context.has_input(1) ? &context.input(1) : nullptr;
  }

  static bool is_scalar_one(const Tensor& split) {
    return split.rank() == 0 && length_list(split, "split")[0] == 1;
  }

  static Ints part_lengths(const Tensor* given, std::int64_t total) {
    const Shape split = given != nullptr ? length_list(*given, "split") : Shape{1};
    if (given != nullptr && given->rank() > 0) {
      expect_split(split, total);
      return {split.begin(), split.end()};
    }
    if (split[0] == 0) {
      fail(ErrorCode::kRunFailed, "'split' is 0, but a scalar must be positive");
    }
    Ints lengths(total / split[0], split[0]);
    if (total % split[0] != 0) {
      lengths.push_back(total % split[0]);
    }
    return lengths;
  }

  std::int64_t axis_;
  bool keeps_axis_;
};

class ConcatFromSequence : public DynamicOperator {
 public:
  explicit ConcatFromSequence(Setup& setup)
      : axis_(setup.required<std::int64_t>("axis")), adds_axis_(setup.flag("new_axis")) {
    setup.expect_inputs(1);
    if (!item_type(setup).is_tensor()) {
      fail(ErrorCode::kInvalidModel, "input 0 is {}, but must hold tensors", setup.input_type(0));
    }
    setup.set_output(0, item_type(setup));
  }

  void run(Context& context) const override {
    std::vector<Tensor> parts;
    for (const Value& item : context.input_value(0).sequence()) {
      parts.push_back(item.tensor());
    }
    if (parts.empty()) {
      fail(ErrorCode::kRunFailed, "the sequence is empty, so the result has no shape");
    }
    if (adds_axis_) {
      const std::size_t axis = resolve_axis(axis_, parts[0].rank() + 1);
      context.set_output(0, stack(parts, axis, "item", context.threads()));
      return;
    }
    const auto shape_of = [&](std::size_t index) -> const Shape& { return parts[index].shape(); };
    const auto part = [&](std::size_t index) -> const Tensor& { return parts[index]; };
    Tensor output(parts[0].type(), joined_shape(parts.size(), shape_of, axis_, "item"));
    join_into(parts.size(), part, resolve_axis(axis_, output.rank()), output, context.threads());
    context.set_output(0, std::move(output));
  }

 private:
  std::int64_t axis_;
  bool adds_axis_;
};

}  // namespace

void register_sequence(Registry& registry) {
  registry.add<ConcatFromSequence>("ConcatFromSequence");
  registry.add<SequenceAt>("SequenceAt");
  registry.add<SequenceConstruct>("SequenceConstruct");
  registry.add<SequenceEmpty>("SequenceEmpty");
  registry.add<SequenceErase>("SequenceErase");
  registry.add<SequenceInsert>("SequenceInsert");
  registry.add<SequenceLength>("SequenceLength");
  registry.add<SplitToSequence>("SplitToSequence");
}

}  // namespace samebit::ops
