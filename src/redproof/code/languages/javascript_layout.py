"""Where Node, TypeScript and bundlers find an imported module."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

from redproof.code.layout import Layout, folder_of, folders_above, join

_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".d.ts")
_SUFFIX = re.compile(r"(\.d)?\.[cm]?[jt]sx?$")
_BUILT = re.compile(r"^(\./)?(dist|build|lib|out|esm|cjs)(/(esm|cjs|es|types|src))?/")
_CONFIG = re.compile(r"(^|/)[jt]sconfig[\w.-]*\.json$")
_STRING_OR_EXTRA = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_SPEC = re.compile(r"""(?:from|import|require)\w*[\s(]*(?:/\*.*?\*/\s*)?['"`]([^'"`\n]+)""")
_TRAILING_COMMA = re.compile(r",(?=\s*[}\]])")


class JavaScriptLayout(Layout):
    modules_are_values = True
    loads_by_name = re.compile(
        r"""(require|import)\s*\((?!['"][^'"]*['"]\))|\.context\(|meta\.glob"""
    )
    reflects = re.compile(r"\]\(|\]\?\.\(|Reflect\.get")

    def find(self, importer: str, spec: str) -> Sequence[str]:
        key = folder_of(importer), spec
        if key not in self._found:
            self._found[key] = self._find(importer, spec.partition("?")[0])
        return self._found[key]

    @cached_property
    def _found(self) -> dict[tuple[str, str], list[str]]:
        return {}

    def _find(self, importer: str, spec: str) -> list[str]:
        if spec.startswith("."):
            target = join(folder_of(importer), spec)
            return self._at(target) or self._at(re.sub(r"\b(dist|build|lib|out)\b", "src", target))
        found = [path for target in self._aliased(importer, spec) for path in self._at(target)]
        return found or self._in_workspace(spec) or self._guessed(spec)

    def may_import(self, path: str, targets: Collection[str], for_effect: bool) -> bool:
        specs = set(_SPEC.findall(self.read(path)))
        return any(found in targets for spec in specs for found in self.find(path, spec))

    def may_load(self, importer: str, start: str, target: str) -> bool:
        if start.startswith("."):
            return target.startswith(join(folder_of(importer), start))
        return not self._is_dependency(start) or bool(self._in_workspace(start.rpartition("/")[0]))

    def _at(self, target: str) -> list[str]:
        """A file with any suffix (TypeScript imports `x.ts` as `x.js`), or a folder's entry."""
        if target in self.paths and _SUFFIX.search(target):
            return [target]
        return self._file(target) or (
            self._entries(target, ".") if target in self._manifests else []
        )

    def _file(self, target: str) -> list[str]:
        for stem in (_SUFFIX.sub("", target), join(target, "index")):
            if found := [stem + suffix for suffix in _SUFFIXES if stem + suffix in self.paths]:
                return found
        return []

    def _aliased(self, importer: str, spec: str) -> Iterator[str]:
        above = folders_above(importer)
        for folder, options in self._compiler_options:
            base = options.get("baseUrl")
            base = join(folder, base) if isinstance(base, str) else None
            if base is not None and folder in above:
                yield join(base, spec)
            # A shared configuration is extended from elsewhere, so its aliases count everywhere.
            if folder in above or not any(
                f in above for f, o in self._compiler_options if "paths" in o
            ):
                for target in _mapped(options.get("paths"), spec):
                    yield join(folder if base is None else base, target)
        for folder in (folder for folder in above if folder in self._manifests):
            yield from (
                join(folder, t) for t in _mapped(self._manifests[folder].get("imports"), spec)
            )

    def _in_workspace(self, spec: str) -> list[str]:
        return [
            path
            for folder, manifest in self._manifests.items()
            if f"{spec}/".startswith(f"{manifest.get('name')}/")
            for path in self._entries(folder, "." + spec.removeprefix(manifest["name"]))
        ]

    def _entries(self, folder: str, subpath: str) -> list[str]:
        """The source files behind a package's entry, which often names a built file."""
        manifest = self._manifests[folder]
        exports = manifest.get("exports")
        targets = [*_mapped(exports, subpath), subpath, join("src", subpath)]
        if subpath == ".":
            targets += _strings(
                [manifest.get(key) for key in ("source", "main", "module", "types")]
            )
            if not (isinstance(exports, dict) and any(key.startswith(".") for key in exports)):
                targets += _strings(exports)
        sources = {
            t
            for target in targets
            for t in (target, *(_BUILT.sub(s, target) for s in ("src/", "")))
        }
        return sorted({path for source in sources for path in self._file(join(folder, source))})

    def _guessed(self, spec: str) -> list[str]:
        """An alias from a bundler's settings, such as `@/lib/price`, is matched by its tail."""
        if spec.startswith("node:") or self._is_dependency(spec):
            return []
        tail = _SUFFIX.sub("", re.sub(r"^[@~#$][\w-]*/|^[@~#$/]", "", spec))
        if tail == spec and "/" not in spec:
            return []
        candidates = self._by_name.get(tail.rpartition("/")[2], ())
        return [path for stem, path in candidates if f"/{stem}".endswith(f"/{tail}")]

    def _is_dependency(self, spec: str) -> bool:
        return "/".join(spec.split("/")[: 2 if spec.startswith("@") else 1]) in self._dependencies

    @cached_property
    def _dependencies(self) -> set[str]:
        tables = (
            t for m in self._manifests.values() for key, t in m.items() if "ependencies" in key
        )
        return {name for table in tables if isinstance(table, dict) for name in table}

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, str]]]:
        files = defaultdict(list)
        for path in filter(_SUFFIX.search, self.paths):
            stem = _SUFFIX.sub("", path).removesuffix("/index")
            files[stem.rpartition("/")[2]].append((stem, path))
        return dict(files)

    @cached_property
    def _manifests(self) -> dict[str, dict[str, Any]]:
        paths = (path for path in self.paths if path.rpartition("/")[2] == "package.json")
        return {folder_of(path): _json(self.read(path)) for path in paths}

    @cached_property
    def _compiler_options(self) -> list[tuple[str, dict[str, Any]]]:
        found = (
            (p, _json(self.read(p)).get("compilerOptions"))
            for p in filter(_CONFIG.search, self.paths)
        )
        return [(folder_of(path), options) for path, options in found if isinstance(options, dict)]


def _json(text: str) -> dict[str, Any]:
    """JSON as TypeScript reads it, with comments and trailing commas."""
    plain = _TRAILING_COMMA.sub("", _STRING_OR_EXTRA.sub(lambda found: found[1] or "", text))
    try:
        value = json.loads(plain)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _mapped(table: object, name: str) -> Iterator[str]:
    """The targets for `name` in a table whose keys may hold one `*`."""
    for pattern, targets in table.items() if isinstance(table, dict) else ():
        if found := re.fullmatch(re.escape(pattern).replace(r"\*", "(.*)"), name):
            yield from (
                target.replace("*", "".join(found.groups())) for target in _strings(targets)
            )


def _strings(value: object) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _strings(item)]
    return [value] if isinstance(value, str) else []
