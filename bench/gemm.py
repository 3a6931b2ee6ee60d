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

import console
import engines
from engines import ORT, SAMEBIT
from one_node import OneNode, floats, weights
from timing import Schedule, time_in_turn

ENGINES = (SAMEBIT, ORT)
PEAK = "peak"
PEAK_STEPS = 2_000_000
SCHEDULE = Schedule(rounds=15, seconds=1)
SHAPES = {
    f"{rows} x {depth} x {columns}": (rows, depth, columns)
    for rows in (128, 256, 512)
    for depth, columns in ((768, 768), (768, 3072), (3072, 768))
}


def compile_peak_loop(folder: Path) -> Callable[[], float]:
    """The function that it returns gives the operations that it did."""
    source, library = Path(__file__).with_name("fma_peak.cc"), folder / "fma_peak.so"
    flags = ["-O3", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", library], check=True)
    chains = ctypes.CDLL(str(library)).run_fma_chains
    chains.restype = ctypes.c_double
    return lambda: float(chains(ctypes.c_int64(PEAK_STEPS), ctypes.byref(ctypes.c_float(0.5))))


def print_table(names: list[str], threads: int, loop: Callable[[], float], folder: Path) -> None:
    headings = ["Rows, depth and columns", "Peak, GFLOP/s"]
    headings += [f"{engine}, % of peak" for engine in ENGINES]
    table = console.Table(console.threads_text(threads), headings, names)
    peak_flops = threads * loop()
    with ThreadPoolExecutor(threads) as pool:
        for name in names:
            rows, depth, columns = SHAPES[name]
            node = OneNode("MatMul", floats(rows, depth), weights(depth, columns))
            workload = node(folder / f"{name}.onnx")
            runs = {engine: engines.loader(engine)(workload, threads) for engine in ENGINES}
            runs[PEAK] = lambda _: list(pool.map(lambda _: loop(), range(threads)))
            for run in runs.values():
                workload.play(run)
            timings = time_in_turn(runs, workload, threads, SCHEDULE)
            work = 2 * rows * depth * columns / peak_flops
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
