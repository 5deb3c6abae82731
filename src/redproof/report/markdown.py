"""A report as Markdown in which no quoted text can become a link, a mention or HTML."""

import re
from collections.abc import Iterable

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

_MARKUP = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^\s*(\d*)([-+=.)])")
# Forges turn these into links or notifications even when escaped, but never inside code.
_LIVE = re.compile(r"((?<!\S)\S*(?:://|www\.|@|#\d)\S*)")


def markdown(parts: Iterable[Part]) -> str:
    return "\n\n".join(map(_block, parts)) + "\n"


def _block(part: Part) -> str:
    match part:
        case Title(text):
            return f"# {_inline(text)}"
        case Heading(text):
            return f"## {_inline(text)}"
        case Paragraph(text):
            return _inline(text)
        case Facts(rows):
            return "\n".join(f"- **{name}:** {_inline(text)}" for name, text in rows)
        case Bullets(items):
            return "\n".join(f"- {_inline(item)}" for item in items)
        case Table(header, rows):
            lines = [_row(header), "|" + "---|" * len(header), *map(_row, rows)]
            return "\n".join(lines)
        case Code(text, language):
            body = safe(text).rstrip("\n")
            fence = "`" * max(3, _longest_ticks(body) + 1)
            return f"{fence}{language}\n{body}\n{fence}"


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(re.sub(r"\\?\|", r"\\|", _inline(cell)) for cell in cells) + " |"


def _inline(text: str) -> str:
    pieces: list[tuple[str, bool]] = []
    for span, is_code in spans(text):
        for number, piece in enumerate([span] if is_code else _LIVE.split(span)):
            as_code = is_code or number % 2 == 1
            if (
                as_code and pieces and pieces[-1][1]
            ):  # side by side, their backticks would run together
                piece = pieces.pop()[0] + piece
            if piece:
                pieces.append((piece, as_code))
    line = "".join(_code(p) if as_code else _MARKUP.sub(r"\\\g<0>", p) for p, as_code in pieces)
    return _BLOCK_START.sub(r"\1\\\2", line.strip())


def _code(text: str) -> str:
    ticks = "`" * (_longest_ticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
