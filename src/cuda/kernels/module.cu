// The one file that nvcc is given: an entry point for each kernel.
#include "cuda/kernels/image.cu"
#include "cuda/kernels/movement.cu"
#include "cuda/kernels/numbers.cu"
#include "cuda/kernels/product.cu"
#include "cuda/kernels/rows.cu"

// Two blocks to a multiprocessor leave a thread 128 registers, which the large tile just fits.
#define SAMEBIT_ENTRY(name, Arguments)                                          \
  extern "C" __global__ void __launch_bounds__(samebit::cuda::kBlockThreads, 2) \
      samebit_##name(const __grid_constant__ samebit::cuda::Arguments given) {  \
    samebit::cuda::name(given);                                                 \
  }
SAMEBIT_CUDA_KERNELS(SAMEBIT_ENTRY)
