"""How long `classify` takes in a large tree. Exits 1 if a case takes over 3 s of CPU.

    python benchmarks/classify_speed.py [FILES [FOLDER]]

Whole processes, by CPU time with git's. The tree has 50,000 files of about 1 KB: three in five are
Python modules that import one another, and the rest TypeScript, JSON and Markdown. Nothing calls
the changed code, which is the slow answer: every way of reaching it must be ruled out.
A FOLDER is kept, and used again.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET_SECONDS = 3
CHANGED = {
    "Python function": ("shop/levy.py", "def levy_on(amount):\n    return amount // 5\n"),
    "Python method": ("shop/till.py", "class Till:\n    def takings(self):\n        return 5\n"),
    "TypeScript function": ("web/levy.ts", "export function levyOn(a: number) { return a / 5 }\n"),
}


def file_of(n: int) -> tuple[str, str]:
    part, steps = f"part{n // 100}", range(16)
    if n % 10 < 6:
        body = "".join(f"\n\ndef step{i}(value):\n    return len(value) + {n}\n" for i in steps)
        return f"shop/{part}/unit{n}.py", f"from shop.{part} import unit{n - n % 100}\n{body}"
    if n % 10 < 8:
        body = "".join(f"export function step{i}(v: number) {{ return v + {n} }}\n" for i in steps)
        return f"web/{part}/unit{n}.ts", f"import './unit{n - n % 100 + 6}'\n{body}"
    if n % 10 == 8:
        return f"data/{part}/rows{n}.json", json.dumps([{"row": n, "step": i} for i in range(40)])
    return f"docs/{part}/page{n}.md", f"# Page {n}\n" + "A line of the manual.\n" * 40


def make_repository(root: Path, number: int) -> None:
    for name, text in (*map(file_of, range(number)), *CHANGED.values(), ("shop/__init__.py", "")):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    who = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
    for step in (("init", "-q"), ("add", "."), (*who, "-c", "gc.auto=0", "commit", "-qm", "Start")):
        subprocess.run(["git", *step], cwd=root, check=True)


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def classify(root: Path, path: str, text: str) -> float:
    (root / path).write_text(text.replace("5", "4"))
    diff = subprocess.check_output(["git", "diff", path], cwd=root)
    (root / path).write_text(text)
    command = [sys.executable, "-m", "redproof", "classify", "--json", "--cause=A", "--diff=-"]
    before = cpu_seconds()
    done = subprocess.run(command, cwd=root, input=diff, capture_output=True, check=False)
    seconds = cpu_seconds() - before
    if json.loads(done.stdout)["blast_radius"] != "low":
        sys.exit(f"The radius should be low: {done.stdout.decode()}")
    return seconds


def main(number: str = "50000", kept: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(kept or folder)
        if not (root / ".git").exists():
            make_repository(root, int(number))
        taken = {name: classify(root, *changed) for name, changed in CHANGED.items()}
    for name, seconds in taken.items():
        print(f"{name:<20} {seconds:5.1f} s")
    sys.exit(max(taken.values()) > TARGET_SECONDS)


if __name__ == "__main__":
    main(*sys.argv[1:])
