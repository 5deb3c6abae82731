from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

# A kind of name, then what tells it apart: ("global", path, "total"), ("attribute", "total").
Name = tuple[str, ...]
Role = Literal["function", "declaration", "code", "prose"]


@dataclass(eq=False)
class Statement:
    """A simple statement, or the head of a compound one. Lines count from 0."""

    lines: range
    role: Role
    scope: str  # dotted; a definition's head is in its own scope
    depth: int
    function: range | None  # the whole of the innermost function that it heads or is in
    render: Callable[[bool], str] = field(repr=False)  # with or without type annotations
    defines: set[Name] = field(default_factory=set)
    uses: set[tuple[Name, ...]] = field(default_factory=set)  # each use is met by any one name

    @cached_property
    def text(self) -> str:
        """The code on one line, the same however it was formatted."""
        return self.render(True)

    @cached_property
    def behaviour(self) -> tuple[int, str]:
        """Equal for two statements that do the same when run."""
        return self.depth, self.render(False)
