"""Read tests for the state that they share: whom to try first, and which line to show."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import takewhile

from redproof.diagnose.causes.code.frozen_tests import FrozenTests
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import SourceLine, Sources
from redproof.diagnose.trace import Trace
from redproof.ecosystems.ids import TestId
from redproof.ecosystems.rust import ECOSYSTEM as RUST

# Shares of belief. A third ignores the code, so a misleading hint costs only a run or two.
EVERY_TEST, SAME_FILE, SHARED_NAMES = 0.35, 0.15, 0.5
WRITTEN = 8  # how much more a shared name counts on a line that writes
MAX_BODY_LINES = 200

_HEAD = re.compile(
    r"""\b(?:def|func|fn) (\w+)\(|\b(?:it|test|specify)(?:\.\w+)?\(\s*(['"`])(.*?)\2"""
)
_NAME = re.compile(r"[A-Za-z_]\w+")
_WRITE = re.compile(
    r"^\s*(?!(?:self|this)\.\w+ *=)[\w$]+(?:\.[\w$]+|\[.*\])+ *(?:(?:[-+*/|&]|\?\?)?=(?!=)|\+\+|--)"
    r"|^\s*[\w$]+ *(?:[-+*/|&]=|\+\+|--)|^\s*(?:del|delete) "
    r"|\b(?:append|extend|insert|update|add|push|unshift|pop|remove|discard|clear|assign|chdir|seed"
    r"|putenv|start|touch|mkdir|unlink|store|fetch_add|Setenv|Store"
    r"|(?:[sS]et|[rR]egister|write|enable|disable|configure)\w*)\("
)
_REBINDS = re.compile(r"^\s*([\w$]+) *=(?!=)")
_KEYWORDS = frozenset(
    _NAME.findall(
        "assert def return import from self this test it None True False null true false if in is "
        "else for not and or const let var function require class with as async await expect new "
        "func fn nil mut testing"
    )
)


class SharedState:
    def __init__(self, inquiry: Inquiry, victim: str, alone: Trace) -> None:
        self.sources, self._frozen = Sources(inquiry), FrozenTests.of(inquiry)
        self._victim, self._alone = victim, alone

    def body(self, test: str) -> list[SourceLine]:
        """A test's lines, from its head to the end of what is indented under it."""
        parsed = TestId.parse(test)
        path, outer = self.sources.from_root(parsed.file), parsed.scope.split(".")[:-1]
        heads = self._heads.get(parsed.title) or self._heads.get(parsed.function, [])
        heads = [head for head in heads if head.path == path] or heads
        if not heads:
            return []
        lines = self.sources.lines(heads[0].path)
        if len(heads) > 1 and outer:  # methods of several classes share the name
            opening = re.compile(rf"\s*class {re.escape(outer[-1])}\b")
            start = next((line.number for line in lines if opening.match(line.text)), 0)
            heads = [h for h in heads if h.path == heads[0].path and h.number > start] or heads
        head = heads[0]
        rest = takewhile(
            lambda line: _depth(line) > _depth(head) or line.text.strip()[:1] in ("", ")"),
            lines[head.number : head.number + MAX_BODY_LINES],
        )
        body = [head, *rest]
        while not body[-1].text.strip():
            body.pop()
        return body

    def weights(self, tests: Sequence[str]) -> dict[str, float]:
        bodies = {test: self.body(test) for test in tests}
        shared = {test: _names(body) & self._read for test, body in bodies.items()}
        users = Counter(name for names in shared.values() for name in names)
        echo = {}
        for test, body in bodies.items():
            written = _names(line for line in body if _WRITE.search(line.text))
            echo[test] = math.fsum(
                (WRITTEN if name in written else 1) / users[name] for name in shared[test]
            )
        home = [line.path for line in self.body(self._victim)[:1]]
        near = {test for test, body in bodies.items() if body and body[0].path in home}
        total = math.fsum(score**2 for score in echo.values()) or 1
        return {
            test: EVERY_TEST / len(tests)
            + (SAME_FILE / len(near) if test in near else 0)
            + SHARED_NAMES * echo[test] ** 2 / total
            for test in tests
        }

    def write_among(self, own: Sequence[SourceLine], together: Trace) -> SourceLine | None:
        """The line that best looks like a write to something which the victim reads.

        It is one of `own`, or a line outside the tests that only ran when they were there.
        """
        without = set(self.sources.traced(self._alone))
        called = [
            line
            for line in self.sources.traced(together)
            if line not in without and not self._frozen.is_test(line.path)
        ]
        scores = {
            line: len(_names([line]) & self._read)
            for line in (*own, *called)
            if _WRITE.search(line.text) or self._rebinds_shared(line)
        }
        # Of two lines that share a name, the one that does the writing beats its caller.
        best = max(scores, key=lambda line: (scores[line], line in called), default=None)
        return best if best and scores[best] else None

    def _rebinds_shared(self, line: SourceLine) -> bool:
        if not (match := _REBINDS.match(line.text)):
            return False
        if not line.path.endswith(".py"):
            return True  # with no `let` or `const`, the name is an outer one
        declared = re.compile(rf"\s*global\b.*\b{re.escape(match[1])}\b")
        return any(declared.match(other.text) for other in self.sources.lines(line.path))

    @cached_property
    def _read(self) -> set[str]:
        ran = self.sources.traced(Trace(run=self._alone.run))
        return _names([*self.body(self._victim)[1:], *ran]) or _names(self.body(self._victim))

    @cached_property
    def _heads(self) -> dict[str, list[SourceLine]]:
        heads = defaultdict(list)
        # Rust keeps tests among the source.
        paths = (p for p in self.sources.files if p in self._frozen or p.endswith(RUST.suffixes))
        for line in self.sources.code(paths):
            if match := _HEAD.search(line.text):
                heads[match[1] or match[3]].append(line)
        return heads


def _names(lines: Iterable[SourceLine]) -> set[str]:
    return {name for line in lines for name in _NAME.findall(line.text)} - _KEYWORDS


def _depth(line: SourceLine) -> int:
    return len(line.text) - len(line.text.lstrip())
