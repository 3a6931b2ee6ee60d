#include "diff/causes/inputs.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/format.h"
#include "base/memory.h"
#include "base/strides.h"
#include "base/type_set.h"
#include "numerics/cast.h"

namespace samebit::diagnose {
namespace {

/// With more inputs of one type than this, only two at a time change places.
constexpr std::size_t kMostPermutedInputs = 4;

/// A brightness from 0 to 1 is given to the model as (brightness - mean) / deviation.
struct Scaling {
  const char* name;
  std::array<double, 3> mean;
  std::array<double, 3> deviation;
};

constexpr double kOneLevel = 1.0 / 255;
constexpr auto kScalings = std::to_array<Scaling>({
    {"from 0 to 1", {0, 0, 0}, {1, 1, 1}},
    {"from 0 to 255", {0, 0, 0}, {kOneLevel, kOneLevel, kOneLevel}},
    {"from -1 to 1", {0.5, 0.5, 0.5}, {0.5, 0.5, 0.5}},
    {"by ImageNet's mean and deviation", {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}},
    {"by CLIP's mean and deviation",
     {0.48145466, 0.4578275, 0.40821073},
     {0.26862954, 0.26130258, 0.27577711}},
    {"from 0 to 255 less ImageNet's mean",
     {123.68 / 255, 116.779 / 255, 103.939 / 255},
     {kOneLevel, kOneLevel, kOneLevel}},
});

class Image {
 public:
  explicit Image(const Tensor& tensor)
      : type_(tensor.type()), pixels_(numerics::cast(aligned(tensor), ElementType::kFloat64)) {
    for (const std::size_t axis : {tensor.rank() - 3, tensor.rank() - 1}) {
      if (colour_step_ == 0 && tensor.shape()[axis] == 3) {
        colour_step_ = row_major_strides(tensor.shape())[axis];
      }
    }
  }

  bool has_colours() const { return colour_step_ != 0; }

  /// Whether it may be an image in that scaling: none too dark or too bright, and not all one grey.
  bool may_be(const Scaling& scaling) const {
    double darkest = 1;
    double brightest = 0;
    for (std::int64_t index = 0; index < pixels_.size(); ++index) {
      darkest = std::min(darkest, brightness(index, scaling));
      brightest = std::max(brightest, brightness(index, scaling));
    }
    return darkest > -0.02 && brightest < 1.02 && brightest - darkest > 0.05;
  }

  /// Red and blue may change places before the new scaling, as when a decoder gives blue first.
  Tensor rescaled(const Scaling& from, const Scaling& to, bool swaps) const {
    Tensor result(ElementType::kFloat64, pixels_.shape());
    for (std::int64_t index = 0; double& pixel : result.elements<double>()) {
      const std::int64_t colour = colour_at(index);
      const std::int64_t source = swaps ? index + (2 - 2 * colour) * colour_step_ : index;
      pixel = (brightness(source, from) - to.mean.at(colour)) / to.deviation.at(colour);
      ++index;
    }
    return numerics::cast(result, type_);
  }

 private:
  std::int64_t colour_at(std::int64_t index) const {
    return has_colours() ? index / colour_step_ % 3 : 0;
  }
  double brightness(std::int64_t index, const Scaling& scaling) const {
    const std::int64_t colour = colour_at(index);
    return pixels_.elements<double>()[index] * scaling.deviation.at(colour) +
           scaling.mean.at(colour);
  }

  ElementType type_;
  Tensor pixels_;
  std::int64_t colour_step_ = 0;
};

void add_image_mistakes(const std::string& name, const Tensor& tensor,
                        std::vector<InputMistake>& mistakes) {
  const Image image(tensor);
  const auto add = [&](const Scaling& from, const Scaling& to, bool swaps) {
    const std::string scaled = message("is scaled {}, not {}", to.name, from.name);
    const std::string swapped = "has red and blue swapped";
    mistakes.push_back(
        {name,
         message("its input {} {}", quote(name),
                 &from == &to ? swapped : (swaps ? swapped + " and " + scaled : scaled)),
         [=, &from, &to] { return Values{{name, image.rescaled(from, to, swaps)}}; }});
  };
  const Scaling& plain = kScalings[0];
  if (image.has_colours()) {
    add(plain, plain, true);
  }
  if (!kFloatTypes.contains(tensor.type())) {
    return;
  }
  std::vector<const Scaling*> possible;
  for (const Scaling& scaling : kScalings) {
    if (image.may_be(scaling)) {
      possible.push_back(&scaling);
    }
  }
  for (const Scaling* from : possible.empty() ? std::vector{&plain, &kScalings[1]} : possible) {
    for (const Scaling& to : kScalings) {
      const bool is_grey = to.mean[0] == to.mean[2];
      if (&to != from && (is_grey || image.has_colours())) {
        add(*from, to, false);
      }
      if (image.has_colours() && (&to != from || !is_grey)) {
        add(*from, to, true);
      }
    }
  }
}

void add_order_mistakes(const std::vector<NamedValue>& inputs,
                        std::vector<InputMistake>& mistakes) {
  const auto add = [&](const std::vector<std::size_t>& order) {
    Values changed;
    std::vector<std::string> moves;
    std::string first;
    for (std::size_t place = 0; place < order.size(); ++place) {
      if (const NamedValue& given = inputs[order[place]]; order[place] != place) {
        first = changed.empty() ? inputs[place].name : first;
        changed[inputs[place].name] = given.value;
        moves.push_back(
            message("{} gets the data of {}", quote(inputs[place].name), quote(given.name)));
      }
    }
    mistakes.push_back(
        {first, "the inputs are swapped: " + join(moves), [changed] { return changed; }});
  };
  std::vector<std::size_t> usual(inputs.size());
  std::iota(usual.begin(), usual.end(), 0);
  for (std::size_t second = 1; second < inputs.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      std::vector<std::size_t> order = usual;
      std::swap(order[first], order[second]);
      add(order);
    }
  }
  for (std::vector<std::size_t> order = usual;
       inputs.size() <= kMostPermutedInputs && std::ranges::next_permutation(order).found;) {
    if (std::ranges::count_if(usual, [&](std::size_t x) { return order[x] != x; }) > 2) {
      add(order);
    }
  }
}

}  // namespace

std::vector<InputMistake> input_mistakes(const std::vector<NamedValue>& inputs) {
  constexpr TypeSet kImageTypes = kFloatTypes | TypeSet{ElementType::kUInt8};
  std::vector<InputMistake> mistakes;
  for (int code = 1; code < kElementTypeCount; ++code) {
    std::vector<NamedValue> alike;
    std::ranges::copy_if(inputs, std::back_inserter(alike), [&](const NamedValue& input) {
      return input.value.is_tensor() &&
             input.value.tensor().type() == static_cast<ElementType>(code);
    });
    add_order_mistakes(alike, mistakes);
  }
  for (const auto& [name, value] : inputs) {
    if (value.is_tensor() && value.tensor().rank() >= 3 &&
        kImageTypes.contains(value.tensor().type())) {
      add_image_mistakes(name, value.tensor(), mistakes);
    }
  }
  return mistakes;
}

}  // namespace samebit::diagnose
