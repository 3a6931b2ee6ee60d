// The dot product that all definitions use (rule 2 of docs/numerics.md). Terms go in ascending
// order into fma chains of kDotBlock terms each, and the chains' sums are added in order.
#pragma once

#include <cstdint>

#include "base/stoppable.h"
#include "numerics/arithmetic.h"
#include "numerics/order.h"

namespace samebit::numerics {

/// A dot product that is given its terms one at a time.
template <class T>
class Dot {
 public:
  void add_term(T a, T b) {
    block_sum_ = multiply_add(a, b, block_sum_);
    if (++block_terms_ == kDotBlock) {
      total_ = add(total_, block_sum_);
      block_sum_ = 0;
      block_terms_ = 0;
    }
  }

  T total() const { return add(total_, block_sum_); }

 private:
  T total_ = 0;
  T block_sum_ = 0;
  std::int64_t block_terms_ = 0;
};

template <class T>
T dot(std::int64_t count, const T* a, std::int64_t a_stride, const T* b, std::int64_t b_stride) {
  Dot<T> product;
  for_pieces(count, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      product.add_term(a[index * a_stride], b[index * b_stride]);
    }
  });
  return product.total();
}

}  // namespace samebit::numerics
