"""Where ONNX's test cases are, as folders under the virtual environment.

The wheel of onnx 1.22.0 has them as files, and the Makefile unpacks it. Later wheels have only the
Python that generates the node cases, so those are written here on first need.
"""

import json
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import onnx
from onnx import numpy_helper
from onnx.backend.test import loader

CONVERTERS = {
    "tensor_type": numpy_helper.from_array,
    "sequence_type": numpy_helper.from_list,
    "optional_type": numpy_helper.from_optional,
    "map_type": numpy_helper.from_dict,
}


def stored():
    """The test data of onnx 1.22.0, which is the same on every machine."""
    folder = Path(sys.prefix) / "onnx-1.22.0" / "onnx" / "backend" / "test" / "data"
    assert folder.is_dir(), f"{folder} does not exist: `make test` unpacks it"
    return folder


def generated():
    """The installed onnx's cases, and the two groups from PyTorch that it no longer has."""
    folder = Path(sys.prefix) / f"onnx-cases-{onnx.__version__}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=sys.prefix) as scratch:
            partial = Path(scratch) / "cases"
            shutil.copytree(Path(loader.DATA_DIR) / "simple", partial / "simple")
            for group in ("pytorch-converted", "pytorch-operator"):
                shutil.copytree(stored() / group, partial / group)
            write_node_cases(partial / "node")
            try:
                partial.rename(folder)
            except OSError:
                if not folder.exists():  # Otherwise another process has finished first.
                    raise
    return folder


def write_node_cases(folder):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Some cases overflow or divide by zero on purpose.
        cases = loader.load_model_tests(kind="node")
    for case in cases:
        write_case(case, folder / case.name)


def write_case(case, folder):
    folder.mkdir(parents=True)
    onnx.save(case.model, folder / "model.onnx")
    (folder / "data.json").write_text(json.dumps({"atol": case.atol, "rtol": case.rtol}))
    for number, (inputs, outputs) in enumerate(case.data_sets):
        data_set = folder / f"test_data_set_{number}"
        data_set.mkdir()
        write_values(data_set, "input", inputs, case.model.graph.input)
        write_values(data_set, "output", outputs, case.model.graph.output)


def write_values(data_set, role, values, declarations):
    for index, (value, declared) in enumerate(zip(values, declarations, strict=False)):
        if not isinstance(value, onnx.TensorProto):
            value = CONVERTERS[declared.type.WhichOneof("value")](value, declared.name)
        (data_set / f"{role}_{index}.pb").write_bytes(value.SerializeToString())
