import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest

from redproof.errors import BadInput, Denied
from redproof.git.command import Git
from redproof.memory import jsonl, store
from redproof.memory.files import Busy
from redproof.memory.progress import (
    Progress,
    has_died,
    hold,
    list_progress,
    load_progress,
    save_progress,
)
from redproof.memory.search import mentions, similar
from redproof.memory.store import INCIDENTS, JOURNAL, Memory
from redproof.model.diagnosis import Diagnosis
from redproof.model.incident import new_incident, read_incident
from redproof.model.moment import utc_now

TOKEN = "ghp_" + "a1B2" * 9
OPEN = (
    "import os, pathlib, sys, time; from redproof.git.command import Git;"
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


def test_an_id_is_used_once_within_a_batch_too(memory):
    with pytest.raises(BadInput, match="already"):
        memory.append(twice := incident(), twice)
    assert list(map(read_incident, memory.append(twice))) == [twice]


def test_the_first_append_sets_merges_to_union(memory):
    memory.append(incident())
    rules = (memory.root / ".harness/.gitattributes").read_text()
    assert rules == "incidents.jsonl merge=union\njournal.jsonl merge=union\n"


def test_a_record_is_found_by_its_id(memory):
    memory.append(incident(), wanted := incident(), incident())
    assert (memory.find(wanted.id), memory.find("other")) == (wanted, None)


def test_merges_are_set_to_union_once_and_the_users_rules_still_win(memory):
    (attributes := memory.root / ".harness/.gitattributes").parent.mkdir()
    attributes.write_text("notes.md merge=union\n")
    memory.append(incident())
    memory.append(incident())
    assert attributes.read_text().splitlines() == [
        f"{name} merge=union" for name in ("incidents.jsonl", "journal.jsonl", "notes.md")
    ]


def test_a_decision_is_journalled_twice_and_read_once(memory):
    made = memory.decide("approve", by=" Ada ", reason=" ok ", subjects=["a"], details={"k": "v"})
    assert (made.by, made.reason, made.subjects, made.details) == ("Ada", "ok", ("a",), {"k": "v"})
    assert (memory.journal(), memory.acknowledged()) == ([made], set())
    assert Memory(memory.root, memory.root / "a fresh clone").journal() == [made]
    (memory.root / JOURNAL).unlink()
    assert memory.journal() == [made]


@pytest.mark.parametrize(("by", "reason"), [(" ", "r"), ("Ada", " ")])
def test_a_decision_needs_a_name_and_a_reason(memory, by, reason):
    with pytest.raises(BadInput, match="a name and a reason"):
        memory.decide("approve", by=by, reason=reason)


def test_the_journal_is_read_by_date_and_without_what_cannot_be_read(memory):
    good = {"action": "reset", "by": "Ada", "reason": "r"}
    late, early = good | {"id": "a", "ts": "2026-02"}, good | {"id": "b", "ts": "2026-01"}
    bad = [{"id": "c"}, late | {"id": "d", "subjects": "\udcff"}]
    jsonl.append_lines(memory.root / JOURNAL, ["torn", *map(json.dumps, [late, *bad, early])])
    assert [decision.id for decision in memory.journal()] == ["b", "a"]


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"-a\r\n+\xe9\n", "-a\r\n+\udce9\n"),
        ("-é\n".encode("utf-8-sig"), "-é\n"),
        ("-é\n".encode("utf-16"), "-é\n"),
        (b"-abc\0\xe9", "-abc\0\udce9"),
    ],
)
def test_a_records_diff_is_read_as_saved(memory, data, text):
    (memory.root / "fix.diff").write_bytes(data)
    assert memory.read_diff(incident(diff="fix.diff")) == text


def test_a_diff_may_be_16_mib_long(memory):
    for size, is_read in ((16 * 1024**2, True), (16 * 1024**2 + 1, False)):
        (memory.root / "fix.diff").write_bytes(b"x" * size)
        assert (memory.read_diff(incident(diff="fix.diff")) is not None) == is_read


def test_memory_is_in_the_working_tree_and_under_git(repo):
    memory = Memory.open(Git(repo.root))
    assert (memory.root, memory.private) == (repo.root, repo.root / ".git/redproof")
    assert (INCIDENTS, JOURNAL) == (".harness/incidents.jsonl", ".harness/journal.jsonl")


def test_only_an_acknowledgement_of_that_line_makes_it_harmless(memory, by_hand):
    by_hand(b"first tear\nsecond tear\n")
    first, second = memory.unreadable()
    memory.decide("acknowledge", by="Ada", reason="r", subjects=[first.fingerprint])
    memory.decide("approve", by="Ada", reason="r", subjects=[second.fingerprint])
    assert memory.unreadable() == [second]


def test_a_diff_must_be_a_file_in_the_repository(memory):
    (memory.root.parent / "outside").write_text("x")
    (memory.root / "link").symlink_to("../outside")
    for name in (None, ".", "missing", "../outside", "link", "a\0b"):
        assert memory.read_diff(incident(diff=name)) is None


def test_private_state_is_its_owners_alone(memory):
    for name in ("a/2.json", "a/1.json", "a/3.txt"):
        memory.write_state(name, b"x")
    assert (memory.private / "a/1.json").stat().st_mode & 0o777 == 0o600
    assert memory.list_state("a") == ["a/1.json", "a/2.json"]
    for _ in range(2):
        memory.delete_state("a/1.json")
    assert (memory.read_state("a/1.json"), memory.read_state("a/2.json")) == (None, b"x")


def test_a_lock_excludes_its_own_name_only(memory):
    with memory.lock("one"), memory.lock("two", 0):
        with pytest.raises(Busy, match="using one"), memory.lock("one", 0):
            pass
        assert (memory.private / "locks/one.lock").exists()  # older versions look for it there


def test_no_lock_is_waited_for_without_end(memory, monkeypatch):
    monkeypatch.setattr(store, "lock", lambda path, seconds, what: seconds)
    assert 0 < memory.lock("one") < 600


def test_records_and_decisions_are_appended_under_one_lock(memory, locks_held):
    held = locks_held(jsonl, "append")
    memory.append(incident())
    memory.decide("approve", by="Ada", reason="r")
    assert held == [["incidents"]] * 3


def test_secrets_are_not_stored(memory):
    memory.append(incident(symptom=TOKEN, extra={"notes": [TOKEN]}))
    memory.save_file("a", "report.md", TOKEN)
    memory.decide("approve", by=TOKEN, reason=TOKEN, details={"note": TOKEN})
    save_progress(memory, Progress(incident=incident(symptom=TOKEN)))
    stored = [path.read_bytes() for path in memory.root.parent.rglob("*") if path.is_file()]
    assert not any(TOKEN.encode() in data for data in stored)


def test_the_chains_children_cannot_decide_or_make_a_cause_known(memory, monkeypatch):
    monkeypatch.setenv("REDPROOF_CHAIN", "1")
    memory.append(incident(symptom="harmless"))
    with pytest.raises(Denied, match="makes a cause known"):
        memory.append(incident(verified=True, reviewer_verdict="PASS", cause_proven=None))
    with pytest.raises(Denied, match="approve"):
        memory.decide("approve", by="Test", reason="r")
    assert (symptoms(memory), memory.journal()) == (["harmless"], [])


def test_a_saved_file_keeps_its_bytes_and_stays_in_the_harness(memory):
    path = memory.save_file("../../x", "../fix.patch", "a\r\n\udce9\n")
    assert path.resolve().is_relative_to(memory.root / ".harness")
    assert path.read_bytes() == b"a\r\n\xe9\n"
    assert memory.save_file("a", "b.md", "") == memory.root / ".harness/incidents/a/b.md"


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
    assert [(found.line, found.problem[:3]) for found in memory.unreadable()] == [(3, "is ")]


def test_lines_past_the_limits_are_unreadable_and_never_written(memory, by_hand, monkeypatch):
    monkeypatch.setattr(jsonl, "MAX_LINE", 10_000)
    by_hand({"symptom": "x" * jsonl.MAX_LINE}, b"[" * 9000 + b"\n", {"symptom": "a"})
    assert [found.line for found in memory.unreadable()] == [1, 2]
    with pytest.raises(BadInput, match="4 MiB"):
        memory.append(incident(symptom="x" * jsonl.MAX_LINE))
    assert symptoms(memory) == ["a"]


def test_sixteen_writers_lose_nothing(repo, memory):
    script = (
        "for n in range(10):\n"
        "    memory.append(new_incident(utc_now(), symptom=f'{sys.argv[1]}-{n}', loop='x' * 9000))"
    )
    writers = [child(memory, script, str(number)) for number in range(16)]
    assert [(writer.communicate(), writer.returncode)[1] for writer in writers] == [0] * 16
    assert sorted(symptoms(memory)) == sorted(f"{w}-{n}" for w in range(16) for n in range(10))
    assert memory.unreadable() == []


def test_an_append_waits_for_the_lock(repo, memory):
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
def test_a_kill_in_mid_append_loses_no_other_record(repo, memory):
    memory.append(incident(symptom="before"))
    writer = child(memory, KILL_AFTER_WRITING + SHORT_WRITE)
    writer.communicate()
    assert (writer.returncode, (memory.root / INCIDENTS).stat().st_size) == (-9, 4096)
    memory.append(incident(symptom="after"))
    assert symptoms(memory) == ["before", "after"]
    assert [found.line for found in memory.unreadable()] == [2]


@pytest.mark.skipif(os.name != "posix", reason="needs a file size limit")
def test_a_full_disk_leaves_no_torn_line(repo, memory):
    memory.append(incident(symptom="before"))
    writer = child(memory, SHORT_WRITE)
    writer.communicate()
    assert (writer.returncode, symptoms(memory), memory.unreadable()) == (1, ["before"], [])


def test_similar_ranks_by_shared_words():
    causes = ["parse_date drops the zone", "the cache is stale", "parse_date is slow"]
    found = similar((incident(cause=cause) for cause in causes), "parse_date lost its zone", 5)
    assert [each.cause for each in found] == [causes[0], causes[2]]


def test_similar_needs_a_third_of_the_words_and_prefers_the_latest():
    def alike(text, *incidents):
        return similar(iter(incidents), text)

    many = [incident(symptom="the stale cache") for _ in range(7)]
    assert alike("STALE price list", *many) == many[:1:-1]
    assert alike("stale price list today", *many) == alike("the", *many) == []
    assert alike("a price", incident(cause="a cache")) == []
    assert len(alike("cart", incident(evidence="cart.py:4"))) == 1


def test_search_wants_every_word_in_some_value():
    record = {"cause": "Time", "notes": [{"where": "ZONE"}, 41], "verified": True, "diff": None}
    assert mentions(record, "zone TIME 41")
    assert not any(mentions(record, text) for text in ("time out", "cause", "true", "none", "x"))
    assert not mentions(record, "timezone")


def test_progress_comes_back_with_a_patch_that_still_applies(repo, memory):
    patch = '-password = "tulip"\r\n'
    diagnosis = Diagnosis(status="proven", loop_built=True, loop="t", command="t", patch=patch)
    saved = Progress(incident=incident(), state="cooldown", diagnosis=diagnosis, deadline=utc_now())
    save_progress(memory, saved)
    assert (load_progress(memory, saved.incident.id), list_progress(memory)) == (saved, [saved])
    assert (load_progress(memory, "other"), has_died(memory, saved)) == (None, False)
    assert repo.git("status", "--porcelain") == ""


def test_a_chain_is_held_until_its_process_dies(repo, memory):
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
