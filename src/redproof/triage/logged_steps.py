"""The steps of a job, as its log shows them."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from redproof.triage.log import load
from redproof.triage.signature import mask, sign
from redproof.triage.steps import read_job

MAX_LINES = 60  # of a script

_HEADING, _PROMPT = "##[group]Run ", "$ "
_SETTINGS = re.compile(r"shell: |(?:with|env):$|##\[endgroup\]")
_VARIABLE = re.compile(r"  ([\w-]+):(?: |$)(.*)")
_EXIT = "##[error]Process completed with exit code"


@dataclass(frozen=True)
class LoggedStep:
    script: list[str]  # empty for an action
    digest: str  # the same for this step in another run
    output: list[str]
    failed: bool
    action: str = ""
    env: dict[str, str] = field(default_factory=dict)  # its inputs too; of each, the first line


@dataclass(frozen=True)
class JobLog:
    lines: list[str]
    steps: list[LoggedStep]  # none where the runner marks none

    @classmethod
    def read(cls, data: bytes) -> "JobLog":
        log = load(io.BytesIO(data))
        failed = {step.script.start for step in read_job(log).steps if step.script}
        return cls(log.lines, list(_steps(log.lines, failed)))

    @property
    def failed(self) -> list[LoggedStep]:
        return [step for step in self.steps if step.failed]

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    @property
    def has_prompts(self) -> bool:
        """Whether its steps are the lines of one script, as on GitLab."""
        return not any(line.startswith(_HEADING) for line in self.lines)

    @property
    def opening(self) -> list[str]:
        """The runner's own account of the checkout: the lines before any script that follows it."""
        first = next((step for step in self.steps if "/checkout@" in step.action), None)
        if first and first.output:
            return first.output
        return list(takewhile(lambda line: not line.startswith(("shell: ", _PROMPT)), self.lines))

    @property
    def got_past(self) -> list[str]:
        """The digests of the steps before the one that failed."""
        failed = {step.digest for step in self.failed}
        earlier = takewhile(lambda step: not step.failed, self.steps if failed else ())
        return list(dict.fromkeys(step.digest for step in earlier if step.digest not in failed))

    def output_of(self, digest: str) -> list[str] | None:
        found = [step for step in self.steps if step.digest == digest]
        return [line for step in found for line in step.output] if found else None


def exited_with_error(output: list[str]) -> bool:
    return any(line.startswith(_EXIT) for line in output)


def _steps(lines: list[str], failed: set[int]) -> Iterator[LoggedStep]:
    starts = [at for at, line in enumerate(lines) if line.startswith(_HEADING)]
    starts = starts or [at for at, line in enumerate(lines) if line.startswith(_PROMPT)]
    for start, stop in pairwise([*starts, len(lines)]):
        head, *rest = lines[start:stop]
        script = named = [head.removeprefix(_HEADING).removeprefix(_PROMPT)]
        env: dict[str, str] = {}
        if head.startswith(_HEADING):
            # The heading repeats the script's first line. An action has only that heading.
            own = list(takewhile(lambda line: not _SETTINGS.match(line), rest[:MAX_LINES]))
            script, named = (
                own or ([] if "@" in head or "with:" in rest[:1] else named),
                own or named,
            )
            end = rest.index("##[endgroup]") + 1 if "##[endgroup]" in rest else 0
            env = {m[1]: m[2] for m in map(_VARIABLE.match, rest[len(own) : end]) if m}
            rest = rest[end:]
        digest, action = sign(mask("\n".join(named)))[-8:], "" if script else named[0]
        yield LoggedStep(script, digest, rest, start in failed, action, env)
