import sys

import pytest

from cli_support import COMMANDS, EVERY, in_process

NEED_MORE = [name for name, command in COMMANDS.items() if any(p.required for p in command.params)]


def assert_refused(done, *said):
    assert (done.code, done.out) == (2, "")
    assert done.err.startswith("redproof: ")
    for text in said:
        assert text in done.err


@pytest.mark.parametrize("name", EVERY)
def test_an_unknown_option_names_the_next_step(name):
    help_line = " ".join(["redproof", *name.split(), "--help"])
    assert_refused(in_process(*name.split(), "--nonsense"), "--nonsense", f"See `{help_line}`.")


@pytest.mark.parametrize("name", NEED_MORE)
def test_what_is_missing_is_named_with_an_example(name):
    assert_refused(in_process(*name.split()), "Missing", "For example: ", f"redproof {name} ")


@pytest.mark.parametrize("name", sorted(EVERY.keys() - COMMANDS.keys()))
def test_a_group_alone_lists_its_commands(name):
    done = in_process(*name.split())
    assert (done.code, done.err) == (2, in_process(*name.split(), "--help").out)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("diagnos", "Did you mean 'diagnose'?"),
        ("heal --jobs 0 -- true", "'--jobs'"),
        ("heal --good", "requires an argument"),
        ("init --forge svn", "'svn' is not one of 'github', 'gitlab', 'gitea'."),
    ],
)
def test_a_common_slip_is_explained(line, said):
    assert_refused(in_process(*line.split()), said)


def test_a_mistyped_word_is_not_echoed_with_its_secret_or_escapes():
    token = "ghp_" + "a1B2c3" * 6
    done = in_process("doctor", token, "\x1b[2J")
    assert_refused(done, "extra argument")
    assert token not in done.err
    assert "\x1b" not in done.err


def test_a_missing_extra_is_installed_from_the_clone(monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert_refused(in_process("serve"), "uvicorn is not installed", "uv tool install '.[serve]'")
