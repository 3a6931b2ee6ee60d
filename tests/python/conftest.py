import pytest
from command_line import CommandLine, find_executable


@pytest.fixture(scope="session")
def samebit_executable():
    return find_executable()


@pytest.fixture
def cli(samebit_executable, tmp_path):
    return CommandLine(samebit_executable, tmp_path)
