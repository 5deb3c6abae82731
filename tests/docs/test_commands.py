"""Every `redproof …` line in the manual, the skills, the help and the program's messages."""

import re
import shutil
import subprocess
from dataclasses import replace

import pytest

from cli_support import COMMANDS, in_process
from manual_support import (
    HOLE,
    LINES,
    PAGES,
    ROOT,
    called,
    in_markdown,
    incident_in,
    is_whole,
    spans,
    unknown_words,
)

# These need a server, a forge or a process of their own. Each file runs the last word.
ELSEWHERE = {
    "--show-completion": "cli/test_terminal.py",
    "--install-completion": "cli/test_terminal.py",
    "demo": "chain/test_demo.py",
    "hook": "classes/test_edit_hook.py",
    "mcp": "agents/test_mcp.py",
    "serve": "serve_support.py",
    "run": "quarantine/test_passing_through.py",
    "quarantine add": "quarantine/test_story.py",
    "quarantine release": "quarantine/test_fixes.py",
    "quarantine list": "quarantine/test_story.py",
    "annotate": "forge/test_gitea.py",
    "comment": "sweep/test_comments.py",
    "heal --run": "replay/test_runs.py",
    "diagnose --run": "replay/test_runs.py",
    "triage https://code.example/octo/shop/actions/runs/1003": "replay/test_runs.py",
    "sweep --repo": "sweep/test_report.py",
    "fleet apply": "fleet/test_schedules.py",
    "fleet wake": "fleet/test_schedules.py",
    "fleet status": "fleet/test_schedules.py",
    "fleet worker": "fleet/test_workers.py",
    "fleet serve": "fleet/test_workers.py",
}
# The longest start of a line decides: the stage that it runs in, its exit code, and what it says.
RUNS = {
    "diagnose": ("red", 0, "requests.get"),
    "probe": ("red", 0, "proven"),
    "triage": ("red", 0, "KeyError"),
    "heal": ("red", 1, "no earlier record"),
    "learn": ("fixed", 1, "awaits review"),
    "approve": ("stopped", 1, "awaits review"),
    "review": ("waiting", 2, ""),  # it asks, and nobody is at this terminal
    "review ID --pass": ("waiting", 0, "cooling down"),
    "review ID --fail": ("waiting", 1, "Gave up"),
    "status": ("stopped", 1, "main is red"),
    "dismiss": ("stopped", 0, "Dismissed"),
    "resume": ("waiting", 1, "review"),
    "classify": ("red", 1, "novel"),
    "breaker": ("red", 0, "0 of 3"),
    "memory": ("stopped", 0, "INC-"),
    "memory check": ("stopped", 0, "1 record, 0 problems"),
    "memory search 'time zone'": ("stopped", 0, "No record matches"),
    "memory acknowledge": ("torn", 0, "Acknowledged"),
    "init": ("red", 0, "redproof"),
    "init --agent claude --undo": ("red", 0, "Nothing"),
    "doctor": ("swept", 0, "No problems"),
    "sweep": ("red", 0, "1 new failure"),
    "dashboard": ("stopped", 0, "1 incident"),
    "promote": ("swept", 0, "now at L2"),
    "pause": ("red", 0, "paused"),
    "sync": ("shared", 0, "the same state"),
    "fleet check": ("red", 0, "octo/shop"),
    "classes": ("mended", 0, "missing-timeout"),
    "classes add": ("stopped", 0, "Added"),
    "rules add": ("mended", 0, "Accepted"),
    "rules check": ("mended", 0, "No finding"),
}
PLACEHOLDERS = {
    "COMMAND": "pytest",
    "FILE": "incident.json",
    "KEY": "v1:code:0",
    "NAME": "missing-timeout",
    "PATTERN": "requests.get($URL)",
    "AST_GREP_PATTERN": "requests.get($URL)",
    "REV": "HEAD",
    "TEXT": "KeyError",
    "URL": "git+https://code.example/octo/redproof@" + "1" * 40,
}
SAMPLE_ID = re.compile(r"INC-\d{8}T\d{6}Z-\w+|3fa2c81d")


def filled(line):
    words = [SAMPLE_ID.sub("ID", PLACEHOLDERS.get(word, word)) for word in line.words]
    if "--by" in words:
        words[words.index("--by") + 1] = "Ada"
    return replace(line, words=tuple(words))


def start_among(table, line):
    starts = [start for start in table if f"{line} ".startswith(f"{start} ")]
    return max(starts, key=len, default=None)


def is_help(line):
    return line.words[-1] in ("--help", "-h")


WHOLE = list(dict.fromkeys(filled(line) for line in LINES if is_whole(line)))
TO_RUN = [line for line in WHOLE if HOLE not in str(line) and not start_among(ELSEWHERE, line)]


def test_every_command_and_flag_that_is_named_exists():
    wrong = {f"{line.source}: {line}": unknown_words(line.name, line.words) for line in LINES}
    assert {where: words for where, words in wrong.items() if words} == {}


def test_every_line_that_is_shown_for_pasting_is_whole():
    assert [f"{x.source}: {x}" for x in LINES if x.to_paste and not is_whole(x)] == []


def test_the_flags_in_the_manuals_tables_exist():
    """There, commands stand without the program's name."""
    named = [
        (page.name, name, span.split())
        for page in PAGES
        for span in spans(page.read_text())
        for name in COMMANDS
        if span.startswith(f"{name} ")
    ]
    assert len(named) > 10
    assert [each for each in named if unknown_words(*each[1:])] == []


def test_a_wrong_line_would_be_noticed():
    page = "```sh\nredproof classify\n```\n`redproof heel`, `redproof heal --fast -- make -j`"
    short, misspelt, flag = in_markdown(page, "")
    assert short.to_paste
    assert not is_whole(short)
    assert [unknown_words(x.name, x.words) for x in (misspelt, flag)] == [{"heel"}, {"--fast"}]


def test_every_command_is_run_here_or_elsewhere():
    assert {line.name for line in TO_RUN if not is_help(line)} | ELSEWHERE.keys() >= COMMANDS.keys()
    for start, file in ELSEWHERE.items():
        assert re.search(
            rf'"{start.split()[-1]}"|redproof {start} ', (ROOT / "tests" / file).read_text()
        )


@pytest.mark.parametrize("line", TO_RUN, ids=str)
def test_it_runs(line, stages, tmp_path):
    if is_help(line):
        assert in_process(*line.words).out.startswith(f"Usage: redproof {line.name}")
        return
    if line.feed.startswith("xzcat") and not shutil.which("xzcat"):
        pytest.skip("not installed: xzcat")
    stage, code, said = RUNS[start_among(RUNS, line)]
    root = stages.copy(stage, tmp_path / "shop").root

    done = in_process(*_expanded(line.words, root), cwd=root, stdin=_input(line, root))

    assert done.code == code, f"{line.source}\n{done.out}{done.err}"
    assert said in " ".join(done.out.split())
    for printed in re.findall(r"^    (redproof .*)", done.out, re.MULTILINE):
        assert [is_whole(each) for each in called(printed, "")] == [True], printed


def _expanded(words, root):
    for word in words:
        if "*" in word:
            yield from map(str, root.glob(word))
        else:
            yield incident_in(root) if word == "ID" else word


def _input(line, root):
    if line.feed:
        feed = SAMPLE_ID.sub(lambda _: incident_in(root), line.feed)
        return subprocess.run(["sh", "-c", feed], cwd=root, capture_output=True, check=True).stdout
    return (root / "incident.json").read_bytes() if "-" in line.words else None
