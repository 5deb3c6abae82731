"""What the project's own CI says: which workflows to follow, and how its tests are run. Pure."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from redproof.ecosystems.table import gathered, runners
from redproof.forge.base import SWEEPER_JOB, ForgeKind
from redproof.forge.workflows.document import Document
from redproof.forge.workflows.expressions import is_settled
from redproof.forge.workflows.files import Workflows
from redproof.forge.workflows.model import JobDefinition, Step, Workflow
from redproof.replay.roles import Role, role_of, sounds_like_shipping
from redproof.shell import steps as shell
from redproof.shell.launchers import after, launched
from redproof.shell.statements import statements
from redproof.text import one_line

_TESTS = re.compile(r"(?<![a-z])(tests?|testing|specs?|unittests?)(?![a-z])", re.IGNORECASE)
_TEST_STEP = re.compile(r"(run )?(the |all |unit )*test(s|ing| suite)?( with .*)?", re.IGNORECASE)
_TEST_TASK = re.compile(r"((run|unit|ci)[-_:]?)?(tests?|specs?)(?![a-z])")
_CHECKING = re.compile(r"test|lint|check|build|\bci\b|pre-commit", re.IGNORECASE)
_FILE_TOOLS = ("mkdir", "cp", "mv", "rm", "ln", "touch", "chmod", "tar", "git", "find", "sed")
_SCANNER = re.compile(r"codeql|scorecard")
_NO_TEST = re.compile(r"\b(lint|docs?|format|style|typ(es?|ing|echeck)|mypy)\b")
_NOT_THE_SUITE = re.compile(
    rf"{_NO_TEST.pattern}|bench|fuzz|e2e|integration|nightly|-dev\b"
    r"|example|smoke|external|native|lowest|minimal|legacy|beta|pypy|miri|msrv|--no-run"
    r"|wasm|cross|alpine|packag|bundl(er|ing)",
    re.IGNORECASE,
)
_PUBLISHING_ACTION = re.compile(r"publish|release|deploy|pages|push", re.IGNORECASE)
# The job that proves has a checkout of its own, and no other job's files or caches.
_NEEDLESS_ACTION = re.compile(r"/checkout@|cache|upload-artifact|harden-runner|redproof")
_CHECKOUT_INPUTS = {"submodules": ("true", "recursive"), "lfs": ("true",)}


@dataclass(frozen=True, kw_only=True)
class SuiteJob:
    """The job that runs the test suite, in one cell of its matrix."""

    path: str
    job: str
    line: str  # that runs the tests, as the file has it
    command: str  # the same from the top of the repository, with what it needs of its shell
    setup: tuple[Step, ...] = ()
    left_out: tuple[str, ...] = ()
    runs_on: tuple[str, ...] = ()
    image: str = ""
    services: Mapping[str, Document] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    checkout: Mapping[str, str] = field(default_factory=dict)


class _Place(NamedTuple):
    workflow: Workflow
    job: JobDefinition
    step: int
    line: str


def names_of(workflows: Workflows, kind: ForgeKind) -> tuple[str, ...]:
    return _names(workflows.found, kind)


def watched(workflows: Workflows, kind: ForgeKind, branch: str) -> tuple[str, ...]:
    """Those that check the branch. The end of any other is not worth a job's minutes."""
    checking = (each for each in workflows.found if _runs_on(each, branch))
    return _names([w for w in checking if not (_only_publishes(w) or _only_tends(w))], kind)


def commented(workflows: Workflows, kind: ForgeKind) -> tuple[str, ...]:
    """Those that may diagnose a pull request."""
    found = [each for each in workflows.found if "pull_request" in each.triggers]
    diagnosing = [each for each in found if any("redproof" in s.uses for s in _steps(each))]
    return _names(diagnosing or [each for each in found if _has_tests(each)] or found, kind)


def find_suite(
    workflows: Workflows, kind: ForgeKind, branch: str, command: str | None
) -> SuiteJob | None:
    """With a `command`, the job that runs that one is preferred."""
    places = [place for each in workflows.found for place in _places(each, command)]
    best = max(places, key=lambda place: _rank(place, branch, command), default=None)
    return best and _suite_job(best, one_shell=kind == "gitlab")


def _names(workflows: Sequence[Workflow], kind: ForgeKind) -> tuple[str, ...]:
    paths = {w.path: w.path if kind == "github" else PurePosixPath(w.path).name for w in workflows}
    return tuple(sorted({each.name or paths[each.path] for each in workflows}))


def _runs_on(workflow: Workflow, branch: str) -> bool:
    push = workflow.triggers.get("push")
    by_itself = not workflow.triggers.keys().isdisjoint(("schedule", "workflow_run"))
    return bool(push and push.allows(branch)) or (by_itself and _has_tests(workflow))


def _steps(workflow: Workflow) -> Iterator[Step]:
    return (step for job in workflow.jobs for step in job.steps)


def _has_tests(workflow: Workflow) -> bool:
    return any(map(_has_a_test, _steps(workflow)))


def _only_publishes(workflow: Workflow) -> bool:
    """A test of the package that it is about to publish does not make it the branch's CI."""
    if sounds_like_shipping(workflow.name or PurePosixPath(workflow.path).stem):
        return True
    ships = any(job.environment for job in workflow.jobs) or any(map(_ships, _steps(workflow)))
    checks = any(role_of(s.text) == Role.CHECK for e in _steps(workflow) for s in statements(e.run))
    return ships and not (checks or _has_tests(workflow))


def _ships(step: Step) -> bool:
    roles = (role_of(each.text) for each in statements(step.run))
    return Role.SHIP in roles or bool(_PUBLISHING_ACTION.search(step.uses.partition("@")[0]))


def _is_plain(job: JobDefinition) -> bool:
    """It runs on Linux at the top of its workspace, and its failure counts."""
    elsewhere = re.search(r"windows|macos|\$\{\{", " ".join(job.runs_on), re.IGNORECASE)
    moved = any("/checkout@" in s.uses and s.inputs.get("path") for s in job.steps)
    is_ours = job.key.startswith(SWEEPER_JOB)
    return not (elsewhere or moved or is_ours or job.environment or job.runs is False)


def _only_tends(workflow: Workflow) -> bool:
    """It scans or labels, and runs no command of the project's."""
    scans = any(_SCANNER.search(step.uses) for step in _steps(workflow))
    runs = any(job.calls or any(step.run for step in job.steps) for job in workflow.jobs)
    is_named = _CHECKING.search(workflow.name or PurePosixPath(workflow.path).stem)
    return bool(workflow.jobs) and not (_has_tests(workflow) or is_named) and (scans or not runs)


def _places(workflow: Workflow, command: str | None) -> Iterator[_Place]:
    for job in () if _only_publishes(workflow) else filter(_is_plain, workflow.jobs):
        for number, step in enumerate(job.steps):
            if step.runs is False or step.shell not in ("", "bash", "sh"):
                continue
            lines = [each.text for each in statements(step.run) if each.commands]
            # A step that is called "Run the tests" says what `make ci` does.
            is_named = _TEST_STEP.fullmatch(step.name) and not _has_a_test(step)
            work = [line for line in lines if is_named and role_of(line) == Role.WORK]
            named = [line for line in work[-1:] if not _NO_TEST.search(line)]
            for line in lines:
                is_test = _runs_tests(line) or line in named or line == command
                if is_test and is_settled(line + step.working_directory):
                    yield _Place(workflow, job, number, line)


def _has_a_test(step: Step) -> bool:
    return any(_runs_tests(each.text) for each in statements(step.run))


@lru_cache(maxsize=1024)  # each cell of a matrix has the same lines
def _runs_tests(statement: str) -> bool:
    every = [[word.text for word in words] for words in shell.commands(statement)]
    role = role_of(statement)
    if not every or role not in (Role.CHECK, Role.WORK, Role.IDLE):
        return False
    if role == Role.IDLE:
        return "/" in every[0][0] and bool(_TESTS.search(every[0][0]))
    if _calls_a_runner(statement):
        return True
    if _NO_TEST.search(" ".join(every[0][-2:])):  # as in `tox -e lint`
        return False
    started = launched(every[0])
    tasks = started[:3] if started and started[0] not in _FILE_TOOLS else ()
    is_task = any(_TEST_TASK.match(word.rpartition("/")[2]) for word in tasks if word[:1] != "-")
    return is_task or after(every[0], "|".join(gathered("test_tools"))) is not None


def _calls_a_runner(statement: str) -> bool:
    every = ([word.text for word in words] for words in shell.commands(statement))
    return any(runner.find(words) is not None for words in every for runner in runners())


def _rank(place: _Place, branch: str, command: str | None) -> tuple[object, ...]:
    """The plainest run of the whole suite on the branch, with the newest toolchain."""
    workflow, job, step = place.workflow, place.job, place.job.steps[place.step]
    push, before = workflow.triggers.get("push"), job.steps[: place.step]
    return (
        command is not None and _is_like(place.line, command),
        bool(push and push.allows(branch)),
        not _NOT_THE_SUITE.search(f"{workflow.name} {job.name} {job.cell} {place.line}"),
        job.continue_on_error is False and step.continue_on_error is False,
        not _is_of_a_part(place),
        bool(re.fullmatch(r"(run-|unit-?)?tests?([-_](unit|linux))?|main", job.key, re.IGNORECASE)),
        all(map(_can_be_copied, filter(_is_needed, before))) and not job.container,
        _runs_tests(place.line),
        bool(_TESTS.search(f"{job.key} {job.name}")),
        not job.services,
        _calls_a_runner(place.line),
        -len(place.line),
        "stable" in job.name,
        [int(number) for number in re.findall(r"\d{1,9}", job.name)],
    )


def _is_of_a_part(place: _Place) -> bool:
    """It runs below the top of the repository."""
    step = place.job.steps[place.step]
    moves = any(each.text.startswith("cd ") for each in statements(step.run))
    return moves or PurePosixPath(step.working_directory).as_posix() != "."


def _is_like(statement: str, command: str) -> bool:
    ours, theirs = command.split(), statement.split()
    return ours[: len(theirs)] == theirs[: len(ours)]


def _suite_job(place: _Place, *, one_shell: bool) -> SuiteJob:
    workflow, job, number, line = place
    step, every = job.steps[number], statements(job.steps[number].run)
    before = every[: [each.text for each in every].index(line)]
    earlier = [*job.steps[:number], replace(step, run=shell.rebuild(every, before))]
    shared = [each for s in earlier for each in statements(s.run)] if one_shell else before
    # A variable or a folder lasts only as long as its shell. The rest of GitLab's shell is kept.
    shaping = [s.text for s in shared if role_of(s.text) == Role.SHAPE and s.commands]
    shaping = [t for t in shaping if is_settled(t) and not re.match(r"set |.*GITHUB_", t)]
    shaping = [text for text in shaping if not one_shell or text.startswith("cd ")]
    folder = PurePosixPath(step.working_directory).as_posix()
    steps = [each for each in earlier if _is_needed(each)]
    env = {**job.env, **step.env}
    checkouts = (each.inputs for each in job.steps if "/checkout@" in each.uses)
    given = next(checkouts, {})
    return SuiteJob(
        path=workflow.path,
        job=job.name,
        line=line,
        command=" && ".join([*[f"cd {shlex.quote(folder)}"] * (folder != "."), *shaping, line]),
        setup=tuple(_without_unknowns(each) for each in steps if _can_be_copied(each)),
        left_out=(
            *(f"the step `{one_line(s.name, 60)}`" for s in steps if not _can_be_copied(s)),
            *(f"the input `{name}` of {s.uses}" for s in steps for name in _lost_inputs(s)),
            *(f"the variable `{name}`" for name, value in env.items() if not is_settled(value)),
            *(f"the service `{n}`" for n, each in job.services.items() if not is_settled(each)),
            *([f"the container `{job.container['image']}`"] if job.container else [])[one_shell:],
        ),
        runs_on=job.runs_on,
        image=str(job.container.get("image", "")),
        services={name: each for name, each in job.services.items() if is_settled(each)},
        env=_settled(env),
        checkout={k: given[k] for k, values in _CHECKOUT_INPUTS.items() if given.get(k) in values},
    )


def _is_needed(step: Step) -> bool:
    if step.runs is False:
        return False
    if step.uses:
        return not _NEEDLESS_ACTION.search(step.uses)
    roles = {role_of(each.text) for each in statements(step.run)}
    return not roles <= {Role.IDLE, Role.CHECK} and (Role.INSTALL in roles or not _has_a_test(step))


def _can_be_copied(step: Step) -> bool:
    needs_its_run = "download-artifact" in step.uses
    known = is_settled((step.run, step.uses, step.shell, step.working_directory))
    known &= not step.uses.startswith("./") or is_settled(step.inputs)  # it may require them
    return known and not needs_its_run and not _ships(step)


def _lost_inputs(step: Step) -> list[str]:
    lost = step.inputs.keys() - _settled(step.inputs) if _can_be_copied(step) else ()
    return sorted(name for name in lost if "token" not in name)


def _without_unknowns(step: Step) -> Step:
    """So no secret is copied."""
    return replace(step, inputs=_settled(step.inputs), env=_settled(step.env))


def _settled(texts: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in texts.items() if is_settled(value)}
