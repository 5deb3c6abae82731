"""Read what a Python project requires, and add a constraint where it says so."""

import ast
import configparser
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from packaging import requirements as pep508
from packaging.utils import canonicalize_name

from redproof.ecosystems.packages import Constraint, Files, Requirement

MANIFEST = re.compile(r"(^|/)(pyproject\.toml|setup\.(py|cfg)|Pipfile)$")
NEW_FILE = "constraints.txt"
_LISTING = re.compile(r"(requirements|constraints)[^/]*(/[^/]+)?\.(in|txt)$")
_MAIN_LISTING = re.compile(r"(^|/)requirements(/base)?\.\w+$")
_INDEX_OPTION = re.compile(r"^(-i|-f|--(?:extra-)?index-url|--find-links)[ =]+(\S+)", re.MULTILINE)
_SOURCE = re.compile(
    r"""^\[\[(?:tool\.(?:poetry|pdm)\.)?source\]\][^[]*?^url *= *["']([^"']+)""", re.MULTILINE
)
_PUBLIC = re.compile(r"https?://pypi\.(\w+\.)?org/")  # the default, for which pip may have a mirror
_SETUP_KEYWORDS = {"install_requires": False, "tests_require": True, "extras_require": True}
_SPECIFIER = re.compile(
    r"(?P<name>[\w.-]+\s*(?:\[[^\]]*\])?)(?P<range>[^;]*?)(?P<rest>\s*(?:;.*)?)"
)

# As written, and whether it is optional. A pair in place of the text is a row of a table.
_Entries = Iterator[tuple[str | tuple[str, str], bool]]


def declared(files: Files) -> list[Requirement]:
    """Those of the outermost files first. A file that cannot be read is for its tools to report."""
    found = []
    for path in sorted(files, key=lambda path: (path.count("/"), path)):
        with suppress(
            ValueError, SyntaxError, TypeError, AttributeError, RecursionError, configparser.Error
        ):
            for entry, optional in _entries(path, files[path]):
                if requirement := _parsed(entry, path, optional=optional):
                    found.append(requirement)
    return found


def index_settings(files: Files) -> dict[str, list[str]]:
    """Where the project's own files say that its packages come from, as pip's settings."""
    found: dict[str, list[str]] = {}
    for path, text in files.items():
        options = _INDEX_OPTION.findall(text) if _LISTING.search(path) else []
        sources = [url for url in _SOURCE.findall(text) if not _PUBLIC.match(url)]
        for option, value in [*options, *(("-i", url) for url in sources)]:
            is_main = value in sources or _MAIN_LISTING.search(path)
            key = "find-links" if option in ("-f", "--find-links") else "extra-index-url"
            if option in ("-i", "--index-url") and is_main and "index-url" not in found:
                key = "index-url"
            found.setdefault(key, []).append(value)
    return found


def _parsed(entry: str | tuple[str, str], path: str, *, optional: bool) -> Requirement | None:
    if isinstance(entry, tuple):
        return Requirement(canonicalize_name(entry[0]), _range(entry[1]), path, "", optional)
    try:
        parsed = pep508.Requirement(entry)
    except pep508.InvalidRequirement:
        return None
    if parsed.url:
        return None
    # Under a marker, it may be meant for another Python than the loop's, and so may its range.
    versions = "" if parsed.marker else str(parsed.specifier)
    name = canonicalize_name(parsed.name)
    marker = f"; {parsed.marker}" if parsed.marker else ""
    return Requirement(name, versions, path, entry, optional or bool(marker), marker)


def _range(poetry: str) -> str:
    """Poetry's and Pipenv's ranges, as pip would write them."""
    match = re.fullmatch(r"([\^~]?)(\d+(?:\.\d+)*)", poetry)
    if not match:
        return poetry if re.fullmatch(r"([<>!=~]=?\s*[\w.*]+[, ]*)+", poetry[:100]) else ""
    sign, numbers = match[1], [int(part) for part in match[2].split(".")]
    if not sign:
        return f"=={match[2]}"
    first = next((at for at, number in enumerate(numbers) if number), len(numbers) - 1)
    at = first if sign == "^" else min(1, len(numbers) - 1)
    return f">={match[2]},<{'.'.join(map(str, [*numbers[:at], numbers[at] + 1]))}"


def _entries(path: str, text: str) -> _Entries:
    name = path.rpartition("/")[2]
    if name == "pyproject.toml":
        yield from _in_pyproject(tomllib.loads(text))
    elif name == "Pipfile":
        pipfile = tomllib.loads(text)
        yield from _in_table(pipfile.get("packages", {}), optional=False)
        yield from _in_table(pipfile.get("dev-packages", {}), optional=True)
    elif name == "setup.cfg":
        config = configparser.ConfigParser(interpolation=None, strict=False)
        config.read_string(text)
        for keyword, optional in _SETUP_KEYWORDS.items():
            lists = [config.get("options", keyword, fallback="")]
            if config.has_section(f"options.{keyword}"):
                lists += config[f"options.{keyword}"].values()
            yield from ((line, optional) for line in _lines("\n".join(lists)))
    elif name == "setup.py":
        yield from _in_setup(ast.parse(text))
    elif _LISTING.search(path):
        yield from ((line, not _MAIN_LISTING.search(path)) for line in _lines(text))


def _lines(text: str) -> Iterator[str]:
    return filter(
        None, (re.split(r"(?:^|\s)(?:#|--)|\\", line)[0].strip() for line in text.split("\n"))
    )


def _in_pyproject(document: dict[str, Any]) -> _Entries:
    project, tool = document.get("project", {}), document.get("tool", {})
    elsewhere = set(map(canonicalize_name, tool.get("uv", {}).get("sources", {})))

    def from_the_index(entries: Iterable[object]) -> Iterator[str]:
        for each in (each for each in entries if isinstance(each, str)):
            if canonicalize_name(re.split(r"[^\w.-]", each)[0]) not in elsewhere:
                yield each

    yield from ((each, False) for each in from_the_index(project.get("dependencies", [])))
    groups = (
        *project.get("optional-dependencies", {}).values(),
        *document.get("dependency-groups", {}).values(),
        *tool.get("pdm", {}).get("dev-dependencies", {}).values(),
        tool.get("uv", {}).get("dev-dependencies", []),
        *(env.get("dependencies", []) for env in tool.get("hatch", {}).get("envs", {}).values()),
    )
    yield from ((each, True) for group in groups for each in from_the_index(group))
    poetry = tool.get("poetry", {})
    yield from _in_table(poetry.get("dependencies", {}), optional=False)
    yield from _in_table(poetry.get("dev-dependencies", {}), optional=True)
    for group in poetry.get("group", {}).values():
        yield from _in_table(group.get("dependencies", {}), optional=True)


def _in_table(table: dict[str, Any], *, optional: bool) -> _Entries:
    for name, value in table.items():
        row = value if isinstance(value, dict) else {"version": value}
        if name != "python" and isinstance(row.get("version"), str):
            is_conditional = bool(row.keys() & {"optional", "python", "markers", "platform"})
            yield (name, row["version"]), optional or is_conditional


def _in_setup(module: ast.Module) -> _Entries:
    """The strings that reach `setup()`, directly or through a variable. Nothing is run."""
    values: dict[str, list[ast.expr]] = {}
    for node in ast.walk(module):
        if isinstance(node, ast.Assign | ast.AugAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            values.setdefault(ast.unparse(target), []).append(node.value)

    def strings(node: ast.AST) -> Iterator[str]:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from _lines(node.value)
        elif isinstance(node, ast.Name):
            yield from (each for value in values.pop(node.id, []) for each in strings(value))
        elif not isinstance(node, ast.Call):  # its arguments name files, not packages
            inner = node.values if isinstance(node, ast.Dict) else ast.iter_child_nodes(node)
            yield from (each for child in inner for each in strings(child))

    for node in ast.walk(module):
        if isinstance(node, ast.keyword) and node.arg in _SETUP_KEYWORDS:
            yield from ((each, _SETUP_KEYWORDS[node.arg]) for each in strings(node.value))


def specifier(constraint: Constraint) -> str:
    return f"<{constraint.below}" if constraint.below else f"=={constraint.passes}"


def constrained(files: Files, constraint: Constraint, allows: Callable[[str, str], bool]) -> Files:
    """In each place that asks for the package; failing that, beside what brings it in."""
    # A file with hashes is its tool's to write.
    every = [each for each in declared(files) if "--hash" not in files[each.path]]
    edited: dict[str, str] = {}
    for each in dict.fromkeys(each for each in every if each.name == constraint.name):
        if allows(each.versions, constraint.installed or constraint.passes):
            keeps = bool(constraint.below) and allows(each.versions, constraint.passes)
            limit = specifier(constraint) if keeps else f"=={constraint.passes}"
            text = edited.get(each.path, files[each.path])
            edited[each.path] = _narrowed(text, each, limit, keeps=keeps)
    if not edited and (parent := _first(every, constraint.via)):
        edited[parent.path] = _beside(files[parent.path], parent, constraint)
    edited = {path: text for path, text in edited.items() if text != files[path]}
    listed = files.get(NEW_FILE, "").rstrip("\n")
    new = f"{listed}\n{constraint.name}{specifier(constraint)}\n"
    return edited or {NEW_FILE: new if listed else new[1:]}


def _first(every: list[Requirement], names: Iterable[str]) -> Requirement | None:
    return next((each for name in names for each in every if each.name == name), None)


def _place(requirement: Requirement) -> re.Pattern[str]:
    """Finds it as a whole string or line; in a table, finds its range."""
    if requirement.written:
        start = r"""^[ \t]*(?:\w+_requires?[ \t]*=[ \t]*)?|(?:[\[(,]|^)[ \t]*["']"""
        end = r"""["'](?!\s*:)|[ \t]*\r?$|[ \t]+#"""
        pattern = rf"(?P<before>{start})(?P<it>{re.escape(requirement.written)})(?={end})"
    else:
        name = "[-_.]".join(map(re.escape, requirement.name.split("-")))
        pattern = (
            rf"""(?i)(?P<before>^"?{name}"? *= *(?:\{{.*?version *= *)?["'])(?P<it>[^"'\n]*)"""
        )
    return re.compile(pattern, re.MULTILINE)


def _places(text: str, requirement: Requirement) -> list[re.Match[str]]:
    """A bare name may also be a keyword or a module, so it counts only in a list that is read."""

    def is_read(match: re.Match[str]) -> bool:
        without = f"{text[: match.start('it')]}?{text[match.end() :]}"
        counts = [declared({requirement.path: t}).count(requirement) for t in (without, text)]
        return counts[0] < counts[1]

    found = list(_place(requirement).finditer(text))
    return list(filter(is_read, found)) if requirement.written else found


def _narrowed(text: str, requirement: Requirement, limit: str, *, keeps: bool) -> str:
    for match in reversed(_places(text, requirement)):
        parts = _SPECIFIER.fullmatch(match["it"]) if requirement.written else None
        name, versions, rest = parts.groups() if parts else ("", match["it"], "")
        kept = versions.strip(" ()") if keeps and versions != "*" else ""
        new = f"{name}{kept}{',' if kept else ''}{limit}{rest}"
        text = text[: match.start("it")] + new + text[match.end() :]
    return text


def _beside(text: str, parent: Requirement, constraint: Constraint) -> str:
    """Before the parent, in the same style, which spares us its list's commas and brackets."""
    limit, newline = specifier(constraint), "\r\n" if "\r\n" in text else "\n"
    for match in _places(text, parent)[:1]:
        start = text.rfind("\n", 0, match.start("it")) + 1
        lead = text[start : match.start("it")]
        if not parent.written:
            return f'{text[:start]}{constraint.name} = "{limit}"{newline}{text[start:]}'
        quote = lead[-1] if lead.endswith(("'", '"')) else ""
        if lead.strip() == quote:
            between = f"{quote}{',' if quote else ''}{newline}{lead}"
        else:
            between = f"{quote}, {quote}" if quote else f"{newline}    "
        at = match.start("it")
        return f"{text[:at]}{constraint.name}{limit}{between}{text[at:]}"
    return text
