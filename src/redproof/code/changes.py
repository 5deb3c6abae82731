"""Which definitions a change to one file touches."""

from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from redproof.code.outline import Import, Outline, Unit
from redproof.code.patch import FileChange
from redproof.code.project import SourceTree
from redproof.code.syntax import Parsed, same_syntax


@dataclass
class Edit:
    path: str
    units: list[Unit] = field(default_factory=list)  # from both sides
    rebound: set[str] = field(default_factory=set)  # names whose import changed
    removed: set[str] = field(default_factory=set)
    whole: bool = False  # it cannot be pinned to definitions
    has_errors: bool = False

    @property
    def is_layout_only(self) -> bool:
        return not (self.units or self.rebound or self.whole or self.has_errors)

    @property
    def labels(self) -> list[str]:
        found = [unit.label for unit in self.units] + [
            f"the import of {n}" for n in sorted(self.rebound)
        ]
        return list(dict.fromkeys(found or ["module-level code"]))


def find_edit(project: SourceTree, change: FileChange) -> Edit:
    path, old, new = change.path, change.old or b"", change.new or b""
    (old_tree, before), (new_tree, after) = project.tree(path, old), project.tree(path, new)
    exact_tree = new_tree.grammar.exact_tree
    broken = exact_tree is not None and (exact_tree(old) is None) != (exact_tree(new) is None)
    edit = Edit(path, has_errors=before.has_errors or after.has_errors or broken)
    appears = None in (change.old, change.new)
    if not appears and same_syntax(path, old, new):
        return edit
    matcher = SequenceMatcher(None, _shapes(old_tree, before), _shapes(new_tree, after), False)
    differing = [
        unit
        for action, old_start, old_end, new_start, new_end in matcher.get_opcodes()
        if action != "equal"
        for unit in (*before.units[old_start:old_end], *after.units[new_start:new_end])
    ]
    # In `from m import a, b`, a change to one name says nothing about the other.
    moved = _bindings(before) ^ _bindings(after)
    binders = _only_binding(before) | _only_binding(after)
    # `import a.b` binds no name of its own, but changes what `a` holds.
    names = {found.local or found.module.partition(".")[0] for found in moved}
    edit.rebound = names & {
        found.local
        for outline in (before, after)
        for found, unit in outline.imports
        if unit in binders and found.local
    }
    edit.units = [unit for unit in differing if unit not in binders]
    edit.removed = _top_names(before) - _top_names(after)
    edit.whole = (
        appears
        or not (edit.units or edit.rebound)
        or old_tree.directives() != new_tree.directives()
    )
    return edit


def _shapes(tree: Parsed, outline: Outline) -> list[object]:
    """Each unit without the units inside it, and with the kinds of block that it stands in."""
    nodes = {node for unit in outline.units for node in unit.nodes}
    return [
        (
            unit.parent,
            tuple(outer.kind() for node in unit.nodes[:1] for outer in node.ancestors()),
            tuple(tree.shape(node, without=nodes) for node in unit.nodes),
        )
        for unit in outline.units
    ]


def _only_binding(outline: Outline) -> set[Unit]:
    """The units that do nothing but import names."""
    using = {unit for _, unit in outline.uses}
    return {
        unit
        for found, unit in outline.imports
        if found.local in unit.names
        and not (unit in using or unit.eager or unit.parent or unit.test)
        if len(unit.nodes) == 1
    }


def _bindings(outline: Outline) -> set[Import]:
    return {replace(found, line=0) for found, unit in outline.imports if not unit.test}


def _top_names(outline: Outline) -> set[str]:
    return {name for unit in outline.units if not unit.parent for name in unit.names}
