"""The request that replays a failed job."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from redproof.config import Settings
from redproof.diagnose.logged import IN_THE_JOB
from redproof.ecosystems.packages import versions_in
from redproof.ecosystems.tools import tools, tools_in
from redproof.errors import Denied, RedproofError
from redproof.fence import Fence
from redproof.forge.base import Job, Run
from redproof.forge.workflows.expressions import Contexts
from redproof.forge.workflows.files import at_commit
from redproof.forge.workflows.gitlab import GITLAB_CI, includes_from_elsewhere, read_pipeline
from redproof.forge.workflows.model import Workflow
from redproof.git.command import Git
from redproof.loop.twin import listed
from redproof.model.replay import Obstacle, Origin, Replay
from redproof.model.request import Request, Watcher
from redproof.replay.commits import Commits, proposal_ref
from redproof.replay.edits import edit_since
from redproof.replay.failed import FailedRun
from redproof.replay.job import Planned, ReadLog, definitions, planned, with_plan
from redproof.replay.last_pass import Pass, last_pass
from redproof.replay.plan import Plan
from redproof.replay.ran import NotReplayable
from redproof.replay.runner import contexts_of, facts_of
from redproof.text import one_line
from redproof.triage.logged_steps import JobLog


@dataclass(frozen=True)
class Proposal:
    """A request, with what a person is shown before they let it run."""

    request: Request
    facts: tuple[tuple[str, str], ...] = ()
    asks: bool = True  # False: there is nothing to agree to


@dataclass(frozen=True)
class _Candidate:
    job: Job
    log: ReadLog
    commit: str
    origin: Origin
    caveat: str  # about the commit
    found: Planned | Obstacle

    def rank(self, jobs: Sequence[Job]) -> tuple[bool, bool, bool, int]:
        """A job that only reports others' failures, or that met an outage, comes last."""
        triage = self.log.triage
        is_vague = not any(failure.tool for failure in triage.failures)
        if isinstance(self.found, Obstacle):
            return True, triage.transient, is_vague, 0
        waits = bool(self.found.definition.needs) and len(jobs) > 1
        return False, triage.transient, is_vague, waits + len(list(self.found.differences()))


def from_failed(
    git: Git, failed: FailedRun, asked: Request, settings: Settings, watcher: Watcher
) -> Proposal:
    commits = Commits(git, failed.forge.repository, watcher)
    every = [
        _candidate(git, failed, commits, *each, settings, asked.swept) for each in failed.logs()
    ]
    best = min(every, key=lambda each: each.rank(failed.jobs))
    job, found = best.job, best.found
    options = ("--run", failed.url, "--job", job.name)
    logged = best.log.control(options, timed_out=job.conclusion == "timed_out")
    logged = replace(logged, differences=tuple(filter(None, [best.caveat])))
    others = [one_line(each.name) for each in failed.jobs if each.name != job.name]
    notes = [f"also failed, and can be named with --job: {listed(others)}"] if others else []
    revision = asked.revision or best.commit  # the sweeper repairs at the branch's tip
    request = replace(asked, revision=revision, withhold_tokens=True, logged=logged)
    if isinstance(found, Obstacle):
        replay = Replay(job=job.name, obstacle=found, notes=tuple(notes))
        again = shlex.join(["redproof", "diagnose", *options])
        return Proposal(replace(request, command=again, replay=replay), asks=False)
    commits.deepen(best.commit)
    replayed = f"replayed: the step `{one_line(found.plan.step)}` of the job `{one_line(job.name)}`"
    replay = Replay(job=job.name, notes=(f"{replayed}, on commit {revision[:10]}", *notes))
    if passed := last_pass(failed.forge, git, failed.run, job, best.commit):
        request = _knowing(request, passed)
        plan_at = partial(_plan_at, git, best, Fence.load(git, best.commit))
        edit = edit_since(git, passed.commit, best.commit, best.origin.path, plan_at)
        replay = replace(replay, passed=passed.commit, edit=edit)
    if not request.base and (base := _merged_into(git, failed.run, best)):
        request = replace(request, base=base, base_name="the base")
    guessed = {"--good": (request.good, asked.good), "--base": (request.base, asked.base)}
    implied = tuple(
        (flag, value) for flag, (value, given) in guessed.items() if value and not given
    )
    request = replace(request, replay=replay, logged=replace(logged, implied=implied))
    request = with_plan(request, found, best.origin, git.root, found.tools(best.log))
    return Proposal(request, tuple(_facts(git, failed.run, found, request)))


def _knowing(request: Request, passed: Pass) -> Request:
    text = JobLog.read(passed.log).text
    return replace(
        request,
        good=request.good or passed.commit,
        good_tools=tools_in(text),
        good_date=passed.run.started,
        good_versions={} if request.good_freeze else dict(versions_in(text)),
    )


def _merged_into(git: Git, run: Run, best: _Candidate) -> str | None:
    """The base's tip as the job saw it, if that tested a pull request's merge."""
    parents = git.text("rev-parse", f"{best.commit}^@").split()
    is_merge = parents[1:] == [run.commit] or run.branch.endswith("/merge")
    return parents[0] if run.proposed and is_merge and len(parents) == 2 else None


def _plan_at(git: Git, best: _Candidate, fence: Fence, commit: str) -> Plan | None:
    """By the file alone, since the log is of another commit's steps."""
    origin, blank = best.origin, ReadLog(best.log.triage, JobLog([], []))
    with suppress(RedproofError):
        workflow = at_commit(git, commit, origin.forge, origin.path, contexts_of(origin.github))
        if found := workflow and definitions(workflow, best.job.name):
            read = partial(git.read, commit)
            return planned(found, best.job, blank, origin.forge, read, fence).plan
    return None


def _facts(git: Git, run: Run, found: Planned, request: Request) -> Iterator[tuple[str, str]]:
    assert request.replay and request.revision
    yield "Job", request.replay.job
    yield "Step", found.plan.step
    yield "Commit", _described(git, request.revision)
    if request.replay.passed:
        yield "Last passed", _described(git, request.replay.passed)
    versions = request.replay.tools
    if named := [f"{t.title} {versions[t.name]}" for t in tools() if versions.get(t.name)]:
        yield "Tools", ", ".join(named)
    if run.fork:
        yield "Caution", "This code comes from a fork, and would run on your machine."


def _candidate(
    git: Git,
    failed: FailedRun,
    commits: Commits,
    job: Job,
    data: bytes,
    settings: Settings,
    swept: bool,
) -> _Candidate:
    run, log = failed.run, ReadLog.of(data, f"The log of {job.name}", settings.triage)
    # A job may check out a fork's code, which nobody has agreed that the sweeper should run.
    commit, caveat = commits.tested(run, [] if swept else log.steps.opening)
    ref = (run.proposed and proposal_ref(run, log.steps.opening)) or f"refs/heads/{run.branch}"
    facts = facts_of(run, failed.forge.repository, commit, ref)
    origin = Origin(forge=failed.forge.kind, commit=commit, github=facts)
    found: Planned | Obstacle
    try:
        if job.infrastructure:
            raise NotReplayable(f"The forge blames its own runner: {job.reason}.", "Run it again.")
        workflow = _workflow(git, failed, commit, contexts_of(facts))
        if not (candidates := definitions(workflow, job.name)):
            raise NotReplayable(f"{workflow.path} does not define it.")
        fence = Fence.load(git, commit)
        found = planned(candidates, job, log, failed.forge.kind, partial(git.read, commit), fence)
        origin = replace(origin, path=workflow.path, cell=candidates.index(found.definition))
    except Denied as denial:
        found = Obstacle(denial.problem, denial.next_step or "Only CI may run it.", is_denial=True)
    except NotReplayable as error:
        problem = f"The job `{one_line(job.name)}` cannot be replayed. {error.problem}"
        found = Obstacle(problem, error.next_step or IN_THE_JOB)
    return _Candidate(job, log, commit, origin, caveat, found)


def _workflow(git: Git, failed: FailedRun, commit: str, contexts: Contexts) -> Workflow:
    run, forge = failed.run, failed.forge
    is_part = forge.kind == "gitlab" and includes_from_elsewhere(partial(git.read, commit))
    if is_part and (whole := read_pipeline({GITLAB_CI: forge.expanded_file(run)}.get)):
        return whole
    # A job that checks out another commit than its run's still follows the run's file.
    for each in dict.fromkeys(filter(None, [commit if run.proposed else run.commit, commit])):
        for path in [run.path] if run.path or forge.kind == "gitlab" else _files(git, each, run):
            if workflow := at_commit(git, each, forge.kind, path, contexts):
                return workflow
    name = GITLAB_CI if forge.kind == "gitlab" else run.path or f"workflow `{run.workflow}`"
    raise NotReplayable(f"Commit {commit[:10]} has no {name}.")


def _files(git: Git, commit: str, run: Run) -> list[str]:
    """For a server that does not say which file a run came from: the one so named, or the only."""
    paths = git.fields("ls-tree", "-z", "--name-only", commit, ".github/workflows/")
    named = (
        p for p in paths if (w := at_commit(git, commit, "github", p)) and w.name == run.workflow
    )
    return paths if len(paths) == 1 else list(named)


def _described(git: Git, commit: str) -> str:
    return f"{commit[:10]} {one_line(git.text('log', '-1', '--format=%s', commit), 100)}"
