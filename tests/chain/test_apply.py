"""What `diagnose` leads to: its patch applied, or a `heal` that does not search again."""

import pytest

from redproof import api
from redproof.chain.apply import apply_proven
from redproof.chain.next_steps import after_diagnosis
from redproof.git.command import Git
from redproof.model.diagnosis import Diagnosis
from redproof.model.request import Request
from shop import GOOD


def proven(patch, **fields):
    return Diagnosis(status="proven", loop_built=True, loop="", command="", patch=patch, **fields)


def change(path, old, new):
    return (
        f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-{old}\n+{new}\n"
    )


def test_what_is_proven_is_checked_in_four_runs_and_only_while_it_holds(shop):
    runs, wanted = shop.outside / "runs", shop.outside / "wanted"
    wanted.write_text("20\n")
    line = f"echo >> {runs}; grep -qxf {wanted} rate.txt"
    shop.commit({"rate.txt": "20\n"})
    culprit = shop.commit({"rate.txt": "21\n"})
    assert shop.command("diagnose", "--", line).code == 0
    runs.unlink()
    assert (shop.heal(line).incident.commit, runs.read_text()) == (culprit, "\n" * 4)
    runs.unlink()
    done = shop.command("diagnose", "--apply", "--json", "--", line)
    assert (done.code, done.json["applied"], runs.read_text()) == (0, ["rate.txt"], "\n" * 4)
    assert shop.git("diff", "--name-only") == "rate.txt"
    shop.git("checkout", "rate.txt")
    wanted.write_text("19\n")  # which no fingerprint of the state covers
    assert not shop.heal(line).incident.cause_proven


def test_the_advice_keeps_the_options_that_the_diagnosis_needed():
    request = Request(command="make test", good="v1", budget_minutes=40, jobs=2)
    options = "--good v1 --budget 40 --jobs 2 -- 'make test'"
    lines = [line for _, line in after_diagnosis(proven("a patch"), request)]
    assert lines == [f"redproof diagnose --apply {options}", f"redproof heal {options}"]


@pytest.mark.parametrize("uncommitted", [False, True])
def test_an_applied_patch_can_be_committed_and_taken_back_from_any_folder(shop, uncommitted):
    shop.commit({"a.txt": "bad\n", "app/b.txt": "bad\n"})
    other = proven(change("app/b.txt", "bad", "good"))
    found = proven(change("a.txt", "bad", "good"), others=(other,), uncommitted=uncommitted)
    applied = apply_proven(Git(shop.root), shop.root / "app", found)
    assert (applied.files, (shop.root / "a.txt").read_text()) == (("a.txt", "app/b.txt"), "good\n")
    assert {shop.paste(line, "app").returncode for _, line in applied.next_steps} == {0}
    assert (shop.root / "a.txt").read_text() == "bad\n"
    assert shop.git("show", "HEAD:a.txt") == ("bad" if uncommitted else "good")


@pytest.mark.parametrize(
    ("patch", "said"),
    [
        (None, "no proven cause has a patch"),
        (change("a.txt", "bad", "good") + change("b.txt", "older", "good"), "does not apply"),
        (change(".claude/settings.json", "bad", "good"), "self-modification"),
    ],
)
def test_nothing_is_applied_in_part_or_across_the_fence(shop, patch, said):
    shop.commit(dict.fromkeys(("a.txt", "b.txt", ".claude/settings.json"), "bad\n"))
    assert said in apply_proven(Git(shop.root), shop.root, proven(patch)).problem
    assert shop.git("status", "--porcelain") == ""


def test_the_api_lists_a_stop_and_applies_its_patch_once(stopped):
    (task,) = api.waiting(cwd=stopped.root)
    first, again = (api.apply(task.item.chain.diagnosis, cwd=stopped.root) for _ in range(2))
    assert (task.title, first.files, again.files) == ("Decide on a fix", ("cart.py",), ())
    assert (stopped.root / "cart.py").read_text() == GOOD
