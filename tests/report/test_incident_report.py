from io import StringIO

from msgspec.structs import replace
from rich.console import Console

from redproof.memory.progress import Progress
from redproof.model.diagnosis import Diagnosis, Evidence, ToggleStep
from redproof.model.gate import Decision
from redproof.model.incident import Incident
from redproof.report.diagnosis import findings_parts
from redproof.report.incident import incident_parts
from redproof.report.terminal import show

PROVEN = Diagnosis(status="proven", loop_built=True, loop="t", command="t", cause="A cause.")
STOPPED = Incident(id="INC-1", ts="", outcome="stopped-at-gate", stop_reason="novel")


def said(reach, *, whole):
    decision = Decision(
        decision="stop",
        classification="novel",
        blast_radius="high",
        what_changes=reach,
        what_could_trigger="Nothing.",
        reason="It is new.",
    )
    return str(list(incident_parts(STOPPED, PROVEN, decision, [], whole=whole)))


def test_the_list_of_callers_is_kept_for_the_whole_report():
    assert "shop.py:1" not in said("shop.py:1", whole=False)
    assert "shop.py:1" in said("shop.py:1", whole=True)


def on_screen(parts):
    console = Console(file=StringIO())
    show(parts, console)
    return console.file.getvalue()


def test_a_brief_report_of_a_large_diagnosis_counts_what_it_leaves_out():
    hunks = "".join(f"@@ -{n},2 +{n},2 @@\n same\n--- old {n}\n+new {n}\n" for n in range(50))
    many = tuple(f"item {n}" for n in range(50))
    legs = [("with it", "green", 9, 0), ("without it", "red", 4, 1), ("with it", "green", 9, 0)]
    large = replace(
        PROVEN,
        evidence=tuple(Evidence("a.py", n, n, "x") for n in range(1, 51)),
        toggle=tuple(ToggleStep(*leg, 1.0) for leg in legs),
        patch=f"diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n{hunks}",
        patch_breaks=many,
        rejected=many,
        notes=many,
    )
    brief, whole = (on_screen(findings_parts(large, whole=each)) for each in (False, True))
    assert len(brief.splitlines()) <= 24
    assert "a.py:1, a.py:2, a.py:3 and 47 more" in brief
    assert "with it: green in 18 runs; without it: red in 1 of 4 runs" in brief
    assert "    a.py\n    --- old 0\n    +new 0\n    …\n" in brief
    assert "… and 143 more lines" in brief
    assert "It breaks item 0, item 1, item 2 and 47 more." in brief
    assert (whole.count("item 49"), "+new 49" in whole) == (3, True)


def test_a_brief_report_keeps_a_warning_and_drops_what_was_borrowed():
    noted = replace(PROVEN, notes=("borrowed, as a copy: vendor", "It also takes `CI` to fail."))
    brief, whole = (on_screen(findings_parts(noted, whole=each)) for each in (False, True))
    assert ("It also takes" in brief, "vendor" in brief, "vendor" in whole) == (True, False, True)


def test_a_fix_that_was_refused_says_so_in_its_title():
    progress = Progress(incident=STOPPED, state="done", author="Ada")
    title, *_ = incident_parts(STOPPED, PROVEN, None, [], whole=False, progress=progress)
    assert title.text == "Fix not learnt: INC-1"
