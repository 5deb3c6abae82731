"""The parts of the order family: arranging a suite, and reading its tests for suspects."""
