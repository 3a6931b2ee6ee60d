# Builds src/cpu/kernels once for each CPU target.
