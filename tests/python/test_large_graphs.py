"""Large graphs of every form load and run. `make bench-resources` times them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import large_graphs
import pytest

import samebit

SIZE = 6000
STACK_BYTES = 256 * 1024


@pytest.mark.parametrize("name", large_graphs.GRAPHS)
def test_both_back_ends_agree_on_a_stack_too_small_for_recursion_along_the_graph(name):
    content, feed = large_graphs.build(name, SIZE)

    def fingerprint(backend):
        session = samebit.InferenceSession(content, threads=1, backend=backend)
        return samebit.fingerprint(session.run(None, feed))

    usual = threading.stack_size(STACK_BYTES)
    try:
        with ThreadPoolExecutor(1) as thread:
            fast, plain = thread.map(fingerprint, ["cpu", "reference"])
    finally:
        threading.stack_size(usual)
    assert fast == plain
