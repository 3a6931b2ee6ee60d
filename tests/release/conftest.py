import pytest
from command_line import CommandLine, find_executable


@pytest.fixture
def cli(tmp_path):
    return CommandLine(find_executable(), tmp_path)
