import os
from pathlib import Path

import demo
import pytest
from command_line import CommandLine


@pytest.fixture(scope="session")
def samebit_executable():
    """$SAMEBIT_EXECUTABLE, or else the one that `make` builds."""
    path = Path(os.environ.get("SAMEBIT_EXECUTABLE") or demo.ROOT / "build" / "native" / "samebit")
    assert path.is_file(), f"{path} does not exist: run `make`, or set SAMEBIT_EXECUTABLE"
    return path.resolve()


@pytest.fixture
def cli(samebit_executable, tmp_path):
    return CommandLine(samebit_executable, tmp_path)
