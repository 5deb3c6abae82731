"""The npm packages that the red loop has, and what the user's registry says of them.

npm does the asking for pnpm and Yarn too: only it can resolve as of a date.
"""

import json
import math
import re
import tempfile
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path

from redproof.ecosystems.node.formats import PREFIX, is_range
from redproof.ecosystems.node.packages import clients, pins, yarn
from redproof.ecosystems.node.packages.modules import Copy, copies
from redproof.ecosystems.packages import Versions, any_copy, bare, by_copy, versions_in
from redproof.loop.checkout import Checkout, UsersTree
from redproof.loop.packages import Package, as_far_as_possible, reached
from redproof.loop.project import Project, folder_of, manifests
from redproof.loop.registry import consult
from redproof.loop.world import Run


class NodePackages:
    def __init__(self, project: Project, run: Run, checkout: Checkout) -> None:
        self._project = project
        checkout = UsersTree(project) if project.has_mounted_packages else checkout
        if (folder := yarn.plug_n_play(project)) is not None:
            locked = yarn.locked_in(checkout.root / folder)
            held = [(each.name, Package(each.version, modules=(each.name,))) for each in locked]
        else:
            packages = sorted(manifests(checkout.files, "package.json"), key=len)
            folders = [project.subfolder, "", *map(folder_of, packages)]
            found = copies((checkout.root / f / "node_modules" for f in folders), checkout.root)
            held = [(each.name, self._package(each, checkout.root)) for each in found]
        project.node_packages = by_copy((PREFIX + name, each.version) for name, each in held)
        known = {(PREFIX + name, each.version): each for name, each in reversed(held)}
        self.installed = {
            name: known[any_copy(name), version] for name, version in project.node_packages.items()
        }

    @property
    def manager(self) -> str:
        return clients.client_of(self._project)

    def _package(self, copy: Copy, checkout: Path) -> Package:
        theirs = self._project.root / copy.place.relative_to(checkout)
        needs = {PREFIX + name: wanted for name, wanted in copy.needs.items() if is_range(wanted)}
        since = theirs.stat().st_ctime if theirs.exists() else math.inf
        return Package(copy.version, needs, (copy.name,), since)

    def published(self, name: str) -> list[str]:
        project, name = self._project, bare(name)
        if not pins.NAME.fullmatch(name):
            return []
        options = ["--json", "--fetch-retries=0", *clients.registry_options(project, name)]
        answer = reached(consult(["npm", "view", name, "versions", *options], project))
        try:
            listed = json.loads(answer.out)
        except ValueError:
            return []
        versions = [listed] if isinstance(listed, str) else listed
        releases = [each for each in versions if re.fullmatch(r"\d+\.\d+\.\d+", str(each))]
        return sorted(releases, key=lambda version: [int(part) for part in version.split(".")])

    def resolve(self, wanted: Mapping[str, str], before: datetime | None) -> Versions:
        project = self._project
        options = ["--package-lock-only", "--package-lock", "--ignore-scripts", *pins.QUIETLY]
        options += {o for name in wanted for o in clients.registry_options(project, bare(name))}
        if before:
            options.append(f"--before={before.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}")

        def attempt(ranges: Mapping[str, str]) -> Versions | str:
            with tempfile.TemporaryDirectory(prefix="redproof-resolve-") as name:
                folder = Path(name)
                needs = {bare(each): versions or "*" for each, versions in ranges.items()}
                (folder / "package.json").write_text(json.dumps({"dependencies": needs}))
                (folder / ".npmrc").symlink_to(clients.settings_file(project))
                answer = reached(consult(["npm", "install", "--prefix", name, *options], project))
                lock = folder / "package-lock.json"
                if answer.ok and lock.is_file():
                    return versions_in(lock.read_text(errors="replace"))
                return "\n".join(answer.err.splitlines()[:4])  # the rest is general advice

        return as_far_as_possible(wanted, attempt)

    def install_line(self, requirements: Sequence[str]) -> str | None:
        return f"{self.manager} install"
