// DFT and STFT. Every element type is transformed in float64, and the result rounded once.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "base/stoppable.h"
#include "ops/core/arguments.h"
#include "ops/core/axes.h"
#include "ops/core/bent_operands.h"
#include "ops/core/registry.h"
#include "ops/signal/fft.h"

namespace samebit::ops {
namespace {

using Line = std::vector<Complex>;

/// Where the numbers of one line lie in a tensor. A real number has one component, and a complex
/// number two.
struct Samples {
  std::int64_t first;
  std::int64_t stride;
  std::int64_t count;
  std::int64_t components;
};

void read(const Tensor& tensor, const Samples& run, Line& line) {
  dispatch_float(tensor.type(), [&]<class T>() {
    const T* elements = tensor.elements<T>().data();
    for_pieces(run.count, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index) {
        const T* number = elements + (run.first + index * run.stride) * run.components;
        line[index] = {number[0], run.components == 2 ? number[1] : 0};
      }
    });
  });
}

void write(const Line& line, const Samples& run, Tensor& tensor) {
  dispatch_float(tensor.type(), [&]<class T>() {
    T* elements = tensor.elements<T>().data();
    for_pieces(run.count, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t index = begin; index < end; ++index) {
        T* number = elements + (run.first + index * run.stride) * run.components;
        // Adding +0 hides which sign the algorithm gave a zero.
        number[0] = static_cast<T>(line[index].real + 0.0);
        if (run.components == 2) {
          number[1] = static_cast<T>(line[index].imaginary + 0.0);
        }
      }
    });
  });
}

/// For each of `count` lines, `load` fills `length` zeros, and `store` takes their transform.
void transform_lines(std::int64_t count, std::int64_t length, ThreadTeam& threads,
                     FunctionRef<void(std::int64_t, Line&)> load,
                     FunctionRef<void(std::int64_t, Line&)> store) {
  const Fft fft(length);
  const double cost = 4 * static_cast<double>(length) *
                      static_cast<double>(std::bit_width(static_cast<std::uint64_t>(length)));
  threads.for_ranges(count, cost, [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
    Line line;
    Line scratch;
    for (std::int64_t index = begin; index < end; ++index) {
      stoppable_resize(line, length);
      stoppable_fill(line.data(), length, Complex{});
      load(index, line);
      fft.transform(line, scratch);
      store(index, line);
    }
  });
}

/// Fills the upper half of a real signal's spectrum from the lower.
void mirror(Line& spectrum) {
  const std::size_t length = spectrum.size();
  for (std::size_t bin = 0; bin <= length / 2; ++bin) {
    if (bin == 0 || 2 * bin == length) {
      spectrum[bin].imaginary = 0;
    } else {
      spectrum[length - bin] = conjugate(spectrum[bin]);
    }
  }
}

class Dft : public Operator {
 public:
  explicit Dft(Setup& setup)
      : is_inverse_(setup.flag("inverse")),
        is_onesided_(setup.flag("onesided")),
        default_axis_(setup.opset() < 20 ? setup.integer("axis", 1) : -2) {
    setup.expect_inputs(1, setup.opset() < 20 ? 2 : 3);
    setup.shape_argument(1);
    setup.shape_argument(2, {ElementType::kInt64});
    setup.set_output(0, setup.input(0, kFloatTypes));
  }

  void infer(Shapes& shapes) const override {
    Shape shape = shapes.input(0);
    if (shape.rank() < 2 || (shape.back() != 1 && shape.back() != 2)) {
      fail(ErrorCode::kRunFailed,
           "the input has shape {}, but needs a signal's axis, and a last one of length 1 for real "
           "numbers or 2 for complex ones",
           shape);
    }
    const std::int64_t points = length(shapes);
    shape[axis(shapes)] = is_onesided_ && !is_inverse_ && points > 0 ? points / 2 + 1 : points;
    shape.back() = is_onesided_ && is_inverse_ ? 1 : 2;
    shapes.set_output(0, shape);
  }

  void run(Context& context) const override {
    const Tensor& input = context.input(0);
    Tensor& output = context.output(0);
    const std::size_t signal_axis = axis(context.shapes());
    const std::int64_t points = length(context.shapes());
    const AxisSplit split =
        split_at(output.shape().slice(0, output.rank() - 1), signal_axis, signal_axis + 1);
    const auto run_of = [&](const Shape& shape, std::int64_t line) {
      return Samples{line / split.inner * shape[signal_axis] * split.inner + line % split.inner,
                     split.inner, std::min(shape[signal_axis], points), shape.back()};
    };
    // Between two conjugations, the forward transform is the inverse one.
    const auto load = [&](std::int64_t index, Line& line) {
      read(input, run_of(input.shape(), index), line);
      if (is_inverse_) {
        if (is_onesided_) {
          mirror(line);
        }
        for (Complex& value : stoppable(line)) {
          value = conjugate(value);
        }
      }
    };
    const auto store = [&](std::int64_t index, Line& line) {
      if (is_inverse_) {
        const auto divisor = static_cast<double>(points);
        for (Complex& value : stoppable(line)) {
          value = {value.real / divisor, -value.imaginary / divisor};
        }
      }
      write(line, run_of(output.shape(), index), output);
    };
    transform_lines(split.outer * split.inner, points, context.threads(), load, store);
  }

 private:
  std::size_t axis(const Shapes& shapes) const {
    const std::int64_t given = shapes.has_input(2)
                                   ? only_element<std::int64_t>(shapes.argument(2), "axis")
                                   : default_axis_;
    const std::size_t resolved = resolve_axis(given, shapes.input(0).rank());
    if (resolved + 1 == shapes.input(0).rank()) {
      fail(ErrorCode::kRunFailed, "'axis' is {}, but the last axis holds the parts of a number",
           given);
    }
    return resolved;
  }

  std::int64_t length(const Shapes& shapes) const {
    if (shapes.has_input(1)) {
      return integer_at_least(1, shapes.argument(1), "dft_length");
    }
    const std::int64_t given = shapes.input(0)[axis(shapes)];
    return is_onesided_ && is_inverse_ && given > 0 ? 2 * (given - 1) : given;
  }

  bool is_inverse_;
  bool is_onesided_;
  std::int64_t default_axis_;
};

class Stft : public Operator {
 public:
  explicit Stft(Setup& setup) : is_onesided_(setup.flag("onesided", true)) {
    setup.expect_inputs(2, 4);
    const ElementType type = setup.input(kSignal, kFloatTypes);
    setup.shape_argument(kStep);
    setup.optional_input(kWindow, {type});
    setup.shape_argument(kLength);
    setup.set_output(0, type);
  }

  void infer(Shapes& shapes) const override {
    const Shape& signal = shapes.input(kSignal);
    if (signal.rank() != 2 && (signal.rank() != 3 || signal[2] < 1 || signal[2] > 2)) {
      fail(ErrorCode::kRunFailed, "the signal has shape {}, but must be [batch, samples, 1 or 2]",
           signal);
    }
    const std::int64_t length = frame_length(shapes);
    if (shapes.has_input(kWindow) && !is_list_of(length, shapes.input(kWindow), "window")) {
      fail(ErrorCode::kRunFailed, "the window has shape {}, but a frame has {} samples",
           shapes.input(kWindow), length);
    }
    if (length < 1 || length > signal[1]) {
      fail(ErrorCode::kRunFailed, "a frame has {} samples, but must have from 1 to the signal's {}",
           length, signal[1]);
    }
    const std::int64_t step = integer_at_least(1, shapes.argument(kStep), "frame_step");
    shapes.set_output(
        0, {signal[0], (signal[1] - length) / step + 1, is_onesided_ ? length / 2 + 1 : length, 2});
  }

  void run(Context& context) const override {
    const Tensor& signal = context.input(kSignal);
    Tensor& output = context.output(0);
    const std::int64_t length = frame_length(context.shapes());
    const std::int64_t step = integer_at_least(1, context.input(kStep), "frame_step");
    const std::int64_t frames = output.shape()[1];
    const std::int64_t bins = output.shape()[2];
    const std::int64_t components = signal.rank() == 3 ? signal.shape()[2] : 1;
    Line window(context.has_input(kWindow) ? length : 0);
    if (!window.empty()) {
      read(context.input(kWindow), {0, 1, length, 1}, window);
    }
    const auto load = [&](std::int64_t frame, Line& line) {
      const std::int64_t first = frame / frames * signal.shape()[1] + frame % frames * step;
      read(signal, {first, 1, length, components}, line);
      for (std::size_t index = 0; index < window.size(); ++index) {
        line[index].real *= window[index].real;
        line[index].imaginary *= window[index].real;
      }
    };
    const auto store = [&](std::int64_t frame, Line& line) {
      write(line, {frame * bins, 1, bins, 2}, output);
    };
    transform_lines(output.shape()[0] * frames, length, context.threads(), load, store);
  }

 private:
  enum Input : std::uint8_t { kSignal, kStep, kWindow, kLength };

  static std::int64_t frame_length(const Shapes& shapes) {
    if (shapes.has_input(kLength)) {
      return integer_at_least(1, shapes.argument(kLength), "frame_length");
    }
    return shapes.has_input(kWindow) ? shapes.input(kWindow).element_count()
                                     : shapes.input(kSignal)[1];
  }

  bool is_onesided_;
};

}  // namespace

void register_fourier(Registry& registry) {
  registry.add<Dft>("DFT");
  registry.add<Stft>("STFT");
}

}  // namespace samebit::ops
