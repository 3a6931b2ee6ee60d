#include "plan/binding.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <memory_resource>
#include <optional>
#include <unordered_map>
#include <utility>

#include "plan/arena.h"
#include "plan/definition_step.h"
#include "plan/evaluate.h"

namespace samebit {
namespace {

using Home = Binding::Buffer::Home;

class StageBinder final : public Binder {
 public:
  StageBinder(const Program& program, const Stage& stage, ThreadPool& threads)
      : program_(program), graph_(*program.graph), stage_(stage), threads_(threads) {}

  Binding bind(Operands inputs) && {
    states_.reserve(inputs.size() + 2 * stage_.steps.size());
    binding_.signature.reserve(inputs.size());
    for (const Port& port : stage_.inputs) {
      const Tensor& input = inputs[binding_.signature.size()]->tensor();
      const Address address = add_buffer(Home::kInput, binding_.signature.size());
      binding_.signature.push_back(port.is_shape_argument
                                       ? input.clone()
                                       : Tensor::borrow(input.type(), input.shape(), nullptr));
      define(port.value, binding_.signature.back());
      place(port.value, address, row_major_strides(input.shape()));
    }
    for (const PlannedStep& step : stage_.steps) {
      nodes_ = step.nodes;
      bind_step(step);
    }
    for (const Port& port : stage_.outputs) {
      export_value(port.value);
    }
    place_in_arena();
    if (binding_.largest_value != kNoValue) {
      binding_.largest_shape = shape(binding_.largest_value);
    }
    return std::move(binding_);
  }

  const Shape& shape(ValueId value) override { return state_of(value).value->tensor().shape(); }

  const Tensor* argument(ValueId value) override {
    return value == kNoValue ? nullptr : &state_of(value).value->tensor();
  }

  const Strides& strides(ValueId value) override { return placements_of(value).front().strides; }

  int thread_count() override { return threads_.size(); }

  Address read(ValueId value) override {
    return for_next_kernel(placements_of(value).front().address);
  }

  Address read(ValueId value, const Strides& strides) override {
    if (const std::optional<Address> address = find_placement(value, strides)) {
      return for_next_kernel(*address);
    }
    const Address copy = add_arena_buffer(byte_size(value));
    emit_copy(value, copy, strides);
    placements_of(value).push_back({copy, strides});
    return for_next_kernel(copy);
  }

  Address write(ValueId value, const Strides& strides) override {
    const Address address = add_arena_buffer(byte_size(value));
    place(value, address, strides);
    return for_next_kernel(address);
  }

  Address scratch(std::size_t bytes) override { return for_next_kernel(add_arena_buffer(bytes)); }

  void emit(const char* name, double flops, Kernel kernel) override {
    for (const Address address : pending_) {
      mark_used(address);
    }
    pending_.clear();
    binding_.launches.push_back({std::move(kernel), nodes_, name, flops});
  }

 private:
  struct Placement {
    Address address;
    Strides strides;
  };

  struct State {
    /// Has elements only if they are known now.
    const Value* value;
    /// Where it was written, then its copies in other layouts. Empty for a known value that no
    /// kernel reads, and for an empty one.
    std::pmr::vector<Placement> placements;
  };

  /// A value that the stage has not defined is a constant.
  State& state_of(ValueId value) {
    if (const auto entry = states_.find(value); entry != states_.end()) {
      return entry->second;
    }
    State state{&program_.constants[value], std::pmr::vector<Placement>(&memory_)};
    return states_.emplace(value, std::move(state)).first->second;
  }

  void define(ValueId value, Value content) {
    state_of(value).value = &defined_.emplace_back(std::move(content));
  }

  void place(ValueId value, Address address, const Strides& strides) {
    std::pmr::vector<Placement>& placements = state_of(value).placements;
    placements.clear();
    placements.push_back({address, strides});
  }

  std::size_t byte_size(ValueId value) { return state_of(value).value->tensor().byte_size(); }

  std::pmr::vector<Placement>& placements_of(ValueId value) {
    State& state = state_of(value);
    if (state.placements.empty()) {
      const Address address = add_buffer(Home::kConstant, binding_.constants.size());
      binding_.constants.push_back(state.value->tensor());
      state.placements.push_back({address, row_major_strides(shape(value))});
    }
    return state.placements;
  }

  std::optional<Address> find_placement(ValueId value, const Strides& strides) {
    for (const Placement& placement : placements_of(value)) {
      if (same_layout(shape(value), placement.strides, strides)) {
        return placement.address;
      }
    }
    return std::nullopt;
  }

  Address add_buffer(Home home, std::size_t place) {
    binding_.buffers.push_back({home, place});
    lifetimes_.push_back({0, binding_.launches.size(), binding_.launches.size()});
    return {static_cast<std::int32_t>(binding_.buffers.size() - 1), 0};
  }

  Address add_arena_buffer(std::size_t size) {
    const Address address = add_buffer(Home::kArena, 0);
    lifetimes_.back().size = size;
    return address;
  }

  Address for_next_kernel(Address address) {
    pending_.push_back(address);
    return address;
  }

  void mark_used(Address address) { lifetimes_[address.buffer].last = binding_.launches.size(); }

  /// Comes before the kernel that is being prepared, and leaves that one's addresses pending.
  void emit_copy(ValueId value, Address target, const Strides& target_strides) {
    const Placement source = placements_of(value).front();
    mark_used(source.address);
    const auto copy = [=, type = graph_.values[value].type.element,
                       extent = shape(value)](const Frame& frame) {
      copy_strided(type, extent, frame.at<std::byte>(source.address), source.strides,
                   frame.at<std::byte>(target), target_strides, frame.threads);
    };
    binding_.launches.push_back({copy, nodes_, "copy", 0});
  }

  Operands operands_of(NodeId id) {
    operands_.clear();
    for (const ValueId input : graph_.nodes[id].inputs) {
      operands_.push_back(input == kNoValue ? nullptr : state_of(input).value);
    }
    return operands_;
  }

  void bind_step(const PlannedStep& step) {
    const NodeId last = step.nodes.back();
    const std::vector<ValueId>& outputs = graph_.nodes[last].outputs;
    if (step.is_shape_arithmetic) {
      work_out(last);
      return;
    }
    for (const NodeId id : step.nodes) {
      infer(id);
    }
    if (std::ranges::all_of(
            outputs, [&](ValueId value) { return value == kNoValue || byte_size(value) == 0; })) {
      return;
    }
    if (step.step) {
      step.step->bind(*this);
    } else if (step.view != nullptr) {
      bind_view(last, *step.view, ops::Shapes(operands_, shapes_));
    } else {
      bind_definition(graph_, last, shapes_, *this);
    }
  }

  void work_out(NodeId id) {
    const std::vector<ValueId>& outputs = graph_.nodes[id].outputs;
    shapes_.assign(outputs.size(), Shape());
    results_.assign(outputs.size(), Value());
    LeafEnvironment environment(threads_);
    evaluate_with_shapes(graph_, id, operands_of(id), results_, shapes_, environment);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (outputs[index] != kNoValue) {
        define(outputs[index], std::move(results_[index]));
      }
    }
  }

  void infer(NodeId id) {
    const std::vector<ValueId>& outputs = graph_.nodes[id].outputs;
    shapes_.assign(outputs.size(), Shape());
    infer_shapes(graph_, id, operands_of(id), shapes_);
    for (std::size_t index = 0; index < outputs.size(); ++index) {
      if (outputs[index] == kNoValue) {
        continue;
      }
      Tensor output =
          Tensor::borrow(graph_.values[outputs[index]].type.element, shapes_[index], nullptr);
      if (output.size() >= largest_size_) {
        largest_size_ = output.size();
        binding_.largest_value = outputs[index];
      }
      define(outputs[index], std::move(output));
    }
  }

  void bind_view(NodeId id, const ops::ViewOperator& op, const ops::Shapes& shapes) {
    const Node& node = graph_.nodes[id];
    const ValueId input = node.inputs[0];
    const auto element_size = static_cast<std::int64_t>(size_of(graph_.values[input].type.element));
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] == kNoValue || byte_size(node.outputs[index]) == 0) {
        continue;
      }
      Address address = read(input);
      std::optional<View> view = op.view(shapes, index, strides(input));
      if (!view) {
        address = read_row_major(input);
        view = op.view(shapes, index, row_major_strides(shape(input)));
      }
      address.offset += view.value().offset * element_size;
      place(node.outputs[index], address, view.value().strides);
    }
    pending_.clear();
  }

  /// A value that fills an arena buffer in row-major order is written straight to the output.
  void export_value(ValueId value) {
    const std::size_t index = binding_.output_shapes.size();
    const Strides row_major = row_major_strides(shape(value));
    binding_.output_shapes.push_back(shape(value));
    const std::optional<Address> address = find_placement(value, row_major);
    if (address && binding_.buffers[address->buffer].home == Home::kArena && address->offset == 0 &&
        lifetimes_[address->buffer].size == byte_size(value)) {
      binding_.buffers[address->buffer] = {Home::kOutput, index};
      lifetimes_[address->buffer].size = 0;
    } else if (byte_size(value) > 0) {
      nodes_ = std::span(&graph_.values[value].producer, 1);
      emit_copy(value, add_buffer(Home::kOutput, index), row_major);
    }
  }

  void place_in_arena() {
    std::vector<Lifetime> in_arena;
    for (std::size_t index = 0; index < lifetimes_.size(); ++index) {
      if (binding_.buffers[index].home == Home::kArena) {
        in_arena.push_back(lifetimes_[index]);
      }
    }
    const ArenaLayout layout = lay_out_arena(in_arena);
    auto offset = layout.offsets.begin();
    for (Binding::Buffer& buffer : binding_.buffers) {
      if (buffer.home == Home::kArena) {
        buffer.place = *offset++;
      }
    }
    binding_.arena_size = layout.size;
  }

  const Program& program_;
  const LoweredGraph& graph_;
  const Stage& stage_;
  ThreadPool& threads_;
  Binding binding_;
  /// Serves the many small blocks that last until the stage is bound.
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<ValueId, State> states_{&memory_};
  std::pmr::deque<Value> defined_{&memory_};
  std::int64_t largest_size_ = 0;
  /// One for each of the binding's buffers.
  std::vector<Lifetime> lifetimes_;
  /// The addresses that the next kernel will use.
  std::vector<Address> pending_;
  // Those of the node that was last inferred or worked out.
  std::vector<const Value*> operands_;
  std::vector<Shape> shapes_;
  std::vector<Value> results_;
  std::span<const NodeId> nodes_;
};

}  // namespace

bool Binding::fits(const Stage& stage, Operands inputs) const {
  for (std::size_t index = 0; index < signature.size(); ++index) {
    const Tensor& input = inputs[index]->tensor();
    if (input.shape() != signature[index].shape()) {
      return false;
    }
    if (stage.inputs[index].is_shape_argument && input.size() > 0 &&
        std::memcmp(input.data(), signature[index].data(), input.byte_size()) != 0) {
      return false;
    }
  }
  return true;
}

Binding bind_stage(const Program& program, const Stage& stage, Operands inputs,
                   ThreadPool& threads) {
  return StageBinder(program, stage, threads).bind(inputs);
}

}  // namespace samebit
