"""Read what Node's tools print."""

from redproof.ecosystems.node.logs import builtin, frameworks, tools
from redproof.triage.finding import Readers

READERS = Readers(
    tests=(
        frameworks.read_jest,
        frameworks.read_vitest,
        frameworks.read_mocha,
        frameworks.read_playwright,
        builtin.read_tap,
        builtin.read_spec,
        *tools.TESTS,
    ),
    checkers=(tools.read_eslint, *tools.CHECKERS),
    last_resorts=tools.COVERAGE,
    wrappers=(*tools.WRAPPERS, frameworks.FAILED_FILE, builtin.read_uncaught),
)
