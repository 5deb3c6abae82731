"""The tool that a loop runs on, and what speaks against its version."""

from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache, partial

from redproof.diagnose.causes.environment.describe import error_of
from redproof.diagnose.causes.toolchain import grounds
from redproof.diagnose.causes.toolchain.declared import Declared, declared
from redproof.diagnose.causes.toolchain.grounds import Ground
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import Sources
from redproof.ecosystems.table import ECOSYSTEMS
from redproof.ecosystems.tools import Install, Tool, Version, spelt, tools, version_of
from redproof.git.command import Git
from redproof.git.trees import list_tree
from redproof.loop.world import World
from redproof.shell.pieces import pieces


@dataclass(frozen=True)
class Suspicion:
    tool: Tool
    running: Install
    mismatch: Ground | None
    sign: Ground | None
    is_vouched_for: bool  # the project is known to be run on this version

    @property
    def versions(self) -> list[Version]:
        """A ground that names one version comes before one that guesses."""
        found = sorted(filter(None, (self.sign, self.mismatch)), key=lambda g: len(g.versions))
        return list(dict.fromkeys(version for each in found for version in each.versions))

    @property
    def says(self) -> str:
        found = [each.says for each in (self.mismatch, self.sign) if each]
        return f"this is {self.tool.named(self.running.version)}; {'; '.join(found)}"

    def advice(self, version: Version) -> str:
        tool, series = self.tool, self.tool.series(version)
        if series < tool.oldest:
            return (
                f"Run the command on {tool.named(series)} yourself: redproof cannot watch a run "
                f"before {spelt(tool.oldest)}."
            )
        line = tool.install.format(series=spelt(series))
        return f"Install {tool.named(version)}, as with `{line}`, and run again."


def suspicions(inquiry: Inquiry, tree: str, day: date) -> list[Suspicion]:
    """One for each tool in play, by what that tree said on that day."""
    workspace, found = inquiry.experiments.workspace, []
    for tool in _in_play(inquiry):
        if running := workspace.installs.running(tool):
            said, version = (
                _declared(tool, workspace.git, tree, workspace.subfolder),
                running.version,
            )
            logged = version_of(inquiry.experiments.request.good_tools.get(tool.name, ""))
            mismatch = grounds.mismatch(tool, version, said, day, logged)
            is_meant = bool(logged) or grounds.is_vouched_for(tool, version, said)
            sign = grounds.sign(tool, version, error_of(inquiry))
            found.append(Suspicion(tool, running, mismatch, sign, is_meant and not mismatch))
    return found


def using(world: World, tool: Tool, install: Install) -> World:
    return replace(world, tools=((tool.name, install.program),))


@lru_cache(maxsize=8)  # workflows are slow to read
def _declared(tool: Tool, git: Git, tree: str, folder: str) -> Declared:
    return declared(tool, list_tree(git, tree), partial(git.read, tree), folder)


def _in_play(inquiry: Inquiry) -> list[Tool]:
    sources = Sources(inquiry)
    words = {word.rpartition("/")[2] for word in pieces(inquiry.red.command)}
    ecosystems = (each for each in ECOSYSTEMS.values() if each.tool)
    return [
        tool
        for tool, ecosystem in zip(tools(), ecosystems, strict=True)
        if not tool.is_on_path  # then it is only known to be running if it was seen to
        or not words.isdisjoint((*tool.programs, *ecosystem.launchers))
        or sources.is_written_in(*ecosystem.suffixes)
    ]
