from redproof.memory.progress import Progress
from redproof.model.diagnosis import Diagnosis
from redproof.model.gate import Decision
from redproof.model.incident import Incident
from redproof.report.incident import incident_parts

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


def test_a_long_list_of_callers_is_kept_for_the_whole_report():
    few, many = "shop.py:1", ", ".join(f"shop.py:{n}" for n in range(100))
    assert few in said(few, whole=False)
    assert many not in said(many, whole=False)
    assert many in said(many, whole=True)


def test_a_fix_that_was_refused_says_so_in_its_title():
    progress = Progress(incident=STOPPED, state="done", author="Ada")
    title, *_ = incident_parts(STOPPED, PROVEN, None, [], whole=False, progress=progress)
    assert title.text == "Fix not learnt: INC-1"
