"""Gives the speed of decoding as a share of the memory's bandwidth."""

import ctypes
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx

import console
import engines
import samebit

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "models"))

from zoo import llama

SIZES = {
    "135M": llama.SMOLLM2_135M,
    "1B": llama.Size(
        layers=22, heads=32, key_heads=4, head_size=64, inner_width=5632, vocabulary=32000
    ),
}
LENGTH = 128
READ_BYTES = 512 << 20
TURNS, STEPS = 5, 6


def compile_reader(folder: Path) -> Callable[[int], int]:
    """The function that it returns reads READ_BYTES from an address."""
    source, library = Path(__file__).with_name("read_peak.cc"), folder / "read_peak.so"
    flags = ["-O2", "-shared", "-fPIC"]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", library], check=True)
    read = ctypes.CDLL(str(library)).read_memory
    return lambda address: int(read(ctypes.c_void_p(address), ctypes.c_int64(READ_BYTES)))


def bytes_of_a_token(model: Path, size: llama.Size) -> int:
    """The products' weights and scales, and the keys and values."""
    graph = onnx.load(model).graph
    read = {name for node in graph.node if node.op_type == "MatMulNBits" for name in node.input}
    weights = sum(len(tensor.raw_data) for tensor in graph.initializer if tensor.name in read)
    return weights + 2 * size.layers * size.key_heads * LENGTH * size.head_size * 4


def decoder(model: Path, size: llama.Size, threads: int) -> Callable[[], None]:
    """The function that it returns decodes token number LENGTH, with its caches in place."""
    session = samebit.InferenceSession(model, threads=threads)
    binding = session.io_binding()
    binding.bind_output(session.get_outputs()[0].name)
    for past, present in zip(size.caches("past"), size.caches("present"), strict=True):
        shape = 1, size.key_heads, llama.POSITIONS, size.head_size
        cache = samebit.OrtValue.ortvalue_from_numpy(np.ones(shape, np.float32))
        binding.bind_ortvalue_input(past, cache)
        binding.bind_ortvalue_output(present, cache)
    for name, array in llama.step_inputs(np.array([1]), LENGTH - 1).items():
        binding.bind_cpu_input(name, array)
    return lambda: session.run_with_iobinding(binding)


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def print_table(names: list[str], threads: int, read: Callable[[int], int]) -> None:
    headings = ["Weights", "Tokens, 1/s", "Decoding, GB/s", "Memory, GB/s", "Share"]
    table = console.Table(console.threads_text(threads), headings, names)
    arrays = [np.ones(READ_BYTES, np.uint8) for _ in range(threads)]
    addresses = [array.ctypes.data for array in arrays]
    with ThreadPoolExecutor(threads) as pool:
        for name in names:
            model = llama.path(SIZES[name], accuracy_level=4)
            step = decoder(model, SIZES[name], threads)
            reads, steps = [], []
            for _ in range(TURNS):
                reads.append(seconds_of(lambda: list(pool.map(read, addresses))))
                steps += [seconds_of(step) for _ in range(STEPS)][1:]
            rate = 1 / statistics.median(steps)
            used = rate * bytes_of_a_token(model, SIZES[name]) / 1e9
            peak = threads * READ_BYTES / statistics.median(reads) / 1e9
            table.row(name, rate, used, peak, used / peak)


def main() -> None:
    options = console.parser(__doc__, SIZES).parse_args()
    console.print_machine([engines.SAMEBIT])
    with tempfile.TemporaryDirectory() as folder:
        read = compile_reader(Path(folder))
        for threads in options.threads:
            print_table(console.chosen(SIZES, options.only), threads, read)


if __name__ == "__main__":
    main()
