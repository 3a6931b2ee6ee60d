#include "ops/core/list_attributes.h"

#include "base/memory.h"
#include "base/stoppable.h"
#include "numerics/cast.h"

namespace samebit::ops {
namespace {

template <class T>
Tensor read_plain_list(Setup& setup, std::string_view name) {
  const std::optional<std::vector<T>> list = setup.find<std::vector<T>>(name);
  return list ? Tensor::of({std::ssize(*list)}, *list) : Tensor();
}

Tensor read_list(Setup& setup, const ListName& list) {
  switch (list.type) {
    case ElementType::kInt64:
      return read_plain_list<std::int64_t>(setup, list.name);
    case ElementType::kFloat32:
      return read_plain_list<float>(setup, list.name);
    case ElementType::kString:
      return read_plain_list<std::string>(setup, list.name);
    default:
      const std::optional<Tensor> tensor = setup.find<Tensor>(list.name);
      return tensor ? aligned(*tensor).reshaped({tensor->size()}) : Tensor();
  }
}

}  // namespace

Tensor find_list(Setup& setup, std::initializer_list<ListName> names) {
  Tensor found;
  std::string_view found_name;
  for (const ListName& name : names) {
    Tensor list = read_list(setup, name);
    if (list.size() > 0 && found.size() > 0) {
      fail(ErrorCode::kInvalidModel, "attributes {} and {} exclude each other", quote(found_name),
           quote(name.name));
    }
    if (list.size() > 0 || found.type() == ElementType::kUndefined) {
      found = std::move(list);
      found_name = name.name;
    }
  }
  return found;
}

Tensor required_list(Setup& setup, std::initializer_list<ListName> names) {
  Tensor list = find_list(setup, names);
  if (list.type() == ElementType::kUndefined) {
    std::vector<std::string> quoted;
    for (const ListName& name : names) {
      quoted.push_back(quote(name.name));
    }
    fail(ErrorCode::kInvalidModel, "attribute {} is required", join(quoted, " or "));
  }
  return list;
}

std::vector<double> to_doubles(const Tensor& tensor) {
  auto values = stoppable_vector<double>(tensor.size());
  if (!values.empty()) {
    if (!kNumberTypes.contains(tensor.type())) {
      fail(ErrorCode::kInvalidModel, "a list is {}, but must hold numbers", tensor);
    }
    numerics::cast_elements(tensor.type(), tensor.data(), ElementType::kFloat64, values.data(),
                            tensor.size());
  }
  return values;
}

std::vector<double> reals(Setup& setup, std::string_view name) {
  return to_doubles(read_plain_list<float>(setup, name));
}

void expect_length(std::string_view name, std::size_t length, std::size_t expected) {
  if (length != expected) {
    fail(ErrorCode::kInvalidModel, "attribute {} has length {}, but needs {}", quote(name), length,
         expected);
  }
}

}  // namespace samebit::ops
