"""Everything here runs on what `pip install .` gives."""

import json
import sys
from pathlib import Path

import demo
import pytest


@pytest.fixture(scope="session")
def executable():
    return Path(sys.executable).with_name("samebit")


@pytest.fixture(scope="session")
def library(executable):
    return Path(json.loads(demo.output_of(executable, "info", "--json"))["ort_library"])


@pytest.fixture(scope="session")
def applications_python():
    """That of the environment with the applications, samebit and the compat package."""
    return demo.ROOT / "build" / "clients-venv" / "bin" / "python"
