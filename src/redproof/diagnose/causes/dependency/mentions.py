"""Where the failure and the project name a package: hints for the search, and lines to quote."""

import os
import re
from collections.abc import Mapping

from redproof.diagnose.causes.dependency.locks import is_manifest
from redproof.diagnose.causes.dependency.versions import Drift, jump
from redproof.diagnose.inquiry import Inquiry
from redproof.model.diagnosis import Evidence
from redproof.text import cut

_IN_STACK = re.compile(
    r"(?:site|dist)-packages/(\w+)|node_modules/((?:@[\w.-]+/)?\w[\w.-]*)(?=/(?!node_modules))"
)
_IMPORT_LINE = r"^[[:space:]]*(import|from) |require\(|^} from "
_IMPORTED = re.compile(
    r"""(?:from|import|require\()\s*["']((?:@[\w.-]+/)?\w[\w.-]*)|^\s*(?:import|from) (\w+)"""
    r"""(?![^"']*\bfrom\s*["'])"""
)
_SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?)$")
# These are in most stacks and imports, whatever went wrong.
_RUNNERS = re.compile(r"pytest|pluggy|jest(_.*)?|@jest/.*|vitest|@vitest/.*|mocha")
_MAX_QUOTE_CHARS = 300


class Mentions:
    def __init__(self, inquiry: Inquiry) -> None:
        symptom = inquiry.symptom
        said = " ".join([symptom.text, *(failure.message for failure in symptom.failures[:3])])
        self._said = set(map(_plain, re.findall(r"(?:@[\w-]+/)?[\w-]+", said)))
        frames = _IN_STACK.findall(symptom.red.text[-200_000:])
        self._in_stack = list(dict.fromkeys(python or npm for python, npm in frames))
        self._stack = set(map(_plain, self._in_stack))
        self._imports = _imports(inquiry)

    def weight(self, drift: Drift) -> float:
        name = _plain(drift.package)
        if _RUNNERS.fullmatch(drift.package.replace("-", "_")):
            return 0.5
        hints = (
            100 * (name in self._said)
            + 30 * (name in self._stack)
            + 20 * (name in self._imports)
            + 3 * ("pytest" in drift.package)  # a plug-in acts without being imported
        )
        return (1 + hints) * jump(drift.green, drift.red)

    def evidence(self, drift: Drift, files: Mapping[str, str]) -> list[Evidence]:
        """The lines that admit it and import it; failing those, the package that called it."""
        for package in (drift.package, *self._in_stack):
            found = [*_admitting(package, files), self._imports.get(_plain(package))]
            if any(found):
                return [each for each in found if each]
        return []


def _plain(name: str) -> str:
    """Near enough to match a distribution with its module: PyYAML and yaml."""
    return re.sub(r"^(python_|py(?!test))", "", re.sub(r"[-.]", "_", name.lower()))


def _imports(inquiry: Inquiry) -> dict[str, Evidence]:
    """For each package imported, one line that does so: in a file that ran, if that is known."""
    tree, ran = inquiry.red.tree, inquiry.trace_of(inquiry.red)
    listing = inquiry.experiments.workspace.git.attempt("grep", "-nIzE", _IMPORT_LINE, tree).stdout
    found: dict[str, Evidence] = {}
    for entry in listing.split(b"\n"):
        if entry.count(b"\0") != 2:
            continue
        place, number, data = entry.split(b"\0")
        path, line = os.fsdecode(place).removeprefix(f"{tree}:"), data.decode(errors="replace")
        if _SOURCE.search(path) and (match := _IMPORTED.search(line[:_MAX_QUOTE_CHARS])):
            name = _plain(match[1] or match[2])
            if name not in found or (ran.loaded(path) and not ran.loaded(found[name].path)):
                found[name] = _quote(path, int(number), [line])
    return found


def _admitting(package: str, files: Mapping[str, str]) -> list[Evidence]:
    """Its line in a manifest, and in a lock or requirements file."""
    name = "[-_.]".join(map(re.escape, re.split(r"[-_.]", package)))
    ends = r"\s*([\[<>=!~;@#]|$)"
    required = re.compile(rf"""(?i)(^\s*|["']){name}(["']|{ends})""")
    locked = re.compile(
        rf"""(?i)^(name = "{name}"|\s*"node_modules/{name}":| *['"/]?{name}{ends})"""
    )
    found: dict[bool, Evidence] = {}
    for path in sorted(files, key=lambda path: path.count("/")):
        lines, pattern = files[path].split("\n"), required if is_manifest(path) else locked
        at = next((at for at, line in enumerate(lines) if pattern.search(line)), None)
        if at is not None:
            has_version = re.match(r'\s*"?version\b', "".join(lines[at + 1 : at + 2]))
            quoted = lines[at : at + (2 if has_version else 1)]
            found.setdefault(is_manifest(path), _quote(path, at + 1, quoted))
    return list(found.values())


def _quote(path: str, start: int, lines: list[str]) -> Evidence:
    text = "\n".join(cut(line.rstrip("\r"), _MAX_QUOTE_CHARS) for line in lines)
    return Evidence(path, start, start + len(lines) - 1, text)
