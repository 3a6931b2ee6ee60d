#include "plan/binding.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <memory_resource>
#include <optional>
#include <utility>

#include "base/limits.h"
#include "plan/aliasing.h"
#include "plan/definition_step.h"
#include "plan/device.h"
#include "plan/outlines.h"

namespace samebit {
namespace {

using Home = Binding::Buffer::Home;

/// The offset of a view's lowest element, and the elements from there to its highest.
std::pair<std::int64_t, std::int64_t> reach_of(const Shape& shape, const Strides& strides) {
  if (shape.element_count() == 0) {
    return {0, 0};
  }
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    (strides[axis] < 0 ? lowest : highest) += (shape[axis] - 1) * strides[axis];
  }
  return {lowest, highest - lowest + 1};
}

class StageBinder final : public Binder {
 public:
  StageBinder(const Plan& plan, const Stage& stage, BindingTables& tables, ThreadTeam& threads)
      : plan_(plan),
        graph_(*plan.graph),
        stage_(stage),
        threads_(threads),
        outlines_(plan, tables.outlines, memory_, threads),
        first_placements_(tables.placements) {
    first_placements_.resize(graph_.values.size(), kNowhere);
  }

  Binding bind(Operands inputs) && {
    binding_.signature.reserve(inputs.size());
    binding_.lengths.resize(inputs.size());
    for (std::size_t index = 0; index < inputs.size(); ++index) {
      import_value(stage_.inputs[index], inputs[index]->tensor());
    }
    std::span<const Application> rest = stage_.applications;
    for (const PlannedStep& step : stage_.steps) {
      nodes_ = step.nodes;
      for (const Application& application : rest.first(nodes_.size())) {
        outlines_.apply(application, step.is_shape_arithmetic);
        narrow_lengths(application);
      }
      step_ = &step;
      later_applications_ = rest.subspan(nodes_.size());
      bind_step(step, rest[nodes_.size() - 1]);
      rest = later_applications_;
    }
    processor_ = Processor::kHost;
    for (const Port& port : stage_.outputs) {
      export_value(port.value);
    }
    place_buffers(binding_, lifetimes_, updates_);
    binding_.largest_value = outlines_.largest_value();
    if (binding_.largest_value != kNoValue) {
      binding_.largest_shape = shape(binding_.largest_value);
    }
    for (const Placement& placement : placements_) {
      first_placements_[placement.value] = kNowhere;
    }
    return std::move(binding_);
  }

  const Shape& shape(ValueId value) override { return outlines_.of(value).tensor().shape(); }

  bool look_ahead(NodeId node) override {
    if (std::ranges::find(later_applications_, node, &Application::node) ==
        later_applications_.end()) {
      return false;
    }
    const Application* next = later_applications_.data();
    for (const PlannedStep* step = step_ + 1;; ++step) {
      for (const NodeId id : step->nodes) {
        outlines_.apply(*next++, step->is_shape_arithmetic);
        if (id == node) {
          return true;
        }
      }
    }
  }

  const Tensor* argument(ValueId value) override {
    if (value == kNoValue) {
      return nullptr;
    }
    const Value& constant = plan_.constants[value];
    return &(constant.is_none() ? outlines_.of(value) : constant).tensor();
  }

  const Strides& strides(ValueId value) override { return placement_of(value).strides; }

  int thread_count() override { return threads_.size(); }

  ValueId unreshaped(ValueId value) override {
    const auto found = postponed_reshapes_.find(value);
    return found == postponed_reshapes_.end() ? kNoValue : found->second;
  }

  void move_to(Processor processor) override { processor_ = processor; }

  Address read(ValueId value) override {
    const Placement& original = placement_of(value);
    return for_next_kernel(processor_of(original.address) == processor_
                               ? original.address
                               : provide(value, original.strides, processor_));
  }

  Address read(ValueId value, const Strides& strides) override {
    return for_next_kernel(provide(value, strides, processor_));
  }

  Address write(ValueId value, const Strides& strides) override {
    const Address address = add_arena_buffer(byte_size(value), processor_);
    place(value, address, strides);
    return for_next_kernel(address);
  }

  void allow_in_place(Address output, Address input) override {
    add_update(output, input, /*is_cache=*/false);
  }

  void allow_cache_in_place(Address output, Address input) override {
    add_update(output, input, /*is_cache=*/true);
  }

  Address scratch(std::uint64_t bytes) override {
    if (bytes > PTRDIFF_MAX) {
      fail(ErrorCode::kOutOfMemory, "{} bytes of working memory do not fit in the address space",
           bytes);
    }
    return for_next_kernel(add_arena_buffer(bytes, processor_));
  }

  Address resident(std::shared_ptr<std::byte> memory) override {
    binding_.residents.push_back(std::move(memory));
    return add_buffer(Home::kResident, binding_.residents.size() - 1);
  }

  void use_again(Address address) override { for_next_kernel(address); }

  void emit(const char* name, double flops, Kernel kernel) override {
    for (const Address address : pending_) {
      mark_used(address);
    }
    pending_.clear();
    binding_.launches.push_back({std::move(kernel), nodes_, name, flops, processor_});
  }

 private:
  static constexpr std::int32_t kNowhere = -1;

  /// Where a value lies, and in which layout. Its first placement is where it was written; `next`
  /// leads on to its copies in other layouts or on the other processor.
  struct Placement {
    ValueId value;
    std::int32_t next;
    Address address;
    Strides strides;
  };

  std::size_t byte_size(ValueId value) const { return outlines_.of(value).tensor().byte_size(); }

  void add_update(Address output, Address input, bool is_cache) {
    // The kernel must not read the same memory as another operand too.
    if (input.offset == 0 && std::ranges::count(pending_, input.buffer, &Address::buffer) == 1) {
      updates_.push_back({.launch = binding_.launches.size(),
                          .source = static_cast<std::size_t>(input.buffer),
                          .target = static_cast<std::size_t>(output.buffer),
                          .size = lifetimes_[output.buffer].size,
                          .is_cache = is_cache});
    }
  }

  void narrow_lengths(const Application& application) {
    const Operation& operation = graph_.operations[application.node];
    if (!operation.traits.length_argument) {
      return;
    }
    const ValueId length = application.inputs[*operation.traits.length_argument];
    const auto port = std::ranges::find(stage_.inputs, length, &Port::value);
    if (port != stage_.inputs.end()) {
      const ops::Lengths own =
          operation.op->lengths_alike(ops::Shapes(outlines_.operands(application), {}));
      ops::Lengths& all = binding_.lengths[port - stage_.inputs.begin()];
      all = {std::max(all.lowest, own.lowest), std::min(all.highest, own.highest)};
    }
  }

  std::int32_t add_placement(Placement placement) {
    placements_.push_back(std::move(placement));
    return static_cast<std::int32_t>(placements_.size() - 1);
  }

  void place(ValueId value, Address address, Strides strides) {
    first_placements_[value] = add_placement({value, kNowhere, address, std::move(strides)});
  }

  /// The first placement. A value that has none yet is a reshape that was put off, or else is
  /// constant, shape arithmetic or empty.
  Placement& placement_of(ValueId value) {
    if (first_placements_[value] != kNowhere) {
      return placements_[first_placements_[value]];
    }
    if (const auto postponed = postponed_reshapes_.extract(value)) {
      const ValueId source = postponed.mapped();
      place(value, provide(source, row_major_strides(shape(source)), Processor::kHost),
            row_major_strides(shape(value)));
    } else {
      place(value, add_buffer(Home::kConstant, binding_.constants.size()),
            row_major_strides(shape(value)));
      binding_.constants.push_back(*argument(value));
    }
    return placements_[first_placements_[value]];
  }

  Processor processor_of(Address address) const {
    return binding_.buffers[address.buffer].home >= Home::kDeviceArena ? Processor::kDevice
                                                                       : Processor::kHost;
  }

  std::optional<Address> find_placement(ValueId value, const Strides& strides,
                                        Processor processor) {
    const Placement* placement = &placement_of(value);
    while (!same_layout(shape(value), placement->strides, strides) ||
           processor_of(placement->address) != processor) {
      if (placement->next == kNowhere) {
        return std::nullopt;
      }
      placement = &placements_[placement->next];
    }
    return placement->address;
  }

  /// Finds or makes a copy in this layout on this processor. In a transfer, the device changes
  /// layouts.
  Address provide(ValueId value, const Strides& strides, Processor processor) {
    if (const std::optional<Address> address = find_placement(value, strides, processor)) {
      return *address;
    }
    Placement& original = placement_of(value);
    const Processor home = processor_of(original.address);
    const bool crosses =
        processor != home &&
        (processor == Processor::kHost || same_layout(shape(value), original.strides, strides));
    Address address;
    if (crosses) {
      address = emit_transfer(value, provide(value, strides, home), strides);
    } else {
      const Address source = provide(value, original.strides, processor);
      address = add_arena_buffer(byte_size(value), processor);
      emit_copy(value, source, address, strides);
    }
    original.next = add_placement({value, original.next, address, strides});
    return address;
  }

  Address add_buffer(Home home, std::size_t place) {
    binding_.buffers.push_back({home, place});
    lifetimes_.push_back({0, binding_.launches.size(), binding_.launches.size()});
    return {static_cast<std::int32_t>(binding_.buffers.size() - 1), 0};
  }

  Address add_arena_buffer(std::size_t size, Processor processor) {
    const Address address =
        add_buffer(processor == Processor::kHost ? Home::kArena : Home::kDeviceArena, 0);
    lifetimes_.back().size = size;
    return address;
  }

  Address for_next_kernel(Address address) {
    pending_.push_back(address);
    return address;
  }

  void mark_used(Address address) { lifetimes_[address.buffer].last = binding_.launches.size(); }

  // Copies and transfers run before the kernel being prepared, and leave its addresses pending.

  /// `source` has the strides with which the value was written.
  void emit_copy(ValueId value, Address source, Address target, const Strides& target_strides) {
    mark_used(source);
    const ElementType type = graph_.values[value].type.element;
    if (processor_of(source) == Processor::kDevice) {
      binding_.launches.push_back(
          {plan_.device->copy(type, shape(value), source, strides(value), target, target_strides),
           nodes_, "copy", 0, Processor::kDevice});
      return;
    }
    const auto copy = [=, extent = shape(value),
                       source_strides = strides(value)](const Frame& frame) {
      // See Binding::OutputUse::copied_input.
      if (frame.at<std::byte>(source) != frame.at<std::byte>(target)) {
        copy_strided(type, extent, frame.at<std::byte>(source), source_strides,
                     frame.at<std::byte>(target), target_strides, frame.threads);
      }
    };
    binding_.launches.push_back({copy, nodes_, "copy", 0});
  }

  /// Takes all the bytes from the value's lowest element to its highest to the other processor.
  Address emit_transfer(ValueId value, Address source, const Strides& strides) {
    if (const Binding::Buffer buffer = binding_.buffers[source.buffer];
        buffer.home == Home::kConstant) {
      return {resident(plan_.device->copy_of(binding_.constants[buffer.place])).buffer,
              source.offset};
    }
    const auto width = static_cast<std::int64_t>(size_of(graph_.values[value].type.element));
    const auto [first, count] = reach_of(shape(value), strides);
    const auto size = static_cast<std::size_t>(count * width);
    const bool uploads = processor_of(source) == Processor::kHost;
    const Address target = add_arena_buffer(size, uploads ? Processor::kDevice : Processor::kHost);
    source.offset += first * width;
    mark_used(source);
    const auto transfer = [=](const Frame& frame) {
      (frame.queue->*(uploads ? &Queue::upload : &Queue::download))(
          frame.at<std::byte>(source), frame.at<std::byte>(target), size);
    };
    binding_.launches.push_back({transfer, nodes_, uploads ? "upload" : "download", 0});
    return {target.buffer, -first * width};
  }

  void import_value(const Port& port, const Tensor& input) {
    place(port.value, add_buffer(Home::kInput, binding_.signature.size()),
          row_major_strides(input.shape()));
    binding_.signature.push_back(port.is_shape_argument
                                     ? input.clone()
                                     : Tensor::borrow(input.type(), input.shape(), nullptr));
    outlines_.set(port.value, binding_.signature.back(), port.is_shape_argument);
  }

  bool is_empty(ValueId value) const { return value == kNoValue || byte_size(value) == 0; }

  /// Fails early: a step may build tables as large as its result before the arena is allocated.
  void expect_room_for(ValueId value) {
    if (!is_empty(value) && byte_size(value) > limit(Limit::kMemory)) {
      fail(ErrorCode::kOutOfMemory, "cannot allocate {}, of shape {}, {}: it is past {}",
           quote(graph_.values[value].name), shape(value), describe_origin(graph_, value),
           to_string(Limit::kMemory));
    }
  }

  void bind_step(const PlannedStep& step, const Application& last) {
    if (step.is_shape_arithmetic ||
        std::ranges::all_of(last.outputs, [&](ValueId value) { return is_empty(value); })) {
      return;
    }
    processor_ = Processor::kHost;
    if (step.step) {
      std::ranges::for_each(last.outputs, [&](ValueId value) { expect_room_for(value); });
      step.step->bind(*this);
    } else if (step.view != nullptr) {
      bind_view(last, *step.view);
    } else {
      bind_definition(graph_, last.node, outlines_.output_shapes(last), *this);
    }
  }

  void bind_view(const Application& node, const ops::ViewOperator& op) {
    const std::span<Shape> output_shapes = outlines_.output_shapes(node);
    const ops::Shapes shapes(outlines_.operands(node), output_shapes);
    const ValueId input = node.inputs[0];
    processor_ = processor_of(placement_of(input).address);
    const auto element_size =
        static_cast<std::int64_t>(size_of(outlines_.of(input).tensor().type()));
    for (std::size_t index = 0; index < node.outputs.size(); ++index) {
      if (is_empty(node.outputs[index])) {
        continue;
      }
      Address address = read(input);
      std::optional<View> view = op.view(shapes, index, strides(input));
      if (!view && processor_ == Processor::kHost && std::ranges::count(strides(input), 0) > 0 &&
          dynamic_cast<const ops::ReshapingOperator*>(&op) != nullptr) {
        postponed_reshapes_.emplace(node.outputs[index], input);
        continue;
      }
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
    binding_.output_uses.emplace_back();
    nodes_ = std::span(&graph_.values[value].producer, 1);
    const bool downloads = processor_of(placement_of(value).address) == Processor::kDevice;
    const std::optional<Address> address = downloads
                                               ? provide(value, row_major, Processor::kHost)
                                               : find_placement(value, row_major, Processor::kHost);
    if (address && binding_.buffers[address->buffer].home == Home::kArena && address->offset == 0 &&
        lifetimes_[address->buffer].size == byte_size(value)) {
      binding_.buffers[address->buffer] = {Home::kOutput, index};
      lifetimes_[address->buffer].size = 0;
    } else if (byte_size(value) > 0) {
      emit_copy(value, placement_of(value).address, add_buffer(Home::kOutput, index), row_major);
      binding_.output_uses.back().copied_input = input_with_elements_of(value);
    }
  }

  /// The input of which the value is a view that keeps all elements in their order, if any.
  std::optional<std::size_t> input_with_elements_of(ValueId value) {
    const Placement& placement = placement_of(value);
    const Binding::Buffer& buffer = binding_.buffers[placement.address.buffer];
    if (buffer.home != Home::kInput ||
        !same_layout(shape(value), placement.strides, row_major_strides(shape(value)))) {
      return std::nullopt;
    }
    const Tensor& input = binding_.signature[buffer.place];
    const bool is_whole =
        input.type() == graph_.values[value].type.element && input.byte_size() == byte_size(value);
    return is_whole ? std::optional(buffer.place) : std::nullopt;
  }

  const Plan& plan_;
  const LoweredGraph& graph_;
  const Stage& stage_;
  ThreadTeam& threads_;
  Binding binding_;
  /// Serves the many small blocks that last until the stage is bound.
  std::pmr::monotonic_buffer_resource memory_;
  Outlines outlines_;
  std::pmr::deque<Placement> placements_{&memory_};
  /// For each value, the index of its first placement in placements_, or kNowhere.
  std::vector<std::int32_t>& first_placements_;
  /// One for each of the binding's buffers.
  std::vector<Lifetime> lifetimes_;
  std::vector<InPlaceUpdate> updates_;
  /// The source of each.
  std::pmr::map<ValueId, ValueId> postponed_reshapes_{&memory_};
  /// The addresses that the next kernel will use.
  std::vector<Address> pending_;
  /// The step that is being bound, and the applications of all those after it.
  const PlannedStep* step_ = nullptr;
  std::span<const Application> later_applications_;
  std::span<const NodeId> nodes_;
  Processor processor_ = Processor::kHost;
};

}  // namespace

bool Binding::fits(const Stage& stage, Operands inputs) const {
  for (std::size_t index = 0; index < signature.size(); ++index) {
    const Tensor& input = inputs[index]->tensor();
    if (input.shape() != signature[index].shape()) {
      return false;
    }
    if (stage.inputs[index].is_only_a_length) {
      const std::int64_t length = input.elements<std::int32_t>()[0];
      if (length < lengths[index].lowest || length > lengths[index].highest) {
        return false;
      }
    } else if (stage.inputs[index].is_shape_argument && input.size() > 0 &&
               std::memcmp(input.data(), signature[index].data(), input.byte_size()) != 0) {
      return false;
    }
  }
  return true;
}

Binding bind_stage(const Plan& plan, const Stage& stage, Operands inputs, BindingTables& tables,
                   ThreadTeam& threads) {
  return StageBinder(plan, stage, tables, threads).bind(inputs);
}

}  // namespace samebit
