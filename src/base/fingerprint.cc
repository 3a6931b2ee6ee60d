// The byte stream hashed here is part of the numeric contract: see docs/numerics.md.

#ifdef __EMSCRIPTEN__
#include <arm_neon.h>  // xxHash would include it with C linkage, which its templates cannot have.
#endif

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>

#include "base/format.h"
#include "samebit/value.h"

namespace samebit {
namespace {

static_assert(std::endian::native == std::endian::little,
              "ONNX files and fingerprints are little-endian, and are read in place");

enum class Tag : std::uint8_t { kNone = 0, kTensor = 1, kSequence = 2, kMap = 3 };

class Hasher {
 public:
  Hasher() { XXH3_128bits_reset(&state_); }

  void add(const Value& value) {
    if (value.is_tensor()) {
      add(value.tensor());
    } else if (value.is_sequence()) {
      add_number(Tag::kSequence);
      add_number(value.sequence().size());
      for (const Value& item : value.sequence()) {
        add(item);
      }
    } else if (value.is_map()) {
      add_number(Tag::kMap);
      add(value.map().keys);
      add(value.map().values);
    } else {
      add_number(Tag::kNone);
    }
  }

  std::string digits() const {
    const XXH128_hash_t hash = XXH3_128bits_digest(&state_);
    return message("{:016x}{:016x}", hash.high64, hash.low64);
  }

 private:
  void add(const Tensor& tensor) {
    add_number(Tag::kTensor);
    add_number(tensor.type());
    add_number(tensor.rank());
    for (const std::int64_t dimension : tensor.shape()) {
      add_number(dimension);
    }
    if (tensor.type() != ElementType::kString) {
      XXH3_128bits_update(&state_, tensor.data(), tensor.byte_size());
      return;
    }
    for (const std::string& text : tensor.elements<std::string>()) {
      add_number(text.size());
      XXH3_128bits_update(&state_, text.data(), text.size());
    }
  }

  template <class Number>
  void add_number(Number number) {
    const auto word = static_cast<std::uint64_t>(number);
    XXH3_128bits_update(&state_, &word, sizeof(word));
  }

  XXH3_state_t state_{};
};

}  // namespace

std::string fingerprint(std::span<const Value> values) {
  Hasher hasher;
  for (const Value& value : values) {
    hasher.add(value);
  }
  return hasher.digits();
}

}  // namespace samebit
