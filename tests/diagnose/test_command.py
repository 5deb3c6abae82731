"""`redproof diagnose` and the Python API, as a user meets them."""

import shlex
import signal
import subprocess
import sys
import time

import psutil
import pytest

from redproof import api
from support import redproof

LOOP = "grep -q on switch"
CONTRACT = {"status", "loop_built", "family", "cause", "cause_key", "commit", "evidence", "patch"}
CONTRACT |= {"package", "first_bad", "hypotheses", "rejected", "runs"}


@pytest.fixture
def red(repo):
    repo.commit({"switch": "on\n"})
    repo.culprit = repo.commit({"switch": "off\n"}, "Turn [bold]it[/bold] \x1b[2Joff")
    return repo


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_json_keeps_the_contract_and_nothing_of_the_users_changes(red, tmp_path):
    counter = tmp_path / "runs"
    before = files_of(red.root)
    done = red.redproof("diagnose", "--json", "--", f"echo >> {shlex.quote(str(counter))}; {LOOP}")
    assert (done.code, done.json["commit"]) == (0, red.culprit)
    assert done.json.keys() >= CONTRACT
    assert done.json["runs"] == len(counter.read_bytes())
    assert files_of(red.root) == before
    assert done.err.index("Hypothesis 3") < done.err.index(": commit")
    runs = [line for line in done.err.splitlines() if line.startswith("  run ") and "…" not in line]
    assert len(runs) == done.json["runs"]
    assert ": exit code 1 (" in runs[0]
    assert "the proof, with the patch: green (" in runs[-1]


def test_the_report_keeps_untrusted_text_as_text_and_its_command_runs(red):
    done = red.redproof("diagnose", "--", *LOOP.split())
    assert "Turn [bold]it[/bold]" in done.out
    assert "\x1b" not in done.out
    _, *printed = shlex.split(done.out.splitlines()[-1])
    assert red.redproof(*printed).code == 1
    assert [incident.commit for incident in api.incidents(cwd=red.root)] == [red.culprit]


def test_green_exits_0_and_a_failure_other_than_the_expected_one_is_no_loop(red):
    assert red.redproof("diagnose", "--json", "--", "true").json["status"] == "green"
    done = red.redproof("diagnose", "--json", "--expect", "KeyError", "--", LOOP)
    assert (done.code, done.json["status"], done.json["loop_built"]) == (1, "unproven", False)
    assert done.json["others"][0]["commit"] == red.culprit


def test_an_option_after_the_program_is_the_programs(red):
    done = red.redproof("diagnose", "--json", "--tries", "1", "test", "--json", "=", "--json")
    assert (done.json["status"], done.json["command"]) == ("green", "test --json = --json")


def test_a_fenced_loop_is_not_run(red, tmp_path):
    red.commit({"redproof.toml": '[fence]\nhosts = ["db.example.invalid"]\n'})
    ran = tmp_path / "ran"
    done = red.redproof("diagnose", "--json", "--", f"touch '{ran}'; false db.example.invalid")
    assert (done.code, done.json["stop_reason"], ran.exists()) == (1, "denied", False)


def test_secrets_in_the_output_and_the_code_are_not_shown(repo):
    token = "ghp_" + "a1B2" * 9
    repo.commit({"switch": "on\n"})
    repo.commit({"switch": f"off {token}\n"})
    for flags in ([], ["--json"]):
        done = repo.redproof("diagnose", *flags, "--", f"cat switch; {LOOP}")
        assert done.code == 0
        assert token not in done.out + done.err


@pytest.mark.parametrize(
    ("settings", "arguments", "said"),
    [
        (None, ["--good", "nowhere", "--", LOOP], "'nowhere' is not a commit"),
        (None, ["--", "no-such-program"], "no-such-program"),
        (None, [], "No command"),
        (None, ["--", "echo 'unclosed"], "The shell cannot read"),
        (None, ["--good-freeze", "absent.txt", "--", LOOP], "absent.txt"),
        ("[fence]\nhots = []\n", ["--", LOOP], "Did you mean 'hosts'?"),
        ("[diagnose]\njobs = 'many'\n", ["--", LOOP], "diagnose.jobs"),
        ("[fence\n", ["--", LOOP], "not valid TOML"),
    ],
)
def test_bad_input_is_named(red, settings, arguments, said):
    red.write({"redproof.toml": settings} if settings else {})
    done = red.redproof("diagnose", "--json", *arguments)
    assert (done.code, done.out) == (2, "")
    assert said in done.err
    assert "Traceback" not in done.err


def test_a_shallow_clone_and_no_repository_are_named(red, tmp_path):
    red.git("clone", "--quiet", "--depth=1", red.root.as_uri(), str(tmp_path / "shallow"))
    for folder, said in ((tmp_path / "shallow", "--unshallow"), (tmp_path, "not in a git")):
        done = redproof("diagnose", "--", LOOP, cwd=folder)
        assert done.code == 2
        assert said in done.err


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_checkout_and_no_process(red, tmp_path, monkeypatch, interrupt):
    scratch, started = tmp_path / "scratch", tmp_path / "pid"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    loop = f"sleep 600 & echo $! > '{started}.new'; mv '{started}.new' '{started}'; wait"
    process = subprocess.Popen(
        [sys.executable, "-m", "redproof", "diagnose", "--", loop],
        cwd=red.root,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not started.exists():
        assert process.poll() is None
        time.sleep(0.05)
    child = psutil.Process(int(started.read_text()))
    process.send_signal(interrupt)
    assert process.wait(60) == 130
    assert not child.is_running() or child.status() == psutil.STATUS_ZOMBIE
    assert not files_of(scratch)


def test_the_api_does_what_the_commands_do(red, tmp_path):
    found = api.diagnose(LOOP.split(), cwd=red.root)
    assert (found.status, found.commit) == ("proven", red.culprit)
    decision = api.classify(found.cause, found.patch, proven=True, cwd=red.root)
    assert (decision.decision, decision.classification) == ("stop", "novel")
    (handled,) = api.heal(api.Request(command=LOOP, good="HEAD~"), cwd=red.root)
    assert handled.incident.cause_key == found.cause_key
    (tmp_path / "ci.log").write_text("FAILED test_a.py::test_b - assert 1 == 2\n")
    assert api.triage(tmp_path / "ci.log").tests == ("test_a.py::test_b",)
    with pytest.raises(api.BadInput):
        api.diagnose(LOOP, cwd=tmp_path)
