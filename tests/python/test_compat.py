"""The package that gives samebit the name onnxruntime. It runs in a process of its own."""

import os
import sys
import textwrap

import demo
import pytest

SOURCE = demo.ROOT / "compat" / "onnxruntime" / "src"


@pytest.fixture
def run(tmp_path):
    def run_script(text, *options):
        (tmp_path / "script.py").write_text(textwrap.dedent(text))
        variables = os.environ | {"PYTHONPATH": str(SOURCE)}
        return demo.output_of(sys.executable, *options, tmp_path / "script.py", env=variables)

    return run_script


def test_a_program_for_onnx_runtime_runs_on_samebit_in_spawned_workers_too(run):
    printed = run("""
        import multiprocessing
        import numpy as np
        import onnxruntime as ort
        import samebit

        def predict(session):
            assert ort.get_build_info().startswith("samebit ")
            outputs = session.run([], {"image": np.load("examples/digits/seven.npy")})
            return samebit.fingerprint(outputs)

        if __name__ == "__main__":
            options = ort.SessionOptions()
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
            session = ort.InferenceSession(
                "examples/digits/model.onnx", options, ort.get_available_providers()
            )
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.apply(predict, [session]))
        """)
    assert printed.strip() == demo.promised_fingerprint()


def test_errors_and_helpers_are_where_programs_import_them_from(run):
    printed = run("""
        import onnxruntime
        import onnxruntime.backend
        from onnxruntime.capi import _pybind_state
        from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidProtobuf, NoSuchFile
        from onnxruntime.transformers.io_binding_helper import TypeHelper

        for model, kind in [("absent", NoSuchFile), (b"text", InvalidProtobuf), (b"", Fail)]:
            try:
                onnxruntime.InferenceSession(model)
            except kind as error:
                print(type(error).__name__)
        session = onnxruntime.InferenceSession("examples/digits/model.onnx")
        print(*(kind.__name__ for kind in TypeHelper.get_io_numpy_type_map(session).values()))
        print(_pybind_state.get_device(), onnxruntime.backend.supports_device("CPU"))
        """)
    expected = "FileNotFound MalformedFile MalformedFile float32 int64 float32 CPU True"
    assert printed.split() == expected.split()


def test_an_absent_part_explains_itself_and_can_still_be_probed_for(run):
    printed = run("""
        import importlib.util
        print(importlib.util.find_spec("onnxruntime.training"))
        try:
            from onnxruntime.quantization import quantize_dynamic
        except ModuleNotFoundError as error:
            print(error)
        """)
    assert printed.startswith("None\nonnxruntime.quantization is absent")
    assert "samebit exec" in printed


def test_without_samebit_the_import_says_what_to_install(run):
    script = """
        try:
            import onnxruntime
        except ImportError as error:
            print(error)
        """
    assert "run `pip install .` in samebit's checkout" in run(script, "-S")


def test_the_versions_of_the_module_and_the_distribution_agree(run):
    version = run("import onnxruntime; print(onnxruntime.__version__)").strip()
    assert f'version = "{version}+samebit"' in (SOURCE.parent / "pyproject.toml").read_text()
