"""Is anything false said of small repositories with a planted cause, or none?

    python benchmarks/planted_causes.py [--repositories 1000] [--first 0]

tests/planted.py builds each from its seed, and checks the diagnosis against what it planted.
Exits 1 if any claim is false.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from planted import trial


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--repositories", type=int, default=1000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    options = parser.parse_args()
    os.environ["GIT_CONFIG_GLOBAL"] = os.devnull
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.invalid"}
    cache = tempfile.TemporaryDirectory()
    os.environ["REDPROOF_CACHE"] = cache.name
    tally, untrue = Counter(), 0
    for seed in range(options.first, options.first + options.repositories):
        with tempfile.TemporaryDirectory() as name:
            planted, found, false = trial(Path(name, "shop"), seed)
        answer = found.status + ", with its commit" * bool(found.commit)
        tally[planted.cause, answer] += 1
        untrue += bool(false)
        said = f" | FALSE: {'; '.join(false)} | {planted.story} | {found.cause}" if false else ""
        print(f"seed {seed}: {planted.cause} | {answer}{said}", file=sys.stderr)
    cache.cleanup()
    for row, number in sorted(tally.items()):
        print(f"{number:5}  {' | '.join(row)}")
    print(f"{untrue} of {options.repositories} diagnoses made a false claim.")
    return bool(untrue)


if __name__ == "__main__":
    sys.exit(main())
