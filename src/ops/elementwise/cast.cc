#include "ops/elementwise/cast.h"

#include <algorithm>
#include <array>

#include "base/elements.h"
#include "base/fork.h"
#include "base/stoppable.h"
#include "numerics/number_text.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

using enum ElementType;
using numerics::number_from_text;

constexpr TypeSet kCastTypes = TypeSet::all() - TypeSet{kComplex64, kComplex128};
constexpr TypeSet kWholeTypes = kIntegerTypes | TypeSet{kBool, kInt4, kUInt4, kInt2, kUInt2};

void write_text(const Tensor& input, std::span<std::string> texts) {
  const ElementType type = input.type();
  ElementType printed = kWholeTypes.contains(type) ? kInt64 : kFloat32;
  if (type == kUInt64 || type == kFloat64) {
    printed = type;
  }
  const Tensor numbers = numerics::cast(input, printed);
  dispatch<float, double, std::int64_t, std::uint64_t>(printed, [&]<class T>() {
    for (const std::size_t index : stoppable(texts.size(), 100)) {
      const T number = numbers.elements<T>()[index];
      if constexpr (std::is_floating_point_v<T>) {
        texts[index] = numerics::float_to_text(number);
      } else {
        texts[index] = std::to_string(number);
      }
    }
  });
}

void read_text(std::span<const std::string> texts, Tensor& output,
               const numerics::CastOptions& options) {
  const ElementType to = output.type();
  for (const std::int64_t index : stoppable(output.size(), 100)) {
    const auto read_as = [&]<class T>(T /*example*/) {
      const std::optional<T> number = number_from_text<T>(texts[index]);
      if (number) {
        numerics::cast_elements(kElementTypeOf<T>, &*number, to, advance(output.data(), to, index),
                                1, options);
      }
      return number.has_value();
    };
    const bool is_integer =
        kWholeTypes.contains(to) && (read_as(std::int64_t{}) || read_as(std::uint64_t{}));
    if (!is_integer && !(to == kFloat32 ? read_as(float{}) : read_as(double{}))) {
      fail(ErrorCode::kRunFailed, "element {} is {}, which is not a number", index,
           quote(texts[index]));
    }
  }
}

class CastLike : public Cast {
 public:
  using Cast::Cast;

  /// Only the second input's type matters, and it must be taken before half types are widened.
  static void upgrade(Upgrade& upgrade) {
    const ElementType to = upgrade.input_type(1);
    Node& node = upgrade.node();
    if (node.inputs.size() > 2) {
      fail(ErrorCode::kInvalidModel, "it has {} inputs, but takes at most 2", node.inputs.size());
    }
    if (!kCastTypes.contains(to)) {
      fail(ErrorCode::kInvalidModel, "input 1 is {}, but must be {}", to, kCastTypes);
    }
    node.attributes.set("to", static_cast<std::int64_t>(to));
    node.inputs.pop_back();
  }
};

}  // namespace

numerics::CastOptions saturation_options(Setup& setup) {
  return {.saturate = setup.flag("saturate", true), .fnuz_saturates_infinity = setup.opset() >= 24};
}

Converter::Converter(const Routines& routines, ElementType from, ElementType to,
                     const numerics::CastOptions& options)
    : from_(from),
      to_(to),
      options_(options),
      loop_(routines.functions ? routines.functions->cast(from, to) : nullptr) {}

void Converter::operator()(const void* source, std::int64_t count, void* target) const {
  if (loop_ != nullptr) {
    loop_(&source, count, target);
  } else {
    numerics::cast_elements(from_, source, to_, target, count, options_);
  }
}

Cast::Cast(Setup& setup) : options_(saturation_options(setup)) {
  options_.round_mode = setup.choice<numerics::RoundMode>("round_mode", {"up", "down", "nearest"});
  setup.expect_inputs(1);
  const ElementType from = setup.input(0, kCastTypes);
  const std::optional<ElementType> to = setup.element_type("to", kCastTypes);
  if (!to) {
    fail(ErrorCode::kInvalidModel, "attribute 'to' must name an element type");
  }
  setup.set_output(0, *to);
  // A Cast from float8 to the same type may saturate infinities, so it does not count.
  changes_nothing_ = from == *to && (kIntegerTypes | TypeSet{kFloat32, kFloat64}).contains(from);
}

Expression Cast::program(const KnownInputs& inputs) const {
  return inputs.type(0) == ElementType::kInt32
             ? Expression(Primitive::kCastFromInt32, Expression::input(0))
             : Expression();
}

const ViewOperator* Cast::as_view() const {
  return changes_nothing_ ? &made_once([] { return TensorIdentity(); }) : nullptr;
}

void Cast::upgrade(Upgrade& upgrade) {
  // In the order of their numbers.
  static constexpr std::array<std::string_view, 14> kNames = {
      "UNDEFINED", "FLOAT",  "UINT8", "INT8",    "UINT16", "INT16",  "INT32",
      "INT64",     "STRING", "BOOL",  "FLOAT16", "DOUBLE", "UINT32", "UINT64"};
  Node& node = upgrade.node();
  if (node.opset >= 6) {
    return;
  }
  if (const std::optional<std::string> name = node.attributes.find<std::string>("to")) {
    const auto found = std::ranges::find(kNames, *name);
    if (found == kNames.end()) {
      fail(ErrorCode::kInvalidModel, "attribute 'to' is {}, which is no type of opset {}",
           quote(*name), node.opset);
    }
    node.attributes.set("to", static_cast<std::int64_t>(found - kNames.begin()));
  }
}

void Cast::run(Context& context) const {
  const Tensor& input = context.input(0);
  Tensor& output = context.output(0);
  const ElementType from = input.type();
  const ElementType to = output.type();
  if (from == kString && to == kString) {
    copy_elements(input.type(), input.data(), input.size(), output.data());
  } else if (from == kString) {
    read_text(input.elements<std::string>(), output, options_);
  } else if (to == kString) {
    write_text(input, output.elements<std::string>());
  } else {
    const Converter convert(context.routines(), from, to, options_);
    context.threads().for_ranges(input.size(), 0.5, [&](std::int64_t begin, std::int64_t end, int) {
      convert(advance(input.data(), from, begin), end - begin, advance(output.data(), to, begin));
    });
  }
}

void register_cast(Registry& registry) {
  registry.add<Cast>("Cast");
  registry.add<CastLike>("CastLike");
}

}  // namespace samebit::ops
