"""A report on a terminal. Text is never read as markup."""

from collections.abc import Iterable

from rich.console import Console
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from redproof.report.document import (
    Bullets,
    Code,
    Facts,
    Heading,
    Paragraph,
    Part,
    Table,
    Title,
    safe,
    spans,
)

MAX_WIDTH = 110
_TONES = {"good": "bold green", "bad": "bold red", "warning": "bold yellow", "plain": "bold"}
_DIFF = {"+": "green", "-": "red", "@": "dim"}
_VERDICTS = {"green": "green", "red": "red", "other": "yellow"}


def show(parts: Iterable[Part], console: Console) -> None:
    width = min(console.width, MAX_WIDTH) if console.is_terminal else MAX_WIDTH
    for part in parts:
        if isinstance(part, Title | Heading):
            console.print()
        for line in _lines(part, console, width):
            line.rstrip()
            # Unwrapped, so that a command or a patch can be copied as it is.
            console.print(line, soft_wrap=True)


def _lines(part: Part, console: Console, width: int) -> list[Text]:
    if isinstance(part, Code):
        lines = safe(part.text).rstrip("\n").split("\n")
        styles = _DIFF if part.language == "diff" else {}
        plain = "bold" if part.language == "sh" else ""
        return [Text(f"    {line}", styles.get(line[:1], plain)) for line in lines]
    indent = 0 if isinstance(part, Title | Heading) else 2
    padded = Padding(_laid_out(part), (0, 0, 0, indent))
    rendered = console.render_lines(padded, console.options.update(width=width), pad=False)
    return [Text.assemble(*((s.text, s.style or "") for s in line)) for line in rendered]


def _laid_out(part: Title | Heading | Paragraph | Facts | Bullets | Table) -> Text | Grid:
    match part:
        case Title(text, tone):
            return _inline(text, _TONES[tone])
        case Heading(text):
            return _inline(text, "bold")
        case Paragraph(text):
            return _inline(text)
        case Facts(rows):
            return _grid([[Text(name, "dim"), _inline(text)] for name, text in rows], gap=2)
        case Bullets(items):
            return _grid([[Text("-"), _inline(item)] for item in items], gap=1)
        case Table(header, rows):
            cells = [[_inline(cell, _VERDICTS.get(cell, "")) for cell in row] for row in rows]
            return _grid([[Text(name, "dim") for name in header], *cells], gap=2)


def _grid(rows: list[list[Text]], gap: int) -> Grid:
    grid = Grid.grid(padding=(0, gap))
    for _ in rows[0]:
        grid.add_column(overflow="fold")
    for row in rows:
        grid.add_row(*row)
    return grid


def _inline(text: str, style: str = "") -> Text:
    line = Text(style=style, overflow="fold")
    for piece, is_code in spans(text):
        line.append(f"`{piece}`" if is_code else piece, "cyan" if is_code else None)
    return line
