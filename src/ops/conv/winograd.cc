#include "ops/conv/winograd.h"

#include <array>
#include <bitset>
#include <cstring>
#include <vector>

#include "base/memory.h"
#include "base/stoppable.h"
#include "base/strides.h"
#include "numerics/dot.h"

namespace samebit::ops {
namespace {

constexpr std::int64_t kTileElements = 16;

template <std::size_t kSide>
using Square = std::array<std::array<float, kSide>, kSide>;

std::array<float, 4> weight_steps(const std::array<float, 3>& g) {
  return {g[0], ((g[0] + g[2]) + g[1]) * 0.5F, ((g[0] + g[2]) - g[1]) * 0.5F, g[2]};
}

std::array<float, 4> input_steps(const std::array<float, 4>& d) {
  return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
}

std::array<float, 2> output_steps(const std::array<float, 4>& m) {
  return {(m[0] + m[1]) + m[2], (m[1] - m[2]) - m[3]};
}

/// Applies `steps` to each column of the square that `element(row, column)` gives, and then to
/// each row of the result.
template <std::size_t kFrom, std::size_t kTo, class Element>
Square<kTo> transformed(std::array<float, kTo> (*steps)(const std::array<float, kFrom>&),
                        const Element& element) {
  std::array<std::array<float, kFrom>, kTo> rows{};
  for (std::size_t column = 0; column < kFrom; ++column) {
    std::array<float, kFrom> given{};
    for (std::size_t row = 0; row < kFrom; ++row) {
      given[row] = element(static_cast<std::int64_t>(row), static_cast<std::int64_t>(column));
    }
    const std::array<float, kTo> made = steps(given);
    for (std::size_t row = 0; row < kTo; ++row) {
      rows[row][column] = made[row];
    }
  }
  Square<kTo> result{};
  for (std::size_t row = 0; row < kTo; ++row) {
    result[row] = steps(rows[row]);
  }
  return result;
}

void put(const Square<4>& tile, float* target, std::int64_t stride) {
  for (std::int64_t element = 0; element < kTileElements; ++element) {
    target[element * stride] = tile[element / 4][element % 4];
  }
}

}  // namespace

bool has_unused_tap(const void* weights, std::int64_t count) {
  constexpr std::int64_t kTaps = 9;
  std::bitset<kTaps> is_used;
  StopMeter meter;
  for (std::int64_t index = 0; index < count && !is_used.all(); ++index, meter.add(1)) {
    float weight = 0;
    std::memcpy(&weight, advance(weights, ElementType::kFloat32, index), sizeof(weight));
    if (weight != 0) {
      is_used.set(index % kTaps);
    }
  }
  return !is_used.all();
}

Tensor winograd_weights(const Tensor& weights) {
  const std::int64_t channels = weights.shape()[1];
  Tensor result(ElementType::kFloat32, {weights.shape()[0], kTileElements, channels});
  for (const std::int64_t kernel : stoppable(weights.size() / 9, 50)) {
    const float* taps = weights.elements<float>().data() + 9 * kernel;
    const auto tap = [&](std::int64_t row, std::int64_t column) { return taps[3 * row + column]; };
    put(transformed(weight_steps, tap),
        &result.elements<float>()[kernel / channels * kTileElements * channels + kernel % channels],
        channels);
  }
  return result;
}

void convolve_by_winograd(std::span<const WindowAxis> axes, const Tensor& input,
                          const Tensor& weights, const float* bias, Tensor& output,
                          ThreadTeam& threads) {
  const WindowAxis& y = axes[0];
  const WindowAxis& x = axes[1];
  const std::int64_t filters = weights.shape()[0];
  const std::int64_t channels = weights.shape()[1];
  const std::int64_t tiles_down = divide_rounding_up<std::int64_t>(y.output, 2);
  const std::int64_t tiles_across = divide_rounding_up<std::int64_t>(x.output, 2);
  const Tensor factors = winograd_weights(weights);

  const auto compute = [&](std::int64_t image, std::int64_t top, std::int64_t left, float* terms) {
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      const auto pixel = [&](std::int64_t row, std::int64_t column) {
        row += top - y.pad_begin;
        column += left - x.pad_begin;
        const std::int64_t plane = image * channels + channel;
        const bool is_inside = row >= 0 && row < y.input && column >= 0 && column < x.input;
        return is_inside ? input.elements<float>()[(plane * y.input + row) * x.input + column] : 0;
      };
      put(transformed(input_steps, pixel), terms + channel, channels);
    }
    for (std::int64_t filter = 0; filter < filters; ++filter) {
      const float* own = factors.elements<float>().data() + filter * kTileElements * channels;
      const Square<2> totals =
          transformed(output_steps, [&](std::int64_t row, std::int64_t column) {
            const std::int64_t start = (4 * row + column) * channels;
            return numerics::dot(channels, terms + start, 1, own + start, 1);
          });
      float* plane = &output.elements<float>()[(image * filters + filter) * y.output * x.output];
      for (std::int64_t row = top; row < std::min(top + 2, y.output); ++row) {
        for (std::int64_t column = left; column < std::min(left + 2, x.output); ++column) {
          const float total = totals[row - top][column - left];
          plane[row * x.output + column] = bias == nullptr ? total : total + bias[filter];
        }
      }
    }
  };
  threads.for_ranges(
      input.shape()[0] * tiles_down * tiles_across, 2 * static_cast<double>(factors.size()),
      [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
        std::vector<float> terms(kTileElements * channels);
        for (std::int64_t tile = begin; tile < end; ++tile) {
          compute(tile / tiles_across / tiles_down, 2 * (tile / tiles_across % tiles_down),
                  2 * (tile % tiles_across), terms.data());
        }
      });
}

}  // namespace samebit::ops
