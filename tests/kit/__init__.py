"""Fixtures for the Python tests: a loopback server, and packages and binaries to put on it."""
