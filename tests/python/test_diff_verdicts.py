"""Seeded faults of every cause, in four kinds of model, seen in three ways.

SAMEBIT_SEEDS sets how many there are of each. With -s, the test prints how often `diff` is right.
"""

import collections
import os

import numpy as np
import pytest
from quantized_faults import KINDS, OUTPUTS, PLACES, classifier, run_with_fault, write_trace

import samebit


def is_beyond_tolerance(ours, theirs):
    if ours.shape != theirs.shape or ours.dtype.kind != "f":
        return not np.array_equal(ours, theirs)
    return not np.allclose(theirs, ours, rtol=1e-3, atol=max(1e-3 * np.median(np.abs(ours)), 1e-5))


def trials(view, folder):
    """Each planted cause that takes the outputs beyond the tolerance, with its report."""
    for seed in range(int(os.environ.get("SAMEBIT_SEEDS", "1"))):
        for number, (kind, cause) in enumerate((k, c) for k in KINDS for c in PLACES):
            if (kind, cause) == ("float", "int8-saturation"):
                continue
            draw = np.random.default_rng([seed, number])
            model, feed = classifier(kind, draw)
            tensors = run_with_fault(model, feed, cause, draw)
            ours = samebit.InferenceSession(model.SerializeToString()).run(None, feed)
            if not any(map(is_beyond_tolerance, ours, (tensors[name] for name in OUTPUTS))):
                continue
            shown = {name: tensors[name] for name in (OUTPUTS if view == "outputs" else tensors)}
            side = folder / "trace" if view == "trace" else lambda _, shown=shown: shown
            if view == "trace":
                write_trace(side, feed, shown)
            yield kind, cause, samebit.diff(model.SerializeToString(), side, feed)


@pytest.mark.parametrize(("view", "least"), [("tensors", 0.95), ("trace", 0.95), ("outputs", 0.85)])
def test_outputs_beyond_the_tolerance_never_agree_and_the_first_cause_is_mostly_right(
    view, least, tmp_path
):
    counts, misses = collections.Counter(), []
    for kind, cause, report in trials(view, tmp_path):
        assert report.findings, (kind, cause, str(report))
        assert not report.json["agree"]
        assert " agree " not in report.json["verdict"]
        named = report.findings[0].cause
        outcome = "right" if named == cause else "none" if named == "unexplained" else "wrong"
        counts[outcome] += 1
        misses += [] if named == cause else [(kind, cause, named)]
    print(view, dict(counts), collections.Counter(misses))
    assert counts.total() >= 40
    assert counts["right"] >= least * counts.total(), misses
    assert counts["wrong"] <= 0.05 * counts.total(), misses
