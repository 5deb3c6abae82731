"""`learn`, `approve` and `review`."""

import json
import shutil

import pytest
from msgspec.structs import replace

from redproof.errors import BadInput, Denied
from redproof.memory.progress import load_progress, save_progress
from redproof.model.incident import new_incident
from redproof.model.moment import utc_now
from shop import BAD, FAIL, GOOD, LOOP, OTHER_FIX, TESTS
from support import PYTHON

CALLER = "import cart\n\n\ndef price(subtotal):\n    return subtotal + cart.shipping(subtotal)\n"
SKIP = "    @unittest.skip('later')\n    def test_free"


def test_without_a_reviewer_a_fix_waits_for_a_person(stopped):
    stopped.configure(review=None, cooldown=30)
    stopped.commit({"cart.py": GOOD})
    waiting = stopped.learn()
    assert (waiting.state, len(stopped.records)) == ("awaiting-review", 1)
    with pytest.raises(BadInput, match="waiting for review"):
        stopped.approve()
    learnt = stopped.review(stopped.records[0].id, by="Ada", passed=True).incident
    assert (learnt.id, learnt.outcome) == (waiting.incident.id, "fixed")
    assert (learnt.reviewer_model, learnt.weaker_control) == ("person:Ada", True)
    assert [entry.action for entry in stopped.memory.journal()] == ["learn", "review"]
    for again in (stopped.learn, stopped.approve):
        with pytest.raises(BadInput, match="already fixed"):
            again(learnt.id)


def test_a_second_fix_takes_the_place_of_one_that_waits(stopped):
    stopped.configure(review=None)
    stopped.approve()
    stopped.configure()
    stopped.commit({"cart.py": GOOD})
    assert stopped.learn().incident.verified
    assert [record.stop_reason for record in stopped.records] == ["novel", "superseded", None]


@pytest.mark.parametrize(
    ("files", "reason", "said"),
    [
        ({"cart.py": BAD + "\n\nLIMIT = 3\n"}, "unverified", "still red"),
        ({}, "unverified", "changes nothing"),
        ({"cart.py": GOOD.replace("// 10", "// 20")}, "unverified", "breaks test_cart"),
        ({"test_cart.py": TESTS.replace("    def test_free", SKIP)}, "review", "skip"),
        ({"test_cart.py": TESTS.replace("5000), 0", "5000), 499")}, "review", "test_cart.py"),
        ({"cart.py": GOOD, ".claude/settings.json": "{}"}, "fence", "self-modification"),
    ],
)
def test_what_is_no_fix_is_not_learnt(stopped, files, reason, said):
    stopped.commit(files)
    refused = stopped.learn().incident
    assert (refused.stop_reason, refused.verified) == (reason, False)
    assert said in refused.gated_on


def test_a_failed_review_learns_nothing_and_can_be_followed_by_another_fix(stopped):
    stopped.configure(review=FAIL)
    stopped.commit({"cart.py": GOOD})
    refused = stopped.learn().incident
    assert (refused.reviewer_findings, refused.verified) == (("Not this way.",), False)
    stopped.configure()
    assert stopped.learn(refused.id).incident.continues == refused.id


def test_a_fix_that_is_green_with_and_without_itself_is_not_verified(shop):
    record = {"id": "by-hand", "outcome": "stopped-at-gate", "loop": LOOP, "loop_built": True}
    shop.redproof("memory", "add", "-", stdin=json.dumps(record | {"cause": "A guess."}))
    shop.commit({"cart.py": GOOD + "\n\nLIMIT = 3\n"})
    refused = shop.learn().incident
    assert (refused.verified, refused.stop_reason) == (False, "unverified")
    assert "green without the fix" in refused.gated_on


def test_a_fix_that_only_moves_a_failure_to_other_hash_seeds_is_not_verified(stopped, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    progress = load_progress(stopped.memory, stopped.records[0].id)
    pinned = replace(progress.diagnosis, loop=f"PYTHONHASHSEED=7 {progress.diagnosis.loop}")
    save_progress(stopped.memory, replace(progress, diagnosis=pinned))
    hashed = stopped.paste(f"PYTHONHASHSEED=7 {PYTHON} -c \"print(hash('x'))\"").stdout.strip()
    stopped.commit({"cart.py": BAD.replace("> 5000", f"> 5000 - (hash('x') == {hashed})")})
    assert "still red" in stopped.learn().incident.gated_on


def test_a_fix_is_found_among_other_commits_and_across_several(stopped):
    stopped.commit({"README.md": "An unrelated note.\n"})
    fix = stopped.commit({"cart.py": GOOD})
    stopped.commit({"cart.py": GOOD + "# Prices are in cents.\n"})
    other = shutil.copytree(stopped.root, stopped.outside / "other")
    assert "unrelated" not in stopped.learn(fix=fix).progress.fix.patch
    assert type(stopped)(other).learn().incident.verified


def test_a_clone_that_holds_only_the_committed_record_can_learn(stopped):
    shutil.rmtree(stopped.memory.private)
    stopped.commit({"cart.py": GOOD})
    learnt = stopped.learn().incident
    assert (learnt.verified, learnt.cause_key) == (True, stopped.records[0].cause_key)


def test_approval_waives_the_radius_only_when_asked_and_only_as_shown(shop):
    shop.commit({"checkout.py": CALLER})
    shop.commit({"cart.py": BAD})
    first = shop.heal()
    assert first.incident.blast_radius == "high"
    assert shop.approve().incident.stop_reason == "high-radius"
    shop.commit({"cart.py": "raise SystemExit\n"})  # the repair is of the state that failed
    assert shop.paste(first.next_steps[0][1]).returncode == 0
    record = shop.records[-1]
    assert (record.outcome, record.continues) == ("fixed", first.incident.id)
    assert (record.classification, record.blast_radius) == ("novel", "high")


def test_approval_never_waives_the_fence_or_the_breaker(stopped):
    stopped.configure(more='[fence]\nself_modification = ["cart.py"]')
    assert stopped.approve(accept_radius=True).incident.stop_reason == "fence"
    stopped.configure()
    stopped.remember_repairs(3)
    done = stopped.command("approve", stopped.records[0].id, "--by", "Ada", "--accept-radius")
    assert (done.code, stopped.branches) == (3, [])


def test_approval_never_waives_an_unproven_cause(shop):
    shop.heal("exit 1", budget_minutes=0.03)
    assert shop.approve(accept_radius=True).incident.stop_reason == "unproven"


def test_only_people_decide_and_only_about_what_exists(stopped, monkeypatch):
    name = stopped.records[0].id
    for args, said in [
        (("learn", "INC-none", "--fix", "HEAD", "--by", "Ada"), "no incident"),
        (("learn", name, "--fix", "HEAD^", "--by", "Ada"), "before the failure"),
        (("review", name, "--by", "Ada"), "one verdict"),
        (("review", name, "--pass", "--by", "Ada"), "no fix waiting"),
        (("approve", name, "--by", " "), "--by is empty"),
    ]:
        with pytest.raises(BadInput, match=said):
            stopped.command(*args)
    monkeypatch.setenv("REDPROOF_CHAIN", "1")
    for decide in (stopped.learn, stopped.approve, lambda: stopped.review(passed=True)):
        with pytest.raises(Denied):
            decide()
    assert (len(stopped.records), stopped.memory.journal()) == (1, [])


def test_a_withdrawn_diagnosis_can_be_neither_taught_nor_approved(stopped):
    correction = new_incident(utc_now(), corrects=stopped.records[0].id)
    stopped.memory.append(correction)
    stopped.commit({"cart.py": GOOD})
    for decide in (stopped.learn, stopped.approve):
        with pytest.raises(BadInput, match=f"withdrawn by {correction.id}"):
            decide()


def test_a_command_that_needed_its_secret_says_how_to_pass_it(stopped):
    progress = load_progress(stopped.memory, stopped.records[0].id)
    line = f"KEY=ghp_{'a1B2' * 9}; test ${{#KEY}} = 40 || exit 0; {LOOP}"
    found = replace(progress.diagnosis, loop=line, command=line)
    save_progress(stopped.memory, replace(progress, diagnosis=found))
    assert "pass it in a variable" in stopped.approve().incident.gated_on


def test_a_fix_in_a_persons_own_words_is_made_again_when_it_is_undone(stopped):
    stopped.commit({"cart.py": OTHER_FIX, "CHANGES.md": "Free shipping is back.\n"}, "Fix")
    learnt = stopped.learn().incident
    stopped.commit({"cart.py": BAD}, "Merge an old branch")
    again = stopped.heal()
    assert again.incident.cause_key == learnt.fix_key != learnt.cause_key
    assert (again.incident.classification, again.incident.outcome) == ("known", "fixed")
    assert stopped.git("show", f"{again.branch}:cart.py") == OTHER_FIX.strip()
