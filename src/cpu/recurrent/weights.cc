#include "cpu/recurrent/weights.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "cpu/product/product.h"

namespace samebit::cpu {
namespace {

/// A group's columns fill whole single-row tiles: this is kSingleRowVectors of simd/tile.h.
constexpr Index kTileVectors = 8;

const std::byte* row_of(const Tensor& weights, Index direction, Index row) {
  return static_cast<const std::byte*>(weights.data()) +
         (direction * weights.shape()[1] + row) * weights.shape()[2] * sizeof(float);
}

std::shared_ptr<Word> pack_input(const Kernels& kernels, const Tensor& w, Index direction) {
  const Index columns = w.shape()[1];
  const Index depth = w.shape()[2];
  std::shared_ptr<Word> packed = allocate_words(packed_size(kernels, depth, columns));
  pack_floats(kernels, row_of(w, direction, 0), 1, depth, depth, columns, packed.get());
  return packed;
}

}  // namespace

RecurrentWeights pack_recurrent(const Kernels& kernels, std::span<const Phase> phases,
                                const Tensor& w, const Tensor& r, Index direction) {
  const Index size = r.shape()[2];
  RecurrentWeights weights{pack_input(kernels, w, direction)};
  Index words = 0;
  for (const Phase& phase : phases) {
    const Index most = kTileVectors / std::gcd(kTileVectors, phase.gates) * kernels.lanes;
    std::vector<UnitGroup>& groups = weights.groups.emplace_back();
    for (Index first = 0; first < size; first += most) {
      groups.push_back({first, std::min(most, size - first)});
      words += packed_size(kernels, size, phase.gates * groups.back().units);
    }
  }

  weights.recurrent = allocate_words(words);
  Word* packed = weights.recurrent.get();
  std::vector<float> rows;
  for (std::size_t index = 0; index < phases.size(); ++index) {
    const Phase& phase = phases[index];
    for (UnitGroup& group : weights.groups[index]) {
      const Index columns = phase.gates * group.units;
      rows.resize(columns * size);
      for (Index gate = 0; gate < phase.gates; ++gate) {
        std::memcpy(rows.data() + gate * group.units * size,
                    row_of(r, direction, (phase.first_gate + gate) * size + group.first_unit),
                    group.units * size * sizeof(float));
      }
      weights.is_finite =
          weights.is_finite && std::ranges::all_of(rows, [](float x) { return std::isfinite(x); });
      pack_floats(kernels, rows.data(), 1, size, size, columns, packed);
      group.weights = packed;
      packed += packed_size(kernels, size, columns);
    }
  }
  return weights;
}

void unpack_input(const Kernels& kernels, const RecurrentWeights& weights, Index direction,
                  Tensor& w) {
  const Index columns = w.shape()[1];
  const Index depth = w.shape()[2];
  unpack_floats(kernels, weights.input.get(), depth, columns,
                w.elements<float>().data() + direction * columns * depth, 1, depth);
}

void unpack_recurrent(const Kernels& kernels, std::span<const Phase> phases,
                      const RecurrentWeights& weights, Index direction, Tensor& r) {
  const Index size = r.shape()[2];
  std::vector<float> rows;
  for (std::size_t index = 0; index < phases.size(); ++index) {
    const Phase& phase = phases[index];
    for (const UnitGroup& group : weights.groups[index]) {
      rows.resize(phase.gates * group.units * size);
      unpack_floats(kernels, group.weights, size, phase.gates * group.units, rows.data(), 1, size);
      for (Index gate = 0; gate < phase.gates; ++gate) {
        const Index row =
            direction * r.shape()[1] + (phase.first_gate + gate) * size + group.first_unit;
        std::copy_n(rows.data() + gate * group.units * size, group.units * size,
                    r.elements<float>().data() + row * size);
      }
    }
  }
}

}  // namespace samebit::cpu
