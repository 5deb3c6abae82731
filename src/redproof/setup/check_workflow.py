"""Whether the sweeper's workflow would start, also after its user has edited it."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from redproof.config import Settings
from redproof.forge.base import ForgeKind
from redproof.forge.workflows.document import Document, at, mapping, parse, words
from redproof.forge.workflows.gitlab import GITLAB_CI, local_includes
from redproof.git.command import Git
from redproof.memory.project_files import read_file
from redproof.model.sweep import SweeperStatus
from redproof.setup import ci_files, project_ci
from redproof.setup.edits import text_of
from redproof.setup.findings import Checkup
from redproof.setup.init import workflows_on

INIT = "Run `redproof init`."


def check_workflow(
    git: Git, kind: ForgeKind, settings: Settings, branch: str, stands: SweeperStatus
) -> list[Checkup]:
    name = ci_files.sweeper_path(git.root, kind)
    data = read_file(git.root, name)
    if data is None:
        missing = f"There is no {name}, so only `redproof serve` or `redproof sweep` watches."
        return [Checkup("workflow", "note" if stands.branch else "problem", missing, INIT)]
    text, workflow = text_of(data), parse(data, name)
    mend = INIT if ci_files.is_untouched(text) else f"Edit {name}."
    found = list(
        _gitlab(git, branch) if kind == "gitlab" else _triggers(git, kind, workflow, branch, mend)
    )
    if kind == "github":
        found += _permissions(workflow, settings, stands, mend)
    if (settings.sweep.command or settings.sweep.replay) and "--stage" not in text:
        anew = (
            INIT if mend == INIT else "Delete it, run `redproof init`, and make your edits again."
        )
        found.append(_problem("It runs your code in a job that has a token that writes.", anew))
    if stands.level == "L2" and settings.verify.sandbox != "off" and "bubblewrap" not in text:
        step = "Run `redproof init --pull-requests`." if mend == INIT else mend
        found.append(_problem("It is at L2, and installs no sandbox (bubblewrap).", step))
    if git.read("HEAD", name) is None:
        found.append(_problem(f"{name} is not committed.", "Commit and push it."))
    if not settings.sweep.state_branch:
        forgets = "Runners forget, so every sweep would report the same failures as new."
        found.append(_problem(forgets, "Set `state_branch = true` under [sweep]."))
    source = ci_files.source_in(text)
    if source and source.startswith("./") and not git.text("ls-files", "--", source):
        found.append(_problem(f"CI installs {source}, which git does not track.", "Commit it."))
    if not source and ci_files.is_untouched(text):
        unknown = "CI installs redproof from its variable REDPROOF_SOURCE, and fails without it."
        step = "Set it, or run `redproof init --source URL`."
        found.append(Checkup("workflow", "note", unknown, step))
    return found or [Checkup("workflow", "ok", f"{name} watches {branch}.")]


def _triggers(
    git: Git, kind: ForgeKind, workflow: Document, branch: str, mend: str
) -> Iterator[Checkup]:
    ours = workflows_on(git, kind, branch)
    names, due = project_ci.names_of(ours, kind), project_ci.watched(ours, kind, branch)
    yield from (_problem(error.problem, error.next_step) for error in ours.unreadable)
    awaited = words(at(workflow, "on", "workflow_run", "workflows"))
    for pattern in awaited:
        if not any(_matches([pattern], name) for name in names):
            yield _problem(f"It waits for a workflow `{pattern}`, and none has that name.", mend)
    if late := [name for name in due if not _matches(awaited, name)]:
        text = f"No sweep starts when {', '.join(late)} ends: that waits for the schedule."
        yield Checkup("workflow", "note", text, mend)
    branches = words(at(workflow, "on", "workflow_run", "branches"))
    if branches and not _matches(branches, branch):
        yield _wrong_branch(", ".join(branches), branch)
    if "schedule" not in words(workflow.get("on")):
        yield _problem("It has no schedule, so a dropped event goes unnoticed.", mend)


def _permissions(
    workflow: Document, settings: Settings, stands: SweeperStatus, mend: str
) -> Iterator[Checkup]:
    def granted(job: str) -> object:
        return at(workflow, "jobs", job, "permissions") or workflow.get("permissions")

    prove = granted("prove") if at(workflow, "jobs", "prove") else None
    if prove == "write-all" or "write" in mapping(prove).values():
        yield _problem("The job `prove` runs your code, and has a token that writes.", mend)
    stops_runs = settings.sweep.contain or settings.sweep.rerun
    needed = [
        ("sweep", "contents", "write"),
        ("sweep", "actions", "write" if stops_runs else "read"),
    ]
    if stands.level == "L2":
        needed += [
            ("record" if at(workflow, "jobs", "record") else "sweep", "pull-requests", "write")
        ]
    for job, scope, access in needed:
        if isinstance(granted(job), dict) and at(granted(job), scope) not in (access, "write"):
            by_flag = mend == INIT and scope == "pull-requests"
            step = "Run `redproof init --pull-requests`." if by_flag else mend
            yield _problem(f"It lacks the permission `{scope}: {access}`.", step)


def _gitlab(git: Git, branch: str) -> Iterator[Checkup]:
    included = ci_files.GITLAB_INCLUDE
    pipeline = parse(read_file(git.root, GITLAB_CI), GITLAB_CI)
    if included not in local_includes(pipeline):
        yield _problem(f"{GITLAB_CI} does not include {included}.", INIT)
    elif (data := read_file(git.root, included)) is None:
        yield _problem(f"There is no {included}.", INIT)
    elif (named := re.findall(r'\$CI_COMMIT_BRANCH == "(.*?)"', text_of(data))) and (
        branch not in named
    ):
        yield _wrong_branch(", ".join(named), branch)


def _wrong_branch(awaited: str, branch: str) -> Checkup:
    return _problem(
        f"It starts after runs on {awaited}, but the watched branch is {branch}.",
        f"Run `redproof init --branch {branch}`, or edit it.",
    )


def _matches(patterns: list[str], name: str) -> bool:
    return any(each == ci_files.as_pattern(name) or fnmatchcase(name, each) for each in patterns)


def _problem(text: str, next_step: str) -> Checkup:
    return Checkup("workflow", "problem", text, next_step)
