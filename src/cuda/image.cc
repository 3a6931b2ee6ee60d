// Embeds the kernels as nvcc has compiled them, under the name that gpu.cc declares.
asm(".pushsection .rodata\n"
    ".balign 16\n"
    ".globl samebit_cuda_image\n"
    ".hidden samebit_cuda_image\n"
    "samebit_cuda_image:\n"
    ".incbin \"" SAMEBIT_IMAGE
    "\"\n"
    ".popsection");
