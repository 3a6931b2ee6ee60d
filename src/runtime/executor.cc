#include <algorithm>
#include <mutex>
#include <utility>

#include "base/memory.h"
#include "plan/binding.h"
#include "runtime/executable.h"

namespace samebit {
namespace {

/// Enough for a server's handful of batch sizes; a binding costs some kilobytes for each step.
constexpr std::size_t kCachedBindings = 16;

/// The memory of one run. It is kept for the next.
struct Workspace {
  std::shared_ptr<std::byte> arena;
  std::size_t arena_size = 0;
  std::vector<std::byte*> buffers;
  std::vector<Value> slots;
};

class Executor final : public Executable {
 public:
  explicit Executor(Program program)
      : program_(std::move(program)),
        graph_(*program_.graph),
        bodies_(program_.stages.size()),
        bindings_(program_.stages.size()) {
    for (std::size_t index = 0; index < program_.stages.size(); ++index) {
      for (Program& subprogram : program_.stages[index].subprograms) {
        bodies_[index].push_back(make_executor(std::move(subprogram)));
      }
    }
  }

  std::vector<Value> run(std::vector<Value> inputs, const Run& run) const override {
    Workspace workspace = take_workspace();
    std::vector<Value>& slots = workspace.slots;
    slots.resize(program_.slot_count);
    std::ranges::move(inputs, slots.begin());
    for (std::size_t index = 0; index < program_.stages.size(); ++index) {
      const Stage& stage = program_.stages[index];
      if (stage.is_interpreted) {
        interpret(index, slots, run);
      } else {
        launch(stage, *binding_for(index, slots, run.threads), workspace, run);
      }
      for (const std::size_t slot : stage.finished_slots) {
        slots[slot] = Value();
      }
    }
    std::vector<Value> outputs = std::move(inputs);  // Reuses the allocation.
    outputs.clear();
    for (const Port& port : program_.outputs) {
      const Value& constant = program_.constants[port.value];
      outputs.push_back(constant.is_none() ? slots[port.slot] : constant);
    }
    slots.clear();
    const std::scoped_lock lock(mutex_);
    idle_workspaces_.push_back(std::move(workspace));
    return outputs;
  }

 private:
  Workspace take_workspace() const {
    const std::scoped_lock lock(mutex_);
    if (idle_workspaces_.empty()) {
      return {};
    }
    Workspace workspace = std::move(idle_workspaces_.back());
    idle_workspaces_.pop_back();
    return workspace;
  }

  std::shared_ptr<const Binding> binding_for(std::size_t index, std::span<const Value> slots,
                                             ThreadPool& threads) const {
    const Stage& stage = program_.stages[index];
    auto& recent = bindings_[index];
    std::unique_lock lock(mutex_);
    const auto found = std::ranges::find_if(
        recent, [&](const auto& binding) { return binding->fits(stage, slots); });
    if (found != recent.end()) {
      std::rotate(recent.begin(), found, found + 1);
      return recent.front();
    }
    lock.unlock();
    auto binding = std::make_shared<const Binding>(bind_stage(program_, stage, slots, threads));
    lock.lock();
    if (recent.size() == kCachedBindings) {
      recent.pop_back();
    }
    recent.insert(recent.begin(), binding);
    return binding;
  }

  void allocate(const Stage& stage, const Binding& binding, Workspace& workspace) const {
    try {
      if (workspace.arena_size < binding.arena_size) {
        workspace.arena.reset();
        workspace.arena = allocate_bytes(binding.arena_size);
        workspace.arena_size = binding.arena_size;
      }
      for (std::size_t index = 0; index < stage.outputs.size(); ++index) {
        const Port& port = stage.outputs[index];
        workspace.slots[port.slot] =
            Tensor(graph_.values[port.value].type.element, binding.output_shapes[index]);
      }
    } catch (const Error& error) {
      if (binding.largest_value == kNoValue) {
        throw;
      }
      fail(error.code(), "{}; the largest tensor is {}, of shape {}, {}", error.what(),
           quote(graph_.values[binding.largest_value].name), binding.largest_shape,
           describe_origin(graph_, binding.largest_value));
    }
  }

  void launch(const Stage& stage, const Binding& binding, Workspace& workspace,
              const Run& run) const {
    allocate(stage, binding, workspace);
    workspace.buffers.clear();
    for (const Binding::Buffer& buffer : binding.buffers) {
      workspace.buffers.push_back(
          static_cast<std::byte*>(start_of(buffer, stage, binding, workspace)));
    }
    const Frame frame{workspace.buffers, run.threads};
    for (const Binding::Launch& next : binding.launches) {
      run.step([&] { next.kernel(frame); },
               [&] {
                 ProfileEntry entry = describe_step(graph_, next.nodes, next.name);
                 entry.flops = next.flops;
                 return entry;
               });
    }
  }

  static void* start_of(const Binding::Buffer& buffer, const Stage& stage, const Binding& binding,
                        Workspace& workspace) {
    switch (buffer.home) {
      case Binding::Buffer::Home::kInput:
        return workspace.slots[stage.inputs[buffer.place].slot].tensor().data();
      case Binding::Buffer::Home::kOutput:
        return workspace.slots[stage.outputs[buffer.place].slot].tensor().data();
      case Binding::Buffer::Home::kConstant:
        return const_cast<void*>(binding.constants[buffer.place].data());
      case Binding::Buffer::Home::kArena:
        break;
    }
    return workspace.arena.get() + buffer.place;
  }

  void interpret(std::size_t index, std::vector<Value>& slots, const Run& run) const {
    const Stage& stage = program_.stages[index];
    const NodeId id = stage.steps[0].nodes[0];
    const Node& node = graph_.nodes[id];
    const auto in_slot = [&](ValueId value) -> const Value* {
      const auto port = std::ranges::find(stage.inputs, value, &Port::value);
      return port == stage.inputs.end() ? nullptr : &slots[port->slot];
    };
    std::vector<const Value*> operands;
    operands.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) {
      const Value* value = in_slot(input);
      operands.push_back(value != nullptr || input == kNoValue ? value
                                                               : &program_.constants[input]);
    }
    const auto captures_of = [&](std::size_t body) {
      std::vector<Value> captures;
      for (const ValueId capture : stage.given_captures[body]) {
        captures.push_back(*in_slot(capture));
      }
      return captures;
    };
    std::vector<Value> results =
        interpret_node(graph_, id, operands, bodies_[index], captures_of, run);
    for (const Port& port : stage.outputs) {
      slots[port.slot] =
          std::move(results[std::ranges::find(node.outputs, port.value) - node.outputs.begin()]);
    }
  }

  Program program_;
  const LoweredGraph& graph_;
  /// For each stage, its subprograms.
  std::vector<std::vector<std::unique_ptr<Executable>>> bodies_;

  mutable std::mutex mutex_;
  /// For each stage, the most recently used first.
  mutable std::vector<std::vector<std::shared_ptr<const Binding>>> bindings_;
  mutable std::vector<Workspace> idle_workspaces_;
};

}  // namespace

std::unique_ptr<Executable> make_executor(Program program) {
  return std::make_unique<Executor>(std::move(program));
}

}  // namespace samebit
