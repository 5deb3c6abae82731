"""Append-only files of JSON lines, however an editor or a shell has saved them."""

import hashlib
import io
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec

from redproof.errors import BadInput
from redproof.memory.files import sync_folder
from redproof.model.incident import Record
from redproof.text import decode

MAX_LINE = 4 << 20
MAX_DEPTH = 64
_BLANK = " \t\r\n\ufeff\xa0\u200b\x1a"
# Python writes NaN, which is not JSON; kept as text, it can be printed as JSON again.
_LENIENT = json.JSONDecoder(strict=False, parse_constant=str)


class StoredLine(NamedTuple):
    """A record, or a line that holds none."""

    line: int
    text: str
    record: Record | None
    problem: str = ""

    @property
    def fingerprint(self) -> str:
        """Of the content alone: merges move lines, and editors respell them."""
        return fingerprint(self.text if self.record is None else self.record)


def fingerprint(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:20]


def scan(path: Path) -> Iterator[StoredLine]:
    try:
        file = path.open("rb")
    except FileNotFoundError:
        return
    with file:
        yield from read_entries(file)


def read_entries(file: IO[bytes]) -> Iterator[StoredLine]:
    for number, text in _lines(file):
        yield from parse_line(number, text)


def parse_line(number: int, text: str) -> list[StoredLine]:
    if not (text := text.strip(_BLANK)):
        return []
    if len(text) > MAX_LINE:
        return [StoredLine(number, text, None, "is longer than 4 MiB")]
    try:
        values = parse_values(text)
    except json.JSONDecodeError as error:
        problem = f"is not JSON ({error.msg.removesuffix(' at')} at column {error.colno})"
        return [StoredLine(number, text, None, problem)]
    except ValueError as error:
        return [StoredLine(number, text, None, str(error))]
    if not all(isinstance(value, dict) for value in values):
        return [StoredLine(number, text, None, "is not a JSON object")]
    return [StoredLine(number, text, value) for value in values]


def parse_values(text: str) -> list[Any]:
    """Every JSON value in `text`: `echo >>` after a missing newline leaves two on a line."""
    try:
        try:
            values = [msgspec.json.decode(text)]
        except (msgspec.DecodeError, UnicodeError):
            values = list(_lenient_values(text))
        if text.count("{") + text.count("[") <= MAX_DEPTH or not _too_deep(values):
            return values
    except RecursionError:
        pass
    raise ValueError(f"is nested more than {MAX_DEPTH} deep")


def append(path: Path, records: Sequence[Record]) -> None:
    """Add all the records or none. The caller holds the lock."""
    append_lines(path, [json.dumps(record, ensure_ascii=False) for record in records])


def append_lines(path: Path, lines: Sequence[str]) -> None:
    # Some readers split lines at these, and a lone surrogate has no encoding.
    text = "".join(f"{line}\n" for line in lines).translate(_ESCAPES)
    if any(len(line) > MAX_LINE for line in text.split("\n")):
        raise BadInput("A record is longer than 4 MiB.", "Keep long output in a file of its own.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b", buffering=0) as file:
        file.seek(0)
        encoding = _encoding(file.read(4))
        newline = "\n".encode(encoding)
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - len(newline)))
        torn = size and file.read() != newline
        start = b"\0" * (-size % len(newline)) + newline if torn else b""
        pending = memoryview(start + text.encode(encoding))
        try:
            while pending:
                pending = pending[file.write(pending) :]
            os.fsync(file.fileno())
        except BaseException:
            file.truncate(size)
            raise
    sync_folder(path.parent)


_ESCAPES = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029, *range(0xD800, 0xE000))}


def _encoding(head: bytes) -> str:
    """JSON's own rule, with the byte order spelt out so that an append adds no second mark."""
    name = json.detect_encoding(head if any(head) else b"").removesuffix("-sig")
    order = "-le" if head.startswith(b"\xff") else "-be"
    return name + order if name in ("utf-16", "utf-32") else name


def _lines(file: IO[bytes]) -> Iterator[tuple[int, str]]:
    encoding = _encoding(file.read(4))
    file.seek(0)
    narrow = encoding == "utf-8"
    # Latin-1 hands the bytes on, so that each line is decoded as its own writer saved it.
    with io.TextIOWrapper(file, "latin-1" if narrow else encoding, "replace") as reader:
        number = 0
        while text := reader.readline(4 * MAX_LINE + 1):
            rest = text
            while rest and not rest.endswith("\n"):
                rest = reader.readline(MAX_LINE)
            if narrow and text in ("\0\n", "\0"):  # the rest of a UTF-16 line end
                continue
            number += 1
            is_text = not narrow or (text.isascii() and "\0" not in text)
            yield number, text if is_text else _decode_line(text)


def _decode_line(text: str) -> str:
    data = text.removesuffix("\n").encode("latin-1")
    if data.startswith(b"\0{\0"):  # PowerShell's `>>` adds UTF-16 to any file
        data = data[1:]
    encoding = _encoding(data[:4])
    return decode(data) if encoding == "utf-8" else data.decode(encoding, "replace")


def _lenient_values(text: str) -> Iterator[Any]:
    position = 0
    while position < len(text):
        if text[position] in _BLANK or (position and text[position] == ","):
            position += 1
        else:
            value, position = _LENIENT.raw_decode(text, position)
            yield value


def _too_deep(level: list[Any]) -> bool:
    for _ in range(MAX_DEPTH):
        level = [
            child
            for value in level
            if isinstance(value, dict | list)
            for child in (value.values() if isinstance(value, dict) else value)
        ]
    return any(isinstance(value, dict | list) for value in level)
