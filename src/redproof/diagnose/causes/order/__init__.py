"""Test order: arranging a suite, and reading its tests for suspects."""
