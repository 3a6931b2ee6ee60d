#include "ops/signal/fft.h"

#include <array>
#include <bit>
#include <numbers>
#include <span>
#include <utility>

#include "base/memory.h"
#include "base/stoppable.h"
#include "numerics/math.h"

namespace samebit::ops {
namespace {

constexpr std::array<std::int64_t, 3> kRadices = {2, 3, 5};

Complex operator+(Complex a, Complex b) {
  return {a.real + b.real, a.imaginary + b.imaginary};
}

Complex operator-(Complex a, Complex b) {
  return {a.real - b.real, a.imaginary - b.imaginary};
}

Complex operator*(Complex a, Complex b) {
  return {a.real * b.real - a.imaginary * b.imaginary, a.real * b.imaginary + a.imaginary * b.real};
}

bool has_only_small_factors(std::int64_t length) {
  for (const std::int64_t radix : kRadices) {
    while (length % radix == 0) {
      length /= radix;
    }
  }
  return length == 1;
}

/// Some bins of some of the transforms that one pass makes.
struct Butterflies {
  std::int64_t first_bin;
  std::int64_t end_bin;
  std::int64_t first_index;
  std::int64_t end_index;
};

/// A part of merge_transforms(), which makes `count` transforms.
[[gnu::noinline]] void merge_some(std::span<const Complex> roots, std::int64_t radix,
                                  std::int64_t count, Butterflies some, const Complex* source,
                                  Complex* target) {
  const std::int64_t part = std::ssize(roots) / radix;
  std::array<Complex, kRadices.back()> terms;
  for (std::int64_t bin = some.first_bin; bin < some.end_bin; ++bin) {
    for (std::int64_t index = some.first_index; index < some.end_index; ++index) {
      const Complex* inputs = source + bin * radix * count + index;
      Complex* outputs = target + bin * count + index;
      if (radix == 2) {
        const Complex turned = inputs[count] * roots[bin * count];
        outputs[0] = inputs[0] + turned;
        outputs[part] = inputs[0] - turned;
        continue;
      }
      for (std::int64_t term = 1; term < radix; ++term) {
        terms[term] = inputs[term * count] * roots[term * bin * count];
      }
      for (std::int64_t output = 0; output < radix; ++output) {
        Complex total = inputs[0];
        for (std::int64_t term = 1; term < radix; ++term) {
          total = total + terms[term] * roots[term * output % radix * part];
        }
        outputs[output * part] = total;
      }
    }
  }
}

/// One pass of Stockham's algorithm. `source` holds interleaved transforms of length `done`, and
/// each `radix` of them become one in `target`.
void merge_transforms(std::span<const Complex> roots, std::int64_t radix, std::int64_t done,
                      const Complex* source, Complex* target) {
  const std::int64_t count = std::ssize(roots) / radix / done;
  const std::int64_t bins = std::max<std::int64_t>(StopMeter::kWorkBetweenChecks / count, 1);
  for (const std::int64_t group :
       stoppable(divide_rounding_up(done, bins), std::min(done, bins) * count)) {
    for_pieces(count, [&](std::int64_t begin, std::int64_t end) {
      merge_some(roots, radix, count,
                 {group * bins, std::min((group + 1) * bins, done), begin, end}, source, target);
    });
  }
}

}  // namespace

Complex unit_root(std::int64_t k, std::int64_t n) {
  // The angle is found in integers, as a distance from the nearest quarter turn.
  const std::int64_t eighths = 8 * (k % n);
  const std::int64_t octant = eighths / n;
  const std::int64_t distance = octant % 2 == 0 ? eighths % n : n - eighths % n;
  const double angle =
      std::numbers::pi / 4 * (static_cast<double>(distance) / static_cast<double>(n));
  double cosine = numerics::cos(angle);
  double sine = numerics::sin(angle);
  if (octant % 4 == 1 || octant % 4 == 2) {
    std::swap(cosine, sine);
  }
  return {octant >= 2 && octant < 6 ? -cosine : cosine, octant < 4 ? -sine : sine};
}

Fft::Fft(std::int64_t length) {
  const std::int64_t size =
      has_only_small_factors(length)
          ? length
          : static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(2 * length - 1)));
  stoppable_resize(roots_, size);
  for (const std::int64_t k : stoppable(size)) {
    roots_[k] = unit_root(k, size);
  }
  if (size == length) {
    return;
  }
  stoppable_resize(chirp_, length);
  stoppable_resize(filter_spectrum_, size);
  std::int64_t square = 0;  // k * k, modulo 2 * length.
  for (const std::int64_t k : stoppable(length)) {
    chirp_[k] = unit_root(square, 2 * length);
    filter_spectrum_[k] = conjugate(chirp_[k]);
    filter_spectrum_[(size - k) % size] = conjugate(chirp_[k]);
    square = (square + 2 * k + 1) % (2 * length);
  }
  std::vector<Complex> scratch;
  transform_by_radices(filter_spectrum_, scratch);
}

void Fft::transform_by_radices(std::vector<Complex>& values, std::vector<Complex>& scratch) const {
  stoppable_resize(scratch, std::ssize(roots_));
  std::int64_t done = 1;
  for (const std::int64_t radix : kRadices) {
    for (; std::ssize(roots_) / done % radix == 0; done *= radix) {
      merge_transforms(roots_, radix, done, values.data(), scratch.data());
      values.swap(scratch);
    }
  }
}

void Fft::transform(std::vector<Complex>& values, std::vector<Complex>& scratch) const {
  if (chirp_.empty()) {
    transform_by_radices(values, scratch);
    return;
  }
  for (const std::size_t k : stoppable(chirp_.size())) {
    values[k] = values[k] * chirp_[k];
  }
  stoppable_resize(values, std::ssize(roots_));
  transform_by_radices(values, scratch);
  // Between two conjugations, the forward transform is the inverse one.
  for (const std::size_t k : stoppable(values.size())) {
    values[k] = conjugate(values[k] * filter_spectrum_[k]);
  }
  transform_by_radices(values, scratch);
  values.resize(chirp_.size());
  const auto size = static_cast<double>(roots_.size());
  for (const std::size_t k : stoppable(chirp_.size())) {
    values[k] = Complex{values[k].real / size, -values[k].imaginary / size} * chirp_[k];
  }
}

}  // namespace samebit::ops
