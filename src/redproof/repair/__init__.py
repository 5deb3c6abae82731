"""Propose a fix, have it reviewed, verify it and deliver it on a side branch."""
