"""What a replayed CI job gets of the user's variables, ignored files and tools."""

import dataclasses
import os
import re
from collections.abc import Mapping

from msgspec.structs import replace

from redproof.ecosystems.table import gathered, named
from redproof.ecosystems.tools import Install, Version, spelt, tools, version_of
from redproof.loop.isolation import Isolation
from redproof.loop.project import Project
from redproof.loop.tools import Installs
from redproof.loop.variables import without_forge_tokens
from redproof.model.replay import Replay
from redproof.redact import names_a_secret, redact

_GENERATED = named(gathered("generated"))
_PACKAGES = named(gathered("environments"))
# They describe the job that redproof itself may run in, or open doors as a token does.
_NOT_THE_JOBS = re.compile(
    r"(GITHUB|GITEA|GITLAB|ACTIONS|CI)_\w+|RUNNER_(?!TOOL_CACHE)\w+|SSH_AUTH_SOCK|(GIT|SSH)_ASKPASS"
)


def variables(environ: Mapping[str, str], replay: Replay) -> dict[str, str]:
    def is_kept(name: str, value: str) -> bool:
        if name in (*replay.withheld, *gathered("system_switches")) or _NOT_THE_JOBS.fullmatch(
            name
        ):
            return False
        is_place = name.endswith(("PATH", "HOME")) or name.startswith("GIT_CONFIG_")
        return is_place or not (names_a_secret(name) or redact(value) != value)

    kept = {k: v for k, v in without_forge_tokens(environ).items() if is_kept(k, v)}
    return kept | replay.variables


def ignored(names: list[str], replay: Replay) -> list[str]:
    """Of a folder, a commit's checkout gets only packages, and none if the job installs its own."""
    kept = [name for name in names if name.endswith("/") or _GENERATED.search(name)]
    return [name for name in kept if not (replay.setup and _PACKAGES.search(name.rstrip("/")))]


def letting_through(isolation: Isolation, replay: Replay) -> Isolation:
    """For a patch's runs, which get only the variables that are named."""
    names = (*isolation.settings.env, *replay.variables)
    return dataclasses.replace(isolation, settings=replace(isolation.settings, env=names))


def use_tools(project: Project, replay: Replay) -> list[str]:
    """Put the job's versions first in the project's PATH. Gives those that are not installed."""
    installs, lacking = Installs(project), []
    for tool in (tool for tool in tools() if tool.name in replay.tools):
        wanted, usual = version_of(replay.tools[tool.name]), installs.called(tool, tool.programs[0])
        best = usual
        if len(wanted) >= len(tool.cadence.series) and not (usual and _is(usual, wanted)):
            every = [*installs.every(tool), *filter(None, [usual])]
            fitting = [each for each in every if _is(each, wanted)]
            fitting = fitting or [each for each in every if _is(each, tool.series(wanted))]
            best = fitting[-1] if fitting else usual
            if not (best and _is(best, wanted)):
                here = f"{spelt(best.version)} is used" if best else "none is installed"
                lacking.append(f"the job had {tool.named(wanted)}, and here {here}")
        if best and (start := tool.for_a_job(best, project, is_usual=best == usual)):
            path = os.pathsep.join([str(start[0]), *os.get_exec_path(project.environ)])
            environ = {**project.environ, **start[1], "PATH": path}
            project.environ = {name: value for name, value in environ.items() if value is not None}
            project.note(f"first on PATH, for the job: {tool.named(best.version)}")
    project.notes += lacking
    return lacking


def _is(install: Install, wanted: Version) -> bool:
    return install.version[: len(wanted)] == wanted
