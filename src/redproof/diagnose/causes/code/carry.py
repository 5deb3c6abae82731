"""Carry today's failing check, and as little else as need be, back to an old commit."""

import posixpath
import re
from enum import IntEnum
from functools import cached_property

from redproof.diagnose.causes.code.frozen_tests import FrozenTests
from redproof.diagnose.causes.code.hints import places_in
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import Sources
from redproof.ecosystems.ids import TestId
from redproof.ecosystems.paring import Focus, carrier_of, pare
from redproof.ecosystems.table import gathered
from redproof.git.moves import in_layout_of
from redproof.git.trees import Entry, edit_tree, list_tree, read_blobs, write_blob

MAX_FILES = 300
MAX_FILE_BYTES = 1 << 20
_IMPORT_LINE = re.compile(r"^.*\b(import|require|from|mod|use|include)\b.*$", re.MULTILINE)
_FOLDER_FILES = ("__init__", "index", "mod")


class Load(IntEnum):
    """How much is carried. Each is tried where the one before it cannot be judged."""

    ALL_TESTS = 0
    ONE_TEST = 1  # in today's layout, beside the old commit's other tests
    ONE_ASSERTION = 2


class Check:
    def __init__(self, inquiry: Inquiry) -> None:
        self.frozen = FrozenTests.of(inquiry)
        self._inquiry, self._sources = inquiry, Sources(inquiry)
        self._git, self._today = inquiry.experiments.workspace.git, inquiry.red.tree
        self._test = TestId.parse(next(iter(inquiry.symptom.tests), ""))
        self._texts: dict[str, str] = {}
        self._pared: dict[Load, dict[str, str]] = {}

    @cached_property
    def focus(self) -> Focus | None:
        """None if the file that holds the check is not known."""
        places, name = self._places(), self._test.function
        named = [self._sources.from_root(self._test.file)] if self._test.file else []
        by_name = {posixpath.basename(path) for path, _ in places}
        pointed = [path for path in self._sources.files if posixpath.basename(path) in by_name]
        holding = [line.path for line in self._sources.naming([name])] if name else []
        likeliest = [*named, *(p for p in pointed if p in holding or not name), *holding, *pointed]
        path = next((p for p in dict.fromkeys(likeliest) if self._holds_tests(p)), None)
        if path is None:
            return None
        lines = (line for place, line in places if place == posixpath.basename(path))
        words = re.findall(r"\w+", self._test.scope)
        names = {*self._test.groups, self._test.name, self._test.title, name}
        return Focus(
            path, frozenset(lines), frozenset(names.union(words if " " not in name else ()))
        )

    @cached_property
    def failing_lines(self) -> list[str]:
        focus = self.focus
        lines = self._text(focus.path).split("\n") if focus else []
        return [text.strip() for n, text in enumerate(lines, 1) if focus and n in focus.lines]

    def onto(self, tree: str, load: Load) -> str:
        if load != Load.ALL_TESTS:
            tree = in_layout_of(self._git, tree, self._today)
        if load == Load.ALL_TESTS or self.focus is None:
            tree = self.frozen.over(self._git, tree, self._today)
            return self._with(
                tree, {self.focus.path: self._text(self.focus.path)} if self.focus else {}
            )
        old, pared = list_tree(self._git, tree), self.pared(load)
        edits: dict[str, Entry | None] = {path: None for path in old if self._is_companion(path)}
        edits |= {p: e for p, e in self._sources.files.items() if self._goes_whole(p, p in old)}
        edits |= self._lent_scripts(self.focus, tree)
        return self._with(edit_tree(self._git, tree, edits), pared)

    def pared(self, load: Load) -> dict[str, str]:
        """The failing test's file and the test files that it loads, with only what it needs."""
        if load not in self._pared and self.focus:
            self._pared[load] = self._pare(self.focus, load)
        return self._pared.get(load, {})

    def reads(self, path: str) -> bool:
        """Whether this is one of the check's files, or data that it may read."""
        return path in self.pared(Load.ONE_TEST) or self._goes_whole(path, True)

    def is_missing_from(self, tree: str) -> bool:
        """Whether a tree's own tests evidently lack the failing test."""
        name = self._test.function
        if self.focus is None or name not in self._text(self.focus.path):
            return False
        then = self._git.read(tree, self.focus.path)
        if then is None:  # it may have been in another file
            return not name or not self._git.succeeds("grep", "-qF", "-e", name, tree)
        return name not in then.decode(errors="replace")

    def is_as_today_in(self, tree: str) -> bool:
        """Whether a tree has the failing test, with the very lines that fail."""
        then = self._git.read(tree, self.focus.path) if self.focus else None
        text = (then or b"").decode(errors="replace")
        has_lines = then is None or all(line in text for line in self.failing_lines)
        return has_lines and not self.is_missing_from(tree)

    def has_grown_since(self, tree: str) -> bool:
        """Whether the failing test has a line that a tree lacks, such as a new row of cases."""
        if self.focus is None:
            return False
        path = self.focus.path
        then = _decoded(self._git.read(tree, path) or b"")
        new = set(self._text(path).splitlines()) - set(then.splitlines())
        needed = self.pared(Load.ONE_TEST)[path].splitlines()
        return any(line.strip() and line in new for line in needed)

    def _lent_scripts(self, focus: Focus, tree: str) -> dict[str, Entry]:
        """The command may start the check through a script that is younger than the commit."""
        carrier, folder = carrier_of(focus.path), self._inquiry.experiments.workspace.subfolder
        path = posixpath.join(folder, carrier.scripts_file if carrier else "")
        old = self._git.read(tree, path) if path in self._sources.files else None
        if not (carrier and old):
            return {}
        text = carrier.lend_scripts(_decoded(old), self._text(path), self._inquiry.red.command)
        if text == _decoded(old):
            return {}
        return {path: Entry(self._sources.files[path].mode, write_blob(self._git, text.encode()))}

    def _places(self) -> list[tuple[str, int]]:
        symptom = self._inquiry.symptom
        told = [(posixpath.basename(f.path), f.line or 0) for f in symptom.failures if f.path]
        own = [error.printed for error in symptom.red.errors if error.failure in symptom.failures]
        is_alone = set(symptom.red.failures) <= set(symptom.failures)
        return told + places_in("\n".join(own) or (symptom.red.text if is_alone else ""))

    def _holds_tests(self, path: str) -> bool:
        if path not in self._sources.files:
            return False
        if path in self.frozen:
            return _is_code(path) or path in self.frozen.scripts
        carrier = carrier_of(path)
        return bool(self._test.name and carrier and carrier.graft("", self._text(path)))

    def _is_companion(self, path: str) -> bool:
        carrier = carrier_of(self.focus.path) if self.focus else None
        is_loaded = carrier and self.focus and carrier.loads_with(self.focus.path, path)
        return bool(is_loaded) and path in self.frozen

    def _goes_whole(self, path: str, was_there: bool) -> bool:
        """Data and scripts, and test code that the check names. Other tests stay as they were."""
        if path not in self.frozen:
            carrier = carrier_of(self.focus.path) if self.focus else None
            return not was_there and carrier is not None and path.endswith(carrier.declarations)
        return not _is_code(path) or path in self.frozen.scripts or _stem(path) in self._words

    @cached_property
    def _words(self) -> set[str]:
        return _words_in("\n".join([self._test.title, *self.pared(Load.ONE_TEST).values()]))

    def _pare(self, focus: Focus, load: Load) -> dict[str, str]:
        carrier = carrier_of(focus.path)
        if carrier is None or len(self._text(focus.path)) > MAX_FILE_BYTES:
            return {focus.path: self._text(focus.path)}
        helpers = [p for p in self._sources.files if carrier_of(p) is carrier and p in self.frozen]
        helpers = helpers if carrier.pares_helpers else []
        paths = list(dict.fromkeys([focus.path, *filter(self._is_companion, helpers)]))
        while True:
            self._read(paths)
            files = {path: self._texts[path] for path in paths}
            pared = pare(carrier, files, focus, one_assertion=load == Load.ONE_ASSERTION)
            lines = (line[0] for text in pared.values() for line in _IMPORT_LINE.finditer(text))
            imported = _words_in("\n".join(lines))
            more = [path for path in helpers if _stem(path) in imported and path not in files]
            if not more or len(paths) + len(more) > MAX_FILES:
                return pared
            paths += more

    def _with(self, tree: str, files: dict[str, str]) -> str:
        """`tree` with these test files. Tests in a source file go into its old version."""
        edits: dict[str, Entry | None] = {}
        for path, text in files.items():
            entry, carrier = self._sources.files[path], carrier_of(path)
            if path not in self.frozen:
                old = self._git.read(tree, path)
                if not (old and carrier and (grafted := carrier.graft(_decoded(old), text))):
                    continue
                text = grafted
            if text != self._text(path):
                entry = Entry(entry.mode, write_blob(self._git, text.encode()))
            edits[path] = entry
        return edit_tree(self._git, tree, edits)

    def _text(self, path: str) -> str:
        self._read([path])
        return self._texts[path]

    def _read(self, paths: list[str]) -> None:
        oids = {path: self._sources.files[path].oid for path in paths if path not in self._texts}
        blobs = read_blobs(self._git, oids.values())
        self._texts |= {path: _decoded(blobs[oid]) for path, oid in oids.items()}


def _decoded(data: bytes) -> str:
    return data.decode(errors="replace")


def _is_code(path: str) -> bool:
    return path.endswith(gathered("suffixes"))


def _stem(path: str) -> str:
    """What an import calls it."""
    folder, name = posixpath.split(posixpath.splitext(path)[0])
    return posixpath.basename(folder) if name in _FOLDER_FILES else name


def _words_in(text: str) -> set[str]:
    return {*re.findall(r"\w+", text), *re.findall(r"[\w-]+", text)}
