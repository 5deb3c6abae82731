"""The one line that says whose a failure is."""

from redproof.model.diagnosis import Whose

_OPENINGS: dict[Whose | None, str] = {
    "branch": "Yours.",
    "base": "Also red on the base.",
    "stale": "Mended on the base.",
    "clash": "A clash.",
    "neither": "Neither side's.",
    None: "Not known.",
}


def whose_line(whose: Whose | None, reason: str | None) -> str:
    """Empty where there is no base."""
    return f"{_OPENINGS[whose]} {reason}" if reason else ""
