// Tests of operators as tables: give inputs, give outputs. Each row runs on the reference back end
// and on every CPU target, with its inputs fed and with them as weights, and all must agree.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "graph/sketch.h"
#include "samebit/session.h"

namespace samebit::testing {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

struct OperatorCase {
  std::string op_type;
  int opset;
  Attributes attributes;
  /// Tensor() leaves an optional input out.
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  /// For float32 and float64, relative to the larger of 1 and the expected value. With 0, the
  /// bits must be the same.
  double tolerance = 0;
};

struct ErrorCase {
  std::string op_type;
  int opset;
  Attributes attributes;
  std::vector<Tensor> inputs;
  /// Text that the message must contain.
  std::string message;
  std::size_t output_count = 1;
};

void expect_outputs(const std::vector<OperatorCase>& cases);
void expect_errors(const std::vector<ErrorCase>& cases);

Session session_for(const Sketch& sketch, const SessionOptions& options = {});

/// The reference back end's outputs. Fails the test unless the cpu back end gives the same bits on
/// every target, at each of the thread counts, and so does any GPU.
std::vector<Value> run_everywhere(const Sketch& sketch,
                                  const std::vector<int>& thread_counts = {1});

::testing::AssertionResult same_tensor(const Tensor& actual, const Tensor& expected,
                                       double tolerance = 0);

/// The message of the Error that `action` throws; empty if it throws none.
template <class Action>
std::string error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

::testing::AssertionResult contains(const std::string& text, const std::string& part);

Tensor floats(Shape shape, const std::vector<float>& elements);
Tensor doubles(Shape shape, const std::vector<double>& elements);
Tensor int64s(Shape shape, const std::vector<std::int64_t>& elements);
inline constexpr auto bools = Tensor::of<bool>;
inline constexpr auto int8s = Tensor::of<std::int8_t>;
inline constexpr auto int16s = Tensor::of<std::int16_t>;
inline constexpr auto int32s = Tensor::of<std::int32_t>;
inline constexpr auto uint8s = Tensor::of<std::uint8_t>;
inline constexpr auto uint16s = Tensor::of<std::uint16_t>;
inline constexpr auto uint32s = Tensor::of<std::uint32_t>;
inline constexpr auto uint64s = Tensor::of<std::uint64_t>;
inline constexpr auto strings = Tensor::of<std::string>;
/// An int64 tensor of rank one.
Tensor list(const std::vector<std::int64_t>& elements);
/// A tensor of a type that has no C++ type, from each element's bits.
Tensor from_bits(ElementType type, Shape shape, const std::vector<std::uint64_t>& elements);

}  // namespace samebit::testing
