"""The test runners of Python."""
