"""The version of an interpreter or a compiler."""
