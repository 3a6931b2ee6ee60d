#!/usr/bin/env bash
# All that needs a real GPU: a build, selftest, compute-sanitizer, and timings beside PyTorch.
# It needs no network if `make deps` has filled build/deps, or SAMEBIT_DEPS_DIR names a copy of that.
# The machine must have nvcc, compute-sanitizer, CMake, Ninja, and a Python with torch, timm,
# transformers and onnx. Arguments go to bench/gpu.py.
set -euo pipefail
cd "$(dirname "$0")/.."

for program in nvcc compute-sanitizer cmake ninja; do
  command -v "$program" >/dev/null || { echo "bench/gpu.sh needs $program on PATH" >&2; exit 2; }
done
python=${PYTHON:-python3}
"$python" -c 'import onnx, timm, torch, transformers'  # Fails now, not after the build.
if [[ -d build/deps ]]; then
  export SAMEBIT_DEPS_DIR=${SAMEBIT_DEPS_DIR:-$PWD/build/deps}
fi

stage() { printf '\n== %s, after %d s\n' "$1" "$SECONDS"; }

stage build
cmake -G Ninja -B build/gpu --log-level=NOTICE
cmake --build build/gpu --target samebit_cli | tail -n 20
samebit=build/gpu/samebit
digit=(run examples/digits/model.onnx --input image=examples/digits/seven.npy --backend cuda)

stage selftest
"$samebit" "${digit[@]}"  # Without a GPU this fails, and selftest would only leave it out.
"$samebit" selftest

stage timings
"$python" bench/gpu.py "$samebit" build/gpu/models "$@"

stage compute-sanitizer
compute-sanitizer --error-exitcode 1 --tool memcheck "$samebit" selftest
for tool in racecheck synccheck initcheck; do
  compute-sanitizer --error-exitcode 1 --tool "$tool" "$samebit" "${digit[@]}"
done
# Only a large product takes the large tile.
compute-sanitizer --error-exitcode 1 --tool memcheck "$samebit" run build/gpu/models/product.onnx \
  --random --backend cuda
stage finished
