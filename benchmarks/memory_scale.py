"""How the commands that scan the incident file grow with it. Exits 1 if one grows too fast.

    python benchmarks/memory_scale.py [SMALL LARGE]

Whole processes, by CPU time and peak memory. One record in ten has the cause that `classify` is
given, three in ten are repairs, one in five has no id, and one in a hundred is a correction.
"""

import json
import os
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

from redproof.model.incident import Incident, as_record
from redproof.model.moment import timestamp, utc_now

CAUSE = "total() in price.py adds the tax twice"
DIFF = (
    "--- a/price.py\n+++ b/price.py\n@@ -1,2 +1,2 @@\n def total():\n-    return 1\n+    return 2\n"
)
COMMANDS = {
    "memory search": ("memory", "search", "tax", "twice"),
    "memory show": ("memory", "show", "INC-1"),
    "breaker status": ("breaker", "status"),
    "classify": ("classify", "--cause", CAUSE, "--diff", "fix.diff"),
}
FLAT = 1.1  # the most that peak memory may grow by


def make_repository(root: Path) -> None:
    (root / "price.py").write_text("def total():\n    return 1\n")
    (root / "fix.diff").write_text(DIFF)
    (root / ".harness").mkdir()
    who = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
    for step in (("init", "-q"), ("add", "price.py"), (*who, "commit", "-qm", "Start")):
        subprocess.run(["git", *step], cwd=root, check=True)


def write_incidents(root: Path, number: int) -> None:
    newest = utc_now() - timedelta(days=2)
    with (root / ".harness/incidents.jsonl").open("w") as file:
        for n in range(number):
            repaired = n // 10 % 10 < 3
            incident = Incident(
                id="" if n // 100 % 5 == 4 else f"INC-{n}",
                ts=timestamp(newest - timedelta(minutes=30 * (number - n))),
                symptom=f"test_rule_{n} failed: AssertionError: {n} != {n + 1}",
                loop=f"python -m pytest tests/test_part_{n % 97}.py::test_rule_{n}",
                cause=CAUSE if n % 10 == 0 else f"rule_{n}() in part_{n % 97}.py is off by one",
                cause_proven=True,
                evidence=f"part_{n % 97}.py:{n % 400}",
                rejected=("the time zone: red in UTC too", "chance: red in 5 of 5 runs"),
                blast_reasoning=f"Files: part_{n % 97}.py. Callers outside the module: none found.",
                reviewer_verdict="PASS" if repaired else "ABSENT",
                verified=repaired,
                outcome="fixed" if repaired else "stopped-at-gate",
                corrects=f"INC-{n - 1}" if n % 100 == 99 else None,
            )
            print(json.dumps(as_record(incident)), file=file)


def measure(root: Path, arguments: tuple[str, ...]) -> tuple[float, float]:
    """CPU seconds, and peak megabytes."""
    command = [sys.executable, "-m", "redproof", *arguments]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"redproof {' '.join(arguments)} failed")
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / unit


def main() -> int:
    small, large = map(int, sys.argv[1:] or (10_000, 100_000))
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        make_repository(root := Path(folder))
        for number in (small, large):
            write_incidents(root, number)
            found[number] = {name: measure(root, words) for name, words in COMMANDS.items()}
    print(f"| Command | {small:,} records | {large:,} records | CPU grows by |\n|---|---|---|---|")
    scales = True
    for name in COMMANDS:
        (cpu, peak), (more_cpu, more_peak) = found[small][name], found[large][name]
        cells = f"{cpu:.1f} s, {peak:.0f} MB | {more_cpu:.1f} s, {more_peak:.0f} MB"
        print(f"| `{name}` | {cells} | {more_cpu / cpu:.1f} |")
        scales &= more_cpu / cpu <= large / small and more_peak <= FLAT * peak
    return 0 if scales else 1


if __name__ == "__main__":
    sys.exit(main())
