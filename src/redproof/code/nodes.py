"""Small helpers over ast-grep's nodes. All walks are loops: real trees nest very deeply."""

from collections.abc import Container, Iterator

from ast_grep_py import SgNode

COMMENTS = frozenset({"comment", "line_comment", "block_comment"})


def field(node: SgNode | None, name: str) -> str:
    """The text of a named part of `node`, or nothing."""
    part = node.field(name) if node else None
    return part.text() if part else ""


def parts(node: SgNode | None) -> list[SgNode]:
    """The children of `node`, without punctuation and comments."""
    children = node.children() if node else []
    return [child for child in children if child.is_named() and child.kind() not in COMMENTS]


def descend(node: SgNode, closed: Container[str] = ()) -> Iterator[SgNode]:
    """`node` and all below it in source order, without entering nodes of the `closed` kinds."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        if current.kind() not in closed:
            pending.extend(reversed(current.children()))


def texts(node: SgNode | None, *kinds: str) -> list[str]:
    return [found.text() for found in descend(node) if found.kind() in kinds] if node else []


def first_line(node: SgNode) -> int:
    return node.range().start.line + 1


def last_line(node: SgNode) -> int:
    end = node.range().end
    return max(first_line(node), end.line + (1 if end.column else 0))


def parent_kind(node: SgNode) -> str:
    parent = node.parent()
    return parent.kind() if parent else ""
