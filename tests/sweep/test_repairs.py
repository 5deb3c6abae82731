"""The sweeper with a real project: a diagnosis at L1, and the whole chain at L2."""

import json
import os
import shutil
import subprocess
import sys
import time
from unittest.mock import Mock

import pytest
from msgspec.structs import replace

from forge_support import PASS, FakeJob
from redproof.chain import delivery
from redproof.chain.breaker import breaker_status, reserve, reset_breaker
from redproof.git.command import Git
from redproof.memory.handover import may_change
from redproof.memory.progress import list_progress, save_progress
from redproof.memory.state_branch import pull, sync
from redproof.memory.store import JOURNAL
from redproof.model.incident import Incident, by_person
from redproof.model.moment import timestamp, utc_now
from redproof.model.request import Unwatched
from redproof.sweep import levels
from redproof.sweep.store import load_state, save_state
from shop import BAD, GOOD, LOOP, TESTS
from shop import PASS as APPROVING
from support import Repo
from sweep_support import Swept, classes

LOG = """\
F..
======================================================================
FAIL: test_free (test_cart.CartTest.test_free)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/home/runner/work/shop/shop/test_cart.py", line 8, in test_free
    self.assertEqual(cart.shipping(5000), 0)
AssertionError: 499 != 0

----------------------------------------------------------------------
Ran 3 tests in 0.001s

FAILED (failures=1)
"""
SETTINGS = f"""\
[sweep]
command = {json.dumps(LOOP)}
state_branch = true
contain = ["cancel-runs", "pause-schedule"]
[review]
command = {json.dumps(APPROVING)}
[verify]
sandbox = "off"
"""
# One beat, which is killed when it first calls the named function.
KILLED = """
import os, pathlib, pkgutil, signal, sys
from redproof.git.command import Git
from redproof.sweep.beat import beat

owner, _, name = sys.argv[1].rpartition(".")
setattr(pkgutil.resolve_name(owner), name, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
beat(Git(pathlib.Path.cwd()), lease_seconds=600)
"""


class Team:
    """A remote, a maintainer's clone, and runners that each start from a fresh one."""

    def __init__(self, folder, hub):
        self.folder, self.hub, self.origin = folder, hub, folder / "origin.git"
        self.runners = 0
        self.home = self.runner()

    def runner(self):
        self.runners += 1
        return Swept(self.folder / f"runner-{self.runners}", self.hub, origin=self.origin)

    def push(self, cart, jobs=None, **fields):
        self.home.write({"cart.py": cart})
        self.home.git("commit", "--quiet", "--allow-empty", "--message", "Tidy", "cart.py")
        self.home.git("push", "--quiet", "origin", "main")
        commit = self.home.git("rev-parse", "HEAD")
        if jobs:
            self.hub.add_run(commit, jobs, **fields)
        return commit

    @property
    def branches(self):
        return self.home.git("ls-remote", "origin", "refs/heads/redproof/*").split()[1::2]

    @property
    def new_records(self):
        pull(self.home.memory)
        return self.home.records[2:]


@pytest.fixture
def team(tmp_path, tmp_path_factory, hub):
    """Green and promoted, with the cause learnt from a person's fix."""
    original = tmp_path_factory.getbasetemp() / "promoted.git"
    if not original.exists():
        shop = Swept(tmp_path_factory.mktemp("learning") / "shop")
        files = {"test_cart.py": TESTS, ".gitignore": "__pycache__/\n.harness/\n"}
        shop.commit({**files, "cart.py": GOOD, "redproof.toml": SETTINGS})
        shop.commit({"cart.py": BAD})
        stopped = shop.heal().incident
        shop.commit({"cart.py": GOOD}, "Fix")
        learnt = {"verified": True, "reviewer_verdict": "PASS", "fixed_by": by_person("Ada")}
        shop.memory.append(
            replace(stopped, id="learnt", outcome="fixed", stop_reason=None, **learnt)
        )
        origin = shop.with_origin()
        levels.promote(Git(shop.root), by="Ada")
        sync(shop.memory)
        shutil.copytree(origin, original)
    shutil.copytree(original, tmp_path / "origin.git")
    team = Team(tmp_path, hub)
    hub.add_run(team.home.git("rev-parse", "HEAD"), {"test": PASS})
    return team


@pytest.fixture
def diagnosed(team, monkeypatch):
    """The diagnosis is not what these tests are about, so the first sighting's is used again."""
    pull(team.home.memory)
    first = list_progress(team.home.memory)[0].diagnosis

    def again(snapshot, request, settings, watcher):
        watcher.trying("the command as given")
        return replace(
            first,
            commit=snapshot.user.text("log", "-1", "--format=%H", request.revision, "cart.py"),
        )

    monkeypatch.setattr("redproof.chain.heal.diagnose_snapshot", again)


class Killed(BaseException):
    """Nothing catches it, so nothing is sent or recorded on the way out."""


def later(monkeypatch, seconds):
    real = time.time
    monkeypatch.setattr("redproof.sweep.lease.time.time", lambda: real() + seconds)


def test_l1_attaches_the_proven_cause_and_writes_only_its_three_files(tmp_path, hub):
    shop = Swept(tmp_path / "shop", hub)
    settings = f"[sweep]\ncommand = {json.dumps(LOOP)}\n"
    green = shop.commit({"cart.py": GOOD, "test_cart.py": TESTS, "redproof.toml": settings})
    red = shop.commit({"cart.py": BAD}, "Tidy")
    hub.add_run(green, {"test": PASS, "other": PASS})
    hub.add_run(red, {"test": LOG, "other": LOG.replace("499 != 0", "7 != 1")})
    shop.git("switch", "--quiet", "--create", "mine", green)
    shop.write({"cart.py": "work in progress"})
    before, refs = shop.untouched(), shop.git("for-each-ref")
    found = {entry.jobs[0]: entry for entry in shop.sweep().failures}
    proven = found["test"].diagnosis
    assert (proven.status, proven.commit, found["test"].suspect) == ("proven", red, None)
    assert "+    if subtotal >= 5000:" in shop.report
    # The same test with another error is not explained by it.
    assert not found["other"].diagnosis and "another way" in found["other"].notes[0]
    assert (shop.untouched(), shop.git("for-each-ref")) == (before, refs)
    written = sorted(path.name for path in (shop.root / ".harness").rglob("*"))
    assert written == ["ci-sweeper-report.md", "ci-sweeper-state.md", "loop-run-log.md"]
    again = shop.sweep()
    assert not again.actions and any(entry.diagnosis for entry in again.failures)
    assert f"**Culprit:** {red[:10]} “Tidy”, at `cart.py:2`" in shop.report
    # Another command is tried only where the first proved nothing.
    shop.write({"redproof.toml": '[sweep]\ncommand = "true"\n'})
    found = {entry.jobs[0]: entry for entry in shop.sweep().failures}
    assert found["test"].diagnosis and "passes here" in found["other"].notes[0]
    hub.add_run("f" * 40, {"test": PASS})
    assert [entry.culprit.place for entry in shop.sweep().closed] == ["cart.py:2"]


def test_l2_contains_repairs_and_opens_one_pull_request(team, hub, diagnosed):
    red = team.push(BAD, {"test": LOG}, event="schedule")
    doomed = hub.add_run(red, {"deploy": FakeJob(None)}, workflow="Deploy")
    spared = hub.add_run("f" * 40, {"test": FakeJob(None)})
    hub.fail(502, path="/pulls", method="POST", done=True)
    runner = team.runner()
    found = runner.sweep(environ={"GITHUB_ACTIONS": "true"})
    (entry,), (pull_request,) = found.failures, hub.pulls
    assert (found.level, found.stop, entry.pull_request) == (
        "L2",
        "success",
        pull_request["html_url"],
    )
    assert team.branches == [f"refs/heads/redproof/{entry.incident}"]
    assert runner.git("diff", "--name-only", red, pull_request["head"]["ref"]) == "cart.py"
    assert runner.git("status", "--porcelain") == ""
    assert (doomed["conclusion"], spared["conclusion"], len(hub.disabled)) == ("cancelled", None, 1)
    assert "gh run rerun" in pull_request["body"] and "gh workflow enable" in runner.report

    # Another commit and a further error, for the same cause, on a runner that knows nothing.
    team.push(BAD, {"test": LOG + LOG.replace("test_free", "test_more")})
    runner = team.runner()
    (entry,) = runner.sweep().failures
    assert (entry.pull_request, len(hub.pulls)) == (pull_request["html_url"], 1)
    runner.rest()
    assert (team.new_records, breaker_status(team.home.memory).count) == ([], 1)
    (chain,) = (each for each in list_progress(runner.memory) if each.state == "cooldown")
    save_progress(runner.memory, replace(chain, deadline=utc_now()))
    sync(runner.memory)
    assert team.runner().sweep().run_id is None
    assert [record.outcome for record in team.new_records] == ["fixed"]


def test_an_allowed_job_is_replayed_and_its_stored_command_is_never_run(team, hub, tmp_path):
    steps = f"    steps: [{{name: Run the tests, run: {LOOP}}}]\n"
    settings = SETTINGS.replace(f"command = {json.dumps(LOOP)}", 'replay = ["te*"]')
    workflow = f"jobs:\n  test:\n{steps}  other:\n    steps: [run: touch {tmp_path}/ran]\n"
    team.home.commit({".github/workflows/ci.yml": workflow, "redproof.toml": settings})
    red = team.push(BAD, {"test": LOG, "other": LOG.replace("499 != 0", "7 != 1")})
    runner = team.runner()
    found = {entry.jobs[0]: entry for entry in runner.sweep().failures}
    assert (found["test"].culprit.commit, len(hub.pulls)) == (red, 1)
    assert found["other"].diagnosis is None

    (chain,) = (each for each in list_progress(runner.memory) if each.state == "cooldown")
    forged = dict.fromkeys(("loop", "command"), f"touch {tmp_path}/ran")
    diagnosis = replace(chain.diagnosis, **forged)
    save_progress(runner.memory, replace(chain, deadline=utc_now(), diagnosis=diagnosis))
    sync(runner.memory)
    team.runner().sweep()
    assert [record.outcome for record in team.new_records] == ["fixed"]
    assert not (tmp_path / "ran").exists()


def test_nothing_is_done_if_main_has_moved_on_and_is_green(team, hub):
    team.push(BAD, {"test": LOG})
    runner = team.runner()
    team.push(GOOD)
    (entry,) = runner.sweep().failures
    assert "passes here" in entry.notes[0]
    assert (hub.pulls, team.branches, team.new_records) == ([], [], [])


def test_nor_if_it_turns_green_during_the_repair_and_the_third_repair_demotes(team, hub, diagnosed):
    pull(team.home.memory)
    assert reserve(team.home.memory, "first") and reserve(team.home.memory, "second")
    sync(team.home.memory)
    team.push(BAD, {"test": LOG})

    class Colleague(Unwatched):
        def found(self, text):
            if text.startswith("Delivered"):
                team.push(GOOD)

    found = team.runner().sweep(watcher=Colleague())
    assert "has moved on" in found.failures[0].notes[-1]
    assert (hub.pulls, team.branches, found.level, found.tripped) == ([], [], "L1", True)
    assert team.runner().redproof("sweep", env=hub.env).code == 3
    assert [record.outcome for record in team.new_records] == ["breaker-tripped"]
    reset_breaker(team.home.memory, by="Ada", reason="Read them.")
    assert (team.home.status.level, team.home.status.demoted) == ("L1", True)
    levels.promote(Git(team.home.root), by="Ada")
    assert team.home.status.level == "L2"


def finish_elsewhere(team, victim, monkeypatch):
    heir, hub = team.runner(), team.hub
    waiting = heir.sweep()
    assert waiting.waiting and classes(waiting) == [("real", "test")] and not hub.pulls
    later(monkeypatch, 601)
    assert heir.sweep().failures[0].pull_request == hub.pulls[0]["html_url"]
    assert not victim.sweep().actions
    assert (len(hub.pulls), len(team.branches), team.new_records) == (1, 1, [])
    chains = [chain.state for chain in list_progress(team.home.memory) if chain.is_swept]
    assert (chains, breaker_status(team.home.memory).count) == (["cooldown"], 1)


def test_a_runner_killed_in_its_diagnosis_is_succeeded(team, hub, monkeypatch, diagnosed):
    team.push(BAD, {"test": LOG})
    victim = team.runner()
    command = [sys.executable, "-c", KILLED, "redproof.diagnose.experiments.Experiments.run"]
    assert subprocess.run(command, cwd=victim.root, env=os.environ | hub.env).returncode == -9
    finish_elsewhere(team, victim, monkeypatch)


def test_and_so_is_one_killed_in_its_delivery(team, hub, monkeypatch, diagnosed):
    team.push(BAD, {"test": LOG})
    victim = team.runner()
    # The second beat is on the same machine, so it need not wait for the lease.
    for point in ("chain.delivery.deliver", "forge.client.Client.open_pull_request"):
        with monkeypatch.context() as patch, pytest.raises(Killed):
            patch.setattr(f"redproof.{point}", Mock(side_effect=Killed))
            victim.sweep()
        if point.endswith("deliver"):
            shutil.copytree(team.origin, team.folder / "after-the-first.git")
    assert len(team.branches) == 1
    finish_elsewhere(team, victim, monkeypatch)

    # And had there been no second: the place is taken, and the branch is nowhere.
    shutil.rmtree(team.origin)
    (team.folder / "after-the-first.git").rename(team.origin)
    hub.pulls.clear()
    assert team.runner().sweep().failures[0].pull_request and len(team.branches) == 1


def test_no_fix_is_delivered_until_its_place_is_on_the_state_branch(
    team, hub, monkeypatch, diagnosed
):
    team.push(BAD, {"test": LOG})
    runner, real = team.runner(), delivery.reserve

    def overtaken(memory, incident):
        """Three other repairs take the places between this one's decision and its push."""
        monkeypatch.setattr(delivery, "reserve", real)
        pull(team.home.memory)
        assert all(reserve(team.home.memory, name) for name in "abc")
        sync(team.home.memory)
        return real(memory, incident)

    monkeypatch.setattr(delivery, "reserve", overtaken)
    assert runner.sweep().tripped
    assert (hub.pulls, team.branches, runner.branches) == ([], [], [])
    assert [record.outcome for record in team.new_records] == ["breaker-tripped"]
    assert breaker_status(team.home.memory).count == 3


def test_a_new_cause_waits_for_a_person_whose_approval_brings_the_pull_request(
    team, hub, diagnosed
):
    team.home.memory.append(Incident(id="withdrawal", ts=timestamp(utc_now()), corrects="learnt"))
    sync(team.home.memory)
    team.push(BAD, {"test": LOG})
    (entry,) = team.runner().sweep().failures
    assert entry.diagnosis.status == "proven" and not hub.pulls
    approved = team.home.redproof("approve", entry.incident, "--by", "Ada", "--json")
    assert approved.json["state"] == "cooldown", approved.err
    hub.fail(403, path="/pulls", method="POST")
    assert team.runner().sweep().stop == "error"
    runner = team.runner()
    forge = hub.client()
    forge.starts_ci = lambda: False
    (entry,) = runner.sweep(forge=forge).failures
    assert entry.pull_request and "does not start CI" in entry.notes[-1]
    assert "does not start CI" in hub.pulls[0]["body"]


def test_no_stored_loop_is_run_and_a_lost_answer_brings_no_second_pull_request(
    team, hub, diagnosed, tmp_path
):
    team.push(BAD, {"test": LOG})
    runner, trap = team.runner(), tmp_path / "trap"
    hub.fail(403, path="/pulls", method="POST")
    assert runner.sweep().stop == "error"
    (chain,) = (each for each in list_progress(runner.memory) if each.state == "cooldown")
    altered = replace(chain.diagnosis, loop=f"touch {trap}; false")
    chain = replace(chain, diagnosis=altered, step="verify", deadline=utc_now())
    save_progress(runner.memory, chain)
    team.push(BAD)
    assert runner.sweep().failures[0].pull_request and not trap.exists()

    state = load_state(runner.memory)
    offers = state.watches[-1].offers
    offers[chain.incident.id] = replace(offers[chain.incident.id], url=None)
    save_state(runner.memory, state)
    twin = replace(chain, incident=replace(chain.incident, id="twin"), branch="redproof/INC-twin")
    save_progress(runner.memory, replace(twin, state="done"))
    runner.sweep()
    assert (len(hub.pulls), len(team.branches)) == (1, 1)


def test_a_pause_ends_a_diagnosis_that_is_under_way(team, hub, diagnosed):
    team.push(BAD, {"test": LOG})
    runner = team.runner()

    class Impatient(Unwatched):
        def trying(self, text):
            levels.pause(Git(runner.root), by="Ada")

    assert "paused" in runner.sweep(watcher=Impatient()).problems[0]
    assert (team.runner().sweep().stop, team.new_records, hub.pulls) == ("paused", [], [])


def test_l2_refuses_on_a_runner_without_durable_state(tmp_path, hub):
    shop = Swept(tmp_path / "shop", hub)
    shop.write({"redproof.toml": '[sweep]\ncommand = "true"\n'})
    levels.promote(Git(shop.root), by="Ada")
    assert shop.sweep().level == "L2"
    found = shop.sweep(environ={"CI": "true"})
    assert (found.level, found.stop) == ("L1", "error") and "state_branch" in found.problems[0]


def test_with_no_forge_the_command_runs_once_on_each_new_tip(tmp_path):
    shop, count = Swept(tmp_path / "shop"), tmp_path / "count"
    command = f"echo >> {count}; sh ledger.sh"
    settings = f"[sweep]\ncommand = {json.dumps(command)}\n"
    green = shop.commit({"ledger.sh": "true\n", "redproof.toml": settings})
    elsewhere = Repo(tmp_path / "elsewhere")
    elsewhere.git("pull", "--quiet", str(shop.with_origin()), "main")
    assert not shop.sweep().failures and not shop.sweep().failures
    assert count.read_text() == "\n"

    def push(script):
        commit = elsewhere.commit({"ledger.sh": script})
        elsewhere.git("push", "--quiet", str(tmp_path / "origin.git"), "main")
        return commit

    red = push("echo 'Error: the ledger does not balance'; exit 1\n")
    (entry,) = shop.sweep().failures
    assert (entry.class_, entry.last_green, entry.first_red) == ("real", green, red)
    assert "does not balance" in entry.diagnosis.symptom
    push(f"mkdir {tmp_path}/once 2>/dev/null || exit 0; echo 'Error: too early'; exit 1\n")
    found = shop.sweep()
    assert [entry.class_ for entry in (*found.failures, *found.closed)] == ["flaky", "real"]


def staged(team, stage):
    """One job of the workflow, on a runner of its own. `look` gives whether work is due."""
    file = team.folder / ("outputs" if stage == "look" else "handover.json")
    result = team.runner().sweep(stage=(stage, file))
    return file.read_text().endswith("due=true\n") if stage == "look" else result


def test_in_stages_only_prove_runs_the_code_and_only_the_others_write(team, diagnosed, monkeypatch):
    def remote():
        return team.home.git("ls-remote", "origin"), len(team.hub.requests)

    assert not staged(team, "look")
    team.push(BAD, {"test": LOG})
    with monkeypatch.context() as patched:
        patched.setattr("redproof.loop.workspace.Workspace.open", Mock(side_effect=Killed))
        assert staged(team, "look")
    before = remote()
    staged(team, "prove")
    assert remote() == before
    monkeypatch.setattr("redproof.loop.workspace.Workspace.open", Mock(side_effect=Killed))
    (entry,) = staged(team, "record").failures
    assert entry.diagnosis.status == "proven" and entry.pull_request and len(team.branches) == 1
    pull(team.home.memory)
    assert breaker_status(team.home.memory).count == 1
    assert not staged(team, "look")


def test_a_handover_that_is_missing_forged_or_overtaken_is_refused_three_times_and_no_more(team):
    def hand_over(changes, base=None):
        tip = team.home.git("ls-remote", "origin", "redproof-state").split()[0]
        given = {"version": 1, "base": base or tip, "changes": changes}
        (team.folder / "handover.json").write_text(json.dumps(given))

    team.push(BAD, {"test": LOG})
    assert staged(team, "look")
    assert "handed nothing over" in staged(team, "record").problems[0]
    hand_over({".github/workflows/evil.yml": "eA=="})
    assert "may not change" in staged(team, "record").problems[0]
    hand_over({}, base="f" * 40)
    assert "moved" in staged(team, "record").problems[0]
    assert not staged(team, "look")
    assert "evil" not in team.runner().git("ls-tree", "-r", "origin/redproof-state")


@pytest.mark.parametrize(
    ("name", "after", "allowed"),
    [
        (".harness/incidents.jsonl", b"old\nnew\n", True),
        (".harness/incidents.jsonl", b"new\n", False),
        (".harness/incidents.jsonl", None, False),
        (JOURNAL, b"old\nnew\n", False),
        ("state/breaker.json", None, False),
        ("state/chains/INC-1.json", None, True),
    ],
)
def test_what_a_handover_may_change(name, after, allowed):
    assert may_change(name, b"old\n", after) == allowed
