"""The test runners of PHP."""
