"""The failed step's own script, as its log echoes it. It is shown to a person, and never run.

Any test can print what looks like a step, and people paste without reading. So a script becomes a
loop only if it plainly calls build tools or the project's own files, and ships nothing.
"""

import re
from collections.abc import Sequence

from redproof.redact import redact

MAX_CALLS = 6

_FILE = r"(?:\./)?\w[\w./-]*"
_PLAIN_CALL = re.compile(
    r"(?!.*(?:deploy|publish|(?<!--)release|upload|push|migrat|install|\bdlx\b|://|\.\./))"
    r"(?:(?:CI|NODE_ENV|RUST_BACKTRACE|TZ)=[\w/]+ )*"
    r"(?:npm|pnpm|yarn|bun|make|just|cargo|go|mvn|gradle|dotnet|tox|nox|pytest|cmake|ctest|ninja"
    r"|bazel|swift|sbt|mix|rake|composer|ruff|mypy|pyright|flake8|pylint|black|isort|pre-commit"
    r"|tsc|eslint|prettier|jest|vitest|golangci-lint|shellcheck|coverage run|python3? -m"
    r"|npx (?:tsc|eslint|prettier|jest|vitest|mocha|playwright test|nx|turbo)"
    r"|(?:uv|poetry|pdm|hatch) run|bundle exec"
    rf"|(?:cd|bash|sh|node|python3?) {_FILE}|\./\.?\w[\w./-]*|(?:bin|ci|scripts?|tools)/{_FILE})"
    r"""(?: +(?:[\w./:=@,+*%-]|"[\w ./:=@,+*-]*"|'[\w ./:=@,+*-]*')+)*""",
    re.ASCII | re.IGNORECASE,
)
_IDLE = re.compile(r"#.*|set [-+][\w -]+|echo [^|>;&]*|(?:source|\.) \.?venv/bin/activate|")


def as_loop(script: Sequence[str]) -> str | None:
    lines = (line.strip() for line in re.sub(r"\\\n *", " ", "\n".join(script)).split("\n"))
    calls = [
        call.strip() for line in lines if not _IDLE.fullmatch(line) for call in line.split("&&")
    ]
    loop = " && ".join(calls)
    is_plain = (
        len(calls) <= MAX_CALLS and len(loop) <= 500 and all(map(_PLAIN_CALL.fullmatch, calls))
    )
    return loop if loop and is_plain and redact(loop) == loop else None
