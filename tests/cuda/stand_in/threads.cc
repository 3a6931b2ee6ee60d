#include "threads.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <span>
#include <vector>

// Saves the registers that a call preserves, leaves the stack pointer in `*from`, and goes on
// where `to` was saved. swapcontext would make a system call each time.
extern "C" void stand_in_switch(void** from, void* to);

#if defined(__x86_64__)
constexpr std::size_t kSavedWords = 8;  // With the return address, and one that aligns the stack.
constexpr std::size_t kReturnWord = 6;
asm(R"(.pushsection .text
stand_in_switch:
  .irp register, rbx, rbp, r12, r13, r14, r15
  push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbp, rbx
  pop %\register
  .endr
  ret
.popsection)");
#elif defined(__aarch64__)
constexpr std::size_t kSavedWords = 20;
constexpr std::size_t kReturnWord = 11;
asm(R"(.pushsection .text
.macro preserved operation
  \operation x19, x20, [sp, 0]
  \operation x21, x22, [sp, 16]
  \operation x23, x24, [sp, 32]
  \operation x25, x26, [sp, 48]
  \operation x27, x28, [sp, 64]
  \operation x29, x30, [sp, 80]
  \operation d8, d9, [sp, 96]
  \operation d10, d11, [sp, 112]
  \operation d12, d13, [sp, 128]
  \operation d14, d15, [sp, 144]
.endm
.balign 4
stand_in_switch:
  sub sp, sp, 160
  preserved stp
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  preserved ldp
  add sp, sp, 160
  ret
.popsection)");
#endif

namespace stand_in {

ThreadView current;

namespace {

constexpr unsigned kWarpSize = 32;
constexpr unsigned kMostThreads = 256;
/// Not a power of two, which would put the tops of all stacks in one set of the cache.
constexpr std::size_t kStackWords = 16'384 + 40;

enum class State : std::uint8_t { kReady, kWaitsForWarp, kWaitsForBlock, kDone };

struct Thread {
  void* stack;
  State state;
  std::uint32_t given;
  std::uint32_t taken;
  unsigned distance;
};

Thread threads[kMostThreads];
alignas(16) void* stacks[kMostThreads][kStackWords];
void* scheduler;
const std::function<void()>* body;
bool is_reversed;

unsigned in_turn(unsigned index, unsigned count) {
  return is_reversed ? count - 1 - index : index;
}

void suspend(State state) {
  Thread& thread = threads[current.thread.x];
  thread.state = state;
  stand_in_switch(&thread.stack, scheduler);
}

void start_thread() {
  (*body)();
  suspend(State::kDone);
}

/// Until each of its threads is done or waits for the block.
void run_warp(unsigned first) {
  const std::span warp(threads + first, kWarpSize);
  while (true) {
    for (unsigned turn = 0; turn < kWarpSize; ++turn) {
      current.thread.x = first + in_turn(turn, kWarpSize);
      stand_in_switch(&scheduler, threads[current.thread.x].stack);
    }
    const auto waiting = std::ranges::count(warp, State::kWaitsForWarp, &Thread::state);
    if (waiting == 0) {
      return;
    }
    if (waiting != kWarpSize) {
      reject("only part of a warp has come to a shuffle");
    }
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      warp[lane].taken = warp[lane ^ warp[lane].distance].given;
    }
  }
}

void run_block(unsigned size) {
  for (unsigned index = 0; index < size; ++index) {
    void** frame = stacks[index] + kStackWords - kSavedWords;
    std::fill_n(frame, kSavedWords, nullptr);
    frame[kReturnWord] = reinterpret_cast<void*>(start_thread);
    threads[index] = {frame, State::kReady};
  }
  for (std::size_t done = 0; done < size;) {
    for (unsigned turn = 0; turn < size / kWarpSize; ++turn) {
      run_warp(in_turn(turn, size / kWarpSize) * kWarpSize);
    }
    done = std::ranges::count(std::span(threads, size), State::kDone, &Thread::state);
    if (done != 0 && done != size) {
      reject("only part of a block has come to a barrier");
    }
  }
}

}  // namespace

void reject(std::string_view mistake) {
  std::fprintf(stderr, "the stand-in for the GPU: %.*s\n", static_cast<int>(mistake.size()),
               mistake.data());
  std::abort();
}

void* host_pointer(std::uint64_t device_address) {
  if (device_address >> 54U != 1) {
    reject("an address is not the device's");
  }
  return reinterpret_cast<void*>(device_address - kDeviceBit);  // NOLINT(*-int-to-ptr)
}

void run_grid(unsigned blocks, unsigned thread_count, std::size_t shared_bytes,
              const std::function<void()>& kernel) {
  if (thread_count > kMostThreads || thread_count % kWarpSize != 0) {
    reject("it runs only blocks of up to eight whole warps");
  }
  body = &kernel;
  is_reversed = !is_reversed;
  std::vector<unsigned char> shared;
  for (unsigned turn = 0; turn < blocks; ++turn) {
    shared.assign(shared_bytes, 0xFF);
    current = {{0}, {in_turn(turn, blocks)}, shared.data()};
    run_block(thread_count);
  }
}

void wait_for_block() {
  suspend(State::kWaitsForBlock);
}

std::uint32_t exchange_in_warp(std::uint32_t word, unsigned distance) {
  Thread& thread = threads[current.thread.x];
  thread.given = word;
  thread.distance = distance;
  suspend(State::kWaitsForWarp);
  return thread.taken;
}

}  // namespace stand_in
