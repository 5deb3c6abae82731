"""The installed command under a real shell, and on a real terminal."""

import contextlib
import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

import redproof
from cli_support import COMMANDS, EVERY, options_of
from redproof.cli.help import summary
from redproof.cli.progress import LIVE_LINES, progress
from redproof.model.request import Notice
from support import needs

COLOUR = re.compile(rb"\x1b\[(?:\d+;)*(?:3[0-8]|4[0-8]|9[0-7])[;m]")
HEAVY = {"rich", "httpx", "jinja2", "ast_grep_py", "yaml", "tomlkit", "psutil", "asyncio"}
EXTRAS = {"temporalio", "mcp", "pydantic_ai", "apprise", "starlette", "uvicorn"}


@pytest.fixture(autouse=True)
def installed(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@needs("bash")
def test_bash_completes_commands_options_and_incidents(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    records = [{"id": name, "outcome": "gave-up"} for name in ("INC-1", "INC-$(id)", "other")]
    repo.write({".harness/incidents.jsonl": "".join(json.dumps(r) + "\n" for r in records)})
    script = """
        redproof --install-completion > /dev/null; . ~/.bashrc
        redproof --show-completion | grep -q '^complete ' || echo "no script"
        function=$(complete -p redproof | awk '{print $(NF-1)}')
        tab() { COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); $function $1; echo ${COMPREPLY[*]}; }
        tab redproof he; tab redproof memory show IN; tab redproof init --forge gitl
    """
    done = subprocess.run(["bash", "-c", script], cwd=repo.root, capture_output=True, text=True)
    assert (done.stdout.splitlines(), done.stderr) == (["heal", "INC-1", "gitlab"], "")


def test_the_zsh_script_also_completes_when_it_is_first_loaded(monkeypatch, capsys):
    monkeypatch.setattr("shellingham.detect_shell", lambda: ("zsh", "zsh"))
    with pytest.raises(SystemExit):
        EVERY[""](["--show-completion"], prog_name="redproof")
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "#compdef redproof"
    assert '_redproof_completion "$@"' in lines[-1]


def test_zsh_and_fish_are_offered_whole_summaries(monkeypatch, capsys):
    monkeypatch.setenv("_REDPROOF_COMPLETE", "complete_fish")
    monkeypatch.setenv("_TYPER_COMPLETE_FISH_ACTION", "get-args")
    monkeypatch.setenv("_TYPER_COMPLETE_ARGS", "redproof ")
    with pytest.raises(SystemExit):
        EVERY[""]([], prog_name="redproof")
    offers = dict(line.split("\t") for line in capsys.readouterr().out.splitlines())
    assert offers == {name: summary(each) for name, each in EVERY[""].commands.items()}


def offered(line, monkeypatch, capsys, cwd="."):
    monkeypatch.setenv("_REDPROOF_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", line)
    monkeypatch.setenv("COMP_CWORD", str(len(line.split(" ")) - 1))
    with pytest.raises(SystemExit), monkeypatch.context() as patched:
        patched.chdir(cwd)
        EVERY[""]([], prog_name="redproof")
    return set(capsys.readouterr().out.split())


def test_every_command_and_option_is_offered(monkeypatch, capsys):
    for name, command in EVERY.items():
        start = " ".join(["redproof", *name.split(), ""])
        if name in COMMANDS:
            wanted = {flag for option in options_of(command) for flag in option.opts}
            assert wanted <= offered(f"{start}-", monkeypatch, capsys), name
        else:
            assert set(command.commands) == offered(start, monkeypatch, capsys), name


def test_outside_a_repository_no_incident_is_offered(monkeypatch, capsys, tmp_path):
    assert offered("redproof learn ", monkeypatch, capsys, tmp_path) == set()


def on_a_terminal(words, cwd, **variables):
    ours, theirs = pty.openpty()
    env = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    env |= {"TERM": "xterm", **variables}
    with subprocess.Popen(["redproof", *words], cwd=cwd, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):  # how Linux says that the other end has closed
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    return shown


@pytest.mark.parametrize("words", [["triage", "job.log"], ["diagnose", "--tries=1", "--", "true"]])
def test_no_color_takes_all_colour_from_reports_and_progress(repo, words):
    repo.commit({"job.log": "FAILED test_cart.py::test_free - AssertionError: 499 != 0\n"})
    assert COLOUR.search(on_a_terminal(words, repo.root))
    plain = on_a_terminal(words, repo.root, NO_COLOR="1")
    assert re.search(b"Green|test_free", plain)
    assert not COLOUR.search(plain)


def test_on_a_terminal_a_diagnosis_is_one_screen_and_the_rest_is_in_a_file(repo):
    repo.commit({"rate.txt": "20\n"})
    culprit = repo.commit({"rate.txt": "21\n"})
    words = ["diagnose", "--", "grep -qx 20 rate.txt"]
    shown = on_a_terminal(words, repo.root, NO_COLOR="1", COLUMNS="80").decode()
    display, _, screen = shown.rpartition("\x1b[2K")  # the display's last line is wiped
    assert "the proof" in display
    assert len(screen.splitlines()) <= 24
    for answer in ("Cause proven", culprit[:10], "rate.txt:1", "+20", "diagnose --apply"):
        assert answer in screen
    assert "Ruled out" not in screen
    assert "Ruled out" in (repo.root / screen.split()[-1]).read_text()
    assert repo.git("status", "--porcelain") == ""


def test_news_that_no_report_repeats_outlasts_the_live_display(monkeypatch, capsys):
    for name, value in {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1", "TERM": "xterm"}.items():
        monkeypatch.setenv(name, value)
    with progress() as watcher:
        watcher.found(Notice("The notifier failed."))
        for number in range(LIVE_LINES + 1):
            watcher.found(f"Finding {number}.")
    shown = capsys.readouterr().err
    assert shown.count("The notifier failed.") == 1
    assert shown.endswith("\x1b[1A\x1b[2K" * LIVE_LINES)


def test_colour_comes_only_from_rich_which_reads_no_color():
    own_colour = re.compile(r"secho|typer\.style|no_color|force_terminal|\\(?:x1b|033)\[\d+m")
    package = Path(redproof.__file__).parent
    files = [*package.glob("cli/**/*.py"), *package.glob("report/*.py")]
    assert files
    assert [file.name for file in files if own_colour.search(file.read_text())] == []


def test_starting_any_command_imports_nothing_heavy():
    """Every command's module is loaded to build the table, so one run covers them all."""
    program = "import sys; from redproof.cli.main import run; run(['-h']); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "redproof.cli.commands.fleet" in loaded
    assert loaded & (HEAVY | EXTRAS) == set()
    assert not [name for name in loaded if re.match(r"redproof\.(chain|diagnose|loop|sweep)", name)]


def test_a_signal_that_lands_in_a_finaliser_still_interrupts():
    program = """
import signal, time
from redproof.cli.main import _prepare_process

class Litter:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)

_prepare_process()
try:
    Litter()
    for _ in range(3000):
        time.sleep(0.01)
except KeyboardInterrupt:
    print("interrupted")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("interrupted\n", "")
