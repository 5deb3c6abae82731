"""Incidents, the journal and chains in progress."""
