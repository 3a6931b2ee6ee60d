// Pack and Unpack: small codes as the digits of numbers, which follow each other in a row of bits.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "base/stoppable.h"
#include "ops/core/arguments.h"
#include "ops/core/registry.h"
#include "ops/core/rows.h"

namespace samebit::ops {
namespace {

constexpr TypeSet kWordTypes = {ElementType::kUInt8, ElementType::kUInt32};
constexpr std::uint64_t kLargest = std::numeric_limits<std::int64_t>::max();

/// Each `size` codes are the digits of one number, lowest first.
struct Grouping {
  std::uint64_t radix = 0;
  std::int64_t size = 1;
  /// How many different numbers there are.
  std::uint64_t range = 1;

  int width() const { return static_cast<int>(std::bit_width(range - 1)); }
};

Grouping read_grouping(Setup& setup) {
  const auto has = [&](std::string_view name) {
    return setup.find<std::int64_t>(name).has_value();
  };
  Grouping grouping;
  if (has("bits") && !has("radix") && !has("group_size")) {
    grouping.radix = std::uint64_t{1} << setup.integer_within("bits", {1, 8});
  } else if (!has("bits") && has("radix") && has("group_size")) {
    grouping.radix = setup.integer_within("radix", {2, 256});
    grouping.size = setup.integer_within("group_size", {1, 62});
  } else {
    fail(ErrorCode::kInvalidModel,
         "it needs either the attribute 'bits', or both 'radix' and 'group_size'");
  }
  for (std::int64_t digit = 0; digit < grouping.size; ++digit) {
    if (grouping.range > kLargest / grouping.radix) {
      fail(ErrorCode::kInvalidModel,
           "'radix' {} to the power of 'group_size' {} must be below 2^63", grouping.radix,
           grouping.size);
    }
    grouping.range *= grouping.radix;
  }
  return grouping;
}

/// Calls `body(word, shift, done, count)` for each piece of the `width` bits that start at bit
/// `first` of a row: `count` of them, after the first `done`, lie at `shift` in that word.
template <class Word, class Body>
void for_each_piece(std::int64_t first, int width, const Body& body) {
  constexpr int kWordBits = std::numeric_limits<Word>::digits;
  for (int done = 0; done < width;) {
    const auto shift = static_cast<int>((first + done) % kWordBits);
    const int count = std::min(width - done, kWordBits - shift);
    body((first + done) / kWordBits, shift, done, count);
    done += count;
  }
}

template <class Word>
void pack_row(const Grouping& grouping, Row<const std::uint8_t> codes, Row<Word> words) {
  const int width = grouping.width();
  StopMeter meter;
  for (std::int64_t first = 0, bit = 0; first < codes.length;
       first += grouping.size, bit += width) {
    meter.add(grouping.size);
    std::uint64_t number = 0;
    for (std::int64_t index = std::min(first + grouping.size, codes.length) - 1; index >= first;
         --index) {
      const std::uint64_t code = codes[index];
      if (code >= grouping.radix) {
        fail(ErrorCode::kRunFailed, "the input holds {}, but codes must be below {}", code,
             grouping.radix);
      }
      number = number * grouping.radix + code;
    }
    for_each_piece<Word>(bit, width, [&](std::int64_t word, int shift, int done, int /*count*/) {
      const std::uint64_t earlier = shift == 0 ? 0 : words[word];
      words[word] = static_cast<Word>(earlier | (number >> done << shift));
    });
  }
}

template <class Word>
void unpack_row(const Grouping& grouping, Row<const Word> words, Row<std::uint8_t> codes) {
  const int width = grouping.width();
  StopMeter meter;
  for (std::int64_t first = 0, bit = 0; first < codes.length;
       first += grouping.size, bit += width) {
    meter.add(grouping.size);
    std::uint64_t number = 0;
    for_each_piece<Word>(bit, width, [&](std::int64_t word, int shift, int done, int count) {
      number |= ((words[word] >> shift) & ((std::uint64_t{1} << count) - 1)) << done;
    });
    if (number >= grouping.range) {
      fail(ErrorCode::kRunFailed, "a group holds {}, but {} digits of radix {} stay below {}",
           number, grouping.size, grouping.radix, grouping.range);
    }
    for (std::int64_t index = first; index < std::min(first + grouping.size, codes.length);
         ++index) {
      codes[index] = static_cast<std::uint8_t>(number % grouping.radix);
      number /= grouping.radix;
    }
  }
}

/// What the two operators share. Their input and output differ only in the length of one axis.
class Packing : public Operator {
 protected:
  Packing(Setup& setup, ElementType word_type)
      : grouping_(read_grouping(setup)), axis_(setup.integer("axis", -1)), word_type_(word_type) {}

  ElementType word_type() const { return word_type_; }
  std::size_t axis_of(const Shape& shape) const { return resolve_axis(axis_, shape.rank()); }

  std::int64_t words_for(std::int64_t codes) const {
    const std::uint64_t word_bits = 8 * size_of(word_type_);
    const std::uint64_t width = grouping_.width();
    const std::uint64_t groups = block_count(codes, grouping_.size);
    const std::uint64_t words =
        groups / word_bits * width + (groups % word_bits * width + word_bits - 1) / word_bits;
    if (words > kLargest) {
      fail(ErrorCode::kOutOfMemory, "{} codes take {} words, which is 2^63 or more", codes, words);
    }
    return static_cast<std::int64_t>(words);
  }

  template <class From, class To>
  void convert_rows(Context& context,
                    void (*convert)(const Grouping&, Row<const From>, Row<To>)) const {
    const Shape& shape = context.input(0).shape();
    const std::size_t axis = axis_of(shape);
    const AxisSplit split = split_at(shape, axis, axis + 1);
    const std::int64_t length = context.output(0).shape()[axis];
    const From* x = context.input(0).elements<From>().data();
    To* y = context.output(0).elements<To>().data();
    const auto visit = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      for (std::int64_t row = begin; row < end; ++row) {
        const std::int64_t column = row % split.inner;
        convert(grouping_, {x + (row - column) * split.length + column, split.length, split.inner},
                {y + (row - column) * length + column, length, split.inner});
      }
    };
    context.threads().for_ranges(split.outer * split.inner,
                                 5 * static_cast<double>(split.length + length), visit);
  }

 private:
  Grouping grouping_;
  std::int64_t axis_;
  ElementType word_type_;
};

class Pack : public Packing {
 public:
  explicit Pack(Setup& setup)
      : Packing(setup,
                setup.element_type("output_type", kWordTypes).value_or(ElementType::kUInt8)) {
    setup.expect_inputs(1);
    setup.input(0, {ElementType::kUInt8});
    setup.set_output(0, word_type());
  }

  void infer(Shapes& shapes) const override {
    Shape shape = shapes.input(0);
    const std::size_t axis = axis_of(shape);
    shape[axis] = words_for(shape[axis]);
    shapes.set_output(0, shape);
  }

  void run(Context& context) const override {
    dispatch<std::uint8_t, std::uint32_t>(
        word_type(), [&]<class Word>() { convert_rows(context, &pack_row<Word>); });
  }
};

class Unpack : public Packing {
 public:
  explicit Unpack(Setup& setup) : Packing(setup, checked_word_type(setup)) {
    setup.shape_argument(1, {ElementType::kInt64});
    setup.set_output(0, ElementType::kUInt8);
  }

  void infer(Shapes& shapes) const override {
    const std::int64_t count = integer_at_least(0, shapes.argument(1), "count");
    Shape shape = shapes.input(0);
    const std::size_t axis = axis_of(shape);
    if (shape[axis] != words_for(count)) {
      fail(ErrorCode::kRunFailed, "axis {} has length {}, but {} codes take {} words", axis,
           shape[axis], count, words_for(count));
    }
    shape[axis] = count;
    shapes.set_output(0, shape);
  }

  void run(Context& context) const override {
    dispatch<std::uint8_t, std::uint32_t>(
        word_type(), [&]<class Word>() { convert_rows(context, &unpack_row<Word>); });
  }

 private:
  static ElementType checked_word_type(const Setup& setup) {
    setup.expect_inputs(2);
    return setup.input(0, kWordTypes);
  }
};

}  // namespace

void register_pack(Registry& registry) {
  registry.add<Pack>("Pack");
  registry.add<Unpack>("Unpack");
}

}  // namespace samebit::ops
