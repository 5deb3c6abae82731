import json

import pytest

from redproof.errors import BadInput
from redproof.git.command import Git
from redproof.memory import intake
from redproof.memory.check import check
from redproof.memory.intake import parse_incidents, refuse_idle_corrections
from redproof.memory.store import INCIDENTS, JOURNAL, Memory
from redproof.model.incident import new_incident, read_incident
from redproof.model.moment import parse_time, utc_now

STOP = {"symptom": "café", "outcome": "stopped-at-gate"}
LINE = json.dumps(STOP, ensure_ascii=False)
PERSON = ("--by", "Test", "--reason", "looked at it")


def problems(memory):
    return [(found.kind, found.id) for found in check(memory, Git(memory.root))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "number"),
    [(json.dumps(STOP, indent=2), 1), (f"[{LINE},\n{LINE}]", 2), (f"{LINE}\r\n\r\n{LINE}\r\n", 2)],
)
def test_add_takes_an_object_an_array_or_lines(text, number, encoding):
    found = parse_incidents(text.encode(encoding), "in", utc_now())
    assert len({each.id for each in found}) == number
    assert all(each.symptom == "café" and parse_time(each.ts) for each in found)
    assert found[0].cause_proven is None


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no record"),
        (f"{LINE}\n{{oops", "line 2"),
        (f"{LINE}\r\n{LINE}\r{{oops", "line 3, column 2"),
        (f"[{LINE}, 3]", "Record 2 of in: it is not a JSON object.* Give one"),
        ('{"symptom": "x"}', "no `outcome`"),
        ('{"outcome": "fixed"}', "verified: true"),
        ('{"outcome": "fixed", "verified": "true"}', "`verified` has the wrong type"),
        ('{"outcome": "gave-up", "ts": "01/02/2026"}', "ISO 8601"),
        ("[" * 100_000, "nested"),
    ],
    ids=lambda value: value[:20],
)
def test_add_says_what_is_wrong(text, complaint):
    with pytest.raises(BadInput, match=complaint):
        parse_incidents(text.encode(), "in", utc_now())


def test_add_fills_in_only_what_is_missing():
    now, full = utc_now(), {"id": "a", "ts": "2026-03-01", "outcome": "gave-up", "version": 7}
    kept, filled = parse_incidents(json.dumps([full, {"corrects": "a"}]).encode(), "in", now)
    assert kept == read_incident(full)
    assert (filled.outcome, filled.version) == ("stopped-at-gate", 1)
    assert parse_time(filled.ts) == now.replace(microsecond=0)


def test_add_has_a_limit_of_size(monkeypatch):
    assert intake.MAX_BYTES == 64 * 1024**2  # as its message and the manual say
    monkeypatch.setattr(intake, "MAX_BYTES", len(LINE.encode()))
    assert len(parse_incidents(LINE.encode(), "in", utc_now())) == 1
    with pytest.raises(BadInput, match="larger than"):
        parse_incidents(f"{LINE} ".encode(), "in", utc_now())


def test_a_correction_may_name_a_stored_record_or_one_of_its_batch():
    target, correction = read_incident({"id": "a"}), read_incident({"corrects": "a"})
    refuse_idle_corrections([correction], [target])
    refuse_idle_corrections([correction, target], [])
    with pytest.raises(BadInput, match="names 'a'"):
        refuse_idle_corrections([correction], [])


def test_add_is_all_or_nothing(repo, memory):
    done = repo.redproof("memory", "add", "-", stdin=f'{LINE}\n{{"outcome": "fixed"}}')
    assert (done.code, list(memory.incidents())) == (2, [])


def test_a_correction_must_name_a_record(repo, memory, by_hand):
    by_hand({"id": "a"})
    assert repo.redproof("memory", "add", "-", stdin='{"corrects": "typo"}').code == 2
    assert repo.redproof("memory", "add", "-", stdin='{"id": "b", "corrects": "a"}').code == 0
    assert "withdrawn by       b" in repo.redproof("memory", "show", "a").out


def test_list_show_and_search_print_records_as_they_are(repo, by_hand):
    first = {"id": "night #3", "cause": "The Time zone\x1b[2J moved", "ticket": 41}
    by_hand(first, b"torn\n", {"id": "b", "cause": "time ran out", "password": "tulip"})
    listed = repo.redproof("memory", "list", "--json")
    assert (listed.json_lines[0], listed.json_lines[1]["password"]) == (first, "[redacted]")
    assert "line 2" in listed.err
    assert repo.redproof("memory", "search", "zone time", "--json").json_lines == [first]
    shown = repo.redproof("memory", "show", "night #3").out
    assert "ticket" in shown and "\x1b" not in shown
    assert repo.redproof("memory", "show", "nothing").code == 2


def test_reading_creates_nothing(repo):
    assert repo.redproof("memory", "list").out == "No incident is recorded yet.\n"
    assert repo.redproof("memory", "check").code == 0
    assert [path.name for path in repo.root.iterdir()] == [".git"]


def test_appends_on_two_branches_merge_and_pass_the_check(repo, memory):
    def append_and_commit():
        memory.append(new_incident(utc_now()))
        repo.commit()

    append_and_commit()
    repo.git("switch", "-c", "side")
    append_and_commit()
    repo.git("switch", "main")
    append_and_commit()
    repo.git("merge", "side", "-m", "Merge")
    assert (len(list(memory.incidents())), problems(memory)) == (3, [])


@pytest.mark.parametrize("commit", [False, True])
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"id":"b"}\r\n{"n":1, "id":"a"}'.encode("utf-16"), []),
        ('{"id": "a", "n": 2}\n{"id": "b"}\n', [("rewritten", "a")]),
        ('{"id": "b"}\n'.encode("utf-16"), [("deleted", "a")]),
        (None, [("deleted", "a"), ("deleted", "b")]),
    ],
)
def test_check_compares_with_history(repo, memory, content, expected, commit):
    repo.commit({INCIDENTS: '{"id": "a", "n": 1}\n{"id": "b"}\n'})
    repo.write({INCIDENTS: content})
    if commit:
        repo.commit()
        repo.commit({"README": "later\n"})
    assert problems(memory) == expected


def test_a_problem_says_where_it_is_and_where_the_old_record_is(repo, memory):
    token = "ghp_" + "a1B2" * 9
    repo.commit({INCIDENTS: f'{{"id": "a"}}\n{{"n": 1}}\n{{"id": "{token}"}}\n'})
    repo.write({INCIDENTS: '{"n": 2}\n{"id": "a", "n": 2}\n[]\n'})
    old = f"of `git show {repo.git('rev-parse', f'HEAD:{INCIDENTS}')[:12]}`."
    found = check(memory, Git(repo.root))
    assert [(each.line, each.id, each.message.removeprefix(each.path)) for each in found] == [
        (3, None, " line 3 is not a JSON object."),
        (2, "a", f" line 2: a was rewritten; see line 1 {old}"),
        (None, None, f": a line was deleted; see line 2 {old}"),
        (None, "[redacted]", f": [redacted] was deleted; see line 3 {old}"),
    ]
    memory.decide("acknowledge", by="Ada", reason="r", subjects=[found[1].fingerprint])
    assert check(memory, Git(repo.root)) == [found[0], *found[2:]]


def test_check_reads_history_alike_under_any_git_settings(repo, memory):
    for ids in ("abc", "bc", "cd"):
        repo.commit({INCIDENTS: "".join(f'{{"id": "{name}"}}\n' for name in ids)})
    repo.git("switch", "-c", "side")
    repo.commit({INCIDENTS: '{"id": "c"}\n{"id": "d"}\n{"id": "e"}\n'})
    repo.git("switch", "main")
    repo.git("merge", "side", "--no-ff", "-s", "ours", "-m", "Merge")
    repo.write({".gitattributes": "*.jsonl diff=blank\n"})
    with (repo.root / ".git/config").open("a") as settings:
        settings.write("[log]\nfollow = true\ndiffMerges = off\n[color]\nui = always\n")
        settings.write('[diff "blank"]\ntextconv = true\n')
    repo.write({INCIDENTS: None})
    assert sorted(problems(memory)) == [("deleted", name) for name in "abcde"]


def test_check_leaves_out_what_the_file_was_under_another_name(repo, memory):
    repo.git("config", "log.follow", "true")
    repo.commit({"draft": '{"id": "a"}\n{"id": "b"}\n'})
    repo.commit({"draft": '{"id": "b"}\n'})
    repo.commit({"draft": None, INCIDENTS: '{"id": "b"}\n'})
    assert problems(memory) == []


def test_check_needs_no_commit(repo):
    repo.write({INCIDENTS: "torn\n"})
    assert problems(Memory.open(Git(repo.root))) == [("unreadable", None)]


def test_check_sees_what_a_merge_dropped(repo, memory):
    repo.commit({INCIDENTS: '{"id": "a"}\n'})
    repo.git("switch", "-c", "side")
    repo.commit({INCIDENTS: '{"id": "a"}\n{"id": "b"}\n'})
    repo.git("switch", "main")
    repo.git("merge", "side", "--no-ff", "-s", "ours", "-m", "Merge")
    assert problems(memory) == [("deleted", "b")]


def test_check_covers_the_journal(repo, memory):
    decision = memory.decide("approve", by="Test", reason="r")
    repo.commit()
    repo.write({JOURNAL: ""})
    assert problems(memory) == [("deleted", decision.id)]


def test_acknowledging_follows_the_content_and_not_the_line(repo, memory, by_hand):
    by_hand(b"first tear\nsecond tear\n")
    done = repo.redproof("memory", "check", "--json")
    assert (done.code, [found["line"] for found in done.json["problems"]]) == (1, [1, 2])
    denied = repo.redproof("memory", "acknowledge", *PERSON, env={"REDPROOF_CHAIN": "1"})
    assert (denied.code, len(memory.unreadable())) == (1, 2)
    assert repo.redproof("memory", "acknowledge", "1", *PERSON).code == 0
    repo.write({INCIDENTS: "second tear\r\n{}\r\nfirst tear\r\n"})
    assert [found.line for found in memory.unreadable()] == [1]
    assert problems(memory) == [("unreadable", None)]
