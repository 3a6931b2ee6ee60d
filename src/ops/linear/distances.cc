// CDist, which skl2onnx writes for nearest neighbours and Gaussian processes: the distance from
// each row of one matrix to each row of another.

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/core/axes.h"
#include "ops/core/registry.h"
#include "ops/core/slices.h"

namespace samebit::ops {
namespace {

/// The squares of the differences are added in order, as in SciPy. So equal rows are exactly 0
/// apart, which they need not be by way of a matrix product.
class CDist : public Operator {
 public:
  explicit CDist(Setup& setup)
      : takes_root_(setup.choice<int>("metric", {"sqeuclidean", "euclidean"}) == 1) {
    setup.expect_inputs(2);
    setup.set_output(0, setup.common_type(kFloatTypes));
  }

  void infer(Shapes& shapes) const override {
    const Shape& a = shapes.input(0);
    const Shape& b = shapes.input(1);
    if (a.rank() != 2 || b.rank() != 2 || a[1] != b[1]) {
      fail(ErrorCode::kRunFailed,
           "A has shape {} and B {}, but they must be matrices with rows of one length", a, b);
    }
    shapes.set_output(0, {a[0], b[0]});
  }

  void run(Context& context) const override {
    dispatch_float(context.input(0).type(), [&]<class T>() { measure<T>(context); });
  }

 private:
  /// So many distances are summed side by side, which lets the compiler use vectors.
  static constexpr std::int64_t kStrip = 128;

  template <class T>
  void measure(Context& context) const {
    const std::int64_t rows = context.input(0).shape()[0];
    const std::int64_t depth = context.input(0).shape()[1];
    const std::int64_t columns = context.input(1).shape()[0];
    const Tensor by_feature = transposed(context.input(1), {1, 0}, context.threads());
    const T* a = context.input(0).elements<T>().data();
    const T* b = by_feature.elements<T>().data();
    T* output = context.output(0).elements<T>().data();
    const auto fill_strips = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      for (std::int64_t strip = begin; strip < end; ++strip) {
        const std::int64_t row = strip % rows;
        const std::int64_t first = strip / rows * kStrip;
        const std::int64_t count = std::min(kStrip, columns - first);
        std::array<T, kStrip> totals{};
        for (const std::int64_t feature : stoppable(depth, count)) {
          const T own = a[row * depth + feature];
          const T* others = b + feature * columns + first;
          for (std::int64_t index = 0; index < count; ++index) {
            totals[index] += (own - others[index]) * (own - others[index]);
          }
        }
        std::transform(totals.begin(), totals.begin() + count, output + row * columns + first,
                       [&](T total) { return takes_root_ ? std::sqrt(total) : total; });
      }
    };
    const double cost =
        static_cast<double>(std::min(kStrip, columns)) * (0.25 * static_cast<double>(depth) + 2);
    context.threads().for_ranges(rows * block_count(columns, kStrip), 20 + cost, fill_strips);
  }

  bool takes_root_;
};

}  // namespace

void register_distances(Registry& registry) {
  registry.add<CDist>("com.microsoft.CDist");
}

}  // namespace samebit::ops
