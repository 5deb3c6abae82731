"""The tables of tools. Where two readers claim one line, the first wins."""

from redproof.ecosystems.go import logs as go
from redproof.ecosystems.jvm import logs as jvm
from redproof.ecosystems.node.logs import builtin as node
from redproof.ecosystems.node.logs import frameworks as javascript
from redproof.ecosystems.php.logs import read_phpunit
from redproof.ecosystems.python.logs import pytest
from redproof.ecosystems.python.logs import standard as python
from redproof.ecosystems.ruby import logs as numbered
from redproof.ecosystems.rust import logs as rust
from redproof.triage.finding import Reader
from redproof.triage.tools import compilers, formatters, installers, linters, runners

TEST_RUNNERS: tuple[Reader, ...] = (
    pytest.read,
    python.read_unittest,
    javascript.read_jest,
    javascript.read_vitest,
    javascript.read_mocha,
    javascript.read_playwright,
    node.read_tap,
    node.read_spec,
    go.read,
    go.read_ginkgo,
    rust.read_tests,
    jvm.read_surefire,
    jvm.read_gradle_tests,
    numbered.read_rspec,
    numbered.read_rspec_errors,
    numbered.read_minitest,
    read_phpunit,
    runners.EXUNIT,
    *runners.RULES,
)

CHECKERS: tuple[Reader, ...] = (
    rust.read_errors,
    linters.read_eslint,
    linters.read_ruff,
    *formatters.RULES,
    *linters.RULES,
    *jvm.RULES,
    *compilers.RULES,
)

# Asked only when the tables above find nothing.
UNKNOWN_RUNNERS: tuple[Reader, ...] = (*runners.CROSSED_OUT, *runners.COVERAGE)

# Asked last: a tool that passes on another's failure, or a
# traceback, which passing programs print too.
WRAPPERS: tuple[Reader, ...] = (
    *installers.RULES,
    javascript.FAILED_FILE,
    jvm.read_builds,
    *compilers.WRAPPERS,
    linters.read_hooks,
    python.read_tracebacks,
    node.read_uncaught,
)
