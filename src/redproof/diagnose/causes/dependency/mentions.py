"""Where the failure and the project name a package: hints for the search, and lines to quote."""

import re
from collections.abc import Iterator
from functools import cached_property

from redproof.code.paths import is_test
from redproof.diagnose.causes.dependency.inventory import Inventory
from redproof.diagnose.causes.dependency.locks import is_manifest
from redproof.diagnose.causes.dependency.versions import Drift, jump
from redproof.diagnose.inquiry import Inquiry
from redproof.ecosystems.packages import (
    Files,
    Formats,
    any_copy,
    bare,
    every_format,
    formats_of,
    modules_in,
)
from redproof.model.diagnosis import Evidence
from redproof.text import cut

_MAX_QUOTE_CHARS = 300
_MAX_PLACES = 10
_MAX_OUTPUT_CHARS = 200_000
_WORD = re.compile(r"""(['"`]?)((?:@[\w-]+/)?[\w-]+)""")
# How errors name a function or a class, as against quoting a line that happens to use one.
_SYMBOL = re.compile(
    r"(\w+)(?:\.\w+)?(?:\(\) (?:got|takes|missing)| is not a (?:function|constructor))"
    r"|(?:function|object) '?(\w+)|'(\w+)' (?:object|has|is)"
)


class Mentions:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry, self._inventory, symptom = inquiry, Inventory.of(inquiry), inquiry.symptom
        self._said = "\n".join(each.message for each in symptom.failures[:3]) or symptom.text
        own = (each.printed for each in symptom.red.errors if each.failure in symptom.failures)
        self._output = ("\n".join(own).strip() or symptom.red.text)[-_MAX_OUTPUT_CHARS:]

    @cached_property
    def absent(self) -> list[tuple[Formats, str]]:
        """The modules, fixtures and options that the error says are not there."""
        # A runner that cannot start, or cannot load a file, says why outside any failure.
        said = self._said if self._inquiry.symptom.tests else f"{self._said}\n{self._output}"
        return [(each, name) for each in every_format() for name in modules_in(each.absent, said)]

    @cached_property
    def pointed_at(self) -> list[str]:
        """The installed packages that the error names or was raised in, likeliest first."""
        inventory = self._inventory
        gone = (
            name
            for formats, module in self.absent
            for name in inventory.installed
            if formats_of(name) is formats and formats.may_provide(name, module)
        )
        found = dict.fromkeys([*gone, *self._named(), *self._in_stack(), *self._imported_from()])
        return [name for name in found if inventory.is_foreign(name)]

    def _named(self) -> Iterator[str]:
        """Many packages are called by common words, so one counts if quoted or imported."""
        for quote, word in _WORD.findall(self._said):
            for formats in every_format():
                names = self._inventory.providing(formats, word)
                if quote or any(name in self._inventory.imports for name in names):
                    yield from (name for name in names if not is_runner(name))

    def _in_stack(self) -> Iterator[str]:
        for formats in every_format():
            modules = modules_in(formats.frame, self._output)
            for module in modules if formats.innermost_frame_first else reversed(modules):
                yield from self._inventory.providing(formats, module)

    def _imported_from(self) -> Iterator[str]:
        """As `slug() takes 1 argument` points at the package in `from tinyslug import slug`."""
        named = {"".join(groups) for groups in _SYMBOL.findall(self._said)}
        for name, lines in self._inventory.imports.items():
            bound = (word for line in lines for word in re.findall(r"\w+", line.quote))
            if not is_runner(name) and not named.isdisjoint(bound):
                yield name

    @cached_property
    def _behind(self) -> list[str]:
        return self._inventory.with_needs(self.pointed_at)

    @cached_property
    def in_use(self) -> set[str]:
        """What the error points at or the project's source imports, and their needs. No runner."""
        imports = self._inventory.imports
        imported = (name for name in imports if not all(is_test(e.path) for e in imports[name]))
        named = (*self.pointed_at, *imported)
        return set(self._inventory.with_needs(name for name in named if not is_runner(name)))

    def weight(self, drift: Drift) -> float:
        name, formats = drift.name, drift.formats
        hints = (
            70 * (name in self.pointed_at[:1])
            + 30 * (name in self.pointed_at)
            + 100 * any(each is formats and each.may_provide(name, m) for each, m in self.absent)
            + 20 * (name in self._inventory.imports and not is_runner(name))
            + 5 * (name in self._behind)
            + 3 * (name in self._inventory.installed and self._inventory.installed[name].was_loaded)
        )
        return (1 + hints) * jump(drift.green, drift.red)

    def evidence(self, name: str) -> list[Evidence]:
        """The lines that admit it and import it; failing those, the package that brings it in."""
        inventory, ran = self._inventory, self._inquiry.trace_of(self._inquiry.red)
        for each in (name, *inventory.users(name), *self.pointed_at):
            imports = sorted(inventory.imports.get(each, ()), key=lambda e: not ran.loaded(e.path))
            if found := [*_admitting(any_copy(each), inventory.locks.files), *imports[:1]]:
                return found
        return []


def is_runner(name: str) -> bool:
    return bool(formats_of(name).runners.fullmatch(bare(name)))


def _admitting(full_name: str, files: Files) -> list[Evidence]:
    """Its line in a manifest, and in a lock or requirements file."""
    name = "[-_.]".join(map(re.escape, re.split(r"[-_.]", bare(full_name))))
    ends = r"(\s*([\[<>=!~;@#]|$)| v\d)"
    required = re.compile(rf"""(?i)(^\s*|["']|^require ){name}(["']|{ends})""")
    locked = re.compile(
        rf"""(?i)^(name = "{name}"|\s*"node_modules/{name}":| *['"/]?{name}{ends})"""
    )
    found: dict[bool, Evidence] = {}
    for path in sorted(files, key=lambda path: path.count("/")):
        lines, pattern = files[path].split("\n"), required if is_manifest(path) else locked
        places = [at for at, line in enumerate(lines) if pattern.search(line)][:_MAX_PLACES]
        declaring = (at for at in places if _declares(full_name, path, lines, at, pattern))
        if places:
            at = next(declaring, places[0]) if places[1:] else places[0]
            has_version = re.match(r'\s*"?version\b', "".join(lines[at + 1 : at + 2]))
            quoted = lines[at : at + (2 if has_version else 1)]
            text = "\n".join(cut(line.rstrip("\r"), _MAX_QUOTE_CHARS) for line in quoted)
            found.setdefault(is_manifest(path), Evidence(path, at + 1, at + len(quoted), text))
    return list(found.values())


def _declares(name: str, path: str, lines: list[str], at: int, pattern: re.Pattern[str]) -> bool:
    """The name may also stand among a manifest's keywords, where changing it changes nothing."""
    renamed = pattern.sub(lambda match: re.sub(r"\w", "x", match[0], count=1), lines[at])
    texts = ("\n".join(each) for each in (lines, [*lines[:at], renamed, *lines[at + 1 :]]))
    before, after = (formats_of(name).declared({path: text}) for text in texts)
    return before != after
