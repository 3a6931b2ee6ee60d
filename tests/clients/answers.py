"""Runs a job of jobs.py on samebit and on ONNX Runtime (ORT), and compares their answers."""

import json
from pathlib import Path

import numpy as np

from agreement import relative_error

JOBS = Path(__file__).with_name("jobs.py")


def report_in(printed):
    return json.loads(printed.splitlines()[-1])


def held_to_ort(program, job, *arguments, bound):
    """Returns the report under `samebit exec`. Its numbers must be near ORT's, the rest equal."""
    ours = report_in(program.under_exec(job, *arguments))
    theirs = report_in(program.run(job, *arguments))
    assert (ours["runtime"]["is_samebit"], theirs["runtime"]["is_samebit"]) == (True, False)
    error = relative_error(*(np.float64(x["answer"]["numbers"]) for x in (ours, theirs)))
    print(f"{job}: {error:.1e} from ORT")
    assert error <= bound
    assert ours["answer"] | {"numbers": None} == theirs["answer"] | {"numbers": None}
    return ours
