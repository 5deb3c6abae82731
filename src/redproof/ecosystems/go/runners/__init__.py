"""The test runners of Go."""
