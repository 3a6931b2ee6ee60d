// What the methods of a convolution have in common once its shapes are known.
#pragma once

#include <optional>

#include "cpu/conv/weights.h"
#include "cpu/conv/window.h"

namespace samebit::cpu {

struct BoundConv {
  /// Comes first in each run.
  void pack_if_needed(const Frame& frame) const {
    if (weights == nullptr && layout.channels > 0) {
      layout.pack(kernels, frame.at<float>(given_weights), frame.at<Word>(weights_address));
    }
  }

  const Word* weights_in(const Frame& frame) const {
    return weights == nullptr ? frame.at<Word>(weights_address) : weights;
  }

  /// By the direct method, whichever is used.
  double flops() const {
    return 2.0 * static_cast<double>(pixels * layout.groups * layout.filters) *
           static_cast<double>(layout.channels * layout.taps);
  }

  const Kernels& kernels;
  ConvLayout layout;
  /// Without their data. With three spatial axes, these are the last two and `z` is the first.
  Images images;
  std::optional<Slide> z;
  /// Of the output, through the batch.
  Index pixels;
  Address input;
  /// Packed. If null, they are packed in each run, from the first address to the second.
  const Word* weights;
  Address given_weights;
  Address weights_address;
  FusedOutput output;
};

struct ConvKernel {
  /// For profiles.
  const char* name;
  Kernel kernel;
};

// One for each method.
ConvKernel conv_by_product(Binder& binder, BoundConv conv);
ConvKernel conv_by_lanes(Binder& binder, BoundConv conv);
ConvKernel conv_by_winograd(Binder& binder, BoundConv conv);

}  // namespace samebit::cpu
