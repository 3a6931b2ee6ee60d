"""Every operator that can run long can be stopped. `make bench-limits` measures how soon."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from graphs import model_of
from long_cases import BRIEF, CASES
from long_runs import LongRun

import samebit

WHOLE_RUN_SECONDS = 0.08


def test_every_operator_has_a_long_case_or_cannot_run_long():
    """A new operator needs a line in tests/support/long_cases.py."""
    assert {case.operator for case in CASES.values()} == set(samebit.operators()) - BRIEF
    assert set(samebit.operators()) >= BRIEF


def leaves_work_undone(run, threads):
    """Work is counted in the process's CPU time, which a busy machine does not add to."""
    session = run.session(threads)
    start = time.process_time()
    is_cancelled = run.is_cancelled(session, timeout=0.1 * run.seconds / threads)
    return is_cancelled and time.process_time() - start < 0.7 * run.seconds


def stops_early(run, threads):
    # The system may charge a run for moving pages.
    return any(leaves_work_undone(run, threads) for _ in range(9))


@pytest.mark.parametrize("name", CASES)
def test_a_deadline_cancels_the_node_before_its_work_is_done(name):
    for run in LongRun.on_each_back_end(CASES[name], WHOLE_RUN_SECONDS):
        for threads in (1, 2):
            # One slow run while the case is sized leaves it too small to outlast its deadline. On a
            # virtual machine, a run is ten times as slow if its pages are new to the host.
            assert stops_early(run, threads) or stops_early(
                LongRun(CASES[name], run.backend, WHOLE_RUN_SECONDS, trials=3), threads
            ), (run.backend, threads)


def test_a_constant_determinant_that_would_take_minutes_ends_by_the_limit(set_limit):
    graph = "g () => (y) { x = ConstantOfShape(shape) e = EyeLike(x) y = Det(e) }"
    set_limit("load_ms", 2000)
    with pytest.raises(samebit.Cancelled, match="load_ms=2000"):
        samebit.InferenceSession(model_of(graph, shape=np.array([9000, 9000])).SerializeToString())


def test_a_run_keeps_its_deadline_while_another_thread_compiles():
    graph = """g (float[1] x) => (y) {
        y = Neg(x) z = Abs(x) zeros = ConstantOfShape(shape) e = EyeLike(zeros) slow = Det(e) }"""
    model = model_of(graph, shape=np.array([9000, 9000]))
    session = samebit.InferenceSession(model.SerializeToString())
    feed = {"x": np.ones(1, np.float32)}
    session.run(["z"], feed)
    endless, brief = samebit.RunOptions(), samebit.RunOptions()
    brief.timeout = 0.05
    with ThreadPoolExecutor() as pool:
        compiling = pool.submit(session.run, ["slow"], feed, endless)
        time.sleep(0.3)
        assert session.run(["z"], feed) == [1]
        with pytest.raises(samebit.Cancelled):
            session.run(["slow", "z"], feed, brief)
        assert not compiling.done()
        endless.terminate = True
        assert isinstance(compiling.exception(), samebit.Cancelled)
