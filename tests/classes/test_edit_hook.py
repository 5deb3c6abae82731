import json
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from redproof.agents import table
from redproof.agents.health import problems
from support import Result

OLD, NEW = "page = fetch(link)", "page = fetch(link, timeout=30)"
FILE = f'def load(link):\n    """Load it."""\n    {OLD}\n    return page\n'
FIXED = FILE.replace(OLD, NEW)
EDIT = {"old_string": OLD, "new_string": NEW}
HUNK = {"newStart": 3, "lines": [f"-    {OLD}", f"+    {NEW}", "     return page"]}
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and owners")


def troubles(agent):
    return " ".join(problems(agent.repo.root))


@pytest.mark.parametrize("on_disk", [None, FILE, FIXED, FIXED.replace("\n", "\r\n"), "other"])
@pytest.mark.parametrize(
    ("tool", "given", "response"),
    [
        ("Edit", EDIT, None),
        ("Edit", EDIT, "The file has been updated."),
        ("Edit", EDIT | {"replace_all": True}, {"originalFile": FILE}),
        ("Edit", {"old_string": "(link)\n", "new_string": "(link, timeout=3)\n"}, {}),
        ("MultiEdit", {"edits": [{"old_string": "Load it", "new_string": "Get it"}, EDIT]}, {}),
        ("Write", {"content": FIXED}, {"originalFile": "\ufeff" + FILE.replace("\n", "\r\n")}),
        ("Write", {"content": FIXED}, {"structuredPatch": [HUNK]}),
    ],
)
def test_every_form_of_an_edit_is_known(agent, tool, given, response, on_disk):
    folder = agent.repo.root / ".harness/classes"
    folder.mkdir(parents=True)
    example = {"language": "python", "before": ["get(u)"], "after": ["get(u, timeout=5)"]}
    (folder / "t.json").write_text(json.dumps({"version": 1, "rule": "R", "examples": [example]}))
    path = agent.repo.root / "app.py"
    if on_disk:
        path.write_bytes(on_disk.encode())
    given = given | {"file_path": str(path)}
    agent.send(agent.event("PostToolUse", tool_name=tool, tool_input=given, tool_response=response))
    (line,) = agent.lines()
    assert line.pop("score") > 0.9
    assert line == {"file_path": str(path), "classification": "KNOWN", "matched_class_id": "t"}


def test_a_write_that_tells_nothing_is_compared_with_git(agent):
    agent.repo.commit({"app.py": FILE})
    for name in ("new.py", "app.py"):
        agent.repo.write({name: FIXED})
        given = {"file_path": str(agent.repo.root / name), "content": FIXED}
        agent.send(agent.event("PostToolUse", tool_name="Write", tool_input=given))
    path = str(agent.repo.root / "app.py")
    assert agent.lines() == [{"file_path": path, "classification": "NEW", "score": 0}]


def test_what_is_no_fix_leaves_no_trace(agent, tmp_path):
    agent.edit(OLD, NEW, "notes.md")
    agent.edit(OLD, f"{OLD}  # fixes the error")
    agent.edit("run()", "run()\nassert ran", "test_app.py")
    agent.edit(OLD, NEW, tool_name="Bash")
    padding = "x = 1\n" * 2000
    example = f'{padding}"""\n{padding}{OLD}\n{padding}"""\n'
    agent.edit(OLD, NEW, tool_response={"originalFile": example})
    assert not list(agent.temp.iterdir())
    assert not agent.repo.git("status", "--porcelain")
    assert not troubles(agent)


def test_a_fix_deep_in_a_large_file_keeps_its_line(agent):
    padding = 'def f():\n    """It is #1."""\n    return "\'"\n' * 1000
    agent.edit(OLD, NEW, tool_response={"originalFile": padding + FILE + padding})
    assert '"app.py", line 3003' in agent.stop()


def test_twenty_hooks_at_once_lose_no_line(agent):
    agent.teach()
    Path(table.table_path(str(agent.repo.root))).unlink()
    events = [json.dumps(agent.edit_event(OLD, NEW, f"m{n}.py")) for n in range(20)]
    with ThreadPoolExecutor(20) as pool:
        done = list(pool.map(lambda event: agent.repo.redproof("hook", stdin=event), events))
    assert done == [Result(0, "", "")] * 20
    assert agent.verdicts() == ["KNOWN"] * 20
    assert len({line["file_path"] for line in agent.lines()}) == 20
    assert len((agent.temp / "redproof-armed-s1.jsonl").read_text().splitlines()) == 20
    assert not troubles(agent)


def test_the_hook_loads_nothing_heavy(agent):
    agent.teach()
    script = "import sys; from redproof.agents import hook; hook.main(); print(*sys.modules)"
    event = json.dumps(agent.edit_event(OLD, NEW))
    done = subprocess.run([sys.executable, "-c", script], input=event.encode(), capture_output=True)
    heavy = {"typer", "msgspec", "ast_grep_py", "yaml", "subprocess", "redproof.memory"}
    assert heavy.isdisjoint(done.stdout.decode().split())
    assert agent.verdicts() == ["KNOWN"]


def test_the_table_follows_the_files_and_is_read_with_one_query(agent, monkeypatch):
    agent.teach()
    queries, connect = [], sqlite3.connect

    def traced(*args, **options):
        connection = connect(*args, **options)
        connection.set_trace_callback(queries.append)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    agent.edit(OLD, NEW)
    assert len(queries) == 1
    file = agent.repo.root / ".harness/classes/timeout.json"
    file.write_text(file.read_text().replace("timeout=5", "retries=5"))
    agent.edit(OLD, NEW)
    file.unlink()
    agent.edit(OLD, NEW)
    assert agent.verdicts() == ["KNOWN", "SIMILAR", "NEW"]


def test_a_table_that_is_not_ready_in_time_is_finished_by_the_stop_hook(agent, monkeypatch):
    agent.teach()
    Path(table.table_path(str(agent.repo.root))).unlink()
    monkeypatch.setattr("redproof.agents.edit_hook._REFRESH_SECONDS", -1)
    monkeypatch.setattr(table, "_MIN_CPU_SECONDS", -1)
    agent.edit(OLD, NEW)
    assert agent.lines()[0]["partial"]
    assert not agent.stop()


MASSU = "name: shop\nautoLearning:\n  classificationThresholds:\n    known: {}\n    similar: {}\n"
POINTS = "autoLearning:\n  failureClassification:\n    thresholds:\n      known: {}\n"


@pytest.mark.parametrize(
    ("files", "verdict"),
    [
        ({"redproof.toml": "[hooks]\nknown_threshold = 1"}, "SIMILAR"),
        (
            {"pyproject.toml": "[tool.redproof.hooks]\nknown_threshold=1\nsimilar_threshold=1"},
            "NEW",
        ),
        ({"massu.config.yaml": "name: shop"}, "KNOWN"),
        ({"massu.config.yaml": MASSU.format(5, 3)}, "KNOWN"),
        ({"massu.config.yaml": POINTS.format(5)}, "KNOWN"),
        ({"massu.config.yaml": POINTS.format(7)}, "SIMILAR"),
        (
            {"massu.config.yaml": MASSU.format(1, 0.5).replace("\n", "\r\n").encode("utf-16")},
            "SIMILAR",
        ),
        ({"massu.config.yaml": "autoLearning: {classificationThresholds: {known: 1}}"}, "SIMILAR"),
        (
            {"massu.config.yaml": MASSU.format(1, 1), "redproof.toml": "hooks.known_threshold=0"},
            "NEW",
        ),
    ],
)
def test_thresholds_are_settings(agent, files, verdict):
    agent.teach()
    agent.repo.write(files)
    agent.edit(OLD, NEW)
    ours, other = ("massu", "redproof") if "massu.config.yaml" in files else ("redproof", "massu")
    assert (agent.verdicts(ours), agent.verdicts(other)) == ([verdict], [])
    assert not troubles(agent)


@pytest.mark.parametrize(
    ("name", "text", "verdict"),
    [
        ("redproof.toml", "[hooks\nknown_threshold = 1", "KNOWN"),
        ("redproof.toml", "[hooks]\nknown_threshold = nan", "KNOWN"),
        ("massu.config.yaml", MASSU.format("high", "["), "KNOWN"),
        ("massu.config.yaml", MASSU.format("high", 0.1), "KNOWN"),
        ("massu.config.yaml", MASSU.format(1.5, 1.2), "NEW"),
        (".harness/classes/torn.json", '{"version": 1, <<<<<<<', "KNOWN"),
        (".harness/classes/odd.json", '{"version": 1, "examples": [3]}', "KNOWN"),
    ],
)
def test_a_bad_file_is_passed_over_and_reported(agent, name, text, verdict):
    agent.teach()
    agent.repo.write({name: text})
    agent.edit(OLD, NEW)
    assert agent.verdicts() + agent.verdicts("massu") == [verdict]
    assert name in troubles(agent)


def test_outside_git_the_library_is_found_from_a_folder_below_it(agent, tmp_path, monkeypatch):
    (below := tmp_path / "plain/src").mkdir(parents=True)
    monkeypatch.chdir(below.parent)
    agent.teach()
    agent.edit(OLD, NEW, cwd=str(below))
    below.parent.chmod(0o1777)
    agent.edit(OLD, NEW, cwd=str(below))
    assert agent.verdicts() == ["KNOWN", "NEW"]


def test_a_corrupt_cache_is_reported_and_rebuilt(agent):
    agent.teach()
    path = Path(table.table_path(str(agent.repo.root)))
    path.write_bytes(b"not a database" * 100)
    assert "is corrupt" in troubles(agent)
    agent.edit(OLD, NEW)
    connection = sqlite3.connect(path, isolation_level=None)
    connection.execute("""UPDATE classes SET data = '[["python", [null]]]' WHERE name != ''""")
    connection.close()
    agent.edit(OLD, NEW)
    assert agent.verdicts() == ["KNOWN", "KNOWN"]
    assert "was rebuilt" in troubles(agent)


def test_a_cache_that_cannot_be_written_costs_only_time(agent, monkeypatch):
    agent.teach()
    monkeypatch.setenv("REDPROOF_CACHE", str(agent.repo.root / ".git/HEAD"))
    agent.edit(OLD, NEW)
    assert agent.verdicts() == ["KNOWN"]
    assert "cannot write their cache" in troubles(agent)


@pytest.mark.parametrize("name", ["/../../out", "..\\out", "a\0b", "a\nb", "x" * 5000, "\ud800"])
def test_a_hostile_session_id_stays_in_the_temp_folder(agent, tmp_path, name):
    (agent.temp / "redproof-classification-").mkdir()
    agent.edit(OLD, NEW, session_id=name)
    folders = sorted(path.parent for path in tmp_path.rglob("*.jsonl"))
    assert folders == [tmp_path / "cache/hooks/turns", agent.temp, agent.temp]
    assert "NEW" in agent.stop(session_id=name)
    assert "session_id" in troubles(agent)


@posix
@pytest.mark.parametrize("prefix", ["armed", "classification"])
@pytest.mark.parametrize("planted", ["symlink", "hard link", "pipe", "another's file"])
def test_a_file_planted_in_a_shared_temp_folder_is_not_used(
    agent, tmp_path, monkeypatch, prefix, planted
):
    path, victim = agent.temp / f"redproof-{prefix}-s1.jsonl", tmp_path / "victim"
    victim.write_text("mine")
    if planted == "pipe":
        os.mkfifo(path)
    elif planted == "another's file":
        victim = victim.rename(path)
        monkeypatch.setattr(os, "geteuid", lambda: victim.stat().st_uid + 1)
    else:
        (os.symlink if planted == "symlink" else os.link)(victim, path)
    agent.edit(OLD, NEW)
    agent.stop()
    assert victim.read_text() == "mine"
    assert "could not use" in troubles(agent)


@posix
def test_session_files_are_private_and_hold_no_code(agent):
    agent.temp.chmod(0o777)
    agent.edit(OLD, NEW)
    assert [path.stat().st_mode & 0o777 for path in agent.temp.iterdir()] == [0o600] * 2
    assert not any("fetch" in path.read_text() for path in agent.temp.iterdir())
    assert "Any user can replace" in troubles(agent)


@pytest.mark.parametrize(
    "damage",
    [
        *(b"", b"\xff\xfe\0", b"[]", b"null", b'{"hook_event_name": 1}', b"[" * 5000),
        *({"tool_input": None}, {"session_id": None}, {"tool_input": {"file_path": "a.py"}}),
        {"tool_input": {"file_path": "a.py", "edits": [None]}},
    ],
    ids=lambda damage: str(damage)[:30],
)
def test_malformed_input_is_passed_over_and_reported(agent, damage):
    agent.send(damage if isinstance(damage, bytes) else agent.edit_event(OLD, NEW, **damage))
    assert not list(agent.temp.iterdir())
    assert "malformed" in troubles(agent)


@posix
def test_the_hook_gives_up_when_its_time_is_spent(agent):
    script = "from redproof.agents import hook; hook._PROCESSOR_SECONDS = 1e-6; hook.run()"
    event = json.dumps(agent.edit_event("a = '1'\n" * 100_000, "b = '2'\n" * 100_000))
    done = subprocess.run([sys.executable, "-c", script], input=event.encode(), capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert "took too long" in troubles(agent)
