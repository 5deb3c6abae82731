"""A test's name, taken apart, however its runner spells it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from redproof.ecosystems.table import gathered

_SEPARATOR = re.compile(r"::| [>›] ")
# Parameters, the brackets of a Java method, and the class that unittest puts after a name.
_DECORATION = re.compile(r"\[.*\]$|\(\)$| \([\w.]+\)$")
# Under pytest any file may hold tests, such as a document with doctests.
_FILE_AND_NAME = re.compile(r"([^:>\[]*\.\w+)::")


@dataclass(frozen=True)
class TestId:
    __test__ = False  # pytest would collect it

    file: str  # from the folder of the run; empty where the runner's names hold no file
    groups: tuple[str, ...]  # classes, suites, modules or a package, outermost first
    name: str  # without its parameters
    title: str  # with them, since a title in words may merely look as if it had some

    @classmethod
    def parse(cls, test: str) -> "TestId":
        plain = _DECORATION.sub("", test)
        first, *rest = _SEPARATOR.split(plain)
        is_file = bool(rest) and (
            _FILE_AND_NAME.match(test) is not None or first.endswith(gathered("suffixes"))
        )
        *groups, name = rest if is_file else [first, *rest]
        return cls(first if is_file else "", tuple(groups), name.strip(), name + test[len(plain) :])

    @property
    def scope(self) -> str:
        """Its place within its file, as in `Class.method`."""
        return ".".join((*self.groups, self.name))

    @property
    def function(self) -> str:
        """What its source calls it: a title as it is, else without a class or a subtest."""
        if " " in self.name:
            return self.name
        return re.split(r"[.#]", self.name.partition("/")[0])[-1]


def file_of(test: str) -> str:
    return TestId.parse(test).file


def name_in_keys(test: str, from_root: Callable[[str], str]) -> str:
    """As cause keys spell it. They are stored, so this must not change."""
    start, separator, rest = test.partition("::")
    return from_root(start) + separator + rest if separator else test
