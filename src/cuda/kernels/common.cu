// What all kernels share: numbers, quads, and the way from an index to an element.
#pragma once

#include "cuda/kernels/arguments.h"

namespace samebit::cuda {

#ifdef __CUDACC__
// The tests' emulation of a GPU has its own version of these two.
template <class T>
__device__ __forceinline__ T* pointer_to(Global<T> data) {
  // With __cvta_global_to_generic here, nvcc 13.0 never finishes.
  return reinterpret_cast<T*>(data.address);
}

__device__ __forceinline__ void* shared_memory() {
  extern __shared__ float4 memory[];
  return memory;
}
#endif

/// The members of numerics::ScalarLanes that the math functions use.
struct Lanes {
  using Float = float;
  using Int = int;

  static __device__ float splat(float value) { return value; }
  static __device__ float add(float a, float b) { return a + b; }
  static __device__ float sub(float a, float b) { return a - b; }
  static __device__ float mul(float a, float b) { return a * b; }
  static __device__ float div(float a, float b) { return a / b; }
  static __device__ float fma(float a, float b, float c) { return fmaf(a, b, c); }
  static __device__ float abs(float a) { return fabsf(a); }
  static __device__ float negate(float a) { return -a; }
  static __device__ float copy_sign(float size, float sign) { return copysignf(size, sign); }
  static __device__ bool less(float a, float b) { return a < b; }
  static __device__ float select(bool mask, float yes, float no) { return mask ? yes : no; }
  static __device__ int bits(float a) { return __float_as_int(a); }
  static __device__ float from_bits(int a) { return __int_as_float(a); }
  static __device__ int sub_int(int a, int b) { return static_cast<int>(0U + a - b); }
  static __device__ int shift_left(int a, int count) { return a << count; }
  static __device__ int shift_right(int a, int count) { return a >> count; }
};

__device__ __forceinline__ bool is_nan(float x) {
  return x != x;
}

__device__ __forceinline__ float infinity() {
  return __int_as_float(0x7F800000);
}

// As rule 6 says: NaN propagates, and -0 is below +0. The GPU's own instructions drop NaN.

__device__ __forceinline__ float maximum(float a, float b) {
  return is_nan(a) || a > b || (a == b && __float_as_int(b) < 0) ? a : b;
}

__device__ __forceinline__ float minimum(float a, float b) {
  return is_nan(a) || a < b || (a == b && __float_as_int(a) < 0) ? a : b;
}

__device__ __forceinline__ int least(int a, int b) {
  return a < b ? a : b;
}

__device__ __forceinline__ int thread_in_block() {
  return static_cast<int>(threadIdx.x);
}

__device__ __forceinline__ int thread_in_grid() {
  return static_cast<int>(blockIdx.x) * kBlockThreads + thread_in_block();
}

__device__ __forceinline__ int warp_in_grid() {
  return static_cast<int>(blockIdx.x) * kBlockWarps + thread_in_block() / kWarpThreads;
}

__device__ __forceinline__ int lane() {
  return thread_in_block() % kWarpThreads;
}

/// Folds lane i with lane i + 16, 8, 4, 2 and 1. All get the result, if `fold` is commutative.
template <class T, class Fold>
__device__ __forceinline__ T fold_warp(T value, const Fold& fold) {
#pragma unroll
  for (int half = kWarpThreads / 2; half > 0; half /= 2) {
    value = fold(value, __shfl_xor_sync(0xFFFFFFFFU, value, half));
  }
  return value;
}

/// Divides `index` by `base` in place, and returns the remainder.
__device__ __forceinline__ int take_digit(int& index, const Divisor& base) {
  const auto whole = static_cast<unsigned>(index);
  index = static_cast<int>((__umulhi(whole, base.multiplier) + whole) >> base.shift);
  return static_cast<int>(whole) - index * base.value;
}

struct Position {
  int along[kMostAxes];

  __device__ Position(const Space& space, int index) {
#pragma unroll
    for (int axis = 0; axis < kMostAxes; ++axis) {
      along[axis] = axis < space.rank ? take_digit(index, space.lengths[axis]) : 0;
    }
  }

  /// In elements.
  template <class T>
  __device__ int offset_in(const Strided<T>& tensor) const {
    int offset = 0;
#pragma unroll
    for (int axis = 0; axis < kMostAxes; ++axis) {
      offset += along[axis] * tensor.strides[axis];
    }
    return offset;
  }
};

template <class T>
struct alignas(kQuad * sizeof(T)) Quad {
  T at[kQuad];
};

__device__ __forceinline__ bool is_whole_quad(const void* start, int count) {
  return count >= kQuad && reinterpret_cast<std::uint64_t>(start) % sizeof(Quad<float>) == 0;
}

/// `count` may be any number. Elements beyond it are 0.
template <class T>
__device__ __forceinline__ Quad<T> load_quad(const T* start, int count, int stride = 1) {
  if (stride == 1 && is_whole_quad(start, count)) {
    return *reinterpret_cast<const Quad<T>*>(start);
  }
  Quad<T> quad;
#pragma unroll
  for (int index = 0; index < kQuad; ++index) {
    quad.at[index] = index < count ? start[index * stride] : 0;
  }
  return quad;
}

__device__ __forceinline__ void store_quad(const Quad<float>& quad, float* start, int count) {
  if (is_whole_quad(start, count)) {
    *reinterpret_cast<Quad<float>*>(start) = quad;
    return;
  }
#pragma unroll
  for (int index = 0; index < kQuad; ++index) {
    if (index < count) {
      start[index] = quad.at[index];
    }
  }
}

template <class Function>
__device__ __forceinline__ Quad<float> map_quads(const Quad<float>& a, const Quad<float>& b,
                                                 const Function& function) {
  return {{function(a.at[0], b.at[0]), function(a.at[1], b.at[1]), function(a.at[2], b.at[2]),
           function(a.at[3], b.at[3])}};
}

__device__ __forceinline__ Quad<float> operator+(const Quad<float>& a, const Quad<float>& b) {
  return map_quads(a, b, [](float x, float y) { return x + y; });
}

__device__ __forceinline__ Quad<float> operator-(const Quad<float>& a, const Quad<float>& b) {
  return map_quads(a, b, [](float x, float y) { return x - y; });
}

/// Where one output pixel's window begins. That may be in the padding.
struct Corner {
  int image;
  int y;
  int x;
};

__device__ __forceinline__ Corner corner_of(const Image& image, int pixel) {
  const int x = take_digit(pixel, image.x.output) * image.x.stride - image.x.pad_begin;
  const int y = take_digit(pixel, image.y.output) * image.y.stride - image.y.pad_begin;
  return {pixel, y, x};
}

/// The offset of the first channel at a tap of the window; negative in the padding.
__device__ __forceinline__ int tap_offset(const Image& image, const Corner& corner, int row,
                                          int column) {
  const int y = corner.y + row * image.y.dilation;
  const int x = corner.x + column * image.x.dilation;
  if (y < 0 || y >= image.y.input || x < 0 || x >= image.x.input) {
    return -1;
  }
  return ((corner.image * image.y.input + y) * image.x.input + x) * image.channels.value;
}

/// The offset of one term's input, in a convolution without groups; negative in the padding.
__device__ __forceinline__ int term_offset(const Image& image, const Corner& corner, int term) {
  const int channel = take_digit(term, image.channels);
  const int column = take_digit(term, image.x.kernel);
  const int offset = tap_offset(image, corner, term, column);
  return offset < 0 ? offset : offset + channel;
}

}  // namespace samebit::cuda
