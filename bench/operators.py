"""Times single operators on samebit and ONNX Runtime (ORT) in turn, to find any that is a cliff.

A time is the median for one call from Python. A ratio is samebit's time over ORT's, so below 1
samebit is the faster.
"""

import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import console
import engines
from engines import ORT, SAMEBIT
from operator_cases import CASES
from timing import Schedule, time_in_turn
from workload import Workload

ENGINES = (SAMEBIT, ORT)
ROUNDS = 7
CLIFF_RATIO = 2


def workloads(names: Sequence[str]) -> Iterator[tuple[str, Workload]]:
    """Each one's file lasts until the next is asked for."""
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            yield name, CASES[name](Path(folder) / "model.onnx")


def milliseconds(workload: Workload, threads: int, schedule: Schedule) -> tuple[float, float]:
    """samebit's and ORT's."""
    runs = {engine: engines.loader(engine)(workload, threads) for engine in ENGINES}
    for run in runs.values():
        workload.play(run)
    timings = time_in_turn(runs, workload, threads, schedule)
    return timings[SAMEBIT].median, timings[ORT].median


def print_table(names: Sequence[str], thread_counts: Sequence[int], schedule: Schedule) -> None:
    headings = ["Case"]
    for threads in thread_counts:
        headings += [f"{console.threads_text(threads)}: {SAMEBIT}, µs", f"{ORT}, µs", "Ratio"]
    table = console.Table("Operators", headings, names)
    ratios: dict[int, dict[str, float]] = {threads: {} for threads in thread_counts}
    for name, workload in workloads(names):
        cells: list[str | float] = []
        for threads in thread_counts:
            ours, theirs = milliseconds(workload, threads, schedule)
            ratios[threads][name] = ours / theirs
            cells += [1e3 * ours, 1e3 * theirs, f"{ours / theirs:.2f}"]
        table.row(name, *cells)
    print()
    for threads, by_name in ratios.items():
        cliffs = [name for name, ratio in by_name.items() if ratio > CLIFF_RATIO]
        print(
            f"- On {console.threads_text(threads)}, the geometric mean of {len(by_name)} ratios is "
            f"{statistics.geometric_mean(by_name.values()):.2f}. "
            f"Above {CLIFF_RATIO}: {', '.join(cliffs) or 'none'}."
        )


def main() -> None:
    parser = console.parser(__doc__, CASES)
    parser.add_argument(
        "--seconds", type=console.duration, default=0.06, help="time for each engine in each case"
    )
    parser.add_argument(
        "--cpu-time",
        action="store_true",
        help="run on one thread and count its CPU time, which other programs disturb less",
    )
    parser.add_argument(
        "--save",
        type=Path,
        metavar="FOLDER",
        help="time nothing, and write NAME.onnx and NAME.npz for `samebit bench --profile`",
    )
    options = parser.parse_args()
    names = console.chosen(CASES, options.only)
    if options.save:
        for name, workload in workloads(names):
            workload.save(options.save / name)
        return
    console.print_machine(ENGINES)
    if options.cpu_time:
        print_table(names, [1], Schedule(ROUNDS, options.seconds, time.thread_time))
    else:
        print_table(names, options.threads, Schedule(ROUNDS, options.seconds))


if __name__ == "__main__":
    main()
