"""Tests on real packages. They download tens of gigabytes, so they run only when this folder is named."""

import shutil

import pytest

ROWS = []


@pytest.fixture
def folder(tmp_path):
    """Removed afterwards, since a prefix on another file system than the cache is a full copy."""
    yield tmp_path
    shutil.rmtree(tmp_path)


@pytest.fixture
def table():
    return ROWS


def pytest_terminal_summary(terminalreporter):
    for row in ROWS:
        terminalreporter.write_line("| " + " | ".join(row) + " |")
