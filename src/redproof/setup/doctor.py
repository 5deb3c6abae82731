"""`doctor`: every check runs, whichever others cannot."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from importlib import util

from redproof.agents import health, install
from redproof.agents.guard import denials
from redproof.chain.breaker import breaker_status
from redproof.config import Settings, load_settings
from redproof.errors import RedproofError, how_to_install
from redproof.forge.base import ForgeKind
from redproof.forge.discover import find_address
from redproof.forge.table import CLIENTS
from redproof.forge.tokens import find_token, how_to_give_token
from redproof.git.command import Git
from redproof.loop.repository import require_history
from redproof.loop.sandbox import why_unavailable
from redproof.memory import state_branch
from redproof.memory.store import Memory
from redproof.model.moment import utc_now
from redproof.model.sweep import SweeperStatus
from redproof.setup.check_sweeper import check_runs, check_status
from redproof.setup.check_workflow import INIT, check_workflow
from redproof.setup.ci_files import extras_for
from redproof.setup.findings import Checkup
from redproof.setup.init import forge_kind, unmerged_records, watched_branch
from redproof.sweep.status import status
from redproof.text import count, one_line

_EXTRA_MODULES = {"llm": "pydantic_ai", "notify": "apprise"}
_UNUSED = Checkup("sweeper", "note", "It is not set up, so it has seen no run.", INIT)


def examine(
    git: Git,
    *,
    offline: bool = False,
    environ: Mapping[str, str] = os.environ,
    now: datetime | None = None,
) -> list[Checkup]:
    found: list[Checkup] = []
    with _checking("settings", found):
        settings = load_settings(git.root)
        found += _settings(settings)
        _examine_sweeper(found, git, settings, environ, now or utc_now(), offline)
    with _checking("history", found):
        require_history(git)
    with _checking("memory", found):
        found += _memory(git)
    with _checking("hooks", found):
        found += [*_hooks(git), *_denials(git)]
    return found


@contextmanager
def _checking(check: str, found: list[Checkup]) -> Iterator[None]:
    try:
        yield
    except RedproofError as error:
        found.append(Checkup(check, "problem", error.problem, error.next_step))


def _examine_sweeper(
    found: list[Checkup],
    git: Git,
    settings: Settings,
    environ: Mapping[str, str],
    now: datetime,
    offline: bool,
) -> None:
    sweeper, kind, branch = SweeperStatus(), None, watched_branch(git, settings)
    if not offline:
        with _checking("state", found):
            state_branch.pull(Memory.open(git))
    with _checking("state", found):
        sweeper = status(git, now)
    # A project may want only `heal`, or only the hooks.
    is_unused = settings.sweep == Settings().sweep and sweeper.branch is None
    with _checking("forge", found):
        kind = forge_kind(git, settings, environ)
        address = find_address(git, settings.sweep, environ=environ)
        if address is None and not is_unused:
            found.append(_no_forge(settings, kind))
        elif address and not offline:
            token = find_token(address, environ)
            text = f"{address.repository} at {address.api_url}"
            if token:
                found.append(Checkup("forge", "ok", f"{text}, with the token from {token.source}."))
            else:
                step = how_to_give_token(address)
                found.append(Checkup("forge", "note", f"{text}, with no token here.", step))
            with closing(CLIENTS[address.kind](address, token)) as forge:
                branch = settings.sweep.branch or forge.default_branch()
                for finding in check_runs(forge, branch, settings.sweep.ignore, sweeper, now):
                    found.append(finding)  # one by one, to keep those from before an error
    found += [_UNUSED] if is_unused else check_status(sweeper, branch, now)
    if kind:
        with _checking("workflow", found):
            found += check_workflow(git, kind, settings, branch, sweeper)


def _no_forge(settings: Settings, kind: ForgeKind | None) -> Checkup:
    if kind:
        text = f"There are CI files for {kind}, but no server is known here, so no run was read."
        step = f"Add a remote, or name the server: `redproof init --forge {kind}`."
        return Checkup("forge", "note", text, step)
    if settings.sweep.command:
        return Checkup("forge", "ok", "None was found, so a sweep runs [sweep] command itself.")
    step = "Run `redproof init` with --forge, or with --command."
    return Checkup("forge", "problem", "There is no forge to watch and no command to run.", step)


def _settings(settings: Settings) -> Iterator[Checkup]:
    if settings.sweep.command:
        yield Checkup("settings", "ok", f"The sweeper diagnoses with `{settings.sweep.command}`.")
    else:
        text = "The sweeper has no command, so it reports failures and proves no cause."
        yield Checkup("settings", "note", text, "Run `redproof init --command COMMAND`.")
    if not (settings.review.command or settings.review.model):
        text = "There is no reviewer, so every repair waits for a person."
        yield Checkup("settings", "note", text, "Set `model` or `command` under [review].")
    for extra in extras_for(settings):
        if not util.find_spec(_EXTRA_MODULES[extra]):
            text = f"They need the extra `{extra}`, which is not installed."
            yield Checkup("settings", "problem", text, how_to_install(extra))
    if settings.verify.sandbox != "off" and (why := why_unavailable()):
        required = settings.verify.sandbox == "required"
        text = f"{'No patch can run' if required else 'Patches run without a sandbox'}: {why}."
        yield Checkup("sandbox", "problem" if required else "note", text, "Install bubblewrap.")


def _memory(git: Git) -> list[Checkup]:
    breaker, found = breaker_status(Memory.open(git)), []
    if breaker.tripped:
        step = "Run `redproof breaker status`."
        found.append(
            Checkup("memory", "problem", f"The breaker is tripped. {breaker.reason}", step)
        )
    if breaker.unreadable:
        text = f"Line {breaker.unreadable[0]} of the incidents cannot be read, which stops repairs."
        found.append(Checkup("memory", "problem", text, "Run `redproof memory check`."))
    if paths := unmerged_records(git):
        text = f"{paths[0]} would conflict when two branches merge."
        found.append(Checkup("memory", "note", text, INIT))
    return found or [Checkup("memory", "ok", "It can be read, and the breaker is not tripped.")]


def _hooks(git: Git) -> list[Checkup]:
    if problems := [*install.problems(git.root), *health.problems(git.root)]:
        return [Checkup("hooks", "problem", text) for text in problems]
    if install.installed(git.root):
        return [Checkup("hooks", "ok", "Claude Code's hooks are installed.")]
    step = "For Claude Code: `redproof init --agent claude`."
    return [Checkup("hooks", "note", "No coding agent is set up.", step)]


def _denials(git: Git) -> Iterator[Checkup]:
    if recent := denials.recent(git.root):
        last = recent[-1]
        verb = "denied" if last.enforced else "would have denied"
        yield Checkup(
            "fence",
            "note",
            f"It objected to {count(len(recent), 'call')} in the last day. Last, it {verb} "
            f"`{one_line(last.call, 80)}`: {one_line(last.reason)}",
        )
