"""Spare tox and nox from packaging the project again, where edited files can simply be copied."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from redproof.code.paths import is_documentation, is_test
from redproof.ecosystems.python.packages import venv
from redproof.git.trees import Change, changed_entries, read_blobs
from redproof.loop.project import manifests
from redproof.loop.run_setup import RunSetup
from redproof.loop.scratch import remove, signature
from redproof.loop.world import World
from redproof.shell.edits import values
from redproof.shell.launchers import after
from redproof.shell.steps import commands

_VERSION = re.compile(rb"(?im)^_*version\w*\b.*=.*")
_ABOUT_THE_PACKAGE = re.compile(r"\.\./|.*(\.dist-info/|\.pyc$|\b_*version_*\.pyi?$)")
_NOT_PACKAGED = re.compile(r"(docs?|\.github)/|\.pre-commit")
_MADE_ANEW = re.compile(r"recreate env|remove tox env folder|Creating virtual environment")


class InstalledCopies:
    """Those of the project, in one checkout's `.tox` and `.nox`."""

    def __init__(self, own: Mapping[str, str]) -> None:
        self._own = own
        self._worlds: dict[Path, World] = {}  # by environment: whose files its copy has
        self._records: dict[Path, object] = {}  # as they were before the latest run
        self._latest: RunSetup | None = None
        self._has_spared = self._is_off = False

    def note_installs(self) -> None:
        """After a run."""
        if self._latest:
            for record in self._records_in(self._latest):
                if signature(record) != self._records.get(record):
                    self._worlds[record.parents[4]] = self._latest.world

    def refresh(self, setup: RunSetup) -> None:
        """Before a run."""
        records = list(self._records_in(setup))
        self._latest, self._records = setup, {each: signature(each) for each in records}
        due = [record for record in records if _is_used(record.parents[4], setup.world.command)]
        self._has_spared = not self._is_off and len(due) == 1 and self._update(setup, due[0])
        if self._has_spared:
            setup.env |= {"TOX_SKIP_PKG_INSTALL": "1", "REDPROOF_INSTALLED": "1"}

    def fell_short(self, output: str) -> bool:
        """An environment that is made anew at each run needs its package each time."""
        is_short = self._has_spared and bool(_MADE_ANEW.search(output))
        self._is_off |= is_short
        return is_short

    def _records_in(self, setup: RunSetup) -> Iterator[Path]:
        for environment in (setup.root / setup.project.subfolder).glob(".[tn]ox/*"):
            for name, _, metadata in venv.distributions(environment):
                if name in self._own and (metadata / "RECORD").is_file():
                    yield metadata / "RECORD"

    def _update(self, setup: RunSetup, record: Path) -> bool:
        site, was, now = record.parents[1], self._worlds.get(record.parents[4]), setup.world
        rows = csv.reader(record.read_text(errors="replace").splitlines())
        installed = {row[0] for row in rows if row}
        if was is None or _apart_from_files(was) != _apart_from_files(now):
            return False
        if _has_generated_files(installed, setup.checkout.files):
            return False
        git, copies = setup.project.git, {}
        for change in changed_entries(git, was.tree, now.tree):
            name = _installed_as(change.new_path, installed)
            if name is None and _is_beside_the_package(change, installed):
                continue
            if not (name and change.old and change.new and change.old.mode == change.new.mode):
                return False
            blobs = read_blobs(git, [change.old.oid, change.new.oid])
            if (site / name).is_symlink() or (site / name).read_bytes() != blobs[change.old.oid]:
                return False  # the build rewrites it, or it is another file of that name
            if len({tuple(_VERSION.findall(data)) for data in blobs.values()}) > 1:
                return False  # the metadata may be made from it
            copies[site / name] = blobs[change.new.oid]
        for path, data in copies.items():
            remove(path)  # an installer may have linked it to its cache
            remove(path.parent / "__pycache__")
            path.write_bytes(data)
        self._worlds[record.parents[4]] = now
        return True


def _apart_from_files(world: World) -> object:
    return world.env, world.packages, world.tools, world.toggled, world.wrappers


def _is_used(environment: Path, command: str) -> bool:
    """Whether it is the one environment that the command names."""
    program, options = environment.parent.name[1:], ("-e", "-s", "--session", "--sessions")
    calls = [
        words[at:] for words in commands(command) if (at := after([w.text for w in words], program))
    ]
    own = [word for call in calls for word in call]
    end = next((at for at, word in enumerate(own) if word.text == "--"), len(own))
    named = [re.sub(r"\W+", "-", name).strip("-") for name in values(own[:end], *options)]
    return len(calls) == 1 and named == [re.sub(r"\W+", "-", environment.name).strip("-")]


def _has_generated_files(installed: set[str], sources: Iterable[str]) -> bool:
    """Any edit may change what a build compiles or generates."""
    shipped = {tail for path in sources for tail in _tails(path)}
    return not all(name in shipped or _ABOUT_THE_PACKAGE.match(name) for name in installed)


def _installed_as(path: str, installed: set[str]) -> str | None:
    names = (name for name in _tails(path) if is_test(name) == is_test(path))
    return next(filter(installed.__contains__, names), None)


def _tails(path: str) -> Iterator[str]:
    parts = path.split("/")
    return ("/".join(parts[skip:]) for skip in range(len(parts)))


def _is_beside_the_package(change: Change, installed: set[str]) -> bool:
    path = change.new_path
    folders = {name.rpartition("/")[0] for name in installed} - {""}
    if manifests([path]) or not folders.isdisjoint(_tails(path.rpartition("/")[0])):
        return False
    return is_test(path) or is_documentation(path) or bool(_NOT_PACKAGED.match(path))
