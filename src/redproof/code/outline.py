"""One source file in terms that all languages share: what it defines, imports and uses."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from ast_grep_py import SgNode

Chain = tuple[str, ...]  # `a.b.c`; it starts with "" when the receiver has no name of the file's

WHOLE_EXPORT = "module.exports"  # the value that importing the module itself gives
SELF = frozenset({"self", "this", "cls", "Self"})


@dataclass(eq=False)
class Unit:
    """A top-level statement, or a member of a type: the grain at which changes are followed."""

    nodes: Sequence[SgNode]
    names: tuple[str, ...] = ()
    parent: str = ""  # the type that it is a member of
    eager: bool = False  # runs when the module is loaded
    implicit: bool = False  # runs without being named, as a constructor or an operator does
    overrides: bool = False  # its type has a supertype, whose code may call it
    private: bool = False  # only files that use the module can name it
    static: bool = False  # is called through its type
    ambient: bool = False  # can be used without an import
    test: bool = False
    marked: str = ""  # a decorator or annotation that hands it to code that we cannot see

    @property
    def label(self) -> str:
        name = next(iter(self.names), "")
        return ".".join(filter(None, (self.parent, name))) or "module-level code"


@dataclass(frozen=True)
class Import:
    """Binds `local` to `path` within `module`, or within this file if `module` is empty."""

    local: str  # "*": every name; "": none
    module: str
    path: Chain
    line: int
    exported: bool = True  # other files can import it from here


@dataclass(frozen=True)
class Use:
    chain: Chain
    lines: tuple[int, ...]  # of each name in the chain
    inherits: bool = False
    handed_over: bool = False  # passed as a value while the module loads

    @classmethod
    def at(cls, line: int, *chain: str) -> "Use":
        return cls(chain, (line,) * len(chain))


@dataclass(frozen=True)
class Dynamic:
    """A look-up whose name is only known at run time."""

    kind: Literal["attribute", "module", "code"]
    line: int
    subject: str = ""  # the receiver's text, or the known start of the module's name


Finding = Import | Use | Dynamic | SgNode  # a node is one to go on reading


@dataclass(frozen=True)
class Reader:
    """How to find those things in one language's trees."""

    units: Callable[[SgNode], Iterable[Unit]]
    names: frozenset[str]  # kinds that use a name
    access: Mapping[
        str, tuple[str | int, str | int]
    ]  # kind: the fields or places of `a` and `b` in `a.b`
    declares: frozenset[str]  # kinds whose `name` field is no use of that name
    hooks: Mapping[str, Callable[[SgNode], Sequence[Finding] | None]]  # None: read it as usual
    scopes: Mapping[str, Callable[[SgNode], Iterable[SgNode]]]  # the names local to a `body`
    is_heritage: Callable[[SgNode, str], bool] = lambda node, kind: False
    loaded_by: Callable[[SgNode], Import | None] = lambda node: None  # `require("x")` as a value
    normalise: Callable[[Chain], Chain] = lambda chain: chain
    bare_members: bool = False  # a member is called by its name alone


@dataclass
class Outline:
    units: list[Unit]
    has_errors: bool
    imports: list[tuple[Import, Unit]] = field(default_factory=list)
    uses: list[tuple[Use, Unit]] = field(default_factory=list)
    dynamics: list[tuple[Dynamic, Unit]] = field(default_factory=list)
    strings: list[tuple[str, int]] = field(default_factory=list)  # with quotes; no docstrings
