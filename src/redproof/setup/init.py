"""`init`: plan every change first, so that a file that cannot be used leaves all as it was."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec
import tomlkit

from redproof.config import Settings, load_settings, settings_from
from redproof.errors import BadInput
from redproof.fence import current_branches, default_branches
from redproof.forge.address import parse_remote
from redproof.forge.base import ForgeKind
from redproof.forge.discover import find_address, remote_url
from redproof.forge.workflows import files
from redproof.forge.workflows.gitlab import GITLAB_CI
from redproof.forge.workflows.model import Step
from redproof.git.command import Git
from redproof.memory.project_files import read_file, write_file
from redproof.memory.remote import remote_name
from redproof.memory.store import INCIDENTS, JOURNAL
from redproof.setup import advice, ci_files, edits, project_ci
from redproof.setup.advice import NextStep
from redproof.setup.pins import PROVIDERS
from redproof.setup.project_ci import SuiteJob
from redproof.setup.source import given_source, recorded_source


@dataclass(frozen=True)
class Asked:
    forge: ForgeKind | None = None
    branch: str | None = None
    command: str | None = None
    source: str | None = None
    pull_requests: bool = False
    comments: bool = False
    free_minutes: bool = False


class Done(msgspec.Struct, frozen=True, kw_only=True):
    forge: ForgeKind | None = None
    source: str | None = None
    written: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    steps: tuple[NextStep, ...] = ()


@dataclass
class _Plan:
    root: Path
    writes: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    steps: list[NextStep] = field(default_factory=list)

    def write(self, name: str, data: bytes, note: str) -> None:
        self.writes[name] = data
        self.notes.append(note)


def initialise(git: Git, cwd: Path, asked: Asked, environ: Mapping[str, str] = os.environ) -> Done:
    if asked.branch is not None and not git.succeeds("check-ref-format", f"heads/{asked.branch}"):
        raise BadInput(f"{asked.branch[:100]!r} cannot be a branch's name.", "Check --branch.")
    plan, before = _Plan(git.root), load_settings(git.root)
    given = given_source(asked.source, git.root, cwd) if asked.source is not None else None
    kind = asked.forge or forge_kind(git, before, environ)
    branch, command = asked.branch or watched_branch(git, before), asked.command
    found = workflows_on(git, kind, branch) if kind else files.Workflows((), ())
    suite = kind and project_ci.find_suite(found, kind, branch, command or before.sweep.command)
    if suite and not (command or before.sweep.command):
        asked = replace(asked, command=suite.command)
        said = f"The test command is that of the job `{suite.job}` in {suite.path}."
        plan.notes.append(f"{said} For another, give --command.")
    settings = _plan_settings(plan, asked, durable=bool(kind and remote_name(git)))
    _plan_attributes(plan, git)
    wanted = None
    if kind:
        wanted = ci_files.Wanted(
            kind,
            branch,
            given,
            test=suite,
            setup=_setup_for(suite, settings.sweep.command, kind),
            extras=ci_files.extras_for(settings),
            pull_requests=asked.pull_requests,
            comments=asked.comments,
            free_minutes=asked.free_minutes,
            stops_runs=bool(settings.sweep.contain or settings.sweep.rerun),
        )
        wanted = _plan_ci(plan, git, wanted, found)
    for name, data in plan.writes.items():
        write_file(git.root / name, data)
    folder = ci_files.action_folder(git.root, kind) if kind else ""
    return Done(
        forge=kind,
        source=wanted.source if wanted else None,
        written=tuple(plan.writes),
        notes=tuple(plan.notes),
        steps=(*plan.steps, *advice.after_init(wanted, settings, folder)),
    )


def forge_kind(git: Git, settings: Settings, environ: Mapping[str, str]) -> ForgeKind | None:
    if settings.sweep.forge:
        return settings.sweep.forge
    address = find_address(git, settings.sweep, environ=environ)
    return address.kind if address else files.kind_by_files(git.root)


def watched_branch(git: Git, settings: Settings) -> str:
    """As far as this clone can tell."""
    if settings.sweep.branch:
        return settings.sweep.branch
    likely = default_branches(git)
    present = (
        name for name in likely if git.find_commit(name) or git.find_commit(f"origin/{name}")
    )
    return next(present, None) or (*current_branches(git), *likely)[0]


def workflows_on(git: Git, kind: ForgeKind, branch: str) -> files.Workflows:
    """As a push to the branch would run them."""
    event = {"event_name": "push", "ref": f"refs/heads/{branch}", "ref_name": branch}
    return files.in_tree(git.root, kind, {"github": event})


def unmerged_records(git: Git) -> list[str]:
    """Those that would conflict when two branches have both appended."""
    shared_only = ("-c", f"core.attributesFile={os.devnull}")
    found = git.fields(*shared_only, "check-attr", "-z", "merge", "--", INCIDENTS, JOURNAL)
    return [path for path, how in zip(found[::3], found[2::3], strict=True) if how == "unspecified"]


def _plan_settings(plan: _Plan, asked: Asked, *, durable: bool) -> Settings:
    files = {name: read_file(plan.root, name) for name in ("redproof.toml", "pyproject.toml")}
    before = settings_from(files)
    name = "pyproject.toml" if _holds_settings(files["pyproject.toml"]) else "redproof.toml"
    flags = {"forge": asked.forge, "branch": asked.branch, "command": asked.command}
    given: edits.Values = {key: value for key, value in flags.items() if value}
    defaults: edits.Values = {"state_branch": True} if durable else {}
    data, changed = edits.with_sweep_settings(files[name], name, given, defaults)
    if files[name] is not None and not changed:
        return before
    said = ", ".join(tomlkit.dumps({key: value}).strip() for key, value in changed.items())
    wanted = msgspec.structs.replace(before, sweep=msgspec.structs.replace(before.sweep, **changed))
    if not _reads_as(files | {name: data}, wanted):
        raise BadInput(f"{name} cannot be edited safely.", f"Set this under [sweep]: {said}")
    plan.write(name, data, f"Set in {name}, under [sweep]: {said}." if said else f"Wrote {name}.")
    if "state_branch" in changed:
        plan.notes.append(advice.STATE_BRANCH)
    return wanted


def _holds_settings(project: bytes | None) -> bool:
    text = edits.text_of(project)
    tools = tomllib.loads(text).get("tool") if "redproof" in text else None
    return isinstance(tools, dict) and "redproof" in tools


def _reads_as(files: dict[str, bytes | None], wanted: Settings) -> bool:
    try:
        return settings_from(files) == wanted
    except BadInput:
        return False


def _plan_attributes(plan: _Plan, git: Git) -> None:
    if not (paths := unmerged_records(git)):
        return
    name = ".gitattributes"
    # git reads neither a link nor UTF-16, and mending that would switch the user's rules on.
    if (plan.root / name).is_symlink() or b"\0" in (read_file(plan.root, name) or b""):
        name, paths = f".harness/{name}", [path.removeprefix(".harness/") for path in paths]
    data = edits.with_lines(read_file(plan.root, name), [f"{path} merge=union" for path in paths])
    plan.write(name, data, f"Added merge=union to {name}, so that two branches' records merge.")


def _plan_ci(
    plan: _Plan, git: Git, wanted: ci_files.Wanted, found: files.Workflows
) -> ci_files.Wanted:
    """What was asked of the files that are there is kept."""
    root, kind = plan.root, wanted.kind
    old = edits.text_of(read_file(root, ci_files.sweeper_path(root, kind)))
    had_comments = (root / ci_files.comment_path(root, kind)).exists() or '" comment ' in old
    comments = wanted.comments or had_comments
    wanted = replace(
        wanted,
        source=wanted.source or ci_files.source_in(old) or recorded_source(),
        workflows=project_ci.watched(found, kind, wanted.branch),
        commented=project_ci.commented(found, kind) if comments else (),
        comments=comments,
        pull_requests=wanted.pull_requests or "pull-requests: write" in old or "bubblewrap" in old,
        free_minutes=wanted.free_minutes or ci_files.FREE_MINUTES in old or kind == "gitea",
        old_server=not _is_hosted(git, kind),
    )
    if kind == "gitlab":
        _plan_include(plan)
    for error in found.unreadable:
        step = f"{error} Until `redproof init` can read it, it starts no sweep."
        plan.steps.append(NextStep(step))
    for name, text in ci_files.render(root, wanted).items():
        data = read_file(root, name)
        if data is None:
            plan.write(name, text.encode(), f"Wrote {name}.")
        elif not ci_files.is_untouched(edits.text_of(data)):
            plan.notes.append(f"Kept your own {name}. To have it written anew, delete it first.")
        elif edits.text_of(data) != text:
            plan.write(name, edits.saved_like(text, data), f"Updated {name}.")
    if old and not ci_files.is_untouched(old):
        return replace(wanted, source=ci_files.source_in(old))
    if wanted.source and wanted.source != ci_files.source_in(old):
        plan.notes.append(f"CI installs redproof from {wanted.source}")
    return wanted


def _is_hosted(git: Git, kind: ForgeKind) -> bool:
    remote = parse_remote(remote_url(git))
    is_githubs = remote is None or re.search(r"(^|\.)(github|ghe)\.com$", remote.host)
    return kind == "github" and bool(is_githubs)


def _setup_for(suite: SuiteJob | None, command: str | None, kind: ForgeKind) -> tuple[Step, ...]:
    """The suite's own, after the action that brings the command's program if that lacks it."""
    steps, program = suite.setup if suite else (), (command or "").partition(" ")[0]
    action = PROVIDERS.get(program) if kind != "gitlab" else None
    said = " ".join(f"{step.uses} {step.run}" for step in steps)
    if action is None or re.search(rf"\b{program}\b|(^| )\./", said):
        return steps
    return (Step(name="", uses=action), *steps)


def _plan_include(plan: _Plan) -> None:
    data = read_file(plan.root, GITLAB_CI)
    changed = edits.with_include(data, ci_files.GITLAB_INCLUDE)
    if changed is None:
        plan.steps.append(NextStep(f"Add to `include` in {GITLAB_CI}:", advice.INCLUDE))
    elif changed != data:
        plan.write(GITLAB_CI, changed, f"Included {ci_files.GITLAB_INCLUDE} in {GITLAB_CI}.")
