#include "diff/gap.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/format.h"
#include "base/memory.h"
#include "base/strides.h"
#include "formats/elements.h"

namespace samebit::diagnose {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr std::size_t kWorstKept = 5;

/// A tensor's numbers, read quickly if they are float32.
class Numbers {
 public:
  explicit Numbers(const Tensor& tensor)
      : tensor_(formats::split_complex(aligned(tensor))),
        floats_(tensor_.type() == ElementType::kFloat32 ? static_cast<const float*>(tensor_.data())
                                                        : nullptr) {}

  double operator[](std::int64_t index) const {
    return floats_ != nullptr ? floats_[index] : formats::number_at(tensor_, index);
  }
  const Tensor& tensor() const { return tensor_; }

 private:
  Tensor tensor_;
  const float* floats_;
};

struct Precision {
  double epsilon;
  double least_normal;
};

Precision precision_of(ElementType type) {
  switch (type) {
    case ElementType::kFloat64:
      return {0x1p-52, 0x1p-1022};
    case ElementType::kFloat32:
      return {0x1p-23, 0x1p-126};
    case ElementType::kFloat16:
      return {0x1p-10, 0x1p-14};
    case ElementType::kBFloat16:
      return {0x1p-7, 0x1p-126};
    default:
      return {0, 0};
  }
}

Gap measure_elements(const Numbers& ours, const Numbers& theirs, double least_unit) {
  const ElementType type = theirs.tensor().type();
  const bool is_text = type == ElementType::kString;
  const auto [epsilon, least_normal] = precision_of(type);
  const double unit =
      is_text ? 1 : std::max({typical_size(ours.tensor()), least_unit, least_normal});
  Gap gap = {.count = ours.tensor().size()};
  std::vector<std::pair<double, std::int64_t>> worst;
  for (std::int64_t index = 0; index < gap.count; ++index) {
    const double a = is_text ? 0 : ours[index];
    const double b = is_text ? 1 : theirs[index];
    if (epsilon == 0 ? same_element(ours.tensor(), theirs.tensor(), index)
                     : a == b || (std::isnan(a) && std::isnan(b))) {
      continue;
    }
    const bool is_finite = std::isfinite(a - b);
    const double distance =
        is_finite ? std::max(std::abs(a - b), epsilon == 0 ? 0x1p-60 : 0) : kEndless;
    const double relative =
        is_finite ? distance / std::max({std::abs(a), unit, 0x1p-1022}) : kEndless;
    ++gap.differing;
    gap.absolute = std::max(gap.absolute, distance);
    gap.relative = std::max(gap.relative, relative);
    gap.rms += distance * distance;
    if (worst.size() < kWorstKept || relative > worst.back().first) {
      worst.resize(std::min(worst.size(), kWorstKept - 1));
      worst.emplace(std::ranges::find_if(worst, [&](const auto& x) { return x.first < relative; }),
                    relative, index);
    }
  }
  gap.ulps = gap.differing == 0 ? 0 : (epsilon == 0 ? kEndless : gap.relative / epsilon);
  gap.rms = std::sqrt(gap.rms / static_cast<double>(gap.count));
  for (const auto& [relative, index] : worst) {
    gap.worst.push_back({formats::coordinates_of(index, ours.tensor().shape()),
                         formats::text_at(ours.tensor(), index),
                         formats::text_at(theirs.tensor(), index)});
  }
  return gap;
}

}  // namespace

bool same_element(const Tensor& a, const Tensor& b, std::int64_t index) {
  if (a.type() == ElementType::kString) {
    return a.elements<std::string>()[index] == b.elements<std::string>()[index];
  }
  return std::memcmp(advance(a.data(), a.type(), index), advance(b.data(), b.type(), index),
                     size_of(a.type())) == 0;
}

Gap measure_gap(const Value& ours, const Value& theirs, double least_unit) {
  if (!ours.is_tensor() || !theirs.is_tensor()) {
    return {};
  }
  const Tensor& a = ours.tensor();
  const Tensor& b = theirs.tensor();
  const bool is_precise = a.type() == ElementType::kFloat64 && precision_of(b.type()).epsilon > 0;
  if ((a.type() != b.type() && !is_precise) || a.shape() != b.shape()) {
    return {a.size(),
            a.size(),
            kEndless,
            kEndless,
            kEndless,
            kEndless,
            message("it is {} instead of {}", b, a)};
  }
  if (a.size() == 0 || have_same_bits(a, b)) {
    return {.count = a.size()};
  }
  return measure_elements(Numbers(a), Numbers(b), least_unit);
}

std::string to_string(const Gap& gap) {
  if (!gap.mismatch.empty() || gap.is_zero()) {
    return gap.is_zero() ? "it is the same" : gap.mismatch;
  }
  const std::string counts = message("{} of {} elements differ", gap.differing, gap.count);
  if (std::isinf(gap.absolute)) {
    return counts + ", with a NaN or an infinity on one side";
  }
  return message("{}, by up to {:.3g} (relative {:.2g}{})", counts, gap.absolute, gap.relative,
                 std::isinf(gap.ulps) ? "" : message(", {:.3g} ULP", gap.ulps));
}

bool have_same_bits(const Value& a, const Value& b) {
  if (!a.is_tensor() || !b.is_tensor()) {
    return false;
  }
  const Tensor& x = a.tensor();
  const Tensor& y = b.tensor();
  if (x.type() != y.type() || x.shape() != y.shape()) {
    return false;
  }
  return x.type() == ElementType::kString
             ? std::ranges::equal(x.elements<std::string>(), y.elements<std::string>())
             : x.size() == 0 || std::memcmp(x.data(), y.data(), x.byte_size()) == 0;
}

double typical_size(const Tensor& tensor) {
  constexpr double kHugeSize = 1e30;
  if (tensor.type() == ElementType::kString || tensor.size() == 0) {
    return 0;
  }
  const Numbers numbers(tensor);
  double squares = 0;
  double mask_squares = 0;
  for (std::int64_t index = 0; index < numbers.tensor().size(); ++index) {
    const double number = numbers[index];
    (number <= kHighestMask ? mask_squares : squares) +=
        std::abs(number) < kHugeSize ? number * number : 0;
  }
  // Very negative numbers are a mask only if they dwarf the others.
  squares += squares > 0 && mask_squares > 1e4 * squares ? 0 : mask_squares;
  return std::sqrt(squares / static_cast<double>(numbers.tensor().size()));
}

Ruler::Ruler(const Values& ours, const Values& theirs) {
  for (const auto& [name, value] : theirs) {
    if (const auto own = ours.find(name);
        own != ours.end() && own->second.is_tensor() && value.is_tensor()) {
      const double unit =
          std::max(typical_size(own->second.tensor()), typical_size(value.tensor()));
      theirs_[name] = value;
      units_[name] = unit == 0 ? 1 : unit;
      differing_ += measure_gap(own->second, value).differing;
    }
  }
}

double Ruler::between(const Values& first, const Values& second) const {
  double squares = 0;
  for (const auto& [name, unit] : units_) {
    if (!first.contains(name) || !second.contains(name)) {
      return kEndless;
    }
    const double error = measure_gap(first.at(name), second.at(name)).rms / unit;
    squares += error * error / static_cast<double>(units_.size());
  }
  return std::sqrt(squares);
}

double share_removed(double distance, double rest) {
  // Next to a NaN any number is small, so the rest is then measured against the tensors' size.
  return rest >= distance ? 0 : std::max(0.0, 1 - rest / (std::isinf(distance) ? 1 : distance));
}

Summary summarize_tensor(const Tensor& tensor) {
  const Value value = tensor;
  Summary summary = {to_string(tensor), fingerprint({&value, 1})};
  if (tensor.type() == ElementType::kString) {
    return summary;
  }
  const Numbers numbers(tensor);
  std::int64_t finite = 0;
  for (std::int64_t index = 0; index < numbers.tensor().size(); ++index) {
    const double number = numbers[index];
    summary.nans += std::isnan(number) ? 1 : 0;
    if (std::isfinite(number)) {
      summary.least = finite == 0 ? number : std::min(summary.least, number);
      summary.greatest = finite == 0 ? number : std::max(summary.greatest, number);
      summary.mean += (number - summary.mean) / static_cast<double>(++finite);
    }
  }
  return summary;
}

}  // namespace samebit::diagnose
