"""The tables of tools. Where two readers claim one line, the first wins."""

from redproof.triage.finding import Reader
from redproof.triage.tools import (
    compilers,
    formatters,
    go,
    installers,
    javascript,
    jvm,
    linters,
    node,
    numbered,
    pytest,
    python,
    runners,
    rust,
)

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
    numbered.read_phpunit,
    numbered.EXUNIT,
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
