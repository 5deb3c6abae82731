import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redproof.chain.breaker import breaker_status
from redproof.errors import BadInput, Denied
from redproof.memory import jsonl
from redproof.memory.files import Busy
from redproof.memory.progress import (
    Progress,
    has_died,
    hold,
    list_progress,
    load_progress,
    save_progress,
)
from redproof.memory.search import similar
from redproof.memory.store import INCIDENTS, JOURNAL
from redproof.model.diagnosis import Diagnosis
from redproof.model.incident import (
    Incident,
    as_record,
    could_make_known,
    new_incident,
    read_incident,
    withdrawn_ids,
)
from redproof.model.moment import parse_time, utc_now

SAMPLES = Path(__file__).parent / "samples"
TOKEN = "ghp_" + "a1B2" * 9
OPEN = (
    "import os, pathlib, sys, time; from redproof.git import Git;"
    "from redproof.memory.store import Memory, utc_now;"
    "from redproof.model.incident import new_incident;"
    "memory = Memory.open(Git(pathlib.Path.cwd()))\n"
)


def incident(**fields):
    return new_incident(utc_now(), **fields)


def child(memory, script, *args):
    command = [sys.executable, "-c", OPEN + script, *args]
    return subprocess.Popen(command, cwd=memory.root, stdout=subprocess.PIPE)


def symptoms(memory):
    return [found.symptom for found in memory.incidents()]


def test_a_record_comes_back_as_written_on_one_line(memory):
    written = incident(symptom="a\nb\u2028c \udcff é", rejected=("x",), extra={"ticket": 7})
    memory.append(written)
    assert list(memory.incidents()) == [written]
    (line,) = (memory.root / INCIDENTS).read_text("utf-8").splitlines()
    record = json.loads(line)
    unreached = [record[k] for k in ("classification", "blast_radius", "reviewer_verdict")]
    assert (unreached, record["verified"], record["ticket"]) == (
        ["novel", "high", "ABSENT"],
        False,
        7,
    )


@pytest.mark.parametrize(
    "fields",
    [{"outcome": "fixed"}, {"outcome": "done"}, {"verified": "true"}, {"attempts": -1}],
)
def test_a_bad_record_is_refused_with_its_whole_batch(memory, fields):
    with pytest.raises(BadInput):
        memory.append(incident(), incident(**fields))
    assert not (memory.root / ".harness").exists()


def test_an_id_is_used_once(memory):
    memory.append(first := incident())
    with pytest.raises(BadInput, match="already"):
        memory.append(first)


def test_secrets_are_not_stored(memory):
    memory.append(incident(symptom=TOKEN, extra={"notes": [TOKEN]}))
    memory.save_file("a", "report.md", TOKEN)
    memory.decide("approve", by="Test", reason=TOKEN)
    save_progress(memory, Progress(incident=incident(symptom=TOKEN)))
    stored = [path.read_bytes() for path in memory.root.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in data for data in stored)


def test_the_chains_children_cannot_decide_or_make_a_cause_known(memory, monkeypatch):
    monkeypatch.setenv("REDPROOF_CHAIN", "1")
    memory.append(incident(symptom="harmless"))
    with pytest.raises(Denied):
        memory.append(incident(verified=True, reviewer_verdict="PASS", cause_proven=None))
    with pytest.raises(Denied):
        memory.decide("approve", by="Test", reason="r")
    assert (symptoms(memory), memory.journal()) == (["harmless"], [])


def test_a_saved_file_keeps_its_bytes_and_stays_in_the_harness(memory):
    path = memory.save_file("../../x", "../fix.patch", "a\r\n\udce9\n")
    assert path.resolve().is_relative_to(memory.root / ".harness")
    assert path.read_bytes() == b"a\r\n\xe9\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\n\n \n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_file_kept_by_hand_opens_whole_and_takes_appends(memory, by_hand, encoding, newline):
    lines = ['{"symptom": "café", "outcome": "wontfix"}', '{"id": 7, "symptom": "b"}']
    by_hand(newline.join(lines).encode(encoding))
    memory.append(incident(symptom="né"))
    assert (symptoms(memory), memory.unreadable()) == (["café", "b", "né"], [])


def test_lines_that_shells_append_are_read(memory, by_hand):
    by_hand(b'{"symptom": "a"}{"symptom": "b"}\n\xef\xbb\xbf{"symptom": "c", "x": NaN}\n')
    by_hand('{"symptom": "d"}\r\n{"symptom": "é"}\r\n'.encode("utf-16-le"))
    memory.append(incident(symptom="f"))
    assert (symptoms(memory), memory.unreadable()) == (list("abcdéf"), [])


@pytest.mark.parametrize(
    "line",
    [b'{"id": "torn', b"[1]", b"<<<<<<< HEAD", b"\0" * 9, b'{"a":' * 99 + b"1" + b"}" * 99],
)
def test_an_unreadable_line_is_named_and_costs_no_other(memory, by_hand, line):
    by_hand({"symptom": "a"}, b"\n", line)
    memory.append(incident(symptom="b"))
    assert symptoms(memory) == ["a", "b"]
    assert [found.line for found in memory.unreadable()] == [3]


def test_lines_past_the_limits_are_unreadable_and_never_written(memory, by_hand):
    by_hand({"symptom": "x" * jsonl.MAX_LINE}, b"[" * 100_000 + b"\n", {"symptom": "a"})
    assert [found.line for found in memory.unreadable()] == [1, 2]
    with pytest.raises(BadInput, match="4 MiB"):
        memory.append(incident(symptom="x" * jsonl.MAX_LINE))
    assert symptoms(memory) == ["a"]


@pytest.mark.parametrize(
    "wrong",
    [{"verified": "true"}, {"verified": 1}, {"reviewer_verdict": ["PASS"]}, {"cause_proven": "no"}],
)
def test_no_wrong_type_makes_a_cause_known(wrong):
    good = {"verified": True, "reviewer_verdict": "PASS"}
    assert could_make_known(read_incident(good))
    assert not could_make_known(read_incident(good | wrong))
    assert as_record(read_incident(good | wrong)).items() >= wrong.items()


def test_what_is_missing_differs_from_false():
    assert read_incident({}).cause_proven is None
    assert read_incident({"cause_proven": False}).cause_proven is False


def test_a_correction_may_name_several():
    assert withdrawn_ids(read_incident({"corrects": ["a", 7]})) == ("a", "7")


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


@given(st.dictionaries(st.sampled_from(Incident.__struct_fields__), VALUES))
def test_any_object_is_read(record):
    found = read_incident(record)
    parse_time(found.ts)
    assert found.verified is (record.get("verified") is True)


def test_sixteen_writers_lose_nothing(memory):
    script = (
        "for n in range(10):\n"
        "    memory.append(new_incident(utc_now(), symptom=f'{sys.argv[1]}-{n}', loop='x' * 9000))"
    )
    writers = [child(memory, script, str(number)) for number in range(16)]
    assert [(writer.communicate(), writer.returncode)[1] for writer in writers] == [0] * 16
    assert sorted(symptoms(memory)) == sorted(f"{w}-{n}" for w in range(16) for n in range(10))
    assert memory.unreadable() == []


def test_an_append_waits_for_the_lock(memory):
    with memory.lock("incidents"):
        script = "print(flush=True); memory.append(new_incident(utc_now(), symptom='late'))"
        writer = child(memory, script)
        writer.stdout.readline()
        with suppress(subprocess.TimeoutExpired):
            writer.wait(1)
        assert symptoms(memory) == []
    writer.communicate()
    assert symptoms(memory) == ["late"]


# The kernel cuts the write short at the size limit, as it does on a full disk.
SHORT_WRITE = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
memory.append(new_incident(utc_now(), symptom='x' * 9000))
"""
KILL_AFTER_WRITING = """
def watch(frame, event, function):
    if event == 'c_return' and function.__qualname__ == 'FileIO.write':
        os.kill(os.getpid(), 9)
sys.setprofile(watch)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a file size limit")
def test_a_kill_in_mid_append_loses_no_other_record(memory):
    memory.append(incident(symptom="before"))
    writer = child(memory, KILL_AFTER_WRITING + SHORT_WRITE)
    writer.communicate()
    assert (writer.returncode, (memory.root / INCIDENTS).stat().st_size) == (-9, 4096)
    memory.append(incident(symptom="after"))
    assert symptoms(memory) == ["before", "after"]
    assert [found.line for found in memory.unreadable()] == [2]


@pytest.mark.skipif(os.name != "posix", reason="needs a file size limit")
def test_a_full_disk_leaves_no_torn_line(memory):
    memory.append(incident(symptom="before"))
    writer = child(memory, SHORT_WRITE)
    writer.communicate()
    assert (writer.returncode, symptoms(memory), memory.unreadable()) == (1, ["before"], [])


def test_similar_ranks_by_shared_words():
    causes = ["parse_date drops the zone", "the cache is stale", "parse_date is slow"]
    found = similar((incident(cause=cause) for cause in causes), "parse_date lost its zone", 5)
    assert [each.cause for each in found] == [causes[0], causes[2]]


def test_progress_comes_back_with_a_patch_that_still_applies(repo, memory):
    patch = '-password = "tulip"\r\n'
    diagnosis = Diagnosis(status="proven", loop_built=True, loop="t", command="t", patch=patch)
    saved = Progress(incident=incident(), state="cooldown", diagnosis=diagnosis, deadline=utc_now())
    save_progress(memory, saved)
    assert (load_progress(memory, saved.incident.id), list_progress(memory)) == (saved, [saved])
    assert (load_progress(memory, "other"), has_died(memory, saved)) == (None, False)
    assert repo.git("status", "--porcelain") == ""


def test_a_chain_is_held_until_its_process_dies(memory):
    save_progress(memory, running := Progress(incident=incident()))
    script = (
        "from redproof.memory.progress import hold\n"
        "with hold(memory, sys.argv[1]): print(flush=True); time.sleep(60)"
    )
    holder = child(memory, script, running.incident.id)
    try:
        holder.stdout.readline()
        assert not has_died(memory, running)
        with pytest.raises(Busy), hold(memory, running.incident.id):
            pass
    finally:
        holder.kill()
        holder.communicate()
    assert has_died(memory, running)


def test_files_of_format_1_open(repo, memory):
    stored = {path.name: path.read_bytes() for path in SAMPLES.iterdir()}
    repo.write({INCIDENTS: stored["incidents-1.jsonl"], JOURNAL: stored["journal-1.jsonl"]})
    memory.write_state("breaker.json", stored["breaker-1.json"])
    memory.write_state("chains/a.json", stored["progress-1.json"])
    ours, theirs = memory.incidents()
    assert (ours.outcome, ours.version, ours.extra, could_make_known(ours)) == (
        "fixed",
        1,
        {},
        True,
    )
    assert (theirs.id, theirs.version, theirs.extra) == ("night build #3", 0, {"ticket": 41})
    assert [entry.action for entry in memory.journal()] == ["reset"]
    status = breaker_status(memory, parse_time("2026-03-01T18:00:00Z"))
    assert (status.tripped, status.count, status.since) == (True, 3, "2026-03-01T16:00:00Z")
    (progress,) = list_progress(memory)
    assert (progress.state, progress.diagnosis.family) == ("cooldown", "code")


def test_state_of_a_later_format_is_refused(memory):
    for name, read in [("breaker", breaker_status), ("progress", list_progress)]:
        state = json.loads((SAMPLES / f"{name}-1.json").read_bytes()) | {"version": 99}
        memory.write_state(
            "breaker.json" if name == "breaker" else "chains/a.json", json.dumps(state).encode()
        )
        with pytest.raises(BadInput, match="later redproof"):
            read(memory)
