"""Chance: seeds, races and time limits."""
