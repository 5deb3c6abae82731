"""Python's statements, by the interpreter's own parser, which is quicker than a general one."""

import ast
import copy
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

from redproof.code.statements.base import Name, Role, Statement
from redproof.code.statements.spelling import plainly

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_UNRUN = ("annotation", "returns")
_MANY_ARGUMENTS = 12


@dataclass(frozen=True)
class _Place:
    module: str
    scope: tuple[str, ...] = ()
    depth: int = 0
    function: range | None = None
    in_class: bool = False
    bound: frozenset[str] = frozenset()  # in a class's body, the names that come before

    def definition(self, name: str) -> set[Name]:
        own = ("name", self.module, *self.scope, name)
        return {own} if self.function and not self.in_class else {own, ("attribute", name)}

    def lookup(self, name: str) -> tuple[Name, ...]:
        outward = range(len(self.scope) + (not self.in_class or name in self.bound))
        return tuple(("name", self.module, *self.scope[:size], name) for size in outward)


def handles(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


def statements_of(path: str, source: bytes) -> list[Statement] | None:
    try:
        return list(_walk(_parse(source), _Place(_module_name(path))))
    except (SyntaxError, ValueError, RecursionError):
        return None


def parse_error(path: str, source: bytes) -> int | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "<candidate>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return (error.lineno or 1) - 1
    except (ValueError, RecursionError):
        return 0
    return None


def _parse(source: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def _module_name(path: str) -> str:
    """The last part only: it is all that a relative import and an absolute one have in common."""
    return path.rpartition(".")[0].removesuffix("/__init__").rpartition("/")[2]


def _walk(parent: ast.AST, place: _Place) -> Iterator[Statement]:
    scope = ".".join(place.scope)
    for block in _BLOCKS:
        for node in getattr(parent, block, ()):
            if isinstance(node, ast.match_case):
                yield from _walk(node, place)
                continue
            inside = _enter(node, place)
            statements = [_statement(node, place, inside), *_walk(node, inside)]
            yield from statements
            if place.in_class:
                own = (s.defines for s in statements if s is statements[0] or s.scope == scope)
                place = replace(place, bound=place.bound | {n[-1] for each in own for n in each})


def _enter(node: ast.stmt, place: _Place) -> _Place:
    if isinstance(node, _FUNCTIONS):
        extent = range(node.lineno - 1, node.end_lineno or node.lineno)
        return _Place(place.module, (*place.scope, node.name), place.depth + 1, extent)
    if isinstance(node, ast.ClassDef):
        scope, depth = (*place.scope, node.name), place.depth + 1
        return replace(place, scope=scope, depth=depth, in_class=True, bound=frozenset())
    return replace(place, depth=place.depth + 1) if hasattr(node, "body") else place


def _statement(node: ast.stmt, place: _Place, inside: _Place) -> Statement:
    start = min([node.lineno, *(d.lineno for d in getattr(node, "decorator_list", ()))])
    end = node.end_lineno or start
    if body := getattr(node, "body", None):
        first = min([body[0].lineno, *(d.lineno for d in getattr(body[0], "decorator_list", ()))])
        end = max(node.lineno, first - 1)
    elif isinstance(node, ast.Match):
        end = node.subject.end_lineno or start
    return Statement(
        lines=range(start - 1, end),
        role=_role(node),
        scope=".".join(inside.scope),
        depth=place.depth,
        function=inside.function,
        render=partial(_render, node),
        find_defined=partial(_all_defined, node, place, inside),
        find_used=partial(_all_used, node, place),
    )


def _all_defined(node: ast.stmt, place: _Place, inside: _Place) -> set[Name]:
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        return {("update", node.target.id)}  # it needs a definition, and is none
    return {name for part in _own_nodes(node) for name in _defined(part, place, inside)}


def _all_used(node: ast.stmt, place: _Place) -> set[tuple[Name, ...]]:
    parts = list(_own_nodes(node))
    hints = [hint for part in parts for name in _UNRUN if (hint := getattr(part, name, None))]
    in_hints = {inner for hint in hints for inner in ast.walk(hint)}
    unevaluated = (("name", place.module, "annotations"),)  # the import from __future__
    return {
        use + unevaluated if part in in_hints else use
        for part in parts
        for use in _used(part, place)
    }


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for name, value in ast.iter_fields(node):
        if not (name in _BLOCKS and isinstance(value, list)):
            for child in value if isinstance(value, list) else [value]:
                if isinstance(child, ast.AST):
                    yield from ast.walk(child)


def _role(node: ast.stmt) -> Role:
    if isinstance(node, _FUNCTIONS):
        return "function"
    if isinstance(node, ast.Import | ast.ImportFrom):
        return "declaration"
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return "prose"
    return "code"


def _defined(node: ast.AST, place: _Place, inside: _Place) -> set[Name]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef():
            calls = _accepted_calls(node, place) | _accepted_plain_calls(node, place)
            return place.definition(node.name) | calls
        case ast.ClassDef(name) | ast.Name(name, ast.Store()) | ast.ExceptHandler(name=str(name)):
            return place.definition(name)
        case ast.alias(name, alias):
            return place.definition(alias or name.partition(".")[0])
        case ast.arg(name):
            return {("name", inside.module, *inside.scope, name)}
        case ast.Attribute(_, name, ast.Store()):
            return {("attribute", name)}
    return set()


def _accepted_calls(node: ast.FunctionDef | ast.AsyncFunctionDef, place: _Place) -> set[Name]:
    called = place.scope[-1] if node.name == "__init__" and place.scope else node.name
    arguments = node.args
    named = [a.arg for a in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)]
    named = [name for name in named if name not in ("self", "cls")]
    optional = len(arguments.defaults) + sum(d is not None for d in arguments.kw_defaults)
    most = _MANY_ARGUMENTS if arguments.vararg or arguments.kwarg else len(named)
    counts = range(max(len(named) - optional, 0), most + 1)
    return {("keyword", called, name) for name in named} | {
        ("arity", called, str(count)) for count in counts
    }


def _accepted_plain_calls(node: ast.FunctionDef | ast.AsyncFunctionDef, place: _Place) -> set[Name]:
    """For a module's own function, whose callers there can be told for certain.

    A call's positional arguments are enough, or it gives the first that they leave out by name.
    """
    if place.scope or node.decorator_list:
        return set()
    names = [a.arg for a in (*node.args.posonlyargs, *node.args.args)]
    required = len(names) - len(node.args.defaults)
    most = _MANY_ARGUMENTS if node.args.vararg else len(names)
    call = ("call", place.module, node.name)
    enough = {(*call, str(count)) for count in range(required, most + 1)}
    return enough | {(*call, f"{count} {names[count]}") for count in range(required)}


def _plain_call(node: ast.Call, place: _Place) -> set[tuple[Name, ...]]:
    keywords = [keyword.arg for keyword in node.keywords]
    is_spread = None in keywords or any(isinstance(each, ast.Starred) for each in node.args)
    if is_spread or not isinstance(node.func, ast.Name):
        return set()
    call, count = ("call", place.module, node.func.id), len(node.args)
    return {((*call, str(count)), *((*call, f"{count} {name}") for name in keywords))}


def _used(node: ast.AST, place: _Place) -> set[tuple[Name, ...]]:
    match node:
        case ast.Name(name, ast.Load()) | ast.AugAssign(ast.Name(name)):
            return {place.lookup(name)}
        case ast.Attribute(ast.Name(module), name, ast.Load()):  # if that is a module's name
            return {(("attribute", name),), (("name", module, name), ("module", name))}
        case ast.Attribute(_, name, ast.Load()):
            return {(("attribute", name),)}
        case ast.ImportFrom(module, names):
            source = (module or "").rpartition(".")[2]
            found: set[tuple[Name, ...]] = {
                (("name", source, alias.name), ("module", alias.name)) for alias in names
            }
            return found | {(("module", source),)}
        case ast.Call(ast.Name(called) | ast.Attribute(_, called), positional, keywords):
            uses: set[tuple[Name, ...]] = {(("keyword", called, k.arg),) for k in keywords if k.arg}
            uses |= _plain_call(node, place)
            return uses | {(("arity", called, str(len(positional) + len(keywords))),)}
    return set()


def _render(node: ast.stmt, as_written: bool) -> str:
    head = copy.copy(node)
    for block in _BLOCKS:
        if hasattr(head, block):
            setattr(head, block, [])
    try:
        text = ast.unparse(head if as_written else plainly(head))
    except (ValueError, RecursionError):  # an f-string cannot hold every expression
        text = ast.unparse(head)
    return " ".join(line.strip() for line in text.strip().split("\n"))
