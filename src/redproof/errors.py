"""Expected failures and exit codes. `cli.main` turns the one into the other."""

from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    STOP = 1
    BAD_INPUT = 2
    BREAKER = 3
    INTERRUPTED = 130


class RedproofError(Exception):
    """Something the user can put right: says what is wrong and what to do next."""

    exit_code = Exit.BAD_INPUT

    def __init__(self, problem: str, next_step: str = "") -> None:
        super().__init__(problem, next_step)
        self.problem = problem
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.problem} {self.next_step}".strip()


class BadInput(RedproofError):
    """An argument, setting, file or repository that cannot be used as given."""


class Denied(RedproofError):
    """The fence, or the rule that only people decide, refuses. A denial is final."""

    exit_code = Exit.STOP


def how_to_install(extra: str) -> str:
    # Never by redproof's name: in a package index, that could be anyone's.
    return (
        f"Install redproof again with its `{extra}` extra, and any others that you use. "
        f"In its clone: uv tool install '.[{extra}]'"
    )
