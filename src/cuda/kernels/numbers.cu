// Elementwise operators on mixed types, which masks and quantization are made of.
#pragma once

#include "cuda/kernels/common.cu"

namespace samebit::cuda {

/// The member that the type does not use is 0.
struct Number {
  std::int64_t whole;
  float real;
};

__device__ __forceinline__ Number load_number(NumberType type, const char* data, int index) {
  switch (type) {
    case NumberType::kBool:
      return {data[index] != 0 ? 1 : 0, 0};
    case NumberType::kInt8:
      return {static_cast<std::int8_t>(data[index]), 0};
    case NumberType::kUInt8:
      return {static_cast<std::uint8_t>(data[index]), 0};
    case NumberType::kInt32:
      return {reinterpret_cast<const int*>(data)[index], 0};
    case NumberType::kInt64:
      return {reinterpret_cast<const std::int64_t*>(data)[index], 0};
    default:
      return {0, reinterpret_cast<const float*>(data)[index]};
  }
}

/// Converts an integer to any type, and a float to itself or to bool.
__device__ __forceinline__ void store_number(Number number, NumberType type, char* data,
                                             int index) {
  switch (type) {
    case NumberType::kBool:
      data[index] = number.whole != 0 || number.real != 0 ? 1 : 0;
      break;
    case NumberType::kInt32:
      reinterpret_cast<int*>(data)[index] = static_cast<int>(number.whole);
      break;
    case NumberType::kInt64:
      reinterpret_cast<std::int64_t*>(data)[index] = number.whole;
      break;
    case NumberType::kFloat32:
      reinterpret_cast<float*>(data)[index] =
          number.whole != 0 ? static_cast<float>(number.whole) : number.real;
      break;
    default:
      data[index] = static_cast<char>(number.whole);
  }
}

/// As ops::quantize_quotient(), for a byte.
__device__ __forceinline__ int quantize(float quotient, int zero_point, int lowest) {
  const float bounded =
      minimum(maximum(is_nan(quotient) ? 0 : quotient, static_cast<float>(lowest - zero_point)),
              static_cast<float>(lowest + 255 - zero_point));
  return static_cast<int>(rintf(bounded)) + zero_point;
}

__device__ __forceinline__ Number compute(const NumberArguments& given, Number a, Number b,
                                          Number c) {
  const auto truth = [](bool is_true) { return Number{is_true ? 1 : 0, 0}; };
  const auto wrapped = [](std::uint64_t bits) {
    return Number{static_cast<std::int64_t>(bits), 0};
  };
  const bool is_equal = a.whole == b.whole && a.real == b.real;
  const bool is_less = a.whole < b.whole || a.real < b.real;
  const bool is_greater = a.whole > b.whole || a.real > b.real;
  const auto bits = static_cast<std::uint64_t>(a.whole);
  switch (given.operation) {
    case NumberOperation::kWhere:
      return a.whole != 0 ? b : c;
    case NumberOperation::kEqual:
      return truth(is_equal);
    case NumberOperation::kLess:
      return truth(is_less);
    case NumberOperation::kLessOrEqual:
      return truth(is_less || is_equal);
    case NumberOperation::kGreater:
      return truth(is_greater);
    case NumberOperation::kGreaterOrEqual:
      return truth(is_greater || is_equal);
    case NumberOperation::kNot:
      return truth(a.whole == 0);
    case NumberOperation::kAnd:
      return truth(a.whole != 0 && b.whole != 0);
    case NumberOperation::kOr:
      return truth(a.whole != 0 || b.whole != 0);
    case NumberOperation::kIsNan:
      return truth(is_nan(a.real));
    case NumberOperation::kAdd:
      return wrapped(bits + b.whole);
    case NumberOperation::kSub:
      return wrapped(bits - b.whole);
    case NumberOperation::kMul:
      return wrapped(bits * b.whole);
    case NumberOperation::kQuantize:
      return {quantize(a.real / b.real, static_cast<int>(c.whole),
                       given.output_type == NumberType::kInt8 ? -128 : 0),
              0};
    case NumberOperation::kDequantize:
      return {0, static_cast<float>(a.whole - c.whole) * b.real};
    default:
      return a;
  }
}

__device__ __forceinline__ void map_numbers(const NumberArguments& given) {
  const int index = thread_in_grid();
  if (index >= given.count) {
    return;
  }
  const Position position(given.space, index);
  const auto input = [&](int place) {
    const Strided<const char>& tensor = given.inputs[place];
    return tensor.data.address == 0 ? Number{}
                                    : load_number(given.input_types[place], pointer_to(tensor.data),
                                                  position.offset_in(tensor));
  };
  store_number(compute(given, input(0), input(1), input(2)), given.output_type,
               pointer_to(given.output), index);
}

/// A range that includes 0 and ignores NaN.
struct Range {
  float lowest = 0;
  float highest = 0;

  __device__ void include(float x) {
    lowest = x < lowest ? x : lowest;
    highest = x > highest ? x : highest;
  }

  __device__ void join_warp() {
    lowest = fold_warp(lowest, [](float a, float b) { return minimum(a, b); });
    highest = fold_warp(highest, [](float a, float b) { return maximum(a, b); });
  }
};

__device__ __forceinline__ void find_range(const RangeArguments& given) {
  Range range;
  for (int index = thread_in_grid(); index < given.count;
       index += RangeArguments::kBlocks * kBlockThreads) {
    range.include(pointer_to(given.input)[index]);
  }
  range.join_warp();
  if (lane() < 2) {
    pointer_to(given.bounds)[2 * warp_in_grid() + lane()] =
        lane() == 0 ? range.lowest : range.highest;
  }
}

/// As ops::quantize_dynamically().
__device__ __forceinline__ void quantize_by_range(const RangeArguments& given) {
  Range range;
  for (int index = lane(); index < 2 * RangeArguments::kBlocks * kBlockWarps;
       index += kWarpThreads) {
    range.include(pointer_to(given.bounds)[index]);
  }
  range.join_warp();
  const float step = (range.highest - range.lowest) / 255;
  const float scale = step == 0 ? 1 : step;
  const int zero_point = quantize(-range.lowest / scale, 0, 0);
  const int index = thread_in_grid();
  if (index == 0) {
    *pointer_to(given.scale) = scale;
    *pointer_to(given.zero_point) = static_cast<std::uint8_t>(zero_point);
  }
  if (index < given.count) {
    pointer_to(given.output)[index] =
        static_cast<std::uint8_t>(quantize(pointer_to(given.input)[index] / scale, zero_point, 0));
  }
}

}  // namespace samebit::cuda
