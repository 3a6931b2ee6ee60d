#include "ops/normalization/standardise.h"

#include <cmath>
#include <functional>

#include "base/stoppable.h"
#include "numerics/cast.h"
#include "numerics/sum.h"
#include "ops/elementwise/elementwise.h"

namespace samebit::ops {
namespace {

/// Returns the deviation.
template <class T>
T standardise_row(std::int64_t length, const T* input, T mean, T epsilon, T* output) {
  const T squares = numerics::sum<T>(length, [&](std::int64_t index) {
    output[index] = input[index] - mean;
    return output[index] * output[index];
  });
  const T deviation = std::sqrt(squares / static_cast<T>(length) + epsilon);
  for_pieces(length, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      output[index] /= deviation;
    }
  });
  return deviation;
}

template <class T>
T mean_of(std::int64_t length, const T* input) {
  return numerics::sum<T>(length, [&](std::int64_t index) { return input[index]; }) /
         static_cast<T>(length);
}

}  // namespace

RowStatistics standardise(const Tensor& input, std::int64_t rows, Centring centring, float epsilon,
                          Tensor& output, ThreadTeam& threads) {
  RowStatistics statistics{Tensor(input.type(), {rows}), Tensor(input.type(), {rows})};
  const std::int64_t length = rows == 0 ? 0 : input.size() / rows;
  dispatch_float(input.type(), [&]<class T>() {
    const auto compute = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      for (std::int64_t row = begin; row < end; ++row) {
        const T* x = input.elements<T>().data() + row * length;
        T* y = output.elements<T>().data() + row * length;
        const T mean = centring == Centring::kMean ? mean_of(length, x) : 0;
        statistics.means.elements<T>()[row] = mean;
        statistics.inverse_deviations.elements<T>()[row] =
            1 / standardise_row<T>(length, x, mean, epsilon, y);
      }
    };
    threads.for_ranges(rows, 50 + 3 * static_cast<double>(length), compute);
  });
  return statistics;
}

void scale_and_shift(Tensor& values, const Tensor& scale, const Tensor* bias, ThreadTeam& threads) {
  dispatch_float(values.type(), [&]<class T>() {
    map_pairs<T>(values, scale, values, threads, std::multiplies<T>());
    if (bias != nullptr) {
      map_pairs<T>(values, *bias, values, threads, std::plus<T>());
    }
  });
}

Shape statistics_shape(const Shape& input, std::size_t first) {
  Shape shape = input.slice(0, first);
  shape.append(Shape::filled(input.rank() - first, 1));
  return shape;
}

void store_statistic(const Tensor& statistic, Context& context, std::size_t output) {
  if (context.has_output(output)) {
    numerics::cast_into(statistic, context.output(output));
  }
}

}  // namespace samebit::ops
