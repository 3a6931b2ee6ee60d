// Conv, MaxPool and AveragePool in float32, over one or two axes. Images lie channels-last.

#include <algorithm>

#include "cuda/product.h"
#include "ops/conv/conv.h"
#include "ops/conv/pool.h"
#include "ops/conv/winograd.h"

namespace samebit::cuda {
namespace {

constexpr Index kWinogradElements = 16;

/// By element of the tile, channel and filter.
struct WinogradWeights {
  Memory memory;
};

struct Windows {
  Image image;
  Address input;
  Index pixels;
  Index channels;
  Index filters;
  Chain::Result result;
};

class WindowStep : public GpuStep {
 protected:
  WindowStep(const Claimer& claimer, Gpu& gpu, std::vector<NodeId>& nodes)
      : GpuStep(claimer, gpu, nodes[0]), chain_(claimer, gpu, nodes) {}

  Windows bind_windows(Binder& binder, const std::vector<ops::WindowAxis>& axes) const {
    const Index channels = binder.shape(node_.inputs[0])[1];
    const Shape& output = binder.shape(node_.outputs[0]);
    const Order order = channels_last_order(output.rank());
    return {image_of(axes, channels),
            read(binder, node_.inputs[0], order).address,
            output.element_count() / output[1],
            channels,
            output[1],
            {node_.outputs[0], order, output[1]}};
  }

  void slide(Binder& binder, const Windows& windows, Call<WindowArguments>& call, const char* name,
             double flops) const {
    call.pixels = narrow(windows.pixels);
    call.filters = narrow(windows.filters);
    call.quads = divisor(divide_rounding_up<Index>(windows.filters, kQuad));
    call.image = windows.image;
    call.point(call.input, windows.input);
    chain_.emit(binder, windows.result, call, name, entry::slide_window,
                windows.pixels * call.quads.value, flops);
  }

  Chain chain_;
};

class PoolStep final : public WindowStep {
 public:
  PoolStep(const Claimer& claimer, Gpu& gpu, std::vector<NodeId>& nodes, const ops::Pool& pool)
      : WindowStep(claimer, gpu, nodes), pool_(pool) {}

 private:
  void bind_on_gpu(Binder& binder) const override {
    Call<WindowArguments> call;
    call.kind = WindowArguments::kMaximum;
    if (const auto* average = dynamic_cast<const ops::AveragePool*>(&pool_)) {
      call.kind =
          average->counts_padding() ? WindowArguments::kMeanWithPadding : WindowArguments::kMean;
    }
    slide(binder, bind_windows(binder, pool_.window(binder.shape(node_.inputs[0]))), call, "pool",
          0);
  }

  const ops::Pool& pool_;
};

class ConvStep final : public WindowStep {
 public:
  ConvStep(Claimer& claimer, Gpu& gpu, std::vector<NodeId>& nodes, const ops::Conv& conv)
      : WindowStep(claimer, gpu, nodes), conv_(conv) {
    const Tensor& weights = *claimer.index().constant(node_.inputs[1]);
    uses_winograd_ = conv.uses_winograd(weights);
    if (!uses_winograd_) {
      weights_ = upload_weights(claimer, gpu, node_.inputs[1], term_order(weights.rank()));
      return;
    }
    const auto held = claimer.packed(node_.inputs[1], kNoValue, 0, [&] {
      return WinogradWeights{upload(gpu, ops::winograd_weights(aligned(weights)), {1, 2, 0})};
    });
    weights_ = Memory(held, held->memory.get());
  }

 private:
  void bind_on_gpu(Binder& binder) const override {
    const Shape& weights = binder.shape(node_.inputs[1]);
    const std::vector<ops::WindowAxis> axes = conv_.window(binder.shape(node_.inputs[0]), weights);
    const Windows windows = bind_windows(binder, axes);
    const Index terms = narrow(weights.element_count()) / windows.filters;
    if (uses_winograd_) {
      bind_winograd(binder, windows);
    } else if (conv_.groups() == 1) {
      const bool is_pointwise = std::ranges::all_of(axes, [](const ops::WindowAxis& axis) {
        return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin + axis.pad_end == 0;
      });
      Product product(gpu_, is_pointwise ? Product::Kind::kFloats : Product::Kind::kConvolution, {},
                      windows.pixels, terms, windows.filters);
      product.image = windows.image;
      point_at_operands(binder, product, windows.input);
      product.emit_into(binder, "conv", chain_, windows.result);
    } else {
      Call<WindowArguments> call;
      call.kind = WindowArguments::kConvolution;
      call.group_channels = narrow(weights[1]);
      call.group_filters = divisor(windows.filters / conv_.groups());
      call.point(call.weights, binder.resident(weights_));
      slide(binder, windows, call, "grouped conv",
            2 * static_cast<double>(windows.pixels) * static_cast<double>(weights.element_count()));
    }
  }

  void point_at_operands(Binder& binder, Product& product, Address rows) const {
    product.point(product.a.data, rows);
    product.point(product.b.data, binder.resident(weights_));
    product.a_row_stride = product.depth;
    product.b_row_stride = product.columns;
  }

  void bind_winograd(Binder& binder, const Windows& windows) const {
    const Image& image = windows.image;
    const int down = divide_rounding_up(image.y.output.value, 2);
    const int across = divide_rounding_up(image.x.output.value, 2);
    const Index tiles = binder.shape(node_.outputs[0])[0] * down * across;
    const auto describe = [&](Call<WinogradArguments>& call, Index channels, Address transformed) {
      call.tiles = narrow(tiles);
      call.channels = narrow(channels);
      call.quads = divisor(divide_rounding_up<Index>(channels, kQuad));
      call.tiles_across = divisor(across);
      call.tiles_down = divisor(down);
      call.image = image;
      call.point(call.transformed, transformed);
      return tiles * call.quads.value;
    };

    Call<WinogradArguments> inputs;
    const Address transformed =
        binder.scratch(narrow(kWinogradElements * tiles * windows.channels) * sizeof(float));
    inputs.point(inputs.input, windows.input);
    inputs.emit(binder, "winograd inputs", entry::winograd_inputs,
                describe(inputs, windows.channels, transformed));

    Product product(gpu_, Product::Kind::kFloats, {kWinogradElements}, tiles, windows.channels,
                    windows.filters);
    point_at_operands(binder, product, transformed);
    product.a.strides[0] = narrow(tiles * windows.channels);
    product.b.strides[0] = narrow(windows.channels * windows.filters);
    narrow(kWinogradElements * product.b.strides[0]);

    Call<WinogradArguments> outputs;
    const Index threads =
        describe(outputs, windows.filters, product.emit_into_scratch(binder, "winograd"));
    chain_.emit(binder, windows.result, outputs, "winograd outputs", entry::winograd_outputs,
                threads);
  }

  const ops::Conv& conv_;
  bool uses_winograd_ = false;
  Memory weights_;
};

}  // namespace

std::optional<Claim> claim_conv(Claimer& claimer, Gpu& gpu, NodeId id) {
  const auto* conv = claimer.float_operator<ops::Conv>(id);
  const Tensor* weights = claimer.index().constant(claimer.node(id).input(1));
  if (conv == nullptr || weights == nullptr || weights->rank() < 3 || weights->rank() > 4) {
    return std::nullopt;
  }
  Claim claim{.nodes = {id}, .packed_weights = {claimer.node(id).inputs[1]}};
  claim.step = std::make_unique<ConvStep>(claimer, gpu, claim.nodes, *conv);
  return claim;
}

std::optional<Claim> claim_pool(Claimer& claimer, Gpu& gpu, NodeId id) {
  // is() accepts only float32 results, so it rules out a MaxPool that gives its indices.
  if ((!claimer.is(id, "MaxPool") && !claimer.is(id, "AveragePool")) ||
      claimer.node(id).attributes.find<Ints>("kernel_shape").value().size() > 2) {
    return std::nullopt;
  }
  Claim claim{{id}};
  claim.step =
      std::make_unique<PoolStep>(claimer, gpu, claim.nodes, *claimer.float_operator<ops::Pool>(id));
  return claim;
}

}  // namespace samebit::cuda
