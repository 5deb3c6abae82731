"""Where Python finds an imported module."""

import re
import sys
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property

from redproof.code.layout import AnyOf, Layout, folder_of, folders_above, join

_SUFFIXES = (".py", "/__init__.py", ".pyi", "/__init__.pyi", ".pyw")


class PythonLayout(Layout):
    """A key is a module's path without its suffix, or a package's folder."""

    modules_are_values = True
    loads_by_name = AnyOf(
        *("import_module", "__import__", "sys.modules", "run_module", "run_path", "resolve_name"),
        *("import_string", "spec_from_file_location", "SourceFileLoader", "load_source"),
    )
    reflects: AnyOf = AnyOf(
        "getattr", "attrgetter", "methodcaller", "getmembers", "__dict__", "vars(", "__subclasses__"
    )

    @cached_property
    def _keys(self) -> dict[str, set[str]]:
        """Every module and package, by the last part of its name."""
        keys = defaultdict(set)
        modules = [path.rpartition(".")[0] for path in self.paths if path.endswith(_SUFFIXES)]
        folders = set(map(folder_of, modules))
        for key in (*modules, *folders.union(*map(folders_above, folders))):
            keys[key.rpartition("/")[2]].add(key)
        return dict(keys)

    def find(self, importer: str, spec: str) -> Sequence[str]:
        name = spec.lstrip(".").replace(".", "/")
        above = folders_above(importer)
        if dots := len(spec) - len(name):
            return [join(above[dots - 1], name)] if dots <= len(above) else []
        # The import path is set at run time, so take the likeliest roots that hold the module.
        found = self._keys.get(name.rpartition("/")[2], ())
        roots = {
            key: key[: -len(name)].rstrip("/") for key in found if f"/{key}".endswith(f"/{name}")
        }
        plain = {key: root for key, root in roots.items() if not self._is_package(root)}
        near = [key for key, root in plain.items() if root in above or root in ("src", "lib")]
        if name.partition("/")[0] in sys.stdlib_module_names:
            return near
        beside = [key for key, root in roots.items() if root == above[0]]
        if any(map(self.files, near)):
            return sorted({*near, *beside})
        if not roots and self._is_package(""):  # the repository's own folder is the package
            return [name.partition("/")[2]]
        return sorted({*plain, *beside} or roots)

    def files(self, key: str) -> Sequence[str]:
        return [path for suffix in _SUFFIXES if (path := (key + suffix).lstrip("/")) in self.paths]

    def loads(self, key: str) -> Sequence[str]:
        packages = (join(folder, "__init__.py") for folder in folders_above(key))
        return [*self.files(key), *(path for path in packages if path in self.paths)]

    def child(self, key: str, name: str) -> Sequence[str]:
        return [join(key, name)] if join(key, name) in self._keys.get(name, ()) else []

    def may_import(self, path: str, targets: Collection[str], for_effect: bool) -> bool:
        # Nearly every file names its package, so that alone is too weak a reason to parse it.
        if for_effect:
            inits = (folder_of(target) for target in targets if "__init__." in target)
            inside = any(folder in folders_above(path) for folder in inits)
            return inside or super().may_import(path, targets, for_effect)
        modules = [target for target in targets if "__init__." not in target]
        if super().may_import(path, modules, for_effect):
            return True
        if not self.reflects.search(text := self.read(path)):
            return False
        packages = {f for target in targets for f in folders_above(target) if f}
        names = "|".join(re.escape(folder.rpartition("/")[2]) for folder in packages)
        return bool(re.search(rf"import .*\b({names})\b", text))

    def _is_package(self, folder: str) -> bool:
        return join(folder, "__init__.py") in self.paths
