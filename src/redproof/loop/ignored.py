"""Files that git ignores but a loop needs: generated modules, programs, the `copy` setting."""

import glob
import os
import shutil
from pathlib import Path

from redproof.ecosystems.table import gathered, named
from redproof.errors import BadInput
from redproof.loop.project import Project
from redproof.loop.run_setup import RunSetup
from redproof.loop.scratch import copy_tree

# Made by an install, beside tracked files. Whole ignored folders, like dist/, are never guessed.
_GENERATED = named([*gathered("generated"), r"\.tool-versions", r"[^/]*\.pyi?"])
_ENVIRONMENT = named(gathered("environments"))


def is_environment(folder: Path) -> bool:
    marks = (folder / mark for mark in gathered("environment_marks"))
    return bool(_ENVIRONMENT.search(folder.name)) or any(map(os.path.exists, marks))


def is_installed(path: Path) -> bool:
    """Whether it is a folder that an installer fills."""
    return is_environment(path) or bool(_GENERATED.search(path.name) and path.is_dir())


class IgnoredFiles:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._wanted = [
            path.rstrip("/") for path in project.ignored if _GENERATED.search(path.rstrip("/"))
        ]
        if self._wanted:
            project.note(f"copied, though git ignores them: {', '.join(self._wanted[:8])}")
        self._wanted += listed_for_copying(project)
        self._conda = [p for p in project.ignored if os.path.isdir(project.root / p / "conda-meta")]  # noqa: PTH112
        self._programs = []
        for path in [*project.named_paths().values(), project.root / ".env"]:
            if not (project.is_ignored(path) and path.is_file()) or self._is_provided(path):
                continue
            name = path.relative_to(project.root).as_posix()
            if os.access(path, os.X_OK):
                self._programs.append(name)
            else:
                project.note(f"not copied: {name}; if the loop reads it, add it to [loop] copy")

    def copy_into(self, setup: RunSetup) -> None:
        for name in self._wanted:
            target = setup.root / name
            if name not in setup.checkout.files and self._has_a_place(setup, name):
                target.parent.mkdir(parents=True, exist_ok=True)
                copy_tree(self._project.root / name, target, self._project.root, setup.root)
        for name in self._conda:
            if (setup.root / name).parent.is_dir():
                (setup.root / name).symlink_to(self._project.root / name)

    def copy_programs_into(self, setup: RunSetup) -> None:
        """Last of all, so that a program which the build makes is never the user's stale one."""
        for name in self._programs:
            target = setup.root / name
            if not os.path.lexists(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(self._project.root / name, target)
                os.utime(target, (0, 0))  # older than any source, should the command run `make`
                setup.copied_programs.append(name)
                self._project.note(f"copied, though git ignores it: {name}")

    def doubt_programs(self, setup: RunSetup) -> None:
        for name in setup.copied_programs:
            program = setup.root / name
            if program.exists() and program.stat().st_mtime == 0:
                setup.doubt(
                    f"It ran a copy of your {name}, which nothing rebuilt. "
                    "Set [loop] build, or list it in [loop] copy if it is only a tool."
                )

    def _has_a_place(self, setup: RunSetup, name: str) -> bool:
        """A generated file must not bring back a package that this world lacks."""
        parent = (self._project.root / name).parent
        return (setup.root / name).parent.is_dir() or self._project.is_ignored(parent)

    def _is_provided(self, path: Path) -> bool:
        copied = any(path.is_relative_to(self._project.root / name) for name in self._wanted)
        return copied or any(
            is_environment(folder)
            for folder in path.parents
            if folder.is_relative_to(self._project.root)
        )


def listed_for_copying(project: Project) -> list[str]:
    found = []
    for pattern in project.settings.copy:
        if Path(pattern).is_absolute() or ".." in Path(pattern).parts:
            raise BadInput(
                f"[loop] copy names {pattern!r}, which is not a path inside the repository.",
                "Write it relative to the repository's root.",
            )
        matches = glob.glob(pattern, root_dir=project.root, recursive=True, include_hidden=True)  # noqa: PTH207
        if not matches:
            project.note(f"[loop] copy: nothing matches {pattern}")
        # Tracked files come from the world under test, so only the ignored part of a match counts.
        for match in (Path(match).as_posix() for match in matches):
            if project.is_ignored(project.root / match):
                found.append(match)
            else:
                found += [p.rstrip("/") for p in project.ignored if p.startswith(f"{match}/")]
    return found
