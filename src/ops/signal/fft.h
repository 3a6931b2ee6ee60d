// The discrete Fourier transform in float64, in O(n log n) steps for every length n.
// docs/operators/signal.md gives the order of operations, which fixes the bits.
#pragma once

#include <cstdint>
#include <vector>

namespace samebit::ops {

/// Not std::complex, whose product differs between compilers for infinities.
struct Complex {
  double real = 0;
  double imaginary = 0;
};

inline Complex conjugate(Complex z) {
  return {z.real, -z.imaginary};
}

/// e^(-2 pi i k / n), for k >= 0 and 0 < n < 2^60. It is exact at the quarter turns.
Complex unit_root(std::int64_t k, std::int64_t n);

/// The forward transform of one length. Several threads may use it at once.
class Fft {
 public:
  /// `length` is positive.
  explicit Fft(std::int64_t length);

  /// Replaces `length` values by their spectrum. `scratch` only saves allocations between calls.
  void transform(std::vector<Complex>& values, std::vector<Complex>& scratch) const;

 private:
  void transform_by_radices(std::vector<Complex>& values, std::vector<Complex>& scratch) const;

  /// Every root of unity for a length whose only prime factors are 2, 3 and 5: the given length,
  /// or else that of Bluestein's convolution.
  std::vector<Complex> roots_;
  /// Both are empty unless the convolution is needed.
  std::vector<Complex> chirp_;
  std::vector<Complex> filter_spectrum_;
};

}  // namespace samebit::ops
