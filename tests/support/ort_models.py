"""Small models with their inputs, and running them on ONNX Runtime (ORT) beside samebit."""

import multiprocessing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import samebit


@dataclass
class Sample:
    model: onnx.ModelProto
    feed: dict[str, np.ndarray]

    def on_samebit(self, **options):
        session = samebit.InferenceSession(self.model.SerializeToString(), threads=1, **options)
        return session.run(None, self.feed)

    def on_ort(self):
        """Without its optimiser, which would hide the operator that is being compared."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(self.model.SerializeToString(), options)
        # As its C API does. Its Python wrapper demands even the inputs that no node reads.
        return session._sess.run([output.name for output in session.get_outputs()], self.feed, None)

    def save(self, folder: Path, outputs):
        """As an ONNX test case."""
        data_set = folder / "test_data_set_0"
        data_set.mkdir(parents=True)
        onnx.save(self.model, folder / "model.onnx")
        names = [output.name for output in self.model.graph.output]
        for role, values in (
            ("input", self.feed),
            ("output", dict(zip(names, outputs, strict=True))),
        ):
            for place, (name, array) in enumerate(values.items()):
                onnx.save_tensor(
                    numpy_helper.from_array(array, name), data_set / f"{role}_{place}.pb"
                )


@dataclass(frozen=True)
class Fed:
    """An operand that a run gives. The first always is, and the model holds the others."""

    array: np.ndarray


def one_node(operator, *operands, outputs=1, opset=17, **attributes) -> Sample:
    """`operator` has its domain in front, where `ms` is short for com.microsoft."""
    domain, _, op_type = operator.replace("ms.", "com.microsoft.").rpartition(".")
    graph = onnx.GraphProto(name="sample")
    feed, names = {}, []
    for place, operand in enumerate(operands):
        names.append("" if operand is None else f"x{place}")
        if operand is None:
            continue
        array = np.asarray(operand.array if isinstance(operand, Fed) else operand)
        if place == 0 or isinstance(operand, Fed):
            feed[names[-1]] = array
            element = helper.np_dtype_to_tensor_dtype(array.dtype)
            graph.input.append(helper.make_tensor_value_info(names[-1], element, None))
        else:
            graph.initializer.append(numpy_helper.from_array(array, names[-1]))
    results = [f"y{place}" for place in range(outputs)]
    graph.node.append(helper.make_node(op_type, names, results, domain=domain, **attributes))
    graph.output.extend(map(helper.make_empty_tensor_value_info, results))
    imports = [helper.make_opsetid(*entry) for entry in ({domain: 1} | {"": opset}).items()]
    return Sample(helper.make_model(graph, opset_imports=imports, ir_version=10), feed)


def difference(ours, theirs, tolerance=1e-4):
    """How two values differ, or None. Integers must be equal, and bytes within `tolerance`."""
    if isinstance(theirs, list | dict):
        if len(ours) != len(theirs) or (isinstance(theirs, dict) and ours.keys() != theirs.keys()):
            return f"{ours} against {theirs}"
        places = theirs if isinstance(theirs, dict) else range(len(theirs))
        return next(filter(None, (difference(ours[x], theirs[x], tolerance) for x in places)), None)
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if ours.dtype.name.startswith("float8") and theirs.dtype == np.uint8:
        ours = ours.view(np.uint8)  # ORT gives their bits.
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return f"{ours.dtype}{ours.shape} against {theirs.dtype}{theirs.shape}"
    if theirs.dtype.kind == "f":
        tolerance = max(tolerance, 4 * float(np.finfo(theirs.dtype).eps))
        size = np.abs(theirs[np.isfinite(theirs)]).max(initial=1)
        same = np.allclose(ours, theirs, rtol=tolerance, atol=tolerance * size, equal_nan=True)
    elif theirs.dtype in (np.int8, np.uint8):
        same = np.abs(ours.astype(int) - theirs).max(initial=0) <= tolerance
    else:
        same = np.array_equal(ours, theirs)
    return None if same else f"{ours.ravel()[:8]} against {theirs.ravel()[:8]}"


def _serve(connection):
    while True:
        try:
            connection.send(connection.recv().on_ort())
        except EOFError:
            return
        except Exception:
            connection.send(None)


class OrtProcess:
    """Runs samples on ORT in another process, since a bent model may crash it."""

    def __init__(self):
        self._worker = None

    def run(self, sample):
        """The outputs, or None if ORT refuses the sample, or dies of it."""
        if self._worker is None:
            context = multiprocessing.get_context("spawn")
            self._connection, theirs = context.Pipe()
            self._worker = context.Process(target=_serve, args=[theirs], daemon=True)
            self._worker.start()
            theirs.close()
        self._connection.send(sample)
        try:
            if self._connection.poll(20):
                return self._connection.recv()
        except (EOFError, ConnectionError):
            pass
        self.close()
        return None

    def close(self):
        if self._worker is not None:
            self._worker.kill()
            self._worker.join()
            self._worker = None
