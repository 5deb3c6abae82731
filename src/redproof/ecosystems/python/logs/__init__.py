"""Read what Python's tools print."""

from redproof.ecosystems.python.logs import pytest, sessions, standard, tools
from redproof.triage.finding import Readers

READERS = Readers(
    tests=(pytest.read, standard.read_unittest, sessions.read_dumps, *tools.TESTS),
    checkers=(tools.read_ruff, *tools.CHECKERS),
    last_resorts=(tools.COVERAGE, sessions.read_progress),
    wrappers=(*tools.WRAPPERS, standard.read_tracebacks),
)
