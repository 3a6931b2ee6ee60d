"""What the tests of the executable share: running it, and writing small models."""

import json
import os
import subprocess
from pathlib import Path

import demo
import onnx
from onnx import TensorProto, helper


def find_executable():
    """$SAMEBIT_EXECUTABLE, or else the one that `make` builds."""
    path = Path(os.environ.get("SAMEBIT_EXECUTABLE") or demo.ROOT / "build" / "native" / "samebit")
    assert path.is_file(), f"{path} does not exist: run `make`, or set SAMEBIT_EXECUTABLE"
    return path.resolve()


class CommandLine:
    """Runs the executable in a folder, where the test keeps its files."""

    def __init__(self, executable, folder):
        self.executable = executable
        self.folder = folder

    def run(self, *arguments, status=0):
        result = subprocess.run(
            [self.executable, *arguments], cwd=self.folder, capture_output=True, encoding="utf-8"
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status).stdout)

    def values(self, *arguments):
        return self.json("run", *arguments)["outputs"][0]["values"]

    def error(self, *arguments):
        """The message, which must be the one line that is printed."""
        result = self.run(*arguments, status=2)
        assert result.stdout == ""
        [line] = result.stderr.splitlines()
        assert line.startswith("error: ")
        return line

    def save(self, nodes, inputs, outputs, initializers=(), path="model.onnx"):
        graph = helper.make_graph(nodes, "test", inputs, outputs, initializers)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        onnx.save(model, self.folder / path)
        return path

    def identity(self, element_type=TensorProto.FLOAT, shape=None):
        """y = x"""
        node = helper.make_node("Identity", ["x"], ["y"])
        return self.save(
            [node], [value("x", shape, element_type)], [value("y", shape, element_type)]
        )

    def subtraction(self, path="model.onnx"):
        """y = Relu(difference), where difference = a - b"""
        nodes = [
            helper.make_node("Sub", ["a", "b"], ["difference"]),
            helper.make_node("Relu", ["difference"], ["y"]),
        ]
        return self.save(
            nodes, [value("a", ["n"]), value("b", ["n"])], [value("y", ["n"])], path=path
        )


def value(name, shape=None, element_type=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element_type, shape)
