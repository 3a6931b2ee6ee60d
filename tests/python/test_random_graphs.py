"""Random graphs: `cpu` has the bits of `reference`, and each node agrees with ONNX Runtime (ORT).

ORT is given each node alone, on samebit's inputs, so that rounding cannot pile up or flip a later
comparison. $SAMEBIT_GRAPHS sets the number of graphs.
"""

import os

import numpy as np
import onnxruntime
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper
from random_graphs import RECIPES, Growth

import samebit


def serialized(nodes, inputs, constants, outputs):
    graph = helper.make_graph(
        nodes,
        "random",
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in inputs],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    opsets = [helper.make_opsetid("", 21)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()


def run_on_ort(model, feed):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model, options).run(None, feed)[0]


def checked_result(node, feed, constants):
    model = serialized([node], feed, constants, node.output)
    ours = samebit.InferenceSession(model, backend="reference", threads=1).run(None, feed)[0]
    theirs = run_on_ort(model, feed)
    # A sum may cancel, so its rounding error is in proportion to its terms.
    largest = max(np.abs(array).max(initial=1) for array in feed.values())
    assert ours.shape == theirs.shape, node
    np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=3e-5 * largest, err_msg=str(node))
    return ours


def is_tame(array):
    return 0 < array.size <= 5000 and np.abs(array).max() < 1000


@settings(
    max_examples=int(os.environ.get("SAMEBIT_GRAPHS", "200")),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.data())
def test_random_graphs(data):
    growth = Growth(data)
    feed = {"x": growth.floats(*growth.shape(growth.pick(4, 3, 2, 1)))}
    growth.values.update(feed)
    nodes, constants, results = [], {}, {}
    for index in range(growth.integer(3, 9)):
        try:
            op_type, inputs, attributes = growth.pick(*RECIPES)(growth)
        except LookupError:
            continue
        own = {f"c{index}_{n}": x for n, x in enumerate(inputs) if not isinstance(x, str)}
        names = [x if isinstance(x, str) else f"c{index}_{n}" for n, x in enumerate(inputs)]
        node = helper.make_node(op_type, names, [f"y{index}"], **attributes)
        read = {name: growth.values[name] for name in names if name in growth.values}
        results[f"y{index}"] = result = checked_result(node, read, own)
        nodes.append(node)
        constants |= own
        if is_tame(result):
            growth.values[f"y{index}"] = result

    # Values that nodes read stay inside the graph, where they can be fused away.
    outputs = [name for name in results if not any(name in node.input for node in nodes)]
    model = serialized(nodes, feed, constants, outputs)
    expected = samebit.fingerprint([results[name] for name in outputs])
    for target in samebit.targets():
        session = samebit.InferenceSession(model, target=target, threads=2)
        assert samebit.fingerprint(session.run(None, feed)) == expected, target
