"""Turn a byte stream, however it was saved, into UTF-8 chunks that hold whole lines."""

import codecs
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

CHUNK_BYTES = 1 << 20
# A line that outgrows a chunk keeps both ends: a progress bar's last word is at its end.
_LINE_END_BYTES = 8 << 10
_SAMPLE_BYTES = 4096

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def whole_lines(stream: BinaryIO) -> Iterator[bytes]:
    """Every chunk but the last ends with a line feed."""
    rest = b""
    for block in _utf8_blocks(stream):
        end = block.rfind(b"\n") + 1
        if end:
            yield rest + block[:end]
            rest = b""
        rest += block[end:]
        if len(rest) > CHUNK_BYTES:
            rest = rest[:_LINE_END_BYTES] + b" " + rest[-_LINE_END_BYTES:]
    if rest:
        yield rest


def decode(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        # With no valid multi-byte character anywhere, this is Windows' code page and not damage.
        legacy = data.decode("utf-8", "ignore").isascii()
        return data.decode("cp1252" if legacy else "utf-8", "replace")


def _utf8_blocks(stream: BinaryIO) -> Iterator[bytes]:
    first = _fill(stream)
    blocks: Iterator[bytes] = chain([first], iter(lambda: _fill(stream), b""))
    if encoding := _wide_encoding(first[:_SAMPLE_BYTES]):
        blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding, "replace"))
    elif len(first) < CHUNK_BYTES and b"\n" not in first.rstrip():
        # With no line feed at all, carriage returns are the line ends and not a progress bar.
        return iter([first.replace(b"\r", b"\n")])
    return blocks


def _fill(stream: BinaryIO) -> bytes:
    """A full chunk, although a pipe hands over only what it has."""
    block = bytearray()
    while len(block) < CHUNK_BYTES and (part := stream.read(CHUNK_BYTES - len(block))):
        block += part
    return bytes(block)


def _wide_encoding(sample: bytes) -> str | None:
    for mark, encoding in _BOMS:
        if sample.startswith(mark):
            return encoding
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) > len(sample) / 4 and min(even, odd) < max(even, odd) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None
