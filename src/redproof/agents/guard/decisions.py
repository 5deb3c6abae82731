"""redproof's own commands: those that are a person's to run, and the one that adds records."""

from collections.abc import Sequence
from itertools import pairwise

from redproof.agents.guard.calls import UNKNOWN, Arguments, Call, program_name
from redproof.errors import Denied

PEOPLE_ONLY = (
    "approve",
    "review",
    "learn",
    "dismiss",
    "promote",
    "breaker reset",
    "memory acknowledge",
    "quarantine add",
    "quarantine release",
    "pause --off",
    "init",  # it rewrites the settings, and can take the hooks out
)


def check(call: Call) -> None:
    if call.program == "redproof":
        _check_arguments(call, call.words[1:])
        return
    # Behind a wrapper that we do not know. There it may also be a folder's name.
    for place, (word, following) in enumerate(pairwise(call.words)):
        if program_name(word) == "redproof" and following != UNKNOWN:
            _check_arguments(call, call.words[place + 1 :])


def _check_arguments(call: Call, words: Sequence[str]) -> None:
    given = Arguments.of(words, ("--by", "--reason", "--fix", "--finding", "--agent", "--until"))
    if given.has("--help", "-h"):
        return
    for command in PEOPLE_ONLY:
        verbs = [word for word in command.split() if not word.startswith("-")]
        flags = [word for word in command.split() if word.startswith("-")]
        said = given.operands[: len(verbs)]
        if len(said) == len(verbs) and all(map(given.has, flags)) and _could_be(said, verbs):
            raise Denied(
                f"`redproof {command}` is a person's decision.",
                "Give the user the command to run in their own terminal.",
            )
    if given.operands[:2] == ["memory", "add"]:
        from redproof.agents.guard import records

        for name in given.operands[2:]:
            records.check_input(call.read(name))


def _could_be(said: Sequence[str], verbs: Sequence[str]) -> bool:
    return all(word in (verb, UNKNOWN) for word, verb in zip(said, verbs, strict=True))
