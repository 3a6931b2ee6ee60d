"""A setting that changes results, or protects its caller, either acts or is refused."""

import pickle

import numpy as np
import pytest
from excesses import ENDLESS_LOOP
from graphs import model_of, small_network
from onnx import helper

import samebit

RANDOM = model_of("g () => (float[4] y) { y = RandomNormal<shape = [4]>() }")


def session_with(entries, model=None, **keywords):
    options = samebit.SessionOptions()
    for entry in entries.items():
        options.add_session_config_entry(*entry)
    model = model or small_network()
    return samebit.InferenceSession(model.SerializeToString(), options, **keywords)


def run_options_with(key, value):
    options = samebit.RunOptions()
    options.add_run_config_entry(key, value)
    return options


@pytest.mark.parametrize(
    ("key", "refused", "harmless"),
    [
        ("session.gqa_value_layout", "BNHS", "BNSH"),
        ("session.disable_cpu_ep_fallback", "1", "0"),
        ("session.strict_shape_type_inference", "1", "0"),
        ("session.function_expansion_node_limit", "10", ""),
        ("session.function_expansion_byte_limit", "10", ""),
    ],
)
def test_an_entry_that_cannot_be_honoured_is_refused(key, refused, harmless):
    with pytest.raises(samebit.Unsupported, match=f"cannot honour the entry {key}={refused}"):
        session_with({key: refused})
    assert session_with({key: harmless}).backend == "cpu"


def test_entries_choose_the_back_end_the_target_and_the_threads_unless_a_keyword_does():
    slowest = samebit.targets()[-1]
    entries = {
        "samebit.backend": "reference",
        "samebit.target": slowest,
        "session.intra_op_num_threads": "5",
    }
    session = session_with(entries)
    assert (session.backend, session.target, session.threads) == ("reference", slowest, 5)
    session = session_with(entries, backend="cpu", threads=3)
    assert (session.backend, session.threads) == ("cpu", 3)


def test_entries_set_the_seed_and_the_run_index():
    session = samebit.InferenceSession(RANDOM.SerializeToString(), samebit.SessionOptions(seed=7))
    second = [session.run(None, {}) for _ in range(2)][1]
    pinned = run_options_with("samebit.run_index", "1")
    np.testing.assert_array_equal(
        session_with({"samebit.seed": "7"}, RANDOM).run(None, {}, pinned), second
    )


def test_an_entry_sets_a_timeout():
    options = run_options_with("samebit.timeout_ms", "20")
    with pytest.raises(samebit.Cancelled, match="deadline"):
        session_with({}, model_of(ENDLESS_LOOP)).run(None, {"x": np.ones(1, np.float32)}, options)


def test_a_mistake_in_one_of_our_entries_is_an_error():
    with pytest.raises(samebit.InvalidArgument, match=r"there is no entry 'samebit\.sed'"):
        session_with({"samebit.sed": "1"})
    with pytest.raises(samebit.InvalidArgument, match="must be a whole number, not '1s'"):
        run_options_with("samebit.timeout_ms", "1s")


@pytest.mark.parametrize("is_in_branch", [False, True])
def test_force_fp32_keeps_the_activations_of_matmulnbits_in_floats(is_in_branch):
    node = "{} = com.microsoft.MatMulNBits<K=16, N=1, block_size=16, accuracy_level=4>(x, q, s)"
    branch = f"b () => (float[1, 1] z) {{ {node.format('z')} }}"
    choice = f"y = If(yes) <then_branch = {branch}, else_branch = {branch}>"
    model = model_of(
        f"g (float[1, 16] x) => (y) {{ {choice if is_in_branch else node.format('y')} }}",
        q=np.full((1, 1, 8), 0x99, np.uint8),  # Each weight is 1.
        s=np.ones(1, np.float32),
        yes=np.array(True),
    )
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    feed = {"x": np.float32([[127] + [0.25] * 15])}
    assert session_with({}, model).run(None, feed)[0] == 127
    exact = session_with({"mlas.qnbit.force_fp32": "1"}, model)
    assert (
        exact.run(None, feed)[0] == pickle.loads(pickle.dumps(exact)).run(None, feed)[0] == 130.75
    )
