"""The failed step's own script, as its log echoes it. It is shown to a person, and never run.

Any test can print what looks like a step, and people paste without reading. So a script becomes a
loop only if it plainly calls build tools or the project's own files, and ships nothing.
"""

import io
import re
from collections.abc import Sequence
from itertools import takewhile

from redproof.redact import redact
from redproof.triage.log import load
from redproof.triage.steps import read_job

MAX_CALLS, MAX_LINES = 6, 60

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


def failed_script(data: bytes) -> list[str]:
    log = load(io.BytesIO(data))
    script = next((step.script for step in read_job(log).steps), range(0))
    lines = [log.lines[at] for at in script[:MAX_LINES]]
    if lines and lines[0].startswith("##[group]Run "):
        # The heading repeats the first line. An action has its inputs there, and no shell.
        own = list(takewhile(lambda line: not line.startswith("shell: "), lines[1:]))
        is_an_action = len(own) == len(lines) - 1 and (len(own) > 1 or "@" in lines[0])
        return [] if is_an_action else own or [lines[0].removeprefix("##[group]Run ")]
    return [line.removeprefix("$ ") for line in lines]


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
