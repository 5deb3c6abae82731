"""How fast triage reads, and in how much memory.

    python benchmarks/triage_speed.py versus FOLDER   # beside drain3, on the logs under FOLDER
    python benchmarks/triage_speed.py scale           # up to 1 GB, and one 50 MB line

`versus` needs `pip install drain3`. Times are CPU time, so a busy machine changes them little.
"""

import argparse
import io
import lzma
import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from redproof.triage.reader import read_log

MB = 1_000_000
STAMP = b"2026-01-05T10:11:12.1234567Z "
PASSING = b"".join(
    STAMP + b"tests/test_cart.py::test_total[%d] \x1b[32mPASSED\x1b[0m [ 42%%]\n" % number
    for number in range(500)
)
FAILING = STAMP + b"FAILED tests/test_cart.py::test_total - assert 3 == 4\n"
SHAPES = {
    "test output": (PASSING + STAMP + b"ERROR:root:retrying the upload\n", (10, 100, 1000)),
    "only errors": (STAMP + b"src/cart.c:12:5: error: expected ';' before 'return'\n", (10, 100)),
    "one line": (b"error: x ", (5, 50)),
    "progress bar": (b"Downloading 42%\r", (5, 50)),
}


class Repeated(io.RawIOBase):
    """`size` bytes of `unit` and then a failure, never held in memory."""

    def __init__(self, unit: bytes, size: int) -> None:
        self.block = unit * (65536 // len(unit) + 1)
        self.left = size // len(self.block)
        self.pending = b""

    def read(self, size: int = -1) -> bytes:
        if not self.pending and self.left >= 0:
            self.pending = self.block if self.left else b"\n" + FAILING
            self.left -= 1
        part, self.pending = self.pending[:size], self.pending[size:]
        return part


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def mine_templates(data: bytes) -> None:
    from drain3 import TemplateMiner
    from drain3.template_miner_config import TemplateMinerConfig

    miner = TemplateMiner(config=TemplateMinerConfig())  # its defaults: no masking, its fastest
    for line in data.decode("utf-8", "replace").split("\n"):
        miner.add_log_message(line)


def versus(folder: Path) -> None:
    mine_templates(b"")  # imports are not what is measured
    size = ours = theirs = 0.0
    paths = sorted([*folder.rglob("*.log"), *folder.rglob("*.log.xz")])
    for path in paths:
        data = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
        size += len(data) / MB
        ours += cpu_seconds(read_log, io.BytesIO(data))
        theirs += cpu_seconds(mine_templates, data)
    if not paths:
        raise SystemExit(f"{folder} holds no *.log or *.log.xz file.")
    print(f"{len(paths)} logs, {size:.0f} MB")
    print(f"redproof {size / ours:6.1f} MB/s\ndrain3   {size / theirs:6.1f} MB/s")
    print(f"ratio    {theirs / ours:6.1f}")


def read_repeated(unit: bytes, megabytes: int) -> tuple[float, float]:
    start = time.process_time()
    triage = read_log(Repeated(unit, megabytes * MB))
    seconds = time.process_time() - start
    assert triage.tests == ("tests/test_cart.py::test_total",), triage.summary
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def scale() -> None:
    for name, (unit, sizes) in SHAPES.items():
        for megabytes in sizes:
            with ProcessPoolExecutor(1) as fresh:  # each run has a peak of its own
                seconds, peak = fresh.submit(read_repeated, unit, megabytes).result()
            print(f"{name:13}{megabytes:5} MB {seconds:6.2f} s, peak memory {peak:4.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    modes = parser.add_subparsers(required=True, dest="mode")
    modes.add_parser("versus").add_argument("folder", type=Path)
    modes.add_parser("scale")
    options = parser.parse_args()
    versus(options.folder) if options.mode == "versus" else scale()
