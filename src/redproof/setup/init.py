"""`init`: plan every change first, so that a file that cannot be used leaves all as it was."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import tomlkit

from redproof.config import Settings, load_settings, settings_from
from redproof.errors import BadInput
from redproof.fence import current_branches, default_branches
from redproof.forge.base import ForgeKind
from redproof.forge.discover import find_address
from redproof.forge.workflows import files
from redproof.forge.workflows.document import parse, words
from redproof.forge.workflows.gitlab import GITLAB_CI
from redproof.git.command import Git
from redproof.memory.project_files import read_file, write_file
from redproof.memory.remote import remote_name
from redproof.memory.store import INCIDENTS, JOURNAL
from redproof.setup import advice, ci_files, edits, project_ci
from redproof.setup.advice import NextStep
from redproof.setup.source import given_source, recorded_source


@dataclass(frozen=True)
class Asked:
    forge: ForgeKind | None = None
    branch: str | None = None
    command: str | None = None
    source: str | None = None
    pull_requests: bool = False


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
    plan, source = _Plan(git.root), None
    given = given_source(asked.source, git.root, cwd) if asked.source is not None else None
    kind = asked.forge or forge_kind(git, load_settings(git.root), environ)
    settings = _plan_settings(plan, asked, durable=bool(kind and remote_name(git)))
    _plan_attributes(plan, git)
    if kind:
        source = _plan_ci(plan, git, kind, settings, given, asked.pull_requests)
    for name, data in plan.writes.items():
        write_file(git.root / name, data)
    folder = ci_files.action_folder(git.root, kind) if kind else ""
    return Done(
        forge=kind,
        source=source,
        written=tuple(plan.writes),
        notes=tuple(plan.notes),
        steps=(*plan.steps, *advice.after_init(kind, settings, source, folder)),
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
    plan: _Plan, git: Git, kind: ForgeKind, settings: Settings, given: str | None, pulls: bool
) -> str | None:
    old = edits.text_of(read_file(plan.root, ci_files.sweeper_path(plan.root, kind)))
    source = given or ci_files.source_in(old) or recorded_source()
    wanted = ci_files.Wanted(
        kind,
        watched_branch(git, settings),
        source,
        workflows=() if kind == "gitlab" else _plan_workflows(plan, kind),
        stage=_plan_include(plan) if kind == "gitlab" else "",
        extras=ci_files.extras_for(settings),
        pull_requests=pulls or "pull-requests: write" in old,
        contains=bool(settings.sweep.contain),
    )
    for name, text in ci_files.render(plan.root, wanted).items():
        data = read_file(plan.root, name)
        if data is None:
            plan.write(name, text.encode(), f"Wrote {name}.")
        elif not ci_files.is_untouched(edits.text_of(data)):
            plan.notes.append(f"Kept your own {name}. To have it written anew, delete it first.")
        elif edits.text_of(data) != text:
            plan.write(name, edits.saved_like(text, data), f"Updated {name}.")
    if old and not ci_files.is_untouched(old):
        return ci_files.source_in(old)
    if source and source != ci_files.source_in(old):
        plan.notes.append(f"CI installs redproof from {source}")
    return source


def _plan_workflows(plan: _Plan, kind: ForgeKind) -> tuple[str, ...]:
    found = files.in_tree(plan.root, kind)
    for error in found.unreadable:
        plan.steps.append(
            NextStep(f"{error} Until `redproof init` can read it, it starts no sweep.")
        )
    if not (names := project_ci.names_of(found, kind)):
        plan.steps.append(
            NextStep("There is no CI to watch yet. Add it, then run `redproof init`.")
        )
    return names


def _plan_include(plan: _Plan) -> str:
    """Returns a stage that the pipeline has."""
    data = read_file(plan.root, GITLAB_CI)
    changed = edits.with_include(data, ci_files.GITLAB_INCLUDE)
    if changed is None:
        plan.steps.append(NextStep(f"Add to `include` in {GITLAB_CI}:", advice.INCLUDE))
    elif changed != data:
        plan.write(GITLAB_CI, changed, f"Included {ci_files.GITLAB_INCLUDE} in {GITLAB_CI}.")
    stages = words(parse(data, GITLAB_CI).get("stages"))
    return next((stage for stage in stages if stage[0] != "."), "test")
