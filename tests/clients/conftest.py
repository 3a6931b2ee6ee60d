"""Everything here runs on what `pip install .` gives."""

import json
import shutil
from pathlib import Path

import demo
import programs
import pytest

from zoo import text


@pytest.fixture(scope="session")
def executable():
    return programs.EXECUTABLE


@pytest.fixture(scope="session")
def library(executable):
    return Path(json.loads(demo.output_of(executable, "info", "--json"))["ort_library"])


@pytest.fixture(scope="session")
def applications_python():
    """That of the environment with the applications, samebit and the compat package."""
    return demo.ROOT / "build" / "clients-venv" / "bin" / "python"


@pytest.fixture(scope="session")
def minilm_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("minilm")
    (folder / "onnx").mkdir()
    names = ["config", "tokenizer", "tokenizer_config", "special_tokens_map"]
    for file in ["onnx/model.onnx", *(f"{name}.json" for name in names)]:
        shutil.copy(text.MINILM.file(file), folder / file)
    return folder
