"""How large and how quick the dashboard is with many incidents.

    python benchmarks/dashboard_size.py [INCIDENTS...]

One real incident, with its saved chain, is repeated under other ids, names, commits and dates;
all of the latest incidents have a chain, which is the most work. Needs chromium on PATH.
"""

import json
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path

from playwright.sync_api import CDPSession, sync_playwright

from redproof.chain.history import IN_FULL
from redproof.model.incident import new_incident_id
from redproof.model.moment import timestamp, utc_now

REDPROOF = (sys.executable, "-m", "redproof")
OUTCOMES = ["stopped-at-gate"] * 6 + ["fixed"] * 3 + ["gave-up"]
CODE = "def shipping(subtotal):\n    return 0 if subtotal >= 5000 else 499\n"
TEST = """\
import unittest, cart
class CartTest(unittest.TestCase):
    def test_shipping(self):
        self.assertEqual(cart.shipping(5000), 0)
"""
# From a key press until the browser has laid the result out.
SEARCH = """(text) => {
  const box = document.querySelector("[name=q]");
  box.value = text;
  box.dispatchEvent(new Event("input", { bubbles: true }));
  return document.body.offsetHeight;
}"""


def real_chain(root: Path) -> str:
    who = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid")
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    (root / "test_cart.py").write_text(TEST)
    for code in (CODE, CODE.replace(">=", ">")):
        (root / "cart.py").write_text(code)
        subprocess.run(["git", "add", "--all"], cwd=root, check=True)
        subprocess.run(["git", *who, "commit", "--quiet", "-m", "Change"], cwd=root, check=True)
    heal = [*REDPROOF, "heal", "--", sys.executable, "-m", "unittest"]
    subprocess.run(heal, cwd=root, capture_output=True, check=False)
    (saved,) = (root / ".git/redproof/chains").glob("*.json")
    return saved.read_text()


def repeat(root: Path, chain: str, number: int) -> str:
    """Fill the repository with incidents, 30 minutes apart, and give the oldest one's id."""
    chance, real, folder = random.Random(1), json.loads(chain)["incident"], root / ".git/redproof"
    shutil.rmtree(folder)
    (folder / "chains").mkdir(parents=True)
    ids = []
    with (root / ".harness/incidents.jsonl").open("w") as records:
        for age in range(number, 0, -1):
            when = utc_now() - timedelta(days=1, minutes=30 * age)
            ids.append(new_incident_id(when))
            word = f"{chance.randrange(number * 2) * 2654435761 % 16**8:08x}"
            text = chain.replace(real["id"], ids[-1]).replace(real["ts"], timestamp(when))
            text = text.replace("shipping", f"rule_{word}").replace("cart", f"part_{word[:3]}")
            text = text.replace(real["commit"], chance.randbytes(20).hex())
            copy = json.loads(text.replace(real["cause_key"], f"k1:code:{word * 3}"))
            outcome = chance.choice(OUTCOMES)
            copy["incident"] |= {"outcome": outcome, "verified": outcome == "fixed"}
            if age <= IN_FULL:
                (folder / "chains" / f"{ids[-1]}.json").write_text(json.dumps(copy))
            del copy["incident"]["extra"]
            print(json.dumps(copy["incident"]), file=records)
    return ids[0]


def write(root: Path) -> str:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run(
        [*REDPROOF, "dashboard", "-o", "page.html"], cwd=root, check=True, capture_output=True
    )
    after, seconds = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - start
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    size = (root / "page.html").stat().st_size / 1e6
    peak = after.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)  # of any child so far
    return f"{size:.1f} MB, written in {seconds:.1f} s ({cpu:.1f} s of CPU, at most {peak:.0f} MB)"


def use(page_path: Path, oldest: str) -> str:
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page()
        page.goto(page_path.parent.as_uri())  # starting a renderer is no cost of ours
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")

        def timed(action: Callable[[], object], until: str) -> tuple[float, float]:
            cpu, start = cpu_seconds(session), time.perf_counter()
            action()
            page.wait_for_selector(until, state="attached")
            return time.perf_counter() - start, cpu_seconds(session) - cpu

        load = timed(partial(page.goto, page_path.as_uri()), "html[data-loaded]")
        queries = ("r", "rule_a", "assertionerror part_1", "no such words", oldest)
        searches = [timed(partial(page.evaluate, SEARCH, query), "#list") for query in queries]
        opening = timed(partial(page.click, "#list a"), "#sheet-title")
    spans = {"loads": load, "slowest search": max(searches), "the oldest opens": opening}
    return "; ".join(
        f"{name} in {s:.2f} s ({cpu:.2f} s of CPU)" for name, (s, cpu) in spans.items()
    )


def cpu_seconds(session: CDPSession) -> float:
    """Of the page's own process, which a busy machine changes far less than the clock."""
    metrics = session.send("Performance.getMetrics")["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        chain = real_chain(root)
        for number in map(int, sys.argv[1:] or (500, 5_000, 50_000)):
            oldest = repeat(root, chain, number)
            print(f"{number:,} incidents: {write(root)}; {use(root / 'page.html', oldest)}")


if __name__ == "__main__":
    main()
