"""Collects the figures that tests measure, and prints them after the results."""

import pytest

FIGURES = pytest.StashKey[list[str]]()


@pytest.fixture
def report(request):
    return request.config.stash.setdefault(FIGURES, []).append


def pytest_terminal_summary(terminalreporter, config):
    if figures := config.stash.get(FIGURES, []):
        terminalreporter.section("measured")
        for line in figures:
            terminalreporter.write_line(line)
