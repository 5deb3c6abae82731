"""What a run finds around its checkout: its neighbours, and the path of the user's tree."""

import os
import re
from pathlib import Path

from redproof.git.command import Git
from redproof.loop.ignored import SMALL, contents_of, is_environment
from redproof.loop.injection import INJECT
from redproof.loop.mounts import Mount, can_mount, copy_on_write
from redproof.loop.run_setup import RunSetup
from redproof.loop.scratch import cache_folder, copy_tree, remove
from redproof.loop.twin import Twin

_LEVELS = 3
_DEVICES = ("dev", "proc", "sys", "run")
_LINK = "120000"


class Surroundings:
    def __init__(self, twin: Twin, folder: Path) -> None:
        """`folder` is the workspace's own."""
        self._twin, self._project, self._folder = twin, twin.project, folder
        self._links = self._links_out()
        self._outer = self._mountable_folder_above() if twin.is_bound and twin.is_of_tree else None
        (needed, named), isolated = self._named_neighbours(), twin.project.is_isolated
        # Each is copied if True, and otherwise linked. The sandbox decides what a link may show.
        self._beside = dict.fromkeys(needed | named if isolated else needed, False)
        if not (self._outer or isolated):
            self._beside |= dict.fromkeys(filter(_is_small, needed | named), True)
        # What is written through a link, or to a neighbour, goes to a copy-on-write view.
        ours = (folder, self._project.root, cache_folder(), Path.home())
        reached = {path.resolve() for path in (*self._links, *needed, *named)}
        self._guarded = sorted(
            path
            for path in reached
            if path.is_dir() and not any(each.is_relative_to(path) for each in ours)
            if not path.is_relative_to(self._project.root) and path.parts[1] not in _DEVICES
        )

    def arrange(self, setup: RunSetup) -> None:
        """A checkout's path ends in that of the user's tree, and so do those of its neighbours."""
        project, root = self._project, setup.root
        mirror = project.mirror_of(root)
        for path, is_copied in self._beside.items():
            place = mirror / path.relative_to("/")
            remove(place)
            if is_copied:
                copy_tree(path, place, project.root, root)
            else:
                place.symlink_to(path)
        if not self._twin.is_bound:
            return
        setup.around += [Mount(root, project.root), *self._guards(setup.folder)]
        # A checkout borrows git's objects, and our start-up modules may be the project's too.
        for path in (self._twin.git_folder, INJECT):
            if path.is_relative_to(project.root):
                setup.around.append(Mount(path, path, read_only=True, optional=True))
        if self._outer:
            view = copy_on_write(self._outer, mirror / self._outer.relative_to("/"), setup.folder)
            setup.around += [view, Mount(root, root)]

    def in_place(self, view: Mount, folder: Path) -> list[Mount]:
        """A view of the user's tree, with one of all else that a command in it writes to."""
        root, git_folder = self._project.root, self._twin.git_folder
        mounts = [*self._guards(folder), view]
        if not git_folder.is_relative_to(root):
            mounts.append(copy_on_write(git_folder, git_folder, folder))
        return mounts

    def _guards(self, folder: Path) -> list[Mount]:
        return [copy_on_write(path, path, folder, optional=True) for path in self._guarded]

    def _mountable_folder_above(self) -> Path | None:
        """The highest of the user's own. One with a file system mounted inside may be refused."""
        root, theirs = self._project.root, []
        for folder in root.parents:
            status = folder.stat()
            is_theirs = (status.st_uid, status.st_dev) == (os.geteuid(), root.stat().st_dev)
            if not is_theirs or self._folder.is_relative_to(folder):
                break
            theirs.append(folder)
        views = (copy_on_write(folder, folder, self._folder) for folder in reversed(theirs))
        return next((view.source for view in views if can_mount([view], view.source)), None)

    def _links_out(self) -> list[Path]:
        project, ignored = self._project, self._twin.ignored
        names = [path for path, entry in project.files.items() if entry.mode == _LINK]
        links = (project.root / name for name in (*names, *ignored.data, *ignored.needed))
        targets = (Path(os.path.normpath(p.parent / p.readlink())) for p in links if p.is_symlink())
        return [path for path in targets if not path.is_relative_to(project.root)]

    def _named_neighbours(self) -> tuple[set[Path], set[Path]]:
        """Those that the command, a manifest or a link needs, and those that the code may name."""
        project = self._project
        texts = [project.shell_lines, *project.read(project.files, project.manifests).values()]
        needed = self._named_in("\n".join(texts))
        for link in self._links:
            needed |= {path for path in (link, *link.parents) if self._is_beside(path)}
        if not self._twin.is_of_tree:
            return needed, set()
        search = ("grep", "-I", "-oh", "--untracked", "-E", r"\.\./[[:alnum:]_][[:alnum:]_.-]*")
        named = self._named_in(os.fsdecode(Git(project.root).attempt(*search).stdout))
        return needed, {path for path in named if len(path.parts) > 2}  # not the system's own

    def _named_in(self, text: str) -> set[Path]:
        names = set(re.findall(r"\.\./(\w[\w.-]{0,99})", text))
        folders = self._project.root.parents[:_LEVELS]
        return set(filter(self._is_beside, (folder / name for folder in folders for name in names)))

    def _is_beside(self, path: Path) -> bool:
        root = self._project.root
        is_near = path.parent in root.parents[:_LEVELS]
        return is_near and not root.is_relative_to(path) and os.path.exists(path)  # noqa: PTH110


def _is_small(path: Path) -> bool:
    return not is_environment(path) and contents_of(path.parent, path.name, SMALL).fits(SMALL)
