"""Read `node_modules` as Node does, however the package manager laid it out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from redproof.ecosystems.node.package_json import PACKAGE_NAME, manifest, table


@dataclass(frozen=True)
class Copy:
    name: str  # as published: under an alias, the folder has another
    version: str
    place: Path
    needs: dict[str, str]


def copies(folders: Iterable[Path], root: Path) -> list[Copy]:
    """Those that code can reach, nearest first. pnpm also keeps old ones that nothing links to."""
    queue = list(dict.fromkeys(folders))
    seen, found = set(queue), dict[Path, Copy]()
    for modules in queue:
        for link in sorted((*modules.glob("[!.@]*"), *modules.glob("@*/*"))):
            real = link.resolve()
            place = real if real.is_relative_to(root) else link
            if place in found or "node_modules" not in real.parts:
                continue
            package = manifest(real)
            if "version" in package:
                name = package.get("name") or link.relative_to(modules).as_posix()
                found[place] = Copy(str(name), str(package["version"]), place, needs_in(package))
            for visible in _searched_from(real, root):
                if visible not in seen and visible.resolve().is_relative_to(root):
                    seen.add(visible)
                    queue.append(visible)
    return list(found.values())


def needs_in(package: dict[str, Any]) -> dict[str, str]:
    needs = table(package, "dependencies") | table(package, "optionalDependencies")
    return {name: str(wanted) for name, wanted in needs.items() if re.fullmatch(PACKAGE_NAME, name)}


def find(name: str, start: Path, root: Path) -> Path | None:
    """The folder that `require(name)` gives the package in `start`."""
    places = (modules / name for modules in _searched_from(start, root))
    return next((place for place in places if place.exists()), None)


def _searched_from(start: Path, root: Path) -> list[Path]:
    inside = [start, *start.parents][: max(0, len(start.parts) - len(root.parts) + 1)]
    return [folder / "node_modules" for folder in inside] if root in inside else []
