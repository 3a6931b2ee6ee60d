"""Measurements that need a process of their own, which has imported one engine and nothing else.

They read the process's memory from /proc, and so need Linux.
"""

import itertools
import os
import pickle
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import engines
from workload import Run, Workload

Result = TypeVar("Result")
Probe = Callable[[Callable[[], Run], Workload], Result]
"""Is given the means to load the workload's model."""

WARM_PASSES = 2
RUN_COUNTS = (100, 1_000, 10_000)
IDLE_AFTER_SECONDS = 0.002
IDLE_SECONDS = 0.5


def _mebibytes(field: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) / 1024


@dataclass(frozen=True)
class Costs:
    start_milliseconds: float
    """Loading and the first call."""
    pass_milliseconds: float
    """The quickest of a few passes after that."""
    peak_mebibytes: float
    """Resident during all of this, beyond what the process held before."""


def costs(load: Callable[[], Run], workload: Workload) -> Costs:
    # Makes the kernel forget the peak so far.
    Path("/proc/self/clear_refs").write_text("5")
    before = _mebibytes("VmRSS")
    began = time.perf_counter()
    run = load()
    run(workload.calls[0])
    start = time.perf_counter() - began
    passes = timeit.repeat(lambda: workload.play(run), repeat=WARM_PASSES, number=1)
    return Costs(1e3 * start, 1e3 * min(passes), _mebibytes("VmHWM") - before)


def mebibytes_over_runs(load: Callable[[], Run], workload: Workload) -> list[float]:
    """What is resident after each of RUN_COUNTS calls, beyond what the process held before."""
    before = _mebibytes("VmRSS")
    run = load()
    resident = []
    for count, call in zip(range(1, RUN_COUNTS[-1] + 1), itertools.cycle(workload.calls)):
        run(call)
        if count in RUN_COUNTS:
            resident.append(_mebibytes("VmRSS") - before)
    return resident


def idle_cpu_milliseconds(load: Callable[[], Run], workload: Workload) -> float:
    """The CPU time of the engine's workers in IDLE_SECONDS, from shortly after its last call."""
    run = load()
    for _ in range(WARM_PASSES):
        workload.play(run)
    time.sleep(IDLE_AFTER_SECONDS)
    before = time.process_time() - time.thread_time()
    time.sleep(IDLE_SECONDS)
    return max(1e3 * (time.process_time() - time.thread_time() - before), 0)


def in_fresh_process(probe: Probe[Result], engine: str, workload: Workload, threads: int) -> Result:
    process = subprocess.run(
        [sys.executable, "-c", f"import {__name__}; {__name__}.serve()"],
        input=pickle.dumps((probe, engine, workload, threads)),
        stdout=subprocess.PIPE,
        cwd=Path(__file__).parent,
        # NumPy's own threads would spin for a while after its import.
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        check=True,
    )
    result: Result = pickle.loads(process.stdout)
    return result


def serve() -> None:
    probe, engine, workload, threads = pickle.load(sys.stdin.buffer)
    load = engines.loader(engine)
    pickle.dump(probe(lambda: load(workload, threads), workload), sys.stdout.buffer)
