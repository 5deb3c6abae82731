"""The packages that this Python has: list them for redproof, and lay other versions over them."""

# Importing pathlib would slow down every process.

from __future__ import annotations

import contextlib
import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TAG = EXTENSION_SUFFIXES[0].split(".")[1]  # such as cpython-311-x86_64-linux-gnu


def is_site(entry: str) -> bool:
    return entry.endswith(("site-packages", "dist-packages"))


def add_before_site_packages(folders: list[str]) -> None:
    position = next((n for n, entry in enumerate(sys.path) if is_site(entry)), len(sys.path))
    sys.path[position:position] = folders


def metadata_in(folder: str) -> list[tuple[str, str]]:
    """The normalised name and metadata folder of each package installed in `folder`."""
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [
        ("-".join(name.split("-")[0].lower().replace(".", "_").split("_")), f"{folder}/{name}")
        for name in names
        if name.endswith((".dist-info", ".egg-info")) and "-" in name.rsplit(".", 1)[0]
    ]


def find_installed() -> dict[str, str]:
    sites = [entry for entry in reversed(sys.path) if is_site(entry)]
    return dict(item for folder in sites for item in metadata_in(folder))


def read_text(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def files_of(metadata: str) -> list[str]:
    """What a package put in site-packages, relative to it."""
    listed = [line.rsplit(",", 2)[0] for line in read_text(f"{metadata}/RECORD").splitlines()]
    if not listed:
        tops = read_text(f"{metadata}/top_level.txt").split()
        listed = [top + suffix for top in tops for suffix in ("", ".py")]
    return [name.strip('"') for name in listed if name and not name.startswith(("..", "/"))]


def record(run: str, layer_source: str, installed: dict[str, str]) -> str:
    """Describe this interpreter in the run's folder. Returns that file's path, less its suffix."""
    stem = "{}/python-{}".format(run, sys.prefix[-150:].replace("/", "_"))
    if not os.path.exists(f"{stem}.txt"):
        description = {
            "executable": f"{layer_source}/bin/python" if layer_source else sys.executable,
            "base_executable": os.path.realpath(sys.executable),
            "tag": TAG,
            "version": "{}.{}.{}".format(*sys.version_info),
            "packages": {
                name: os.path.basename(path).rsplit(".", 1)[0].split("-")[1]
                for name, path in installed.items()
            },
            "metadata": installed,
        }
        partial = f"{stem}.{os.getpid()}"
        with contextlib.suppress(OSError):
            with open(partial, "w") as file:
                file.write(ascii(description))
            os.replace(partial, f"{stem}.txt")
    return stem


def overlay(plan: dict[str, Any]) -> None:
    """A site folder gives way to a view of it without the hidden packages.

    Imports, entry points and version look-ups then all agree, with no hook in any of them.
    """
    position = next((n for n, entry in enumerate(sys.path) if is_site(entry)), len(sys.path))
    for number, entry in enumerate(sys.path):
        found = metadata_in(entry) if is_site(entry) else []
        if hidden := [path for name, path in found if name in plan["hidden"]]:
            files = {name for path in hidden for name in (os.path.basename(path), *files_of(path))}
            view = "{}/view{}".format(plan["run"], entry)
            if not os.path.exists(view):
                partial = f"{view}.{os.getpid()}"
                os.makedirs(partial)
                link_all_but(entry, partial, files)
                with contextlib.suppress(OSError):  # another process was quicker
                    os.rename(partial, view)
            sys.path[number] = view
    sys.path[position:position] = plan["first"]
    sys.path.extend(plan["last"])


def link_all_but(source: str, view: str, hidden: set[str]) -> None:
    """Folders shared with other packages, as namespaces are, keep the others' files."""
    inside: dict[str, set[str]] = {}
    for path in hidden:
        top, _, rest = path.partition("/")
        inside.setdefault(top, set()).add(rest)
    for name in os.listdir(source):
        if name in hidden or "__init__.py" in inside.get(name, ()):
            continue
        if name not in inside:
            os.symlink(f"{source}/{name}", f"{view}/{name}")
        elif name != "__pycache__":
            os.mkdir(f"{view}/{name}")
            link_all_but(f"{source}/{name}", f"{view}/{name}", inside[name])
            if not os.listdir(f"{view}/{name}"):
                os.rmdir(f"{view}/{name}")
