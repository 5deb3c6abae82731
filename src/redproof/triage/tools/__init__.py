"""The table of tools. Where two readers claim a line, the first wins."""

from redproof.triage.finding import Reader
from redproof.triage.tools import go, javascript, node, pytest, python, rust

READERS: tuple[Reader, ...] = (
    pytest.read,
    python.read_unittest,
    javascript.read_jest,
    javascript.read_vitest,
    javascript.read_mocha,
    node.read_tap,
    node.read_spec,
    go.read,
    rust.read_tests,
    rust.read_errors,
    python.read_tracebacks,
    node.read_uncaught,
)
