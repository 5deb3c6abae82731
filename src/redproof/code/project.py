"""A working tree's files, with a patch laid over them. Each is read and parsed once, on demand."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from redproof.code.files import ProjectFiles
from redproof.code.languages import Language, language_of
from redproof.code.layout import Layout
from redproof.code.outline import Import, Outline, Unit
from redproof.code.patch import Applied
from redproof.code.reading import read_outline
from redproof.code.syntax import MAX_SOURCE_BYTES, Parsed
from redproof.text import decode

MAX_PARSED_BYTES = 40 << 20

_WORD_BREAKS = bytes(c if chr(c).isalnum() or c > 127 or c in b"_$" else 32 for c in range(256))


class TooMuchCode(Exception):
    """Following a change would take parsing more than MAX_PARSED_BYTES."""


@dataclass(frozen=True)
class Scope:
    """The top-level names of a file, before and after the patch."""

    units: dict[str, list[Unit]]
    imports: dict[str, list[Import]]
    members: set[tuple[str, str]]  # type, name


class SourceTree:
    def __init__(self, files: ProjectFiles, applied: Applied) -> None:
        self.files = files
        # The side that is in the tree comes first: callers are reported by its lines.
        self._versions = {
            change.path: [
                side
                for side in (change.old, change.new)[:: -1 if applied.already else 1]
                if side is not None
            ]
            for change in applied.changes
        }
        self.paths = {path: language_of(path) for path in sorted({*files.paths, *self._versions})}
        self._bytes: dict[str, bytes] = {}
        self._texts: dict[str, str] = {}
        self._trees: dict[tuple[str, bytes], tuple[Parsed, Outline]] = {}
        self._scopes: dict[str, Scope] = {}
        self._layouts: dict[type[Layout], Layout] = {}
        self._parsed_bytes = 0

    def written_in(self, language: Language) -> list[str]:
        return [path for path, found in self.paths.items() if found is language]

    def source(self, path: str) -> bytes:
        if path in self._versions:
            return self._versions[path][0]
        if path not in self._bytes:
            self._bytes[path] = self.files.read(path)
        return self._bytes[path]

    def text(self, path: str) -> str:
        if path not in self._texts:
            sides = self._versions.get(path)
            text = "\n".join(map(decode, sides)) if sides else decode(self.source(path))
            self._texts[path] = text.replace("\r\n", "\n") if "\r" in text else text
        return self._texts[path]

    def mentions(self, path: str, words: Collection[str]) -> bool:
        source = self.source(path)
        if not source.isascii() or b"\0" in source[:4]:
            source = self.text(path).encode()
        if len(words) < 20 and not any(map(source.__contains__, map(str.encode, words))):
            return False
        return not set(map(str.encode, words)).isdisjoint(source.translate(_WORD_BREAKS).split())

    def tree(self, path: str, source: bytes) -> tuple[Parsed, Outline]:
        if (path, source) not in self._trees:
            self._parsed_bytes += len(source) if len(source) <= MAX_SOURCE_BYTES else 0
            if self._parsed_bytes > MAX_PARSED_BYTES:
                raise TooMuchCode
            language = language_of(path)
            assert language, path
            parsed = Parsed(path, source, language.GRAMMAR)
            self._trees[path, source] = parsed, read_outline(parsed, language.READER)
        return self._trees[path, source]

    def outline(self, path: str) -> Outline:
        return self.tree(path, self.source(path))[1]

    def outlines(self, path: str) -> Sequence[Outline]:
        return [
            self.tree(path, side)[1] for side in self._versions.get(path) or [self.source(path)]
        ]

    def scope(self, path: str) -> Scope:
        if path not in self._scopes:
            scope = self._scopes[path] = Scope(defaultdict(list), defaultdict(list), set())
            for outline in self.outlines(path):
                for unit in outline.units:
                    for name in unit.names:
                        if unit.parent:
                            scope.members.add((unit.parent, name))
                        else:
                            scope.units[name].append(unit)
                for found, _ in outline.imports:
                    scope.imports[found.local].append(found)
        return self._scopes[path]

    def layout(self, language: Language) -> Layout:
        if language.LAYOUT not in self._layouts:
            self._layouts[language.LAYOUT] = language.LAYOUT(self.paths, self.text)
        return self._layouts[language.LAYOUT]
