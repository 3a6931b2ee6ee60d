// DequantizePacked: the block formats of GGUF files. Each format is a function that gives one
// element of a block, in float32 and with every step rounded.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "numerics/cast.h"
#include "ops/core/registry.h"

namespace samebit::ops {
namespace {

/// Reads the fields of a block, given where they start in bytes.
struct Block {
  const std::uint8_t* bytes;

  int byte(int start) const { return bytes[start]; }
  int signed_byte(int start) const { return (byte(start) ^ 0x80) - 0x80; }
  std::uint16_t word(int start) const {
    return static_cast<std::uint16_t>(byte(start) | byte(start + 1) << 8);
  }
  float half(int start) const { return numerics::decode(numerics::kFloat16Format, word(start)); }
  float single(int start) const {
    return std::bit_cast<float>(word(start) | std::uint32_t{word(start + 2)} << 16);
  }

  /// One of the codes of `bits` bits that fill runs of `run` bytes: first the lowest bits of each
  /// byte of a run, then the next bits of each, and so on.
  int code(int start, int bits, int run, int index) const {
    const int per_run = run * 8 / bits;
    const int shift = index % per_run / run * bits;
    return (byte(start + index / per_run * run + index % run) >> shift) & ((1 << bits) - 1);
  }
};

float times(float scale, int code) {
  return scale * static_cast<float>(code);
}

/// The unevenly spaced values of the two IQ4 formats.
constexpr std::array<int, 16> kLevels = {-127, -104, -83, -65, -49, -35, -22, -10,
                                         1,    13,   25,  38,  53,  69,  89,  113};

/// Twice a float4e2m1, but +0 for either zero. The formats that use it halve their scales.
int doubled_float4(int code) {
  return static_cast<int>(
      2 * numerics::decode(numerics::kFloat4E2M1Format, static_cast<std::uint16_t>(code)));
}

float q1_0(Block block, int index) {
  return block.code(2, 1, 1, index) == 1 ? block.half(0) : -block.half(0);
}

float q2_0(Block block, int index) {
  return times(block.half(0), block.code(2, 2, 1, index) - 1);
}

float q4_0(Block block, int index) {
  return times(block.half(0), block.code(2, 4, 16, index) - 8);
}

float q4_1(Block block, int index) {
  return times(block.half(0), block.code(4, 4, 16, index)) + block.half(2);
}

float q5_0(Block block, int index) {
  return times(block.half(0), block.code(6, 4, 16, index) + 16 * block.code(2, 1, 1, index) - 16);
}

float q5_1(Block block, int index) {
  const int code = block.code(8, 4, 16, index) + 16 * block.code(4, 1, 1, index);
  return times(block.half(0), code) + block.half(2);
}

float q8_0(Block block, int index) {
  return times(block.half(0), block.signed_byte(2 + index));
}

float q8_1(Block block, int index) {
  return times(block.half(0), block.signed_byte(4 + index));
}

float q2_k(Block block, int index) {
  const int factors = block.byte(index / 16);
  return times(times(block.half(80), factors % 16), block.code(16, 2, 32, index)) -
         times(block.half(82), factors / 16);
}

float q3_k(Block block, int index) {
  const int scale = block.code(96, 4, 8, index / 16) + 16 * block.code(104, 2, 4, index / 16) - 32;
  const int code = block.code(32, 2, 32, index) + 4 * block.code(0, 1, 32, index) - 4;
  return times(times(block.half(108), scale), code);
}

/// Q4_K and Q5_K have a scale and an offset of six bits for each 32 elements. The last four of
/// each have their high bits above the first four.
float with_six_bit_factors(Block block, int index, int code) {
  const int part = index / 32;
  const auto factor = [&](int start, int nibble) {
    const int shared = block.byte(start + part % 4);
    return part < 4 ? shared % 64
                    : block.code(12, 4, 4, part % 4 + 4 * nibble) + 16 * (shared / 64);
  };
  return times(times(block.half(0), factor(4, 0)), code) - times(block.half(2), factor(8, 1));
}

float q4_k(Block block, int index) {
  return with_six_bit_factors(block, index, block.code(16, 4, 32, index));
}

float q5_k(Block block, int index) {
  return with_six_bit_factors(block, index,
                              block.code(48, 4, 32, index) + 16 * block.code(16, 1, 32, index));
}

float q6_k(Block block, int index) {
  const int code = block.code(0, 4, 64, index) + 16 * block.code(128, 2, 32, index) - 32;
  return times(times(block.half(208), block.signed_byte(192 + index / 16)), code);
}

float q8_k(Block block, int index) {
  return times(block.single(0), block.signed_byte(4 + index));
}

float iq4_nl(Block block, int index) {
  return times(block.half(0), kLevels[block.code(2, 4, 16, index)]);
}

float iq4_xs(Block block, int index) {
  const int scale = block.code(4, 4, 1, index / 32) + 16 * block.code(2, 2, 1, index / 32) - 32;
  return times(times(block.half(0), scale), kLevels[block.code(8, 4, 16, index)]);
}

/// A byte is a fraction of 256, whose ternary digits are the codes. The runs have 32, 16 and 4
/// bytes.
float tq1_0(Block block, int index) {
  constexpr std::array<int, 5> kPowers = {1, 3, 9, 27, 81};
  const auto digit = [&](int start, int run) {
    const int place = index - 5 * start;
    return block.byte(start + place % run) * kPowers[place / run] % 256 * 3 / 256;
  };
  if (index < 160) {
    return times(block.half(52), digit(0, 32) - 1);
  }
  return times(block.half(52), (index < 240 ? digit(32, 16) : digit(48, 4)) - 1);
}

float tq2_0(Block block, int index) {
  return times(block.half(64), block.code(0, 2, 32, index) - 1);
}

/// Unlike float8e8m0, the scale has no NaN.
float mxfp4(Block block, int index) {
  const float scale = block.byte(0) == 0xFF ? 0x1p127F : numerics::decode_e8m0(block.bytes[0]) / 2;
  return times(scale, doubled_float4(block.code(1, 4, 16, index)));
}

/// The scale is a float8e4m3fn without its sign, in which 0x7F stands for 0 and 0xFF for 480.
float nvfp4(Block block, int index) {
  constexpr numerics::FloatFormat kScale = {0x80, 3, 7,
                                            0x7F, 0, numerics::FloatFormat::kFiniteOnly};
  const int code = block.byte(index / 16);
  const float scale =
      code == 0x7F ? 0 : numerics::decode(kScale, static_cast<std::uint16_t>(code % 0x80));
  return times(scale / 2, doubled_float4(block.code(4, 4, 8, index)));
}

struct BlockFormat {
  std::string_view name;
  int elements;
  int bytes;
  float (*element)(Block, int index);
};

constexpr int kMostElements = 256;

constexpr auto kFormats = std::to_array<BlockFormat>({
    {"gguf:q1_0", 128, 18, q1_0},    {"gguf:q2_0", 64, 18, q2_0},
    {"gguf:q4_0", 32, 18, q4_0},     {"gguf:q4_1", 32, 20, q4_1},
    {"gguf:q5_0", 32, 22, q5_0},     {"gguf:q5_1", 32, 24, q5_1},
    {"gguf:q8_0", 32, 34, q8_0},     {"gguf:q8_1", 32, 36, q8_1},
    {"gguf:q2_k", 256, 84, q2_k},    {"gguf:q3_k", 256, 110, q3_k},
    {"gguf:q4_k", 256, 144, q4_k},   {"gguf:q5_k", 256, 176, q5_k},
    {"gguf:q6_k", 256, 210, q6_k},   {"gguf:q8_k", 256, 292, q8_k},
    {"gguf:iq4_nl", 32, 18, iq4_nl}, {"gguf:iq4_xs", 256, 136, iq4_xs},
    {"gguf:tq1_0", 256, 54, tq1_0},  {"gguf:tq2_0", 256, 66, tq2_0},
    {"gguf:mxfp4", 32, 17, mxfp4},   {"gguf:nvfp4", 64, 36, nvfp4},
});

BlockFormat format_named(const std::string& name) {
  std::string names;
  for (const BlockFormat& format : kFormats) {
    if (format.name == name) {
      return format;
    }
    names.append(names.empty() ? "" : ", ").append(format.name);
  }
  fail(ErrorCode::kUnsupported, "the format {} is not supported; samebit reads {}", quote(name),
       names);
}

class DequantizePacked : public Operator {
 public:
  explicit DequantizePacked(Setup& setup)
      : format_(format_named(setup.required<std::string>("format"))),
        shape_(setup.required<Ints>("shape")) {
    if (shape_.rank() == 0 ||
        std::ranges::any_of(shape_, [](std::int64_t length) { return length < 0; }) ||
        shape_.back() % format_.elements != 0) {
      fail(ErrorCode::kInvalidModel,
           "attribute 'shape' is {}, but must end in a multiple of {} and have no negative length",
           shape_, format_.elements);
    }
    setup.expect_inputs(1);
    setup.input(0, {ElementType::kUInt8});
    setup.set_output(
        0, setup.element_type("output_dtype", kFloatTypes).value_or(ElementType::kFloat32));
  }

  void infer(Shapes& shapes) const override {
    const Shape& input = shapes.input(0);
    const std::int64_t blocks = shape_.element_count() / format_.elements;
    if (input.rank() != 1 || input[0] % format_.bytes != 0 || input[0] / format_.bytes != blocks) {
      fail(ErrorCode::kRunFailed,
           "the input has shape {}, but must be a vector of {} blocks of {} bytes", input, blocks,
           format_.bytes);
    }
    shapes.set_output(0, shape_);
  }

  void run(Context& context) const override {
    const std::uint8_t* bytes = context.input(0).elements<std::uint8_t>().data();
    Tensor& output = context.output(0);
    const auto decode = [&](std::int64_t begin, std::int64_t end, int /*worker*/) {
      std::array<float, kMostElements> values{};
      for (std::int64_t block = begin; block < end; ++block) {
        for (int index = 0; index < format_.elements; ++index) {
          values[index] = format_.element({bytes + block * format_.bytes}, index);
        }
        numerics::cast_elements(ElementType::kFloat32, values.data(), output.type(),
                                advance(output.data(), output.type(), block * format_.elements),
                                format_.elements);
      }
    };
    context.threads().for_ranges(output.size() / format_.elements, 10.0 * format_.elements, decode);
  }

 private:
  BlockFormat format_;
  Shape shape_;
};

}  // namespace

void register_dequantize_packed(Registry& registry) {
  registry.add<DequantizePacked>("DequantizePacked");
}

}  // namespace samebit::ops
