"""Repairs at L2 on real workers, some of which are killed on the way."""

import json
import shutil
import threading
from contextlib import suppress

import psutil
import pytest
from typer.testing import CliRunner

from fleet_support import SETTINGS, Hub, Site, until
from forge_support import PASS
from redproof.cli.app import build_app
from redproof.git.command import Git
from redproof.memory.state_branch import sync
from redproof.sweep.levels import promote
from shop import BAD, GOOD, LOOP, TESTS, Shop
from shop import PASS as APPROVAL

# Tells that it has begun, and stays there while the file `hold` exists.
HOLD = (
    'if [ -e "{0}/hold" ]; then touch "{0}/held"; while [ -e "{0}/hold" ]; do sleep 0.1; done; fi'
)


@pytest.fixture(scope="module")
def site(temporal, tmp_path_factory):
    with Hub() as hub, Site(tmp_path_factory.mktemp("site"), temporal.address, "l2", hub) as site:
        site.top = "takeover_seconds = 6"
        yield site


@pytest.fixture
def broken(site, tmp_path, tmp_path_factory):
    """A promoted repository whose main is red again for a cause that it knows."""

    def made(name, cooldown=0, repairs=0, **listed):
        shutil.copytree(_taught(tmp_path_factory), tmp_path / name)
        shop = Shop(tmp_path / name)
        command = f"{HOLD.format(tmp_path)}; {LOOP}"
        settings = f"{SETTINGS}command = {json.dumps(command)}\n"
        settings += f"[review]\ncommand = {json.dumps(APPROVAL)}\n"
        settings += f"[verify]\ncooldown_minutes = {cooldown}\n"
        good = shop.commit({"redproof.toml": settings, ".gitignore": "__pycache__/\n.harness/\n"})
        bad = shop.commit({"cart.py": BAD}, "Tidy again")
        shop.log = shop.paste(LOOP).stderr
        shop.forge = site.publish(shop, name, **listed)
        shop.forge.add_run(good, {"test": PASS})
        shop.forge.add_run(bad, {"test": shop.log})
        promote(Git(shop.root), by="Ada")
        shop.remember_repairs(repairs)
        sync(shop.memory)
        shop.known = {record.id for record in shop.records}
        site.write()
        if not site.processes:
            site.start("worker")
        return shop

    yield made
    site.hub.before = lambda request: None
    for process in site.processes:
        print(process.said, *process.outcomes, sep="\n")  # shown if the test failed


def _taught(factory):
    root = factory.getbasetemp() / "taught" / "shop"
    if not root.exists():
        shop = Shop(root)
        ignored = "__pycache__/\n.harness/\n/redproof.toml\n"
        shop.commit({"cart.py": GOOD, "test_cart.py": TESTS, ".gitignore": ignored})
        shop.configure()
        shop.commit({"cart.py": BAD}, "Tidy")
        shop.heal()
        shop.commit({"cart.py": GOOD}, "Fix")
        assert shop.learn().incident.outcome == "fixed"
    return root


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def new_records(site, name, shop):
    records = map(json.loads, site.state(name, ".harness/incidents.jsonl").splitlines())
    return [record for record in records if record["id"] not in shop.known]


def assert_repaired_once(site, name, shop):
    until(lambda: new_records(site, name, shop) and site.row(name).now == "idle")
    (record,) = new_records(site, name, shop)
    assert (record["outcome"], record["verified"]) == ("fixed", True)
    (pull,) = shop.forge.pulls
    fixes = shop.git("ls-remote", "origin", "redproof/*").split()[1::2]
    assert fixes == [f"refs/heads/{pull['head']['ref']}"] == [f"refs/heads/redproof/{record['id']}"]
    assert site.row(name).worst[0]["pull_request"] == pull["html_url"]


def test_workers_are_killed_in_mid_diagnosis_and_in_mid_delivery(site, broken, tmp_path):
    name, pushing = "octo/killed", tmp_path / "push"
    shop, made, release = broken(name), threading.Event(), threading.Event()
    for stage in (tmp_path, pushing):
        stage.mkdir(exist_ok=True)
        (stage / "hold").touch()
    hook = site.remote(name) / "hooks/update"
    hook.write_text(f'#!/bin/sh\ncase "$1" in */redproof/*) {HOLD.format(pushing)};; esac\n')
    hook.chmod(0o755)

    def unanswered(request):
        if request.method == "POST" and not made.is_set():
            answer = shop.forge.answer(request)
            made.set()
            release.wait(180)
            return answer
        return None

    def relieved():
        """The worker that has the beat, once another has been started beside it."""
        worker = site.processes[-1]
        assert site.row(name).worker.startswith(f"{worker.pid}@")
        site.start("worker")
        return worker

    site.hub.before = unanswered
    site.apply()
    until((tmp_path / "held").exists)  # the diagnosis has begun to run the tests
    worker = relieved()
    family = worker.family()
    worker.process.kill()  # only the worker: its beat, and the command in that, must follow it
    until(lambda: not any(map(is_alive, family)))
    (tmp_path / "hold").unlink()

    until((pushing / "held").exists)  # the fix's branch is being pushed
    relieved().kill()
    (pushing / "hold").unlink()

    assert made.wait(180)  # the forge has made the pull request, and has not said so
    relieved().kill()
    release.set()
    assert_repaired_once(site, name, shop)
    assert sum(r.method == "POST" and r.repository == name for r in site.hub.requests) == 1


def test_a_timer_ends_the_cooldown_and_the_breaker_then_holds_on_another_worker(site, broken):
    name = "octo/breaker"
    shop = broken(name, cooldown=0.1, repairs=2)
    site.apply()
    until(lambda: "fixed" in [each["outcome"] for each in new_records(site, name, shop)])
    (timer,) = until(lambda: site.histories(f"cooldown/{name}"))
    assert any(event.HasField("timer_fired_event_attributes") for event in timer.events)
    until(lambda: site.row(name).now == "idle")

    site.processes[-1].process.terminate()
    assert site.processes[-1].process.wait(60) == 0
    site.start("worker")
    shop.forge.pulls[0]["state"] = "closed"
    shop.forge.add_run(shop.commit({"cart.py": GOOD}), {"test": PASS})
    shop.forge.add_run(shop.commit({"cart.py": BAD}), {"test": shop.log})
    shop.git("push", "--quiet", "origin", "main")
    last = site.beat(name)
    assert (last["tripped"], last["level"], last["failures"]) == (True, "L1", 1)
    assert len(shop.forge.pulls) == 1
    shown = CliRunner().invoke(build_app(), ["fleet", "status", "--file", str(site.file), name])
    assert (shown.exit_code, "L1, tripped" in shown.stdout) == (3, True)
