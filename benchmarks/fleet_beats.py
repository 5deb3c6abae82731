"""What a fleet costs: 200 repositories on one worker, and on two.

    python benchmarks/fleet_beats.py [--repositories 200] [--workers 1 2] [--jobs 1]

Needs `temporal` on PATH. The server, the workers, the git remotes (folders) and the stand-in for
GitHub all share this machine, so read CPU time first. Each size gets a new server and new remotes.

first     every repository's first beat: a clone, a look at the forge, a push of the state branch.
          One in ten is red, and has its log read.
resting   a tick of a sample whose sweepers have gone to rest, which is most of what a fleet does.
"""

import argparse
import os
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from fleet_support import SETTINGS, Hub, Site, temporal_server, until
from forge_support import PASS
from redproof.fleet.status import fleet_status
from redproof.model.sweep import QUIET_BEATS
from support import Repo

RED = "FAILED test_cart.py::test_free - AssertionError: 499 != 0\n"
SAMPLE = 8


def cpu_seconds(processes):
    total = 0.0
    for process in processes:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])  # with the children that have ended
    return total


def actions(server):
    """By kind, from the server's own metric."""
    time.sleep(1.5)  # it publishes once a second
    found, text = Counter(), httpx.get(server.metrics, trust_env=False, timeout=60).text
    for kind, number in re.findall(r'^action\w*\{.*?action_type="(.*?)".*\} (\S+)$', text, re.M):
        found[kind] += float(number)
    return found


def populate(site, number):
    os.environ.update(site.env, GIT_AUTHOR_NAME="A", GIT_COMMITTER_NAME="A", EMAIL="a@a.invalid")
    repo = Repo(site.folder / "template")
    for change in range(10):
        files = {f"src/m{change}_{n}.py": f"VALUE = {change}{n}\n" * 100 for n in range(5)}
        commit = repo.commit({"redproof.toml": SETTINGS, **files})
    repo.git("clone", "--quiet", "--bare", "--no-local", "--template=", ".", "../template.git")
    for at in range(number):
        name, is_red = f"octo/r{at}", at % 10 == 9
        shutil.copytree(site.folder / "template.git", site.remote(name))
        site.hub.add(name, logs=is_red).add_run(commit, {"test": RED if is_red else PASS})
        site.list(name)
    site.top = "[requests_per_hour]\nOUR_TOKEN = 1000000"  # measure the work, not the waiting
    site.write()


def measure(site, server, names, start):
    def outcomes():
        return [
            each for w, old in zip(site.processes, olds, strict=True) for each in w.outcomes[old:]
        ]

    def spent():
        workers = cpu_seconds(member for worker in site.processes for member in worker.family())
        temporal = cpu_seconds([psutil.Process(server.pid)])
        return time.monotonic(), workers, temporal, len(site.hub.requests)

    olds, before, beats = [len(w.outcomes) for w in site.processes], spent(), len(names)
    start()
    until(lambda: {each["repository"] for each in outcomes()} >= set(names), 3600)
    wall, workers, temporal, requests = (b - a for a, b in zip(before, spent(), strict=True))
    assert not [each for each in outcomes() if each["problems"]], outcomes()
    return (
        f"{beats:5} {wall:7.1f} {beats / wall:8.1f} {1000 * workers / beats:14.0f} "
        f"{1000 * temporal / beats:16.0f} {requests / beats:9.2f}"
    )


def run(site, server, options, workers):
    populate(site, options.repositories)
    for worker in [site.start("worker", "--jobs", options.jobs) for _ in range(workers)]:
        worker.wait_for("Working for")
    print(f"{workers:7} first   {measure(site, server, site.listed, site.apply)}", flush=True)
    seen = {each["repository"]: each["verdict"] for w in site.processes for each in w.outcomes}
    total, verdicts = len(site.listed), Counter(seen.values())
    assert verdicts == Counter(green=total - total // 10, red=total // 10), verdicts
    if workers > 1:
        return []

    began = time.monotonic()
    rows = site.run(fleet_status(site.client, site.fleet, [])).repositories
    status = time.monotonic() - began
    sample = list(site.listed)[:SAMPLE]
    for _ in range(QUIET_BEATS + 1):
        before = actions(server)
        line = measure(site, server, sample, lambda: [site.wake(name) for name in sample])
    counted = {kind: n / len(sample) for kind, n in (actions(server) - before).items()}
    print(f"{workers:7} resting {line}", flush=True)
    histories = [h for h in site.histories("beat/octo/r0-") if len(h.events) > 2]
    clone = site.folder / "process-0/clones"
    disk = sum(path.stat().st_blocks * 512 for path in clone.rglob("*")) / len(rows)
    memory = sum(member.memory_full_info().pss for member in site.processes[0].family())
    return [
        f"actions that the server counts for a tick that was asked for: {counted}",
        f"status of {len(rows)} repositories: {status:.1f} s",
        f"a beat's history: at most {max(len(h.events) for h in histories)} events, "
        f"{max(sum(e.ByteSize() for e in h.events) for h in histories)} bytes",
        f"a clone of 51 small files: {disk / 1000:.0f} kB; an idle worker: {memory / 1e6:.0f} MB",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repositories", type=int, default=200)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--jobs", type=int, default=1, help="beats at once on each worker")
    options, notes = parser.parse_args(), []
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; CPU and requests are per beat")
    print("workers round   beats  wall s  beats/s  worker CPU ms  Temporal CPU ms  requests")
    for workers in options.workers:
        with (
            tempfile.TemporaryDirectory() as folder,
            temporal_server(Path(folder)) as server,
            Hub() as hub,
        ):
            site = Site(Path(folder), server.address, "benchmark", hub)
            try:
                notes += run(site, server, options, workers)
            finally:
                for worker in site.processes:
                    worker.kill()
    print(*notes, sep="\n")


if __name__ == "__main__":
    main()
