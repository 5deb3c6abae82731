"""How a language finds its modules among a project's files."""

import posixpath
import re
from collections.abc import Callable, Collection, Sequence


class AnyOf:
    """Pieces of plain text: ten times quicker to look for than their alternation."""

    def __init__(self, *pieces: str) -> None:
        self._pieces = pieces

    def search(self, text: str) -> bool:
        return any(map(text.__contains__, self._pieces))


Telltale = re.Pattern[str] | AnyOf | None


class Layout:
    """A module is known by a key of the language's choosing; by default, its file's path."""

    modules_are_values = False  # code can pass a module around, and look names up in it
    loads_by_name: Telltale = None  # text in any file that loads a computed module
    reflects: Telltale = None  # text in any file that calls a computed member

    def __init__(self, paths: Collection[str], read: Callable[[str], str]) -> None:
        self.paths = paths
        self.read = read
        self._spellings: dict[tuple[str, ...], set[str]] = {}

    def find(self, importer: str, spec: str) -> Sequence[str]:
        """The project's modules that an import may mean; none if it is from elsewhere."""
        raise NotImplementedError

    def files(self, key: str) -> Sequence[str]:
        return [key]

    def loads(self, key: str) -> Sequence[str]:
        """The files whose top-level code an import of the module runs."""
        return self.files(key)

    def child(self, key: str, name: str) -> Sequence[str]:
        return []

    def implicit(self, path: str, name: str) -> Sequence[str]:
        """The modules that a name means without any import."""
        return []

    def module_of(self, path: str) -> Sequence[str]:
        """The files that the gate counts as one module with `path`."""
        return [path]

    def can_name(self, path: str, target: str) -> bool:
        """False if `path` surely cannot name what `target` defines: nothing is re-exported."""
        return True

    def may_import(self, path: str, targets: Collection[str], for_effect: bool) -> bool:
        """A quick look at the text: could this file take one of `targets` as a whole?"""
        text = self.read(path)
        key = tuple(targets)
        if key not in self._spellings:
            self._spellings[key] = {word for target in targets for word in self.words(target)}
        present = filter(text.__contains__, self._spellings[key])
        return any(re.search(rf"\b{re.escape(word)}\b", text) for word in present)

    def may_load(self, importer: str, start: str, target: str) -> bool:
        """Whether a computed module name that begins with `start` could mean `target`."""
        dotted = "." + target.rpartition(".")[0].replace("/", ".")
        return f".{start.partition('$')[0]}" in dotted

    def words(self, path: str) -> set[str]:
        """Words of which an import of this file usually spells one."""
        *folders, name = path.split("/")
        stem = name.partition(".")[0]
        return {stem, *folders[-1:]} if stem in ("__init__", "index", "mod", "lib") else {stem}


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def folders_above(path: str) -> list[str]:
    """The folders that hold `path`, nearest first; the last is the root, ""."""
    folders = []
    while path:
        path = folder_of(path)
        folders.append(path)
    return folders


def join(*pieces: str) -> str:
    """A normalised path; the root is ""."""
    path = posixpath.normpath("/".join(filter(None, pieces)))
    return "" if path == "." else path
