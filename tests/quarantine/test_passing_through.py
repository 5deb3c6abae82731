import os
import pty
import signal
import subprocess
import sys
import termios

import pytest

RUN = [sys.executable, "-P", "-m", "redproof", "run"]


def test_input_output_and_exit_code_are_the_commands_own(repo):
    done = repo.redproof("run", "--", "cat; echo said >&2; exit 7", stdin="given")
    assert (done.code, done.out, done.err) == (7, "given", "said\n")


def test_a_green_run_loads_nothing_that_only_a_red_one_needs(repo):
    done = repo.redproof("run", "--", "true", env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert "redproof.loop.in_place" in loaded
    assert loaded.isdisjoint(
        {"typer", "rich", "psutil", "redproof.config", "redproof.loop.outcome"}
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_reaches_the_command_which_is_waited_for(tmp_path, number):
    line = "trap 'echo tidied; exit 9' TERM INT; echo ready; while :; do sleep 0.05; done"
    options = {"stdout": subprocess.PIPE, "cwd": tmp_path, "start_new_session": True}
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen([*RUN, "--", line], preexec_fn=restore, **options) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(number)
        assert (process.stdout.read(), process.wait()) == (b"tidied\n", 9)


def test_the_command_has_a_terminal_of_our_size(tmp_path):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (31, 99))
    line = "test -t 0 -a -t 1 -a -t 2 && stty size <&1; kill -9 $$"
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    done = subprocess.run([*RUN, "--base=HEAD", "--", line], cwd=tmp_path, **streams)
    assert (done.returncode, os.read(ours, 100)) == (137, b"31 99\r\n")
    os.close(ours), os.close(theirs)


def test_a_reader_that_leaves_does_not_turn_a_failure_green(tmp_path):
    words = [*RUN, "--", "yes; exit 3"]
    with subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.wait() == 3
