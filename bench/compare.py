"""Times samebit and ONNX Runtime (ORT) in turn and prints the median latencies.

A ratio is samebit's time over ORT's, so below 1 samebit is the faster.
"""

import argparse
import dataclasses
import fnmatch
import json
import os
import platform
import shutil
import statistics
import time
from collections.abc import Callable
from functools import partial
from importlib import metadata
from pathlib import Path

import numpy as np

import samebit
from workloads import WORKLOADS, Workload, ort_session

ROUNDS = 5
# Idle worker threads spin for a while, and would take cores from the engine whose turn is next.
PAUSE_SECONDS = 0.15
WARM_UP_SHARE = 0.15

ROW = "{:<16} {:>7} {:>11} {:>11} {:>6}  {}"


@dataclasses.dataclass(frozen=True)
class Result:
    """Medians over all runs, and the ratio within each round, which shows the machine's noise."""

    workload: str
    threads: int
    samebit_ms: float
    ort_ms: float
    ratio: float
    round_ratios: list[float]

    def row(self) -> str:
        times = (f"{value:#.4g}" for value in (self.samebit_ms, self.ort_ms))
        spread = f"{min(self.round_ratios):.2f} to {max(self.round_ratios):.2f}"
        return ROW.format(self.workload, self.threads, *times, f"{self.ratio:.2f}", spread)


def latencies(run: Callable[[], object], seconds: float) -> list[float]:
    """Calls `run` for so many seconds, and at least once. Returns each call's milliseconds."""
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while not samples or time.perf_counter() < deadline:
        start = time.perf_counter()
        run()
        samples.append((time.perf_counter() - start) * 1e3)
    return samples


def take_turn(run: Callable[[], object], seconds: float) -> list[float]:
    time.sleep(PAUSE_SECONDS)
    latencies(run, seconds * WARM_UP_SHARE)
    return latencies(run, seconds)


def compare(name: str, workload: Workload, threads: int, seconds: float) -> Result:
    ours = samebit.InferenceSession(workload.path, threads=threads)
    theirs = ort_session(workload.path, threads)
    our_times: list[float] = []
    their_times: list[float] = []
    round_ratios = []
    for _ in range(ROUNDS):
        our_round = take_turn(partial(ours.run, None, workload.inputs), seconds / ROUNDS)
        their_round = take_turn(partial(theirs.run, None, workload.inputs), seconds / ROUNDS)
        our_times += our_round
        their_times += their_round
        round_ratios.append(statistics.median(our_round) / statistics.median(their_round))
    our_ms, their_ms = statistics.median(our_times), statistics.median(their_times)
    return Result(name, threads, our_ms, their_ms, our_ms / their_ms, round_ratios)


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())


def machine() -> dict[str, str]:
    return {
        "cpu": f"{cpu_name()}, {os.cpu_count()} logical cores",
        "targets": ", ".join(samebit.targets()),
        "samebit": samebit.__version__,
        "onnxruntime": metadata.version("onnxruntime"),
        "python": platform.python_version(),
    }


def save(name: str, workload: Workload, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(workload.path, folder / f"{name}.onnx")
    np.savez(folder / f"{name}.npz", allow_pickle=False, **workload.inputs)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        action="extend",
        metavar="NAME",
        help=f"workloads to run, by name or by a pattern such as 'minilm*': {', '.join(WORKLOADS)}",
    )
    parser.add_argument(
        "--threads", nargs="+", type=int, default=[1, 2], metavar="N", help="default: 1 2"
    )
    parser.add_argument(
        "--seconds", type=float, default=1.25, help="time for each engine in each row"
    )
    parser.add_argument("--json", action="store_true", help="print JSON in place of the table")
    parser.add_argument(
        "--save",
        type=Path,
        metavar="FOLDER",
        help="time nothing, and write NAME.onnx and NAME.npz for `samebit bench --profile`",
    )
    options = parser.parse_args()
    if min(options.threads) < 1 or not 0 < options.seconds < float("inf"):
        parser.error("--threads and --seconds must be positive numbers")
    patterns = options.only or ["*"]
    for pattern in patterns:
        if not fnmatch.filter(WORKLOADS, pattern):
            parser.error(f"no workload matches {pattern!r}; there are {', '.join(WORKLOADS)}")
    options.only = [name for name in WORKLOADS if any(fnmatch.fnmatch(name, p) for p in patterns)]
    return options


def main() -> None:
    options = parse_arguments()
    # Downloads and exports finish before anything is timed.
    workloads = {name: WORKLOADS[name]() for name in options.only}
    results = (
        compare(name, workload, threads, options.seconds)
        for name, workload in workloads.items()
        for threads in options.threads
    )
    if options.save:
        for name, workload in workloads.items():
            save(name, workload, options.save)
    elif options.json:
        rows = [dataclasses.asdict(result) for result in results]
        print(json.dumps({"machine": machine(), "results": rows}, indent=2))
    else:
        for key, value in machine().items():
            print(f"{key:<12} {value}")
        print()
        print(ROW.format("workload", "threads", "samebit ms", "ORT ms", "ratio", "by round"))
        for result in results:
            print(result.row(), flush=True)


if __name__ == "__main__":
    main()
