#include "formats/model/supplies.h"

#include <string_view>
#include <unordered_set>
#include <utility>

namespace samebit::formats {

void Supplies::add_initializer(const std::string& name, Tensor tensor, bool is_required) {
  if (!initializers_.try_emplace(name, Initializer{std::move(tensor), is_required}).second) {
    fail(ErrorCode::kInvalidArgument, "the initializer {} has been added already", quote(name));
  }
}

void Supplies::add_file(const std::filesystem::path& location, SharedBytes contents) {
  if (!files_.insert({location.lexically_normal(), std::move(contents)}).second) {
    fail(ErrorCode::kInvalidArgument, "the file {} has been added already",
         quote(location.string()));
  }
}

std::optional<Tensor> Supplies::find_initializer(const std::string& name, ElementType type,
                                                 const Shape& shape) const {
  const auto entry = initializers_.find(name);
  if (entry == initializers_.end()) {
    return std::nullopt;
  }
  const Tensor& given = entry->second.tensor;
  if (given.type() != type || given.shape() != shape) {
    fail(ErrorCode::kInvalidArgument, "it is {}{}, but the initializer that was added for it is {}",
         type, shape, given);
  }
  return given;
}

const SharedBytes* Supplies::find_file(const std::filesystem::path& location) const {
  const auto entry = files_.find(location.lexically_normal());
  return entry == files_.end() ? nullptr : &entry->second;
}

void Supplies::expect_used_by(const Graph& graph) const {
  if (initializers_.empty()) {
    return;
  }
  std::unordered_set<std::string_view> names;
  for (const GraphValue& value : graph.values) {
    if (value.constant) {
      names.insert(value.name);
    }
  }
  for (const auto& [name, initializer] : initializers_) {
    if (initializer.is_required && !names.contains(name)) {
      fail(ErrorCode::kInvalidArgument, "it has no initializer {} for the one that was added",
           quote(name));
    }
  }
}

}  // namespace samebit::formats
