// Draws the parts of a small model from a seed: awkward sizes, awkward numbers, awkward layouts.
// A seed gives the same model with every compiler on every machine.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

#include "graph/sketch.h"

namespace samebit::diagnose {

/// A float32 value of the sketch.
struct Drawn {
  std::string name;
  Shape shape;
};

/// C++ evaluates a call's arguments in no fixed order, so at most one of them may draw. The entries
/// of a braced list are evaluated in order, and any number of them may.
class Generator {
 public:
  explicit Generator(std::uint64_t seed);

  Sketch& sketch() { return sketch_; }

  /// From `low` to `high`, both included.
  std::int64_t between(std::int64_t low, std::int64_t high);
  bool one_in(std::int64_t odds) { return between(1, odds) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  /// A length of at most `limit`. It is often next to a vector's, a tile's or a block's, and now
  /// and then 0.
  std::int64_t length(std::int64_t limit);
  /// Lengths for `rank` axes, whose product is at most `limit`.
  Shape shape(std::int64_t rank, std::int64_t limit);
  /// A shape that broadcasts to the given one.
  Shape narrower(const Shape& shape);

  /// Tensors start at any address. For some seeds the floats include NaN, infinities, subnormals
  /// and signed zeros, or are so small that their products underflow.
  Tensor floats(const Shape& shape);
  /// Uniformly random bits, for an integer type or to reach every exponent of a float type.
  Tensor bits(ElementType type, const Shape& shape);

  std::string weights(const Shape& shape) { return sketch_.constant(floats(shape)); }
  std::string scalar(float number) { return sketch_.constant(Tensor::of<float>({}, {number})); }
  std::string integers(const Ints& list);
  /// A graph input, or a transposed, strided, reversed or broadcast view of one.
  Drawn operand(const Shape& shape);

  /// Appends up to `most` elementwise nodes. Now and then one of them is made an output too.
  Drawn follow(Drawn value, std::int64_t most);
  /// Follows the value with a few elementwise nodes, and makes the last an output.
  void finish(const Drawn& value);

 private:
  /// One of the other nodes that the cpu back end can fuse, most as several primitives.
  Drawn append_rare(const Drawn& value);

  enum class Numbers : std::uint8_t { kOrdinary, kSpecial, kTiny };

  std::uint64_t next();
  Tensor misplaced(const Tensor& tensor);
  Drawn append(const Drawn& value, const std::string& op_type);

  std::uint64_t state_;
  Numbers numbers_;
  Sketch sketch_;
};

}  // namespace samebit::diagnose
