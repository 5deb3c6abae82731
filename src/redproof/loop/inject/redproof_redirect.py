"""Make the project's own modules come from the checkout, however the project was installed."""

# Importing pathlib would slow down every process.

from __future__ import annotations

import contextlib
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

environment = __import__("redproof_environment")
SOURCE_FOLDERS = ("src", "", "lib", "python")
TOOLS = (f"{sys.base_prefix}/lib", f"{sys.prefix}/bin", os.path.dirname(__file__))


class Redirect:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.plan = plan
        self.checkout: str = plan["checkout"]
        self.moves: dict[str, str] = dict.fromkeys(plan["roots"], self.checkout)
        self.distributions: set[str] = set()  # the installed ones that are this project
        self.copies: dict[str, str] = {}  # top-level module: the site folder that has a copy of it
        self.copied_files: set[str] = set()

    def moved(self, path: str) -> str:
        """Where a path in the user's tree is in the checkout. An environment there stays put."""
        is_tool = "-packages" in path or path.startswith(TOOLS)
        if not is_tool and not path.startswith(self.checkout):
            for old, new in self.moves.items():
                if path == old or path.startswith(f"{old}/"):
                    return new + path[len(old) :]
        return path

    def apply(self, installed: dict[str, str]) -> None:
        for name, folder in self.plan["own"].items():
            if name in installed:
                self.distributions.add(name)
                self.adopt(installed[name], os.path.join(self.checkout, folder).rstrip("/"))
        sys.path[:] = map(self.moved, sys.path)
        for name, module in list(sys.modules.items()):
            if name.startswith("__editable__") and hasattr(module, "MAPPING"):  # setuptools
                module.MAPPING.update({k: self.moved(v) for k, v in module.MAPPING.items()})
                for folders in getattr(module, "NAMESPACES", {}).values():
                    folders[:] = map(self.moved, folders)
        for number, finder in enumerate(sys.meta_path):
            home = getattr(finder, "__module__", "")
            if "editable" in home and not home.startswith("__editable__"):
                sys.meta_path[number] = MovedFinder(finder, self)
        if self.copies:
            sys.meta_path.append(self)

    def adopt(self, metadata: str, project: str) -> None:
        origin = environment.read_text(f"{metadata}/direct_url.json")
        if '"editable"' in origin and "true" in origin and "file://" in origin:
            folder = origin.partition("file://")[2].partition('"')[0]
            if "%" in folder:
                folder = __import__("urllib.parse").parse.unquote(folder)
            self.moves.setdefault(folder.rstrip("/"), project)  # it may be another clone
            # setuptools' strict mode puts a tree of links on the path, in an ignored folder.
            for entry in sys.path[:]:
                if entry.startswith(f"{folder}/build/__editable__") and os.path.isdir(entry):
                    for top in os.listdir(entry):
                        add_source_root(project, top)
            return
        files = [name for name in environment.files_of(metadata) if name.endswith(".py")]
        self.copied_files.update(files)
        for top in {name.split("/")[0] for name in files}:
            self.copies[top[:-3] if top.endswith(".py") else top] = os.path.dirname(metadata)
            add_source_root(project, top)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """The last resort: what only a build makes is taken from the installed copy."""
        *package, _ = name.split(".")
        if not package or package[0] not in self.copies:
            return None
        spec = PathFinder.find_spec(name, [os.path.join(self.copies[package[0]], *package)])
        return spec if spec and is_generated(spec.origin or "") else None

    def report(self, record: str) -> None:
        """At exit: say whether the checkout's code ran, and whether any other copy of it did."""
        imports, imported = f"{record}.imports", set()
        for name, module in list(sys.modules.items()):
            try:
                path = object.__getattribute__(module, "__dict__").get("__file__")  # even if lazy
            except AttributeError:
                continue
            if not isinstance(path, str):
                continue
            if "-packages" in path:
                imported.add(name.partition(".")[0])
            if path.startswith(self.checkout) and "-packages" not in path:
                if record:
                    append(f"{record}.used", "")
                    record = ""
            elif self.is_other_copy(name, path):
                reason = f"It imported {name} from {path}, not from the checkout.\n"
                append("{}/outside.txt".format(self.plan["run"]), reason)
        append(imports, " ".join(imported) + "\n")

    def is_other_copy(self, name: str, path: str) -> bool:
        site = self.copies.get(name.partition(".")[0])
        if site and path.startswith(site):
            return not is_generated(path) and path[len(site) + 1 :] in self.copied_files
        if self.plan["is_bound"] and path.startswith(tuple(f"{r}/" for r in self.plan["roots"])):
            return False  # a mount shows the checkout there
        return self.moved(path) != path and os.path.exists(self.moved(path))


class MovedFinder:
    """Wraps the import hook of an editable install, and moves what it finds."""

    def __init__(self, finder: Any, redirect: Redirect) -> None:
        self.finder = finder
        self.redirect = redirect

    def __getattr__(self, name: str) -> Any:
        return getattr(self.finder, name)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self.finder.find_spec(name, path, target)
        if spec is None or not spec.origin or not spec.origin.endswith(".py"):
            return spec
        moved = self.redirect.moved(spec.origin)
        if moved == spec.origin:
            return spec
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, moved) if os.path.exists(moved) else None


def add_source_root(project: str, top: str) -> None:
    """Put the folder of the checkout that holds this top-level module on the path."""
    for name in SOURCE_FOLDERS:
        root = os.path.join(project, name).rstrip("/")
        if os.path.exists(f"{root}/{top}"):
            if root not in sys.path:
                environment.add_before_site_packages([root])
            return


def is_generated(path: str) -> bool:
    return path.endswith(("version.py", "version__.py", *EXTENSION_SUFFIXES))


def append(path: str, text: str) -> None:
    with contextlib.suppress(OSError), open(path, "a", errors="backslashreplace") as file:
        file.write(text)
