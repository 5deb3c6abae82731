"""Diffs, symbols and callers."""
