"""Look-ups by a computed name, outside a module, that might reach its changed code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from redproof.code.outline import SELF, Dynamic
from redproof.code.reach import Reach

_DOTTED = re.compile(r"""['"`]((?:\./)?[\w$-]+(?:(?:[./#]|::?)[\w$-]+)+)['"`]""")


@dataclass(frozen=True)
class Exposure:
    """The ways in which the rest of the project can get hold of what a change reaches."""

    reach: Reach
    carriers: set[str]  # the module's files, and those that re-export from it
    words: set[str]  # the reached names and their aliases
    linked: set[str]  # files that import or use the module
    is_used: bool  # so its instances may be passed anywhere

    @property
    def _instances_travel(self) -> bool:
        return self.is_used and bool(self.reach.members)

    def may_concern(self, path: str) -> bool:
        """A quick look at the text of a file that names nothing of the module."""
        layout = self.reach.resolver.layout
        patterns = [layout.loads_by_name, layout.reflects if self._instances_travel else None]
        return any(p and p.search(self.reach.project.text(path)) for p in patterns)

    def lookups(self, path: str) -> Iterator[tuple[int, str]]:
        outline = self.reach.project.outline(path)
        for dynamic, unit in outline.dynamics:
            if not unit.test and self._may_reach(path, dynamic):
                yield dynamic.line, "looks a name up at run time"
        for text, line in outline.strings:
            if (dotted := _DOTTED.fullmatch(text)) and self._is_address(dotted[1]):
                yield line, f'names the changed code in a string ("{dotted[1]}")'

    def _may_reach(self, path: str, dynamic: Dynamic) -> bool:
        if dynamic.kind == "module":
            layout = self.reach.resolver.layout
            return any(layout.may_load(path, dynamic.subject, file) for file in self.carriers)
        if dynamic.kind == "code":
            return path in self.linked or bool(self.reach.ambient)
        if not self._instances_travel or dynamic.subject in SELF:
            return False
        imports = self.reach.project.scope(path).imports.get(dynamic.subject, ())
        return not any(found.module and not found.path for found in imports)

    def _is_address(self, text: str) -> bool:
        """Whether a string such as "shop.prices:total" is how a framework would name the code."""
        layout, files = self.reach.resolver.layout, self.reach.files
        *before, last = re.findall(r"[^./#:]+", re.sub(r"\.([cm]?[jt]s|py)$", "", text))
        if any(last in layout.words(file) for file in files) and (before or text.startswith("./")):
            return all(any(f"/{word}/" in f"/{file}" for file in files) for word in before)
        stems = {word for file in self.carriers for word in layout.words(file)}
        return last in self.words and not stems.isdisjoint(before[-2:])
