"""Times MatMul on BERT-base's shapes, in turn with a loop that does nothing but FMAs.

A share of the peak is the median over the rounds. The times include the call from Python.
"""

import ctypes
import os
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from onnx import helper, numpy_helper

import console
import engines
from engines import ORT, SAMEBIT
from one_node import declare, save_graph
from timing import Schedule, time_in_turn
from workload import Workload

ENGINES = (SAMEBIT, ORT)
PEAK = "peak"
PEAK_STEPS = 2_000_000
SCHEDULE = Schedule(rounds=25, seconds=1)
WIDTH = 768
LAYERS = 4
# The rows, and the width between a layer's two products.
SHAPES = {
    f"{rows} x {WIDTH} to {inner} and back": (rows, inner)
    for rows in (128, 256, 512)
    for inner in (WIDTH, 4 * WIDTH)
}


def layers(rows: int, inner: int, path: Path) -> Workload:
    """Each product has weights of its own, as in a model, and keeps the size of the numbers."""
    random = np.random.default_rng(0)
    nodes, weights = [], []
    for index, shape in enumerate([(WIDTH, inner), (inner, WIDTH)] * LAYERS):
        matrix = random.standard_normal(shape, np.float32) / shape[0] ** 0.5
        weights.append(numpy_helper.from_array(matrix, f"w{index}"))
        nodes.append(helper.make_node("MatMul", [f"x{index}", f"w{index}"], [f"x{index + 1}"]))
    x = random.standard_normal((rows, WIDTH), np.float32)
    ends = [declare("x0", x)], [declare(f"x{len(nodes)}", x)]
    save_graph(helper.make_graph(nodes, "layers", *ends, weights), path)
    return Workload(path, [{"x0": x}])


def compile_peak_loop(folder: Path) -> Callable[[], float]:
    """The function that it returns gives the operations that it did."""
    source, library = Path(__file__).with_name("fma_peak.cc"), folder / "fma_peak.so"
    flags = ["-O3", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", library], check=True)
    chains = ctypes.CDLL(str(library)).run_fma_chains
    chains.restype = ctypes.c_double
    return lambda: float(chains(ctypes.c_int64(PEAK_STEPS), ctypes.byref(ctypes.c_float(0.5))))


def print_table(names: list[str], threads: int, loop: Callable[[], float], folder: Path) -> None:
    headings = ["Products", "Peak, GFLOP/s"]
    headings += [f"{engine}, % of peak" for engine in ENGINES]
    table = console.Table(console.threads_text(threads), headings, names)
    peak_flops = threads * loop()
    with ThreadPoolExecutor(threads) as pool:
        for name in names:
            rows, inner = SHAPES[name]
            workload = layers(rows, inner, folder / f"{name}.onnx")
            runs = {engine: engines.loader(engine)(workload, threads) for engine in ENGINES}
            runs[PEAK] = lambda _: list(pool.map(lambda _: loop(), range(threads)))
            for run in runs.values():
                workload.play(run)
            timings = time_in_turn(runs, workload, threads, SCHEDULE)
            work = 4 * LAYERS * rows * WIDTH * inner / peak_flops
            shares = (
                statistics.median(
                    100 * work * peak / own
                    for peak, own in zip(timings[PEAK].rounds, timings[engine].rounds, strict=True)
                )
                for engine in ENGINES
            )
            table.row(name, peak_flops / timings[PEAK].median / 1e6, *shares)


def main() -> None:
    options = console.parser(__doc__, SHAPES).parse_args()
    console.print_machine(ENGINES)
    with tempfile.TemporaryDirectory() as folder:
        loop = compile_peak_loop(Path(folder))
        for threads in options.threads:
            print_table(console.chosen(SHAPES, options.only), threads, loop, Path(folder))


if __name__ == "__main__":
    main()
