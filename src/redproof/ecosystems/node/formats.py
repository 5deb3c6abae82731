"""npm's packages in the lock files, listings and logs of npm, pnpm and Yarn, and in errors."""

import json
import re
from dataclasses import dataclass
from typing import Any

from redproof.ecosystems.node.package_json import PACKAGE_NAME, parse_object, table, with_entry
from redproof.ecosystems.node.packages.ranges import satisfies
from redproof.ecosystems.packages import Constraint, Files, Formats, Pairs, Requirement, bare

PREFIX = "npm:"
_NAME = rf"(?P<name>{PACKAGE_NAME})"
_ALIAS = r"(?:[\w@./-]{1,400}(?:@npm:| <- ))?"
_SEMVER = r"(?P<version>\d+\.\d+\.\d+(?:[-+][\w.+-]{1,100})?)"
_PNPM_ENTRY = re.compile(rf"^  ['\"]?/?{_NAME}[@/]{_SEMVER}\S*:", re.MULTILINE)
_YARN_ENTRY = re.compile(r'^(\S.*):\n +version:? "?(\d+\.\d+\.\d+[\w.+-]*)', re.MULTILINE)
# A colon or a slash in the range means a workspace, a patch, a file or a repository.
_YARN_REQUEST = re.compile(rf"(?:{PACKAGE_NAME}@npm:)?({PACKAGE_NAME})@(?:npm:)?[^:/]*")
_YARN_NEED = re.compile(rf'^    "?({PACKAGE_NAME})"?: "?([^"\n]+)', re.MULTILINE)
# Of `npm ls`, in whatever characters a terminal or an editor left it.
_BRANCH = r"(?:[^\x00-\x7f]|[|+`?\\ -]){2,200}"
_RUNNERS = (
    r"jest(?:-[\w-]+)?|@jest/[\w-]+|vitest|vite-node|@vitest/[\w-]+|mocha"
    r"|tape?|libtap|@tapjs/[\w-]+|ava|uvu|qunit|jasmine(?:-core)?|nyc|c8|append-transform"
)
_KINDS = ("dependencies", "devDependencies", "optionalDependencies")
# Each client silently ignores the others' field, or may.
_OVERRIDES = {"npm": ("overrides",), "pnpm": ("pnpm", "overrides"), "yarn": ("resolutions",)}


@dataclass(frozen=True)
class Locked:
    name: str
    version: str
    requests: tuple[str, ...]  # such as `left-pad@npm:^1.0.0`


class Node(Formats):
    prefix = PREFIX
    has_copies = True
    listed = (re.compile(rf"{_BRANCH} {_ALIAS}{_NAME}(?:@npm:|[@ ]){_SEMVER}(?: (?!->)|::|$)"),)
    installed = (re.compile(rf"\+ {_ALIAS}{_NAME}[ @]{_SEMVER}(?: \(|$)"),)  # pnpm
    tables = (
        (re.compile(r"(dev|optional)?[dD]ependencies:$"), re.compile(rf"{_NAME} {_SEMVER}$")),
    )
    # A runner's frames lie under every test, so they point at nothing.
    frame = re.compile(
        rf"node_modules/(?!(?:{_RUNNERS}|expect)/)({PACKAGE_NAME})(?=/(?!node_modules))"
    )
    absent = re.compile(
        rf"""(?:Cannot find (?:module|package)|Failed to (?:load url|resolve import)) ['"]?"""
        rf"({PACKAGE_NAME})|sh: (?:(?:line )?\d+: )?({PACKAGE_NAME}): (?:command )?not found"
    )
    imported = re.compile(rf"""(?:from|import\(?|require\()\s*["']({PACKAGE_NAME})""")
    sources = re.compile(r"\.[cm]?[jt]sx?$")
    runners = re.compile(_RUNNERS)

    def locked(self, text: str) -> Pairs:
        if text.lstrip().startswith(("{", "[")):
            document = json.loads(text)
            for each in document if isinstance(document, list) else [document]:
                yield from _from_json(each)
        elif re.search(r"^lockfileVersion:", text, re.MULTILINE):
            yield from ((match["name"], match["version"]) for match in _PNPM_ENTRY.finditer(text))
        elif re.search(r"^(# yarn lockfile|__metadata:)", text, re.MULTILINE):
            yield from ((each.name, each.version) for each in in_yarn_lock(text))

    def declared(self, files: Files) -> list[Requirement]:
        return [
            Requirement(PREFIX + name, versions, path, kind, optional=kind == _KINDS[2])
            for path, package in _manifests(files).items()
            for kind in _KINDS
            for name, versions in table(package, kind).items()
            if re.fullmatch(PACKAGE_NAME, name) and is_range(versions)
        ]

    def own(self, files: Files) -> set[str]:
        return {f"{PREFIX}{each['name']}" for each in _manifests(files).values() if "name" in each}

    def allows(self, versions: str, version: str) -> bool:
        return versions in ("", "latest") or satisfies(version, versions)

    def spell(self, constraint: Constraint) -> str:
        return f"{bare(constraint.name)}@{_range(constraint)}"

    def constrained(self, files: Files, constraint: Constraint) -> Files:
        name, passes = bare(constraint.name), constraint.passes
        edited: dict[str, str] = {}
        for each in self.declared(files):
            if each.name == PREFIX + name and self.allows(
                each.versions, constraint.installed or passes
            ):
                text = edited.get(each.path, files[each.path])
                edited[each.path] = with_entry(text, (each.written, name), _range(constraint))
        root, client = next(iter(_manifests(files)), None), constraint.manager
        if edited or root is None or (client == "yarn" and not constraint.is_only_copy):
            return edited
        key = name if constraint.is_only_copy else f"{name}@^{constraint.installed}"
        return {root: with_entry(files[root], (*_OVERRIDES[client], key), _range(constraint))}


def _range(constraint: Constraint) -> str:
    """Later fixes of the series that passes are welcome, unless the break is within it."""
    series = f"^{constraint.passes}"
    is_outside = constraint.below and not satisfies(constraint.below, series)
    return series if is_outside else constraint.passes


def is_range(versions: object) -> bool:
    """Not a workspace, an alias, a file or a repository."""
    return isinstance(versions, str) and not re.search("[:/]", versions)


def _manifests(files: Files) -> dict[str, dict[str, Any]]:
    """The outermost first."""
    paths = sorted((path for path in files if f"/{path}".endswith("/package.json")), key=len)
    return {path: parse_object(files[path]) for path in paths}


def _from_json(document: dict[str, Any]) -> Pairs:
    if "packages" in document:  # package-lock.json
        for path, package in document["packages"].items():
            if "node_modules/" in path and not package.get("optional"):
                name = package.get("name") or path.rpartition("node_modules/")[2]  # of an alias
                nested = f"@{package.get('version')}" if path.count("node_modules/") > 1 else ""
                yield name + nested, package.get("version")
    else:  # `npm ls --json`, and old locks
        for group in _KINDS[:2]:
            for name, package in document.get(group, {}).items():
                yield name, package.get("version")
                yield from _from_json(package)


def in_yarn_lock(text: str) -> list[Locked]:
    """The packages that come from a registry; first, any that a workspace is said to ask for."""
    found = []
    for heading, version in _YARN_ENTRY.findall(text):
        requests = tuple(heading.replace('"', "").split(", "))
        if match := _YARN_REQUEST.fullmatch(requests[0]):
            found.append(Locked(match[1], version, requests))
    workspaces = (block for block in text.split("\n\n") if "@workspace:" in block.split("\n")[0])
    direct = {f"{name}@{wanted}" for name, wanted in _YARN_NEED.findall("\n".join(workspaces))}
    return sorted(found, key=lambda entry: direct.isdisjoint(entry.requests))


FORMATS = Node()
