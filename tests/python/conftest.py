import pytest
from command_line import CommandLine, find_executable

import samebit


@pytest.fixture(scope="session")
def samebit_executable():
    return find_executable()


@pytest.fixture
def cli(samebit_executable, tmp_path):
    return CommandLine(samebit_executable, tmp_path)


@pytest.fixture
def set_limit():
    before = samebit.limits()
    yield samebit.set_limit
    for name, value in before.items():
        samebit.set_limit(name, value)
