"""What `redproof run` adds to a green run: whole processes, beside the bare command.

    python benchmarks/run_overhead.py [--runs N]

The two take turns, so that a busy machine slows both alike. Each figure is a median. The project
has 5,000 tracked files and 500 tests, and all bytecode is compiled beforehand.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

RUN = [str(Path(sys.executable).with_name("redproof")), "run"]
PYTEST = [sys.executable, "-m", "pytest", "-q"]
CASES = {
    "true": (["true"], []),
    "true, with --base": (["true"], ["--base=HEAD"]),
    "pytest, 500 tests": (PYTEST, []),
}


def project(folder: Path) -> None:
    for number in range(5000):
        (folder / f"page-{number}.txt").touch()
    (folder / "test_a.py").write_text("".join(f"def test_{n}(): pass\n" for n in range(500)))
    for words in (["init", "--quiet"], ["add", "."]):
        subprocess.run(["git", *words], cwd=folder, check=True)


def timed(command: list[str], folder: Path) -> tuple[float, float]:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, used = time.perf_counter(), cpu()
    subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start, cpu() - used


def main(folder: Path, runs: int) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    project(folder)
    print(f"{'command':20} {'bare':>7} {'added':>7} {'added CPU':>10}")
    for name, (command, options) in CASES.items():
        both = (command, [*RUN, *options, "--", *command])
        _, *pairs = ([timed(each, folder) for each in both] for _ in range(runs + 1))
        wall, cpu = (median(ours[n] - bare[n] for bare, ours in pairs) for n in (0, 1))
        print(f"{name:20} {median(bare[0] for bare, _ in pairs):6.2f}s {wall:6.2f}s {cpu:9.2f}s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=15)
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), parser.parse_args().runs)
