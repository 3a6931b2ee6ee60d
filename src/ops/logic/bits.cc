// Operators on the bits of elements.
#include <cstdint>
#include <functional>
#include <limits>
#include <type_traits>
#include <utility>

#include "base/stoppable.h"
#include "formats/elements.h"
#include "numerics/arithmetic.h"
#include "numerics/canonical.h"
#include "ops/core/registry.h"
#include "ops/elementwise/elementwise.h"

namespace samebit::ops {
namespace {

template <class Connective>
struct Bitwise : ElementFunction {
  static constexpr TypeSet kTypes = kIntegerTypes;

  template <class T, class... Rest>
  T operator()(T first, Rest... rest) const {
    return static_cast<T>(Connective()(first, rest...));
  }
};

struct BitShift : ElementFunction {
  enum class Direction : std::uint8_t { kLeft, kRight };
  static constexpr TypeSet kTypes = kIntegerTypes;

  void read_attributes(Setup& setup) {
    setup.required<std::string>("direction");
    direction = setup.choice<Direction>("direction", {"LEFT", "RIGHT"});
  }

  template <class T>
  T operator()(T x, T distance) const {
    constexpr int kWidth = std::numeric_limits<std::make_unsigned_t<T>>::digits;
    const bool is_left = direction == Direction::kLeft;
    if (std::cmp_less(distance, 0) || std::cmp_greater_equal(distance, kWidth)) {
      return static_cast<T>(!is_left && std::cmp_less(x, 0) ? -1 : 0);
    }
    return is_left ? static_cast<T>(static_cast<numerics::Wrapping<T>>(x) << distance)
                   : static_cast<T>(x >> distance);
  }

  Direction direction = Direction::kLeft;
};

class BitCast : public ShapePreserving {
 public:
  explicit BitCast(Setup& setup) {
    constexpr TypeSet kTypes = TypeSet::all() - TypeSet{ElementType::kString};
    setup.expect_inputs(1);
    setup.takes_halves();
    const ElementType from = setup.input(0, kTypes);
    const std::optional<ElementType> to = setup.element_type("to", kTypes);
    if (!to) {
      fail(ErrorCode::kInvalidModel, "attribute 'to' is required");
    }
    if (formats::bit_width(from) != formats::bit_width(*to)) {
      fail(ErrorCode::kInvalidModel, "{} has {} bits, but {} has {}", from,
           formats::bit_width(from), *to, formats::bit_width(*to));
    }
    setup.set_output(0, *to);
  }

  void run(Context& context) const override {
    Tensor input = context.input(0);
    if (numerics::has_noncanonical_nan(input)) {
      input = input.clone();
      numerics::canonicalize_nans(input);
    }
    Tensor& output = context.output(0);
    if (output.type() == ElementType::kBool) {
      const auto* bytes = static_cast<const std::uint8_t*>(input.data());
      stoppable_copy(bytes, input.size(), output.elements<bool>().data());
    } else {
      stoppable_copy(static_cast<const std::byte*>(input.data()),
                     static_cast<std::int64_t>(output.byte_size()),
                     static_cast<std::byte*>(output.data()));
    }
  }
};

}  // namespace

void register_bits(Registry& registry) {
  registry.add<BitCast>("BitCast");
  registry.add<Binary<BitShift>>("BitShift");
  registry.add<Binary<Bitwise<std::bit_and<>>>>("BitwiseAnd");
  registry.add<Unary<Bitwise<std::bit_not<>>>>("BitwiseNot");
  registry.add<Binary<Bitwise<std::bit_or<>>>>("BitwiseOr");
  registry.add<Binary<Bitwise<std::bit_xor<>>>>("BitwiseXor");
}

}  // namespace samebit::ops
