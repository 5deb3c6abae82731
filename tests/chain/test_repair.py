"""A known cause comes back: propose, review, verify, deliver and cool down."""

import json
from datetime import timedelta

import pytest

from redproof.chain import cooldown
from redproof.chain.breaker import breaker_status
from redproof.chain.heal import heal
from redproof.git.command import Git
from redproof.model.moment import utc_now
from redproof.model.request import Request, Unwatched
from shop import BAD, FAIL, GOOD, LOOP, OTHER_FIX, PASS, TESTS


def test_a_known_cause_is_repaired_on_a_side_branch_once(known):
    moved = "import math\n\n\ndef unused():\n    return math.pi\n\n\n"
    known.commit({"cart.py": moved + GOOD})
    head = known.commit({"cart.py": moved + BAD})
    before = known.untouched()
    done = known.command("heal", "--json", "--", LOOP)
    found = done.json
    assert (done.code, found["outcome"], found["verified"]) == (0, "fixed", True)
    assert (found["classification"], found["fixed_by"]) == ("known", "chain")
    assert found["approaches"][0].startswith("remembered:")
    assert "test_free" in found["immunisation"]
    assert known.branches == [found["branch"]] == [f"redproof/{found['id']}"]
    assert known.git("rev-parse", f"{found['branch']}^") == head
    assert known.git("diff", "--name-only", head, found["branch"]) == "cart.py"
    assert known.untouched() == before
    message = known.git("log", "-1", "--format=%B", found["branch"])
    assert message.startswith(f"Restore shipping in cart.py, broken by {head[:7]}\n\nReplace `if ")
    assert f'Fixes: {head[:12]} ("' in message
    kept = known.root / ".harness/incidents" / found["id"]
    assert "FAILED" in (kept / "loop-red.log").read_text()
    assert "OK" in (kept / "loop-green.log").read_text()

    again = known.heal_again()
    assert (again.repeated, again.incident.id, len(known.branches)) == (True, found["id"], 1)
    assert (len(known.records), breaker_status(known.memory).count) == (3, 1)
    assert known.paste(found["next"][0]).returncode == 0
    assert (known.root / "cart.py").read_text() == moved + GOOD


def test_a_branch_holds_only_the_untracked_files_that_the_failure_needs(known):
    known.commit({"cart.py": BAD})
    needs = "import helper\n" + TESTS
    known.write({"test_cart.py": needs, "helper.py": "", "draft.txt": "half\n", ".env": "A=b\n"})
    before = known.untouched()
    result = known.heal_again()
    assert known.untouched() == before
    changed = [known.git("diff", "--name-only", f"{result.branch}~{n}^!") for n in (0, 1)]
    assert changed == ["cart.py", "helper.py\ntest_cart.py"]
    assert known.paste(result.next_steps[0][1]).returncode == 0
    assert (known.root / "cart.py").read_text() == GOOD


def test_stray_files_leave_the_fix_a_plain_merge_and_conflict_markers_stop_it(known):
    head = known.commit({"cart.py": BAD, "notes.txt": "mine\n"})
    known.write({"notes.txt": "<<<<<<< HEAD\nmine\n=======\ntheirs\n>>>>>>> topic\n"})
    refused = known.heal_again().incident
    assert (refused.stop_reason, known.branches) == ("undeliverable", [])
    assert "notes.txt holds conflict markers" in refused.gated_on
    known.git("mv", "notes.txt", "notes.orig")
    known.git("reset", "--quiet")
    known.git("checkout", "notes.txt")
    result = known.heal_again()
    assert known.git("rev-parse", f"{result.branch}^") == head
    assert result.next_steps[0][1].startswith("git merge")


def test_a_suite_that_cannot_start_verifies_nothing(stopped):
    stopped.configure(verify='suite = "./no-such-script"')
    refused = stopped.approve().incident
    assert (refused.stop_reason, stopped.branches) == ("unverified", [])
    assert "did not run to its end" in refused.gated_on


def test_a_fix_that_is_squashed_in_and_undone_fails_the_run_that_ends_its_cooldown(stopped):
    stopped.configure(cooldown=1e-6)
    cooling = stopped.approve()
    stopped.git("merge", "--squash", cooling.branch)
    stopped.commit(message="Take the fix")
    head = stopped.commit({"cart.py": BAD})
    found = stopped.command("status", "--json").json
    assert found["ended"] == [{"id": cooling.incident.id, "outcome": "stopped-at-gate"}]
    assert f"red again on {head[:10]}" in stopped.records[-1].gated_on


def test_any_heal_ends_a_cooldown_in_the_worktree_where_it_began(stopped):
    stopped.configure(cooldown=1e-6)
    cooling = stopped.approve().incident
    other = stopped.outside / "other"
    stopped.git("worktree", "add", "--detach", str(other))
    assert heal(Git(other), other, Request(command="true"), "", Unwatched()) == []
    assert (stopped.records[-1].id, stopped.records[-1].outcome) == (cooling.id, "fixed")
    assert not (other / ".harness").exists()


def test_a_cooldown_is_a_deadline_that_resume_ends(stopped, monkeypatch):
    stopped.configure(cooldown=30)
    done = stopped.command("approve", stopped.records[0].id, "--by", "Ada", "--json")
    assert (done.code, done.json["state"], done.json["outcome"]) == (0, "cooldown", None)
    assert (done.json["verified"], breaker_status(stopped.memory).count) == (False, 1)
    (line,) = stopped.command("resume", "--json").json_lines
    assert (line["state"], len(stopped.records)) == ("cooldown", 1)

    def deadline_passes():
        monkeypatch.setattr(cooldown, "utc_now", lambda: utc_now() + timedelta(minutes=31))
        during.extend(stopped.resume())

    during = []
    assert stopped.heal_again(meanwhile=deadline_passes).repeated
    assert [result.state for result in during] == ["cooldown"]  # that failure might be a new one
    (ended,) = stopped.resume()
    assert (ended.incident.outcome, ended.incident.verified) == ("fixed", True)
    assert (stopped.records[1:], stopped.resume()) == ([ended.incident], [])
    assert "OK" in ended.report.with_name("loop-cooldown.log").read_text()
    assert breaker_status(stopped.memory).count == 1


def test_the_same_symptom_from_another_cause_stops_and_voids_a_cooldown(known):
    known.configure(cooldown=30)
    known.commit({"cart.py": BAD})
    cooling = known.heal_again()
    known.git("merge", cooling.branch)
    known.commit({"cart.py": GOOD.replace("5000", "5500")})
    new = known.heal().incident
    assert (new.symptom, new.stop_reason) == (cooling.incident.symptom, "novel")
    voided = known.memory.find(cooling.incident.id)
    assert (voided.stop_reason, voided.verified) == ("new-failure", False)
    assert (breaker_status(known.memory).count, known.resume()) == (1, [])


def test_the_reviewer_hears_only_of_the_symptom_loop_diff_and_test(stopped):
    stopped.configure(review=f"(cat; echo) >> {stopped.outside}/asked; {PASS}")
    result = stopped.approve()
    asked = (stopped.outside / "asked").read_text()
    requests = [json.loads(line) for line in asked.splitlines()]
    assert [request["axis"] for request in requests] == ["standards", "spec"]
    assert set(requests[0]) == {"version", "axis", "question", "symptom", "loop", "diff", "test"}
    assert "+    if subtotal >= 5000:" in requests[0]["diff"]
    assert "cart.shipping(5000)" in requests[0]["test"]
    diagnosis = result.diagnosis
    for reasoning in ("became", "THEORY", "Undoing", diagnosis.commit[:10], *diagnosis.rejected):
        assert reasoning not in asked


def test_one_failed_axis_spends_the_attempt_and_the_same_diff_is_not_tried_again(known):
    known.configure(review=f'if grep -q \'"axis": "spec"\'; then {FAIL}; else {PASS}; fi')
    known.commit({"cart.py": BAD})
    result = known.heal_again()
    record = result.incident
    assert (record.outcome, record.attempts, record.reviewer_verdict) == ("gave-up", 1, "FAIL")
    assert (known.branches, breaker_status(known.memory).count) == ([], 0)
    assert "that of the remembered attempt" in result.report.read_text()
    assert "Ruled out" in result.report.read_text()


def test_a_persons_verdict_holds_for_the_diff_that_they_read_alone(stopped):
    stopped.commit({"cart.py": OTHER_FIX})
    stopped.learn()
    stopped.commit({"cart.py": GOOD})
    stopped.commit({"cart.py": BAD})
    stopped.configure(review=None)
    first = stopped.heal_again()
    assert first.state == "awaiting-review"
    assert "not subtotal < 5000" in first.progress.fix.patch
    assert stopped.paste(first.next_steps[1][1]).returncode == 1
    (second,) = stopped.resume()
    assert (second.state, second.progress.fix.kind) == ("awaiting-review", "undo")
    assert stopped.branches == []
    assert stopped.paste(second.next_steps[0][1]).returncode == 0
    record = stopped.records[-1]
    assert (record.id, record.outcome, record.attempts) == (first.incident.id, "fixed", 2)


def test_a_reviewer_that_hangs_leaves_the_fix_waiting(stopped):
    stopped.configure(review=f"{PASS}; sleep 60", more="timeout_seconds = 0.3")
    done = stopped.command("approve", stopped.records[0].id, "--by", "Ada", "--json")
    assert (done.code, done.json["state"]) == (1, "awaiting-review")
    assert (done.json["reviewer_verdict"], stopped.branches) == ("ABSENT", [])
    assert len(stopped.records) == 1


def test_uncommitted_settings_cannot_replace_a_committed_reviewer(stopped):
    stopped.write({"redproof.toml": f"[review]\ncommand = {json.dumps(FAIL)}\n"})
    stopped.git("add", "--force", "redproof.toml")
    stopped.commit()
    stopped.configure(review=PASS)
    assert stopped.approve().incident.outcome == "gave-up"


@pytest.mark.parametrize(
    ("path", "mode", "content"),
    [
        ("redproof.toml", "100644", "[fence]"),
        (".claude/hooks/link", "120000", "../../cart.py"),
        (".harness/incidents/planted/fix.patch", "100644", "x"),
    ],
)
def test_a_remembered_fix_that_was_tampered_with_meets_the_fence(known, path, mode, content):
    with (known.root / known.records[-1].diff).open("a") as patch:
        patch.write(f"diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n")
        patch.write(f"+++ b/{path}\n@@ -0,0 +1 @@\n+{content}\n")
    known.commit({"cart.py": BAD})
    stopped = known.heal_again().incident
    assert (stopped.stop_reason, known.branches) == ("fence", [])
    assert path in stopped.gated_on


def test_a_child_of_the_chain_repairs_nothing(known, monkeypatch):
    known.commit({"cart.py": BAD})
    monkeypatch.setenv("REDPROOF_CHAIN", "1")
    assert (known.heal_again().incident.stop_reason, known.branches) == ("denied", [])


def test_the_gate_judges_the_files_that_failed_though_the_user_works_on(known):
    known.commit({"cart.py": BAD})
    result = known.heal_again(meanwhile=lambda: known.write({"cart.py": "half = (\n"}))
    assert known.git("show", f"{result.branch}:cart.py") == GOOD.strip()


def test_healing_again_asks_again_about_the_fix_that_waits_and_queues_no_twin(known):
    known.configure(review="exit 1")
    known.commit({"cart.py": BAD})
    first, second = known.heal_again(), known.heal_again()
    assert (second.incident.id, second.repeated) == (first.incident.id, True)
    known.configure()
    assert known.heal_again().incident.id == first.incident.id
    assert ([record.outcome for record in known.records[2:]], known.resume()) == (["fixed"], [])


def test_an_old_branch_is_no_answer_to_the_same_uncommitted_mistake_made_later(known):
    known.write({"cart.py": BAD})
    first = known.heal_again(committed=False)
    head = known.commit({"cart.py": GOOD})
    known.write({"cart.py": BAD})
    later = known.heal_again(committed=False)
    assert (later.repeated, known.git("rev-parse", f"{later.branch}~2")) == (False, head)
    assert later.branch != first.branch


def test_a_remembered_fix_never_writes_the_mask_in_place_of_a_secret(known):
    saved = known.root / known.records[-1].diff
    saved.write_text(saved.read_text().replace(">= 5000:", ">= 5000:  # key=[redacted]"))
    known.commit({"cart.py": BAD})
    result = known.heal_again()
    assert known.git("show", f"{result.branch}:cart.py") == GOOD.strip()
    assert "would write the mask" in result.report.read_text()
