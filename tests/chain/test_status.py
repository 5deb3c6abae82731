"""One break is one incident, and `status` leads a person from it to its end."""

import os
import pty
import subprocess
import sys

import pytest

from redproof.chain.naming import incident_meant, short_id
from redproof.errors import BadInput, Denied
from redproof.git.command import Git
from redproof.model.incident import Incident
from redproof.model.moment import timestamp, utc_now
from shop import BAD, GOOD, LOOP

# Cures the failure, and leaves the proven patch's lines as they are.
SHADOWED = BAD + "\n\ndef shipping(subtotal):\n    return 499 * (subtotal < 5000)\n"


def at_a_terminal(shop, typed, *words):
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": subprocess.DEVNULL}
    command, env = [sys.executable, "-m", "redproof", *words], {**os.environ, "TERM": "dumb"}
    with subprocess.Popen(command, cwd=shop.root, env=env, **streams) as process:
        os.close(theirs)
        os.write(ours, typed.encode())
        said = b""
        try:
            while chunk := os.read(ours, 4096):
                said += chunk
        except OSError:  # how Linux says that the other end has closed
            pass
    os.close(ours)
    return process.returncode, said.decode()


def test_at_a_terminal_approve_and_a_merge_are_all_that_it_takes(stopped):
    stopped.configure(review=None, cooldown=30)
    code, said = at_a_terminal(stopped, "yes\n", "approve")
    shown, _, after = said.partition("pass your review?")
    assert code == 0
    assert "+    if subtotal >= 5000:" in shown and "green in 2 runs" in shown
    decisions = {(entry.action, entry.by) for entry in stopped.memory.journal()}
    assert decisions == {("approve", "Test"), ("review", "Test")}
    assert stopped.paste(after[after.index("git merge") :].splitlines()[0]).returncode == 0
    assert (stopped.root / "cart.py").read_text() == GOOD
    assert len(stopped.git("ls-files", "--others", "--exclude-standard").split()) == 5


def test_a_review_that_is_put_off_waits_and_a_script_must_give_its_name(stopped):
    stopped.configure(review=None)
    code, said = at_a_terminal(stopped, "\n", "approve")
    (task,) = stopped.command("status", "--json").json["waiting"]
    assert (code, task["kind"], stopped.branches) == (1, "review", [])
    assert f"redproof review {short_id(task['id'])} --pass\r" in said
    assert stopped.redproof("review", "--pass").code == 2
    stopped.command("dismiss", "--by", "Ada")
    assert stopped.records[-1].stop_reason == "dismissed"
    assert stopped.command("status").code == 0


def test_the_same_break_stays_one_incident_on_later_commits_and_once_dismissed(
    stopped, monkeypatch
):
    (first,) = stopped.records
    head = stopped.commit({"README.md": "Unrelated\n"})
    again = stopped.heal()
    assert (again.repeated, again.incident.id, again.progress.red.commit) == (True, first.id, head)
    assert (stopped.records, stopped.git("status", "--porcelain")) == ([first], "")
    status = stopped.command("status", "--json")
    assert (status.code, status.json["branch"]["title"]) == (1, "main is red")
    with monkeypatch.context() as child, pytest.raises(Denied):
        child.setenv("REDPROOF_CHAIN", "1")
        stopped.command("dismiss", "--by", "Ada")
    assert stopped.paste(status.json["waiting"][0]["next"][-1]).returncode == 0
    assert stopped.command("status", "--json").json["waiting"] == []
    again = stopped.heal_again(culprit=first.commit)
    assert (again.dismissed is not None, again.incident.classification) == (True, "novel")
    stopped.commit({"cart.py": GOOD})
    stopped.commit({"cart.py": BAD})
    assert stopped.heal_again().incident.continues is None
    assert len(stopped.records) == 2


def test_the_commit_that_cured_a_stop_is_found_by_runs_and_can_be_taught(stopped):
    stopped.commit({"README.md": "Before\n"})
    fix = stopped.commit({"cart.py": SHADOWED})
    stopped.commit({"README.md": "After\n"})
    learn, _ = stopped.command("heal", "--json", "--tries", "1", "--", LOOP).json["next"]
    (task,) = stopped.command("status", "--no-run", "--json").json["waiting"]
    assert (task["cured_by"], task["next"][0], f"--fix {fix[:12]}" in learn) == (fix, learn, True)
    assert stopped.command("learn", "--by", "Ada").code == 0
    assert stopped.memory.journal()[0].details == {"fix": fix}


def test_an_id_may_be_shortened_or_left_out_while_only_one_fits(shop):
    def keep(suffix):
        ts = timestamp(utc_now())
        shop.memory.append(Incident(id=f"INC-20260301T140500Z-{suffix}", ts=ts, cause=suffix))

    def meant(given):
        return incident_meant(Git(shop.root), given, ["stop"], "for approval")[-8:]

    with pytest.raises(BadInput, match="No incident waits"):
        meant(None)
    keep("abc11111")
    assert {meant(given) for given in (None, "ABC", "INC-2026", "20260301")} == {"abc11111"}
    keep("abc22222")
    assert meant("abc2") == "abc22222"
    for given, said in ((None, "Several"), ("abc", "several"), ("ab", "no incident")):
        with pytest.raises(BadInput, match=said):
            meant(given)
