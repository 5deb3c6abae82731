"""The sweeper: watch a branch, and report every failure on it."""
