// Float32 elementwise nodes of which only the last is read from outside. They are a step of their
// own, or the tail of a heavier one's kernel.
#pragma once

#include <map>
#include <vector>

#include "cuda/claimer.h"
#include "fuse/program.h"

namespace samebit::cuda {

class Chain {
 public:
  /// See cpu::follow_links().
  Chain(const Claimer& claimer, std::vector<NodeId>& nodes, std::vector<cpu::Link> links = {});

  /// What a heavy kernel computes: a value, dense in some order, a run of elements at a time.
  struct Result {
    ValueId value;
    Order order;
    Index run;
  };

  /// Fills in `call.tail`, emits the kernel, and then those for the links that did not fit it.
  template <class Arguments>
  void emit(Binder& binder, const Result& result, Call<Arguments>& call, const char* name,
            Entry<Arguments> entry, Index threads, double flops = 0) const {
    const std::size_t end = end_of_pass(binder, 0, binder.shape(result.value), true);
    bind_tail(binder, 0, end, result, call, call.tail);
    call.emit(binder, name, entry, threads, flops);
    bind_links(binder, end);
  }

  /// Emits the kernels for the links from `first` on.
  void bind_links(Binder& binder, std::size_t first) const;

 private:
  /// The end of the longest run of links from `first` on that have this shape, and of whose results
  /// later links read only the last. With `has_head`, the result before them counts as one.
  std::size_t end_of_pass(Binder& binder, std::size_t first, const Shape& shape,
                          bool has_head) const;
  /// `head.value` is kNoValue unless a heavy kernel gives the result before the first link.
  void bind_tail(Binder& binder, std::size_t first, std::size_t end, const Result& head,
                 Pointers& call, Tail& tail) const;
  Operand read(Binder& binder, const cpu::Link::Operand& operand, const Shape& shape) const;

  std::vector<cpu::Link> links_;
  /// The links' own vectors.
  std::map<const void*, Memory> vectors_;
};

/// Gives map_floats an output of `size` elements, in rows of `columns`.
void cover(MapArguments& arguments, Index size, Index columns);

}  // namespace samebit::cuda
