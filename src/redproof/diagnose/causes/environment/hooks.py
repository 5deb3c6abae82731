"""Worlds in which our injected modules stand in for the clock or for random numbers."""

import os
import platform
import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Literal

from redproof.diagnose.causes.environment.variables import Setting, changed, current, written_in
from redproof.diagnose.experiments import Trial
from redproof.diagnose.sources import SourceLine, Sources
from redproof.ecosystems import node, python
from redproof.loop.injection import INJECT, with_preload
from redproof.loop.world import World

DATE, SEED, CORES = "REDPROOF_DATE", "REDPROOF_SEED", "REDPROOF_CORES"
SWITCH = "REDPROOF_SWITCH"
_LIBRARY_FOLDERS = ("/usr/lib", "/usr/lib64", "/usr/local/lib")


def hooked(world: World, setting: Setting) -> World:
    """Python finds the module by the variable's name. Node has to be told."""
    options = with_preload(current(world, "NODE_OPTIONS").value or "", "redproof_node.cjs")
    return changed(world, setting, Setting("NODE_OPTIONS", options))


def pasteable(world: World, sources: Sources) -> str:
    """A line that runs the world in the user's own shell, with its seed or thread switching."""
    ours = {name: value for name, value in world.env if value and name in (SEED, SWITCH)}
    loaders = {}
    if ours and sources.is_written_in(*python.ECOSYSTEM.suffixes):
        path = filter(None, [str(INJECT), current(world, "PYTHONPATH").value])
        loaders["PYTHONPATH"] = os.pathsep.join(path)
        loaders["REDPROOF_INJECT"] = " ".join(ours).lower()
    if SEED in ours and sources.is_written_in(*node.ECOSYSTEM.suffixes):
        loaders["NODE_OPTIONS"] = current(world, "NODE_OPTIONS").value or ""
    for name, value in (loaders | ours).items():
        world = written_in(world, name, value)
    return world.command


def reaches(sources: Sources) -> bool:
    """Whether the loop is in a language that we have stand-ins for."""
    return sources.is_written_in(*python.ECOSYSTEM.suffixes, *node.ECOSYSTEM.suffixes)


def with_libfaketime(world: World, hours: int, library: Path) -> World:
    theirs = current(world, "LD_PRELOAD").value
    preload = Setting("LD_PRELOAD", f"{theirs} {library}" if theirs else str(library))
    if not theirs and re.search(r"\bcargo (\+\S+ )?(test|nextest)\b", world.command):
        # rustc hangs with it, so only the programs that Cargo starts get it.
        runner = f"CARGO_TARGET_{platform.machine().upper()}_UNKNOWN_LINUX_GNU_RUNNER"
        preload = Setting(runner, f"env LD_PRELOAD={library}")
    return changed(
        world,
        preload,
        Setting("FAKETIME", f"{hours:+}h"),
        Setting("FAKETIME_DONT_FAKE_MONOTONIC", "1"),  # or timers hang
        Setting("NO_FAKE_STAT", "1"),
    )


def with_go_clock(world: World, hours: int) -> World:
    script = shlex.join(["sh", str(INJECT / "redproof_go_clock.sh")])
    world = changed(world, Setting("REDPROOF_GO_SHIFT", str(3600 * hours)))
    return replace(world, wrappers=tuple(dict.fromkeys([*world.wrappers, script])))


def go_clock_was_set(trial: Trial) -> bool:
    return (trial.outcome.folder / "go-clock/set").exists()


def find_libfaketime() -> Path | None:
    folders = [*filter(None, os.getenv("LD_LIBRARY_PATH", "").split(os.pathsep)), *_LIBRARY_FOLDERS]
    patterns = ("faketime/libfaketime.so.1", "*/faketime/libfaketime.so.1")
    return next((path for f in folders for p in patterns for path in Path(f).glob(p)), None)


def sightings(sources: Sources, trial: Trial, kind: Literal["date", "seed"]) -> list[SourceLine]:
    """The checkout's lines that read the clock, or drew a random number, in a hooked run."""
    try:
        text = (trial.outcome.folder / f"{kind}.seen").read_text(errors="replace")
    except OSError:
        return []
    places = list(dict.fromkeys(text.splitlines()))[:50]
    return [
        line
        for place in places
        for line in sources.lines(place.rpartition(":")[0])
        if line.place == place
    ]
