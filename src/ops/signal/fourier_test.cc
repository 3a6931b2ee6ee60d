#include <complex>
#include <cstdint>
#include <numbers>
#include <vector>

#include "testing/movement_tester.h"

namespace samebit::testing {
namespace {

TEST(Dft, AgreesWithTheSumThatDefinesIt) {
  for (const std::int64_t length : {1, 2, 3, 5, 7, 16, 22, 45, 60, 101}) {
    std::vector<double> signal;
    std::vector<double> spectrum;
    for (std::int64_t index = 0; index < 2 * length; ++index) {
      signal.push_back(static_cast<double>(index * index % 11) - 5);
    }
    for (std::int64_t bin = 0; bin < length; ++bin) {
      std::complex<double> total;
      for (std::int64_t index = 0; index < length; ++index) {
        const double turns =
            static_cast<double>(bin * index % length) / static_cast<double>(length);
        total += std::complex(signal[2 * index], signal[2 * index + 1]) *
                 std::polar(1.0, -2 * std::numbers::pi * turns);
      }
      spectrum.insert(spectrum.end(), {total.real(), total.imag()});
    }
    const Tensor x = doubles({length, 2}, signal);
    const Tensor y = doubles({length, 2}, spectrum);
    expect_outputs(
        {{"DFT", 20, {}, {x}, {y}, 1e-12}, {"DFT", 20, {{"inverse", 1}}, {y}, {x}, 1e-12}});
  }
}

TEST(Dft, HalvesPadsAndCutsAlongAnyAxis) {
  const Tensor half = floats({1, 3, 2}, {10, 0, -2, 2, -2, 0});
  expect_outputs({
      {"DFT", 17, {{"onesided", 1}}, {counting({1, 4, 1})}, {half}},
      {"DFT", 20, {{"onesided", 1}, {"inverse", 1}}, {half}, {counting({1, 4, 1})}},
      {"DFT", 20, {}, {counting({1, 1}), int64s({}, {2})}, {floats({2, 2}, {1, 0, 1, 0})}},
      {"DFT",
       20,
       {},
       {counting({3, 2, 1}), int64s({}, {2}), int64s({}, {0})},
       {floats({2, 2, 2}, {4, 0, 6, 0, -2, 0, -2, 0})}},
      {"DFT", 20, {}, {floats({0, 1}, {})}, {floats({0, 2}, {})}},
  });
}

TEST(Stft, TransformsEachWholeFrame) {
  const Tensor signal = counting({1, 5, 1});
  const Tensor two = int64s({}, {2});
  expect_outputs({
      {"STFT",
       17,
       {},
       {signal, two, Tensor(), two},
       {floats({1, 2, 2, 2}, {3, 0, -1, 0, 7, 0, -1, 0})}},
      {"STFT",
       17,
       {{"onesided", 0}},
       {counting({1, 2, 2}), two, counting({2})},
       {floats({1, 1, 2, 2}, {7, 10, -5, -6})}},
  });
}

TEST(FourierTransforms, RefuseWhatDoesNotFit) {
  const Tensor signal = counting({1, 2, 1});
  expect_errors({
      {"DFT", 20, {}, {counting({2, 3})}, "a last one of length 1"},
      {"DFT", 17, {{"axis", -1}}, {signal}, "the last axis holds the parts"},
      {"DFT", 20, {}, {signal, list({0})}, "'dft_length' is 0"},
      {"STFT", 17, {}, {signal, list({0})}, "'frame_step' is 0"},
      {"STFT", 17, {}, {signal, list({1}), counting({3})}, "a frame has 3 samples"},
      {"STFT", 17, {}, {signal, list({1}), counting({1}), list({2})}, "the window has shape [1]"},
  });
}

}  // namespace
}  // namespace samebit::testing
