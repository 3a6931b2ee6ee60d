"""Emulators give no timings, so the kernels for other CPUs are judged by a model of each."""

import inner_loops
import pytest


@pytest.mark.parametrize("loop", inner_loops.LOOPS, ids=str)
def test_a_tile_stays_in_registers_and_keeps_the_multipliers_busy(loop):
    body = inner_loops.widest(loop)
    assert len(inner_loops.arithmetic(loop, body)) >= 20
    assert inner_loops.spills(body) == []
    share = inner_loops.share_of_peak(loop)
    print(f"{loop}: {share:.0%} of the modelled peak")
    assert share >= loop.least_share
