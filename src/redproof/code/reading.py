"""Walk a syntax tree once, and fill in its outline."""

from ast_grep_py import SgNode

from redproof.code.nodes import COMMENTS, first_line, parent_kind, parts, texts
from redproof.code.outline import SELF, Dynamic, Finding, Import, Outline, Reader, Unit, Use
from redproof.code.syntax import Parsed

# The node, the unit that it is in, the names that are local there, and whether it names a base.
_Place = tuple[SgNode, Unit, frozenset[str], bool]


def read_outline(parsed: Parsed, reader: Reader) -> Outline:
    return _Walk(parsed, reader).run()


class _Walk:
    def __init__(self, parsed: Parsed, reader: Reader) -> None:
        self.reader = reader
        self.literals = parsed.grammar.literals
        self.outline = Outline(list(reader.units(parsed.root)), parsed.has_errors)
        self.unit_at = {node: unit for unit in self.outline.units for node in unit.nodes}
        self.declared: set[SgNode] = set()
        self.shadowed: list[tuple[Use, Unit]] = []
        self.imported_locally: set[str] = set()  # these only look like local variables
        self.pending: list[_Place] = [(parsed.root, Unit((), eager=True), frozenset(), False)]

    def run(self) -> Outline:
        while self.pending:
            self._visit(*self.pending.pop())
        self.outline.strings.reverse()  # the walk meets the last one first
        for use, unit in self.shadowed:
            if use.chain[0] in self.imported_locally:
                self.outline.uses.append((use, unit))
            elif len(use.chain) > 1:
                receiver = use.chain[0] if use.chain[0] in SELF else ""
                self.outline.uses.append((Use((receiver, *use.chain[1:]), use.lines), unit))
        return self.outline

    def _visit(self, node: SgNode, unit: Unit, local: frozenset[str], base: bool) -> None:
        kind, reader = node.kind(), self.reader
        if kind in COMMENTS:
            return
        unit = self.unit_at.get(node, unit)
        if kind in reader.hooks and (findings := reader.hooks[kind](node)) is not None:
            for finding in findings:
                self._record(finding, unit, local, base)
        elif kind in reader.names or kind in reader.access:
            if node not in self.declared:
                self._chain(node, unit, local, base)
        else:
            self._enter(node, kind, unit, local, base or reader.is_heritage(node, kind))

    def _record(self, finding: Finding, unit: Unit, local: frozenset[str], base: bool) -> None:
        if isinstance(finding, Import):
            if finding.module or finding.path:
                self.outline.imports.append((finding, unit))
                self.imported_locally |= local & {finding.local}
        elif isinstance(finding, Use):
            self.outline.uses.append((finding, unit))
        elif isinstance(finding, Dynamic):
            self.outline.dynamics.append((finding, unit))
        else:
            self.pending.append((finding, unit, local, base))

    def _enter(
        self, node: SgNode, kind: str, unit: Unit, local: frozenset[str], base: bool
    ) -> None:
        if kind in self.literals and not unit.test and parent_kind(node) != "expression_statement":
            self.outline.strings.append((node.text(), first_line(node)))
        if kind in self.reader.declares and (name := node.field("name")):
            self.declared.add(name)
        body, inner = None, local
        if kind in self.reader.scopes:
            bound = list(self.reader.scopes[kind](node))
            self.declared.update(bound)
            body, inner = node.field("body"), local | {name.text() for name in bound}
        for child in node.named_children():
            inside = body is None or child == body
            self.pending.append((child, unit, inner if inside else local, base))

    def _chain(self, top: SgNode, unit: Unit, local: frozenset[str], base: bool) -> None:
        names: list[SgNode] = []
        node: SgNode | None = top
        is_value = True  # a path such as `a::b` cannot start with a local variable
        while node and (places := self.reader.access.get(node.kind())):
            receiver, name = (_part(node, place) for place in places)
            names[:0] = [name] if name else []
            others = (child for child in node.named_children() if child not in (receiver, name))
            self.pending.extend((child, unit, local, base) for child in others)
            is_value, node = not node.kind().startswith("scoped"), receiver
        chain = [name.text() for name in names]
        if node:
            chain.insert(0, self._head(node, unit, local, base))
            names.insert(0, node)
        if not (whole := self.reader.normalise(tuple(chain))):
            return
        lines = tuple(map(first_line, names))
        lines = lines[: len(whole)] if whole[0] == chain[0] else lines[-len(whole) :]
        use = Use(whole, lines, base, unit.eager and parent_kind(top) in _HOLDERS)
        hidden = is_value and node and node.kind() != "type_identifier" and whole[0] in local
        (self.shadowed if hidden and whole[0] == chain[0] else self.outline.uses).append(
            (use, unit)
        )

    def _head(self, node: SgNode, unit: Unit, local: frozenset[str], base: bool) -> str:
        if node.kind() in self.reader.names or node.kind() in SELF:
            return node.text()
        if loaded := self.reader.loaded_by(node):
            self.outline.imports.append((loaded, unit))
            return loaded.local
        if node.kind() == "generic_type" and (name := texts(node, "type_identifier")):
            self.pending.append((node, unit, local, base))
            return name[0]
        self.pending.append((node, unit, local, base))
        return ""


_HOLDERS = frozenset(
    {"argument_list", "arguments", "keyword_argument", "assignment", "assignment_expression"}
)


def _part(node: SgNode, place: str | int) -> SgNode | None:
    if isinstance(place, str):
        return node.field(place)
    found = parts(node)
    return found[place] if found and (place == 0 or len(found) > 1) else None
