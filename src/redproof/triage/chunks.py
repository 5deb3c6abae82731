"""Cut a byte stream, however it was saved, into chunks that can be read one by one."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO

from redproof.text import decode, detect

CHUNK_BYTES = 1 << 20
# A line that outgrows a chunk keeps both ends: a progress bar's last word is at its end.
_LINE_END_BYTES = 8 << 10
_MARK_BYTES = 4
_BEYOND_ASCII = bytes(range(128, 256))


def whole_lines(stream: BinaryIO) -> Iterator[bytes]:
    """Every chunk but the last ends with a line feed."""
    blocks = _narrow(iter(lambda: _fill(stream), b""))
    first, second = next(blocks, b""), next(blocks, b"")
    if not second and b"\n" not in first.rstrip():
        # With no line feed at all, carriage returns are the line ends and not a progress bar.
        first = first.replace(b"\r", b"\n")
    rest = b""
    for block in chain([first, second], blocks):
        end = block.rfind(b"\n") + 1
        if end:
            yield rest + block[:end]
            rest = b""
        rest += block[end:]
        if len(rest) > CHUNK_BYTES:
            rest = rest[:_LINE_END_BYTES] + b" " + rest[-_LINE_END_BYTES:]
    if rest:
        yield rest


def texts(blocks: Iterable[bytes]) -> Iterator[str]:
    """All of the text, in pieces that need not be lines."""
    rest = b""
    for block in _narrow(iter(blocks)):
        data = rest + block
        end = len(data.rstrip(_BEYOND_ASCII)) or len(data)  # never inside a character
        rest = data[end:]
        yield decode_lines(data[:end])
    yield decode_lines(rest)


def decode_lines(data: bytes) -> str:
    """Several programs print to one log, so one's code page must not spoil the others' lines."""
    if (whole := detect(data)).encoding == "utf_8":
        return str(whole)
    lines = data.split(b"\n")
    return "\n".join(line.decode() if line.isascii() else decode(line) for line in lines)


def _narrow(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """UTF-8 in place of UTF-16 or UTF-32, in which a line feed cannot be searched for."""
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    if (saved := detect(first[:_MARK_BYTES])).bom and saved.encoding != "utf_8":
        return (text.encode() for text in codecs.iterdecode(blocks, saved.encoding, "replace"))
    return blocks


def _fill(stream: BinaryIO) -> bytes:
    """A full chunk, although a pipe hands over only what it has."""
    block = bytearray()
    while len(block) < CHUNK_BYTES and (part := stream.read(CHUNK_BYTES - len(block))):
        block += part
    return bytes(block)
