#include "plan/constants.h"

#include <utility>

#include "base/memory.h"

namespace samebit {

const Tensor& Constant::tensor() {
  if (!is_dropped_) {
    return tensor_;
  }
  if (const std::shared_ptr<const Tensor> held = elements_.lock()) {
    tensor_ = Tensor::borrow(held->type(), held->shape(), held->data(), held);
  } else {
    Tensor original(tensor_.type(), tensor_.shape());
    recovery_(original);
    hold(std::move(original));
  }
  is_dropped_ = false;
  return tensor_;
}

const Tensor& Constant::aligned_tensor() {
  if (Tensor copy = aligned(tensor()); copy.data() != tensor_.data()) {
    hold(std::move(copy));
  }
  return tensor_;
}

void Constant::allow_dropping(Recovery recovery) {
  if (!recovery_) {
    hold(tensor_);
    recovery_ = std::move(recovery);
  }
}

void Constant::drop() {
  if (recovery_) {
    tensor_ = outline_of(tensor_);
    is_dropped_ = true;
  }
}

void Constant::hold(Tensor tensor) {
  const auto held = std::make_shared<const Tensor>(std::move(tensor));
  tensor_ = Tensor::borrow(held->type(), held->shape(), held->data(), held);
  elements_ = held;
}

void SharedConstants::take_weights(LoweredGraph& graph) {
  const auto take = [&](const GraphValue& value, const Tensor& tensor) {
    add(value, std::make_shared<Constant>(tensor));
    weights_.insert(&value);
    return outline_of(tensor);
  };
  for (GraphValue& value : graph.values) {
    if (value.constant) {
      value.constant = take(value, *value.constant);
    }
  }
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    Node& node = graph.nodes[id];
    Operation& operation = graph.operations[id];
    const Tensor* tensor =
        node.op_type == "Constant" ? node.attributes.view<Tensor>("value") : nullptr;
    if (tensor != nullptr && node.output(0) != kNoValue) {
      node.attributes.set("value", take(graph.values[node.outputs[0]], *tensor));
      operation.op = nullptr;  // Folding finds its result here, and so never runs it.
    }
    for (const LoweredSubgraph& subgraph : operation.subgraphs) {
      take_weights(*subgraph.body);
    }
    // The attributes hold the subgraphs as the model gave them, with all their weights.
    for (const auto& [name, body] : node.attributes.subgraphs()) {
      node.attributes.erase(name);
    }
  }
}

std::shared_ptr<Constant> SharedConstants::find(const GraphValue& value) const {
  const auto found = constants_.find(&value);
  return found == constants_.end() ? nullptr : found->second;
}

void SharedConstants::add(const GraphValue& value, std::shared_ptr<Constant> constant) {
  constants_[&value] = std::move(constant);
}

void SharedConstants::drop_all() {
  for (const auto& [value, constant] : constants_) {
    constant->drop();
  }
}

Tensor outline_of(const Tensor& tensor) {
  return Tensor::borrow(tensor.type(), tensor.shape(), nullptr);
}

}  // namespace samebit
