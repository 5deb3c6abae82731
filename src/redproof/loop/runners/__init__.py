"""Test runners: reading which tests ran, and asking for only some."""

from redproof.loop.runners.narrowing import in_order, naming_tests, narrow

__all__ = ["in_order", "naming_tests", "narrow"]
