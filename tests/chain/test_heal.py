"""Every way in which `heal` stops."""

import pytest
from msgspec.structs import replace

from redproof.chain import heal as chain
from redproof.chain.next_steps import Here, after_chain
from redproof.errors import BadInput
from redproof.memory.progress import list_progress, load_progress
from shop import BAD, GOOD, LOOP, TESTS
from support import redproof


def test_the_first_sight_stops_and_its_printed_commands_close_the_circle(shop):
    culprit = shop.commit({"cart.py": BAD, "docs/notes.md": "Notes\n"})
    before = shop.untouched()
    done = shop.redproof("heal", "--json", "--symptom", "shipping is charged", "--", LOOP)
    found = done.json
    assert (done.code, found["state"], found["branch"]) == (1, "done", None)
    assert (found["outcome"], found["stop_reason"]) == ("stopped-at-gate", "novel")
    assert (found["commit"], found["evidence"], found["cause_proven"]) == (
        culprit,
        "cart.py:2",
        True,
    )
    assert (found["reviewer_verdict"], found["verified"], found["attempts"]) == ("ABSENT", False, 0)
    assert shop.untouched() == before
    (record,) = shop.records
    assert (record.id, record.symptom) == (found["id"], "shipping is charged")
    report = (shop.root / record.report).read_text()
    for said in ("if subtotal > 5000:", "Proof", "Ruled out", "What else changes", *found["next"]):
        assert said in report
    assert "shipping is charged" in report

    approve, apply, learn = found["next"]
    assert "approve" in approve
    for line in (apply, learn):
        assert shop.paste(line).returncode == 0
    assert shop.git("show", "HEAD:cart.py") == GOOD.strip()
    learnt = shop.records[-1]
    assert (learnt.outcome, learnt.continues, learnt.fixed_by) == (
        "fixed",
        record.id,
        "person:Test",
    )
    assert (shop.branches, shop.command("breaker", "status", "--json").json["count"]) == ([], 0)


def test_green_and_bad_input_leave_nothing(shop):
    done = shop.command("heal", "--json", "--", "true")
    assert (done.code, done.json["outcome"]) == (0, None)
    with pytest.raises(BadInput):
        shop.heal("no-such-program-anywhere")
    assert (shop.records, list_progress(shop.memory)) == ([], [])
    assert shop.git("status", "--porcelain") == ""


def test_a_tripped_breaker_halts_before_anything_runs(shop):
    shop.remember_repairs(3)
    done = shop.command("heal", "--json", "--", f"touch {shop.outside}/ran; false")
    assert (done.code, done.json["outcome"]) == (3, "breaker-tripped")
    assert shop.records[-1].id == done.json["id"]
    assert "old-2" in done.json["gated_on"]
    assert not (shop.outside / "ran").exists()
    assert [shop.paste(line).returncode for line in done.json["next"]] == [3, 0]
    assert shop.heal_all("true") == []


def test_a_fenced_loop_is_recorded_and_not_run(shop):
    shop.configure(more='[fence]\ndatabases = ["orders_live"]')
    stopped = shop.heal(f"touch {shop.outside}/ran; echo orders_live; false").incident
    assert (stopped.stop_reason, stopped.loop_built) == ("denied", False)
    assert shop.records == [stopped]
    assert not (shop.outside / "ran").exists()


def test_without_a_red_loop_there_is_no_diagnosis_and_nothing_to_learn(shop):
    first = shop.heal_all("exit 1", expect="KeyError", budget_minutes=0.05)[0].incident
    assert (first.stop_reason, first.loop_built, first.cause_proven) == ("no-loop", False, False)
    assert "does not show 'KeyError'" in first.gated_on
    with pytest.raises(BadInput, match="no red loop"):
        shop.learn(first.id)


def test_two_failures_are_two_incidents_and_repairing_one_ignores_the_other(known):
    known.configure(cooldown=30)
    known.commit({"cart.py": BAD.replace("// 10", "// 20")})
    results = {result.diagnosis.tests[0][-4:]: result for result in known.heal_all()}
    assert (results["free"].state, results["ount"].incident.stop_reason) == ("cooldown", "novel")
    assert results["free"].incident.id != results["ount"].incident.id
    assert [result.state for result in known.resume()] == ["cooldown"]


def test_a_crash_is_recorded_as_a_stop(shop, monkeypatch):
    monkeypatch.setattr(chain, "diagnose_snapshot", lambda *_: 1 / 0)
    result = shop.heal("true")
    assert (result.incident.stop_reason, shop.records) == ("crash", [result.incident])
    assert "ZeroDivisionError" in result.report.read_text()
    assert shop.paste(result.next_steps[0][1]).returncode == 0


def test_an_uncommitted_cause_in_a_subfolder_can_be_learnt_after_it_is_gone(shop):
    shop.commit({"cart.py": None, "test_cart.py": None, "app/cart.py": GOOD})
    shop.write({"app/cart.py": BAD, "app/test_cart.py": TESTS})
    found = redproof("heal", "--json", "--", LOOP, cwd=shop.root / "app").json
    _, apply, learn = found["next"]
    assert shop.paste(apply, "app").returncode == 0
    shop.git("gc", "--quiet", "--prune=now")
    assert shop.paste(learn, "app").returncode == 0
    assert shop.records[-1].verified


def test_a_secret_in_the_command_is_kept_nowhere_and_one_in_the_patch_is_pointed_out(shop):
    given, beside = ("ghp_" + letters * 9 for letters in ("a1B2", "c3D4"))
    shop.commit({"cart.py": f"KEY = '{beside}'\n{GOOD}"})
    shop.commit({"cart.py": f"KEY = '{beside}'\n{BAD}"})
    first = shop.heal(f"KEY={given} {LOOP}")
    assert "git apply" not in str(first.next_steps)
    repaired = shop.approve()
    assert shop.git("show", f"{repaired.branch}:cart.py") == f"KEY = '{beside}'\n{GOOD}".strip()
    assert "that file will not apply" in repaired.report.read_text()
    stored = {path: path.read_bytes() for path in shop.root.rglob("*") if path.is_file()}
    assert [path for path, data in stored.items() if given.encode() in data] == []


def test_a_patch_that_comes_with_advice_is_not_offered_for_pasting(stopped):
    progress = load_progress(stopped.memory, stopped.records[0].id)
    advised = replace(progress.diagnosis, suggestion="Commit it inside the submodule.")
    steps = after_chain(replace(progress, diagnosis=advised), Here(stopped.root, stopped.root))
    assert "git apply" not in str(steps) and "redproof learn" in str(steps)
