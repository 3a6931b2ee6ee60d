// Reads attributes that hold lists, for operators that keep a whole trained model in attributes
// and offer each list under several names, one for each element type.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "ops/core/setup.h"

namespace samebit::ops {

struct ListName {
  std::string_view name;
  /// kInt64, kFloat32 or kString for a plain list, and kUndefined for a tensor of any type.
  ElementType type = ElementType::kUndefined;
};

/// Whichever of these attributes the node has, as an aligned tensor of rank one, or else Tensor().
/// An empty list counts only if no other has elements. Throws if two have elements.
Tensor find_list(Setup& setup, std::initializer_list<ListName> names);

/// As find_list(), but throws if the node has none of them.
Tensor required_list(Setup& setup, std::initializer_list<ListName> names);

/// The elements of a tensor of real numbers; none for Tensor().
std::vector<double> to_doubles(const Tensor& tensor);

/// An attribute of floats. Empty if absent.
std::vector<double> reals(Setup& setup, std::string_view name);

void expect_length(std::string_view name, std::size_t length, std::size_t expected);

}  // namespace samebit::ops
