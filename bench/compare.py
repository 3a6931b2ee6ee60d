"""Times real models on samebit, ONNX Runtime (ORT) and OpenVINO in turn.

A time is the median for one call. A speed-up is the faster peer's time over samebit's, so above 1
samebit is the fastest of the three.
"""

import dataclasses
import json
import statistics
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import chart
import console
import engines
from engines import OPENVINO, ORT, SAMEBIT
from timing import Schedule, time_in_turn
from workload import Workload
from workloads import TINY, WORKLOADS

PEERS = (ORT, OPENVINO)
ENGINES = (SAMEBIT, *PEERS)
ROUNDS = 5
# One row that a peer handles badly must not carry the mean.
HIGHEST_COUNTED_SPEED_UP = 2


@dataclasses.dataclass(frozen=True)
class Result:
    workload: str
    threads: int
    milliseconds: dict[str, float]
    failures: dict[str, str]
    """The message of each peer that could not load or run the model."""
    speed_up: float
    round_speed_ups: list[float]
    """Within each round, which shows the machine's noise."""


def compare(name: str, workload: Workload, threads: int, schedule: Schedule) -> Result:
    runs, failures = {}, {}
    for engine in ENGINES:
        try:
            run = engines.loader(engine)(workload, threads)
            workload.play(run)
            runs[engine] = run
        except RuntimeError as error:
            if engine != OPENVINO:
                raise
            failures[engine] = " ".join(str(error).split())
            print(f"{engine} cannot run {name}: {failures[engine]}", file=sys.stderr)
    timings = time_in_turn(runs, workload, threads, schedule)
    ours = timings[SAMEBIT]
    best = min((timings[peer] for peer in PEERS if peer in timings), key=lambda x: x.median)
    return Result(
        name,
        threads,
        {engine: timing.median for engine, timing in timings.items()},
        failures,
        best.median / ours.median,
        [theirs / mine for theirs, mine in zip(best.rounds, ours.rounds, strict=True)],
    )


def mean_speed_up(results: Iterable[Result]) -> float | None:
    """The capped geometric mean. The tiny network, which times the call itself, is left out."""
    counted = [min(x.speed_up, HIGHEST_COUNTED_SPEED_UP) for x in results if x.workload != TINY]
    return statistics.geometric_mean(counted) if counted else None


def print_table(threads: int, names: Sequence[str], results: Iterable[Result]) -> list[Result]:
    """Prints each result as it arrives, and returns them all."""
    headings = ["Workload", *(f"{engine}, ms" for engine in ENGINES), "Speed-up", "Among rounds"]
    table = console.Table(console.threads_text(threads), headings, names)
    printed = []
    for result in results:
        times = (result.milliseconds.get(engine, "cannot run") for engine in ENGINES)
        spread = f"{min(result.round_speed_ups):.2f} to {max(result.round_speed_ups):.2f}"
        table.row(result.workload, *times, f"{result.speed_up:.2f}", spread)
        printed.append(result)
    if mean := mean_speed_up(printed):
        rule = f"without {TINY} and with no row counted above {HIGHEST_COUNTED_SPEED_UP}"
        print(f"\nGeometric mean of the speed-ups, {rule}: {mean:.2f}")
    return printed


def as_json(results: dict[int, list[Result]]) -> str:
    report = {
        "machine": console.machine(ENGINES),
        "results": [dataclasses.asdict(row) for rows in results.values() for row in rows],
        "mean_speed_ups": {threads: mean_speed_up(rows) for threads, rows in results.items()},
    }
    return json.dumps(report, indent=2) + "\n"


def as_svg(results: dict[int, list[Result]]) -> str:
    series = {
        console.threads_text(threads): {row.workload: row.speed_up for row in rows}
        for threads, rows in results.items()
    }
    return chart.speed_ups("Speed-up over the faster of ONNX Runtime and OpenVINO", series)


def main() -> None:
    parser = console.parser(__doc__, WORKLOADS)
    parser.add_argument(
        "--seconds", type=console.duration, default=1, help="time for each engine in each row"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results as JSON")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw them as SVG")
    parser.add_argument(
        "--save",
        type=Path,
        metavar="FOLDER",
        help="time nothing, and write NAME.onnx and NAME.npz for `samebit bench --profile`",
    )
    options = parser.parse_args()
    reports = {
        path: form for path, form in ((options.json, as_json), (options.chart, as_svg)) if path
    }
    for path in reports:
        path.parent.mkdir(parents=True, exist_ok=True)

    # Downloads and exports finish before anything is timed.
    names = console.chosen(WORKLOADS, options.only)
    workloads = {name: WORKLOADS[name]() for name in names}
    if options.save:
        for name, workload in workloads.items():
            workload.save(options.save / name)
        return

    console.print_machine(ENGINES)
    schedule = Schedule(ROUNDS, options.seconds)
    results = {}
    for threads in options.threads:
        rows = (compare(name, workloads[name], threads, schedule) for name in names)
        results[threads] = print_table(threads, names, rows)
    for path, form in reports.items():
        path.write_text(form(results))


if __name__ == "__main__":
    main()
