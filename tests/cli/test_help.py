import re
from collections import defaultdict

import pytest

from cli_support import COMMANDS, EVERY, in_process, options_of
from redproof.cli.help import SECTIONS, examples, summary

# Their stdout is a protocol or a story, or they print nothing there.
WITHOUT_JSON = {"annotate", "demo", "hook", "mcp", "run", "fleet serve"}


def test_every_command_is_listed_once_under_its_task():
    listed = [name for names in SECTIONS.values() for name in names]
    assert sorted(listed) == sorted(EVERY[""].commands)
    shown = in_process("--help").out
    assert re.findall(r"^  ([a-z]+)  ", shown, re.MULTILINE) == listed
    assert re.findall(r"^(\w[\w ]+):$", shown, re.MULTILINE) == [*SECTIONS, "Options", "Examples"]


@pytest.mark.parametrize("name", EVERY)
def test_help_is_whole_and_has_an_example_to_paste(name, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    command, shown = EVERY[name], in_process(*name.split(), "-h")
    assert (shown.code, shown.err) == (0, "")
    assert not re.search(r"[a-z,]\.\.\.|: None|<list|<=|\x08", shown.out)
    assert summary(command).endswith(".")
    assert not name or len(summary(command)) <= 66  # one line of an 80-column terminal
    assert examples(command)
    for line in examples(command):
        assert f"redproof {name}" in line
        assert f"\n  {line}\n" in shown.out
    for parameter in command.params:
        assert parameter.help.endswith("."), parameter.name
        assert getattr(parameter, "is_flag", False) or parameter.metavar, parameter.name


def test_a_flag_takes_the_same_kind_of_value_and_short_name_everywhere():
    forms, long_names = defaultdict(set), defaultdict(set)
    for command in COMMANDS.values():
        for option in options_of(command):
            long, *short = sorted(option.opts, key=len, reverse=True)
            forms[long].add((option.metavar, option.is_flag, option.multiple, *short))
            for letter in short:
                long_names[letter].add(long)
    assert {flag: found for flag, found in (forms | long_names).items() if len(found) > 1} == {}


def test_a_diff_is_always_given_with_the_same_flag():
    options = [option for command in COMMANDS.values() for option in options_of(command)]
    takes_diff = [o for o in options if o.metavar == "FILE" and re.search(r"\bdiff\b", o.help)]
    assert {flag for option in takes_diff for flag in option.opts} == {"--diff"}


def test_every_command_that_reports_has_json():
    flags = {name: [o.opts for o in options_of(command)] for name, command in COMMANDS.items()}
    assert {name for name in COMMANDS if ["--json"] not in flags[name]} == WITHOUT_JSON


def test_version():
    assert re.fullmatch(r"redproof \d+\.\d+\S*\n", in_process("--version").out)
