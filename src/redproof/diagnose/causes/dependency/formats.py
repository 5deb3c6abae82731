"""Read package versions from lock files, listings and installers' output, told by content."""

import json
import re
import tomllib
from collections.abc import Iterable, Iterator
from typing import Any

from packaging.utils import canonicalize_name

from redproof.diagnose.causes.dependency.versions import Versions
from redproof.ecosystems.node.package_json import PACKAGE_NAME
from redproof.ecosystems.node.packages import yarn
from redproof.ecosystems.node.packages.pins import PREFIX

Pairs = Iterator[tuple[str, object]]

_PY = r"(?P<name>[A-Za-z0-9][\w.-]{0,200})"
_NPM = rf"(?P<npm>{PACKAGE_NAME})"
_ALIAS = r"(?:[\w@./-]{1,400}(?:@npm:| <- ))?"
_ANY_VERSION = r"\d[\w.!+-]{0,100}"
_VERSION = rf"(?P<version>{_ANY_VERSION})"
_SEMVER = r"(?P<version>\d+\.\d+\.\d+(?:[-+][\w.+-]{1,100})?)"
_PNPM_ENTRY = re.compile(rf"^  ['\"]?/?{_NPM}[@/]{_SEMVER}\S*:", re.MULTILINE)

# Of `npm ls`, in whatever characters a terminal or an editor left it.
_BRANCH = r"(?:[^\x00-\x7f]|[|+`?\\ -]){2,200}"
_LISTED = (
    re.compile(rf"{_PY}(?:\[[\w, .-]*\])? *===? *{_VERSION}(?:$|\s*[;\\#]|\s+--)"),
    re.compile(rf"{_BRANCH} {_ALIAS}{_NPM}(?:@npm:|[@ ]){_SEMVER}(?: (?!->)|::|$)"),
)
# An installer's word replaces what was said before it.
_INSTALLED = (
    re.compile(rf"[+~] {_PY}=={_VERSION}$"),  # uv
    re.compile(rf"\+ {_ALIAS}{_NPM}[ @]{_SEMVER}(?: \(|$)"),  # pnpm
    re.compile(rf"[-•] (?:Installing|Updating|Downgrading) {_PY} \((?:\S+ -> )?{_VERSION}\)"),
    re.compile(rf"Requirement already satisfied: {_PY}.* \({_VERSION}\)$"),
)
_PIP_INSTALLED = re.compile(rf"{_PY}-(?P<version>\d[\w.!+]*)")
_TABLES = (
    (re.compile(r"Package\s+Version\b"), re.compile(rf"{_PY}\s+{_VERSION}$")),
    (re.compile(r"(dev|optional)?[dD]ependencies:$"), re.compile(rf"{_NPM} {_SEMVER}$")),
)


def versions_in(text: str) -> Versions:
    """Empty if the text holds none."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    try:
        return _collected(_structured(text)) or _from_lines(text)
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError):
        return _from_lines(text)  # not the JSON or TOML that it began like


def _collected(pairs: Iterable[tuple[str, object]]) -> Versions:
    found: dict[str, tuple[str, ...]] = {}
    for name, version in pairs:
        if isinstance(version, str) and re.fullmatch(_ANY_VERSION, version):
            found[name] = (*found.get(name, ()), version)
    return found


def _structured(text: str) -> Pairs:
    if text.lstrip().startswith(("{", "[")) and not text.lstrip().startswith("[["):
        document = json.loads(text)
        for each in document if isinstance(document, list) else [document]:
            yield from _from_json(each, listed=each is not document)
    elif re.search(r"^\[\[packages?\]\]", text, re.MULTILINE):  # uv, Poetry, PDM, pylock.toml
        lock = tomllib.loads(text)
        for package in lock.get("package") or lock["packages"]:
            source = package.get("source", {})
            local = {"editable", "virtual", "directory", "git"} & {*source, source.get("type")}
            if not local:
                yield canonicalize_name(package["name"]), package.get("version")
    elif re.search(r"^lockfileVersion:", text, re.MULTILINE):
        yield from map(_pair, _PNPM_ENTRY.finditer(text))
    elif re.search(r"^(# yarn lockfile|__metadata:)", text, re.MULTILINE):
        yield from ((PREFIX + each.name, each.version) for each in yarn.locked(text))


def _from_json(document: dict[str, Any], *, listed: bool) -> Pairs:
    if "packages" in document:  # package-lock.json
        for path, package in document["packages"].items():
            if "node_modules/" in path and not package.get("optional"):
                name = package.get("name") or path.rpartition("node_modules/")[2]  # of an alias
                nested = f"@{package.get('version')}" if path.count("node_modules/") > 1 else ""
                yield PREFIX + name + nested, package.get("version")
    elif "_meta" in document:  # Pipfile.lock
        for name, package in {**document.get("develop", {}), **document["default"]}.items():
            yield canonicalize_name(name), package.get("version", "").removeprefix("==")
    elif document.keys() & {"dependencies", "devDependencies"}:  # `npm ls --json`, and old locks
        for group in ("dependencies", "devDependencies"):
            for name, package in document.get(group, {}).items():
                yield PREFIX + name, package.get("version")
                yield from _from_json(package, listed=False)
    elif listed:  # `pip list --format json`
        yield canonicalize_name(document["name"]), document["version"]


def _from_lines(text: str) -> Versions:
    found: dict[str, tuple[str, ...]] = {}
    row: re.Pattern[str] | None = None
    for line in map(str.strip, text.split("\n")):
        if line.startswith("Successfully installed "):
            installed = [m for word in line.split()[2:] if (m := _PIP_INSTALLED.fullmatch(word))]
        else:
            patterns = (*_INSTALLED, row) if row else _INSTALLED
            installed = [m for pattern in patterns if (m := pattern.match(line[:1000]))][:1]
        found |= {name: (version,) for name, version in map(_pair, installed)}
        if not installed:
            for name, version in (_pair(m) for p in _LISTED if (m := p.match(line[:1000]))):
                found[name] = (*found.get(name, ()), version)
            if not re.match(rf"$|-+\s+-+|\S+\s+{_ANY_VERSION}\s+/", line):
                row = next((rows for heading, rows in _TABLES if heading.match(line)), None)
    return found


def _pair(match: re.Match[str]) -> tuple[str, str]:
    npm = match.groupdict().get("npm")
    return PREFIX + npm if npm else canonicalize_name(match["name"]), match["version"]
