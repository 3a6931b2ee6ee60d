#include "cuda/chain.h"

#include <algorithm>
#include <array>
#include <utility>

#include "cpu/elementwise/chain.h"

namespace samebit::cuda {
namespace {

using cpu::Elementwise;
using cpu::Link;

/// No node is spelled with more links.
constexpr std::size_t kMostLinksOfNode = 10;

static_assert(Tail::kMostSaved >= cpu::kMostOpenResults);

/// The others work in float64, and take a long way for rare arguments.
bool has_kernel(Elementwise operation) {
  using enum Elementwise;
  return std::ranges::count(std::array{kPow, kLog, kLog1p, kSin, kCos}, operation) == 0;
}

class ChainStep final : public GpuStep {
 public:
  ChainStep(const Claimer& claimer, std::vector<NodeId>& nodes, std::vector<Link> links)
      : GpuStep(claimer, nodes[0]), chain_(claimer, nodes, std::move(links)) {}

 private:
  void bind_on_gpu(Binder& binder) const override { chain_.bind_links(binder, 0); }

  Chain chain_;
};

}  // namespace

Chain::Chain(const Claimer& claimer, std::vector<NodeId>& nodes, std::vector<Link> links)
    : links_(cpu::follow_links(claimer, nodes, std::move(links),
                               Tail::kMostInstructions - kMostLinksOfNode, has_kernel)) {
  for (const Link& link : links_) {
    for (const auto& numbers : {link.first.numbers, link.second.numbers}) {
      if (numbers) {
        vectors_[numbers.get()] =
            claimer.gpu().upload(numbers->data(), numbers->size() * sizeof(float));
      }
    }
  }
}

std::size_t Chain::end_of_pass(Binder& binder, std::size_t first, const Shape& shape,
                               bool has_head) const {
  auto end = static_cast<Index>(first);
  while (end < std::ssize(links_) && binder.shape(links_[end].output) == shape) {
    ++end;
  }
  const Index earliest = static_cast<Index>(first) - (has_head ? 1 : 0);
  for (Index source = earliest; source + 1 < end; ++source) {
    if (cpu::is_read(links_, source, end)) {
      --end;
      source = earliest - 1;
    }
  }
  return end;
}

Operand Chain::read(Binder& binder, const Link::Operand& operand, const Shape& shape) const {
  if (!operand.is_by_channel) {
    return read_under(binder, ElementType::kFloat32, operand.value, shape);
  }
  return {ElementType::kFloat32,
          operand.numbers ? binder.resident(vectors_.at(operand.numbers.get()))
                          : binder.read_row_major(operand.value),
          cpu::strides_under(binder, operand, shape)};
}

void Chain::bind_tail(Binder& binder, std::size_t first, std::size_t end, const Result& head,
                      Pointers& call, Tail& tail) const {
  const ValueId output = end == first ? head.value : links_[end - 1].output;
  const Shape shape = binder.shape(output);
  const std::span<const Link> links = std::span(links_).subspan(first, end - first);
  const Index earliest = head.value == kNoValue ? 0 : -1;
  std::vector<Operand> tensors;
  // For each place, the link whose result is saved in it.
  std::array<std::optional<Index>, Tail::kMostSaved> holders;
  const auto place_of = [&](std::optional<Index> link) {
    return static_cast<std::uint8_t>(std::ranges::find(holders, link) - holders.begin());
  };
  for (Index index = 0; index < std::ssize(links); ++index) {
    const auto source_of = [&](const Link::Operand& operand) -> Source {
      if (operand.is_number()) {
        return {Source::kNumber, 0, operand.number};
      }
      if (const Index source = index - operand.links_back; source < index && source >= earliest) {
        return {source + 1 == index ? Source::kLastResult : Source::kSavedResult, place_of(source)};
      }
      tensors.push_back(read(binder, operand, shape));
      return {Source::kTensor, static_cast<std::uint8_t>(tensors.size() - 1)};
    };
    Instruction& instruction = tail.instructions[tail.length++];
    instruction = {links[index].operation, -1, source_of(links[index].first),
                   source_of(links[index].second)};
    for (std::optional<Index>& holder : holders) {
      if (holder && !cpu::is_read(links, *holder, index + 1)) {
        holder.reset();
      }
    }
    if (index > earliest && cpu::is_read(links, index - 1, index + 1)) {
      instruction.save_place = static_cast<std::int8_t>(place_of(std::nullopt));
      holders.at(instruction.save_place) = index - 1;
    }
  }
  tail.space = merge(binder, shape, head.order, tensors, head.run);
  for (std::size_t index = 0; index < tensors.size(); ++index) {
    point(call, tail.tensors[index], tensors[index]);
  }
  call.point(tail.output, binder.write(output, cpu::strides_in_order(shape, head.order)));
}

void Chain::bind_links(Binder& binder, std::size_t first) const {
  while (first < links_.size()) {
    const Link& link = links_[first];
    const Shape shape = binder.shape(link.output);
    const std::size_t end = end_of_pass(binder, first, shape, false);
    Order order = row_major_order(shape.rank());
    for (const Link::Operand* operand : {&link.second, &link.first}) {
      if (operand->value != kNoValue && binder.shape(operand->value) == shape) {
        order = order_of(binder, operand->value);
      }
    }
    Call<MapArguments> call;
    bind_tail(binder, first, end, {kNoValue, order, 1}, call, call.tail);
    cover(call, shape.element_count(), call.tail.space.lengths[0].value);
    call.emit(binder, "elementwise", entry::map_floats, call.quads);
    first = end;
  }
}

void cover(MapArguments& arguments, Index size, Index columns) {
  arguments.size = narrow(size);
  arguments.columns = narrow(columns);
  arguments.quads_in_row = divisor(divide_rounding_up<Index>(columns, kQuad));
  arguments.quads = narrow(size / columns * arguments.quads_in_row.value);
}

std::optional<Claim> claim_chain(Claimer& claimer, NodeId id) {
  std::vector<Link> links = cpu::links_of(claimer, id);
  if (links.empty() || !std::ranges::all_of(links, has_kernel, &Link::operation)) {
    return std::nullopt;
  }
  Claim claim{{id}};
  claim.step = std::make_unique<ChainStep>(claimer, claim.nodes, std::move(links));
  return claim;
}

}  // namespace samebit::cuda
