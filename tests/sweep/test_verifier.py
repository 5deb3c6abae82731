"""The verifier, given reports that are wrong on purpose."""

import ast
import sys
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

from forge_support import MISSING, PASS, FakeGitHub, FakeJob
from redproof.git.command import Git
from redproof.report.sweep import report_text, state_text
from redproof.sweep import verifier
from redproof.sweep.beat import beat
from redproof.sweep.store import load_state
from sweep_support import NETWORK, SILENT, Swept, failing, sha

CLASSES = ("real", "unknown", "infrastructure", "flaky")


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """One entry of each class. The real one's test has been flaky, with another error."""
    with FakeGitHub() as hub:
        clone = Swept(tmp_path_factory.mktemp("verified") / "clone", hub)
        hub.rerun(hub.add_run(sha(1), {"test": failing(error="Timeout")}), {"test": PASS})
        hub.add_run(sha(2), {"test": failing(), "docs": FakeJob(log=MISSING), "deps": NETWORK})
        hub.rerun(hub.add_run(sha(2), {"e2e": failing("test_pay")}, workflow="E2E"), {"e2e": PASS})
        clone.sweep()
        return clone.sweep(), load_state(clone.memory).watches[0], clone.run_log[-1]


def graded(swept, entries, *, edit=str, state_of=None, **log):
    found, watch, line = swept
    claimed = replace(found, failures=tuple(entries))
    return verifier.grade(
        report=edit(report_text(claimed, watch)),
        state=state_text(state_of or claimed, watch),
        log_line=line | {"items_found": len(entries)} | log,
        evidence=msgspec.to_builtins(watch),
    )


def objections(grade):
    return " ".join([*grade.overall, *(each for found in grade.entries.values() for each in found)])


def test_the_right_report_passes(swept):
    assert tuple(entry.class_ for entry in swept[0].failures) == CLASSES
    assert objections(graded(swept, swept[0].failures)) == ""


@pytest.mark.parametrize(("right", "wrong"), [(a, b) for a in CLASSES for b in CLASSES if a != b])
def test_every_wrong_class_fails(swept, right, wrong):
    entry = replace(swept[0].failures[CLASSES.index(right)], class_=wrong)
    assert graded(swept, [entry]).entries[entry.id]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"fix": ""}, "Suggested fix"),
        ({"why": ""}, "Why it matters"),
        ({"diagnose": "pytest"}, "safe to paste"),
        ({"diagnose": "redproof diagnose -- pytest; id"}, "safe to paste"),
        ({"diagnose": 'redproof diagnose -- "$(id)"'}, "safe to paste"),
        ({"sightings": ("1/2/3",)}, "did not fail"),
        ({"class_": "harmless"}, "not a class"),
    ],
)
def test_a_wrong_entry_fails(swept, change, said):
    first, *rest = swept[0].failures
    grade = graded(swept, [replace(first, **change), *rest])
    assert said in " ".join(grade.entries[first.id])


def test_a_wrong_whole_fails(swept):
    entries = swept[0].failures
    merged = replace(entries[0], sightings=entries[0].sightings + entries[2].sightings)
    assert "ranked below" in objections(graded(swept, entries[::-1]))
    assert "no entry has it" in objections(graded(swept, entries[1:]))
    assert "listed twice" in objections(graded(swept, [entries[0], *entries]))
    assert "different errors" in objections(graded(swept, [merged, entries[1]]))
    assert "state file" in objections(
        graded(swept, entries, state_of=replace(swept[0], failures=()))
    )
    assert "counts 9" in objections(graded(swept, entries, items_found=9))
    assert "lacks outcome" in objections(graded(swept, entries, outcome=""))
    assert "the report has 0" in objections(graded(swept, entries, edit=lambda _: "All is well."))


LOST = {"build": NETWORK, "gate": SILENT, "test": failing()}
NEEDS = "jobs: {build: {}, gate: {needs: build}, test: {needs: build}}"


@pytest.mark.parametrize(
    ("fault", "stand_in", "said"),
    [
        ("history._as_seen_by", lambda job, turn, _: turn, "no entry has it"),
        ("history.leaders", lambda *_: [], "only because"),
        ("fallout._OWN_KINDS", (), "an error of its own"),
        ("history.Sighting.last_green", property(lambda s: s.before[-1]), "its last green"),
    ],
)
def test_it_grades_what_is_green_and_what_only_followed(
    clone, hub, monkeypatch, fault, stand_in, said
):
    monkeypatch.setattr(f"redproof.sweep.{fault}", stand_in)
    hub.add_run(sha(1), {"build": PASS, "gate": PASS, "test": FakeJob("skipped")})
    hub.add_run(clone.commit({".github/workflows/ci.yml": NEEDS}), LOST)
    hub.add_run(sha(3), {"test": FakeJob("success", steps={"Run the tests": "skipped"})})
    found = beat(Git(clone.root), environ=hub.env)
    assert found.stop == "unverified"
    assert said in repr((found.problems, [entry.objections for entry in found.failures]))


def test_a_faulty_maker_gets_its_entry_marked_unverified(clone, hub, monkeypatch):
    monkeypatch.setattr("redproof.sweep.entries.classify", lambda *_: ("flaky", "Trust me."))
    hub.add_run(sha(1), {"test": failing()})
    found = beat(Git(clone.root), environ=hub.env)
    assert (found.stop, found.failures[0].verified) == ("unverified", False)
    assert "flaky (new, unverified)" in clone.report and clone.run_log[0]["unverified"] == 1


def test_it_shares_no_code_with_the_maker():
    tree = ast.parse(Path(verifier.__file__).read_text("utf-8"))
    names = [node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    names += [a.name for node in ast.walk(tree) if isinstance(node, ast.Import) for a in node.names]
    assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names
