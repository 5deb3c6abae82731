"""Open compressed files and archives as streams, by their content, and refuse bombs."""

import io
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO, TYPE_CHECKING, Any

from redproof.errors import BadInput

if TYPE_CHECKING:
    import zipfile

MAX_UNPACKED = 2 << 30
MAX_RATIO = 1000
RATIO_FROM = 64 << 20  # below this, any ratio is harmless
MAX_LAYERS = 3
MAX_MEMBERS = 10_000
MAX_XZ_MEMORY = 100 << 20  # `xz -9` needs 65 MiB
HEAD = 1 << 14
_CHUNK = 1 << 18

_JOB_LOG = re.compile(r"-?\d+_(.+)\.txt")

Chunks = Iterator[bytes]


@dataclass(frozen=True)
class Member:
    """One unpacked file. Read it to the end before asking for the next."""

    name: str  # inside the archive; "" for a file on its own
    head: bytes
    chunks: Chunks  # the head included

    def stream(self) -> io.BufferedReader:
        return io.BufferedReader(_Raw(self.chunks), _CHUNK)


class Unpacker:
    def __init__(self, source: str) -> None:
        self.source = source
        self.cut_off = False  # a compressed stream ended early; what came before was handed on
        self.refused = False
        self._packed = 0
        self._unpacked = 0
        self._members = 0

    def members(self, file: IO[bytes]) -> Iterator[Member]:
        return self._open("", self._read(file), 0)

    def _read(self, file: IO[bytes]) -> Chunks:
        while chunk := file.read(HEAD):
            self._packed += len(chunk)
            yield chunk

    def _open(self, name: str, chunks: Chunks, layer: int) -> Iterator[Member]:
        head = b""
        while len(head) < HEAD and (chunk := next(chunks, b"")):
            head += chunk
        chunks = chain([head] if head else [], chunks)
        codec = next((make for magic, make in _CODECS if magic.match(head)), None)
        if codec is None and not head.startswith((b"PK\3\4", b"PK\5\6")):
            yield Member(name, head[:HEAD], chunks)
        elif layer == MAX_LAYERS:
            raise self._refusal(f"is packed more than {MAX_LAYERS} layers deep")
        elif codec:
            yield from self._open(name, self._metered(self._inflate(chunks, codec)), layer + 1)
        else:
            yield from self._unzip(name, chunks, layer + 1)

    def _metered(self, chunks: Chunks) -> Chunks:
        for chunk in chunks:
            self._unpacked += len(chunk)
            self._check_size(self._unpacked)
            yield chunk

    def _check_size(self, size: int) -> None:
        if size > MAX_UNPACKED:
            raise self._refusal(f"unpacks to more than {MAX_UNPACKED >> 30} GiB")
        if size > RATIO_FROM and size > MAX_RATIO * self._packed:
            raise self._refusal(f"unpacks to more than {MAX_RATIO} times its size")

    def _inflate(self, chunks: Chunks, codec: Callable[[], Any]) -> Chunks:
        import lzma

        engine = codec()
        try:
            for data in chunks:
                while data or not (engine.eof or engine.needs_input):
                    if engine.eof:  # `cat a.gz b.gz` is one file, and zeros may pad it
                        if not (data := data.lstrip(b"\0")):
                            break
                        engine = codec()
                    if output := engine.decompress(data, _CHUNK):
                        yield output
                    data = engine.unused_data if engine.eof else b""
        except (zlib.error, lzma.LZMAError, OSError) as error:
            raise self._damage(error) from None
        self.cut_off |= not engine.eof

    def _unzip(self, name: str, chunks: Chunks, layer: int) -> Iterator[Member]:
        import zipfile

        with tempfile.TemporaryFile() as copy:  # a zip is read from its end, which a pipe lacks
            entries, tail = 0, b""
            for chunk in chunks:
                copy.write(chunk)
                # Counted here because `ZipFile` loads the whole directory before we can look.
                entries += (tail + chunk).count(b"PK\1\2")
                tail = chunk[-3:]
                self._check_size(copy.tell())
                if self._members + entries > MAX_MEMBERS:
                    raise self._refusal(f"holds more than {MAX_MEMBERS:,} files")
            self._members += entries
            try:
                archive = zipfile.ZipFile(copy)
            except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
                raise self._damage(error) from None
            wanted = _without_repeats(archive.infolist())
            self._check_size(self._unpacked + sum(info.file_size for info in wanted))
            for info in wanted:
                inner = f"{name}/{info.filename}" if name else info.filename
                yield from self._open(inner, self._metered(self._extract(archive, info)), layer)

    def _extract(self, archive: "zipfile.ZipFile", info: "zipfile.ZipInfo") -> Chunks:
        import zipfile

        if info.flag_bits & 1:
            raise self._refusal("is protected by a password")
        # For the other methods `zipfile` unpacks without a bound on memory.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self._refusal("uses a compression method other than deflate")
        try:
            with archive.open(info) as file:
                while chunk := file.read(_CHUNK):
                    yield chunk
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError) as e:
            raise self._damage(e) from None

    def _refusal(self, problem: str) -> BadInput:
        self.refused = True
        return BadInput(f"{self.source} {problem}.", "If you trust it, unpack it yourself.")

    def _damage(self, error: Exception) -> BadInput:
        return BadInput(f"{self.source} cannot be unpacked: {error}.", "Download it again.")


def _without_repeats(entries: "list[zipfile.ZipInfo]") -> "list[zipfile.ZipInfo]":
    """An Actions run holds each job twice: whole in `1_job.txt`, and by step in `job/`."""
    whole = set()
    for entry in entries:
        folder, slash, base = entry.filename.rpartition("/")
        if job := _JOB_LOG.fullmatch(base):
            whole.add(folder + slash + job[1].strip())
    return [
        entry
        for entry in entries
        if not entry.filename.endswith("/")
        and not entry.filename.startswith("__MACOSX/")
        and entry.filename.rpartition("/")[0].strip() not in whole
    ]


class _Gzip:
    """zlib, with the interface of the other two decompressors."""

    def __init__(self) -> None:
        self._engine = zlib.decompressobj(wbits=31)
        self.needs_input, self.eof, self.unused_data = True, False, b""

    def decompress(self, data: bytes, limit: int) -> bytes:
        output = self._engine.decompress(self._engine.unconsumed_tail + data, limit)
        self.needs_input = len(output) < limit
        self.eof, self.unused_data = self._engine.eof, self._engine.unused_data
        return output


def _xz() -> Any:
    import lzma

    return lzma.LZMADecompressor(memlimit=MAX_XZ_MEMORY)


def _bzip2() -> Any:
    import bz2

    return bz2.BZ2Decompressor()


_CODECS: tuple[tuple[re.Pattern[bytes], Callable[[], Any]], ...] = (
    (re.compile(rb"\x1f\x8b\x08"), _Gzip),
    (re.compile(rb"\xfd7zXZ\0"), _xz),
    (re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)"), _bzip2),
)


class _Raw(io.RawIOBase):
    def __init__(self, chunks: Chunks) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size
