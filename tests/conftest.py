"""Fixtures for every folder. This file's presence also lets the tests import `kit` and `oracle`."""

import pytest
from kit.project import Project
from kit.server import Server


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture
def project(tmp_path, server):
    return Project(tmp_path, server)
