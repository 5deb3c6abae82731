"""The red state's lines, for causes that have no diff to quote. Only ever hints and evidence."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache

from redproof.code.paths import is_documentation
from redproof.diagnose.causes.code.hints import places_in
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.trace import Trace
from redproof.ecosystems.ids import name_in_keys
from redproof.ecosystems.table import gathered
from redproof.git.command import Git
from redproof.git.trees import GITLINK, Entry, list_tree, read_blobs
from redproof.model.diagnosis import Evidence
from redproof.text import cut

MAX_FILES = 2000
MAX_LINE = 400
MAX_MATCHES = 5000
_CODE = (*gathered("suffixes"), ".c", ".cc", ".cpp", ".sh")
_IMPORT = re.compile(r"\b(import|require|from|use|source)\b|^\s*\.\s")


@dataclass(frozen=True)
class SourceLine:
    path: str
    number: int  # from 1
    text: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.number}"


class Sources:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._git = inquiry, inquiry.experiments.workspace.git
        self._tree = inquiry.red.tree
        self._read = _lines_read(self._git, self._tree)

    @cached_property
    def files(self) -> dict[str, Entry]:
        entries = list_tree(self._git, self._tree)
        return {path: entry for path, entry in entries.items() if entry.mode != GITLINK}

    def code(self, paths: Iterable[str]) -> list[SourceLine]:
        """Every line of those of `paths` that are source files."""
        wanted = [path for path in paths if path in self.files and is_code(path)][:MAX_FILES]
        self._load(wanted)
        return [line for path in wanted for line in self._read[path]]

    def lines(self, path: str) -> list[SourceLine]:
        self._load([path] if path in self.files else [])
        return self._read.get(path, [])

    def traced(self, trace: Trace) -> list[SourceLine]:
        """The lines that ran: first those that ran once imports were over."""
        self._load([path for path in (*trace.run, *trace.imported) if path in self.files])
        found = [
            line
            for ran in (trace.run, trace.imported)
            for path in sorted(ran)
            for line in self._read.get(path, ())
            if line.number in ran[path]
        ]
        return list(dict.fromkeys(found))

    @cached_property
    def in_play(self) -> list[SourceLine]:
        """What the red loop ran. Untraced: the files that it names, and what those import."""
        if traced := self.traced(self._inquiry.trace_of(self._inquiry.red)):
            return traced
        names = {name for name, _ in places_in(self._inquiry.symptom.red.text[-200_000:])}
        names |= set(re.findall(r"[\w.-]+", self._inquiry.red.command))
        paths = [path for path in self.files if posixpath.basename(path) in names]
        for _ in range(2):
            imports = " ".join(line.text for line in self.code(paths) if _IMPORT.search(line.text))
            stems = set(re.findall(r"[\w-]+", imports))
            paths += [p for p in self.files if _stem(p) in stems and p not in paths]
        return self.code(paths)

    def matching(self, pattern: re.Pattern[str]) -> list[SourceLine]:
        """Lines in play that match, imports last."""
        found = [line for line in self.in_play if pattern.search(line.text)]
        return sorted(found, key=lambda line: bool(_IMPORT.search(line.text)))

    def is_written_in(self, *suffixes: str) -> bool:
        return any(line.path.endswith(suffixes) for line in self.in_play)

    def naming(self, words: Iterable[str]) -> list[SourceLine]:
        """Lines, outside documents, that hold one of these as a whole word."""
        patterns = "".join(f"{word}\n" for word in words).encode(errors="replace")
        if not patterns:
            return []
        tree = self._inquiry.red.tree
        options = ("-z", "-n", "-I", "-w", "-F", "--no-color", "--no-column", "-f", "-")
        output = self._git.attempt("grep", *options, tree, stdin=patterns).stdout
        rows = re.findall(r"([^\0]*)\0(\d+)\0(.*)\n", output.decode(errors="replace"))
        found = [
            SourceLine(path.removeprefix(f"{tree}:"), int(number), cut(text.rstrip("\r"), MAX_LINE))
            for path, number, text in rows
        ]
        return [line for line in found if not is_documentation(line.path)][:MAX_MATCHES]

    def from_root(self, path: str) -> str:
        """A path as the loop prints it, from the top of the repository."""
        return posixpath.normpath(
            posixpath.join(self._inquiry.experiments.workspace.subfolder, path)
        )

    def test_name(self, test: str) -> str:
        """A test's name for a key: the same from whichever folder it was run."""
        return name_in_keys(test, self.from_root)

    def _load(self, paths: list[str]) -> None:
        unread = {path: self.files[path].oid for path in paths if path not in self._read}
        blobs = read_blobs(self._git, unread.values())
        for path, oid in unread.items():
            texts = blobs[oid].decode("utf-8-sig", "replace").split("\n")
            self._read[path] = [
                SourceLine(path, number, cut(text.rstrip("\r"), MAX_LINE))
                for number, text in enumerate(texts, 1)
            ]


@lru_cache(maxsize=2)
def _lines_read(git: Git, tree: str) -> dict[str, list[SourceLine]]:
    """Every family reads the same files."""
    return {}


def quoted(*lines: SourceLine) -> Evidence:
    """Lines that follow one another in one file."""
    text = "\n".join(line.text for line in lines)
    return Evidence(lines[0].path, lines[0].number, lines[-1].number, text)


def is_code(path: str) -> bool:
    return path.endswith(_CODE)


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]
