// Runs an elementwise program on the GPU, as a step of its own or as a heavy kernel's tail. The
// program is encoded as a Tail in the kernel's arguments, which kernels/tail.cu interprets.
#pragma once

#include <map>
#include <vector>

#include "cuda/step.h"
#include "fuse/program.h"

namespace samebit::cuda {

class Chain {
 public:
  /// Makes the tail of the last of `nodes`, and appends the elementwise nodes that it takes.
  Chain(const Claimer& claimer, Gpu& gpu, std::vector<NodeId>& nodes);
  Chain(Gpu& gpu, Program program);

  /// A heavy kernel's result, dense in `order`. No quad that it stores crosses a multiple of `run`.
  struct Result {
    ValueId value;
    Order order;
    Index run;
  };

  /// Fills in `call.tail` and emits the kernel, then others for instructions that did not fit.
  template <class Arguments>
  void emit(Binder& binder, const Result& result, Call<Arguments>& call, const char* name,
            Entry<Arguments> entry, Index threads, double flops = 0) const {
    const std::size_t end = end_of_pass(binder, program_, 0, binder.shape(result.value), true);
    bind_tail(binder, 0, end, result, call, call.tail);
    call.emit(binder, name, entry, threads, flops);
    bind_rest(binder, end);
  }

  /// Emits the kernels for the instructions from `first` on.
  void bind_rest(Binder& binder, std::size_t first) const;

 private:
  /// `head.value` is kNoValue unless a heavy kernel gives the result before the first instruction.
  void bind_tail(Binder& binder, std::size_t first, std::size_t end, const Result& head,
                 Pointers& call, Tail& tail) const;
  Operand read(Binder& binder, const Instruction::Operand& operand, const Shape& shape) const;

  Program program_;
  /// The GPU's copy of each Instruction::Operand::numbers, by its address on the host.
  std::map<const void*, Memory> vectors_;
};

/// Gives map_floats an output of `size` elements, in rows of `columns`.
void cover(MapArguments& arguments, Index size, Index columns);

}  // namespace samebit::cuda
