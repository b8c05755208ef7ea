"""Fixtures for every folder. This file's presence also lets the tests import `kit` and `oracle`."""

import pytest
from kit.server import Server


@pytest.fixture
def server():
    with Server() as running:
        yield running
