"""Another cause is proven. Does the failure also need one of the variables that it inherited?"""

from collections.abc import Collection
from dataclasses import replace

from redproof.diagnose.causes.base import Candidate, Ruling
from redproof.diagnose.causes.environment.suspects import deviations
from redproof.diagnose.causes.environment.variables import Setting, changed, current, written_in
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.search import minimal
from redproof.diagnose.sources import Sources
from redproof.text import count


def with_needed_variables(inquiry: Inquiry, proven: Candidate) -> tuple[Candidate, Ruling] | None:
    """The cause with a note and a loop that name them, and the ruling on the environment."""
    red = proven.on or inquiry.red
    usual = deviations(inquiry, Sources(inquiry))

    def is_gone(settings: Collection[Setting]) -> bool:
        what = f"with {count(len(settings), 'variable')} as usual"
        return inquiry.probe(changed(red, *settings), what) == "green"

    if not usual or not is_gone(usual):
        return None
    needed = sorted(minimal(usual, is_gone) or usual, key=lambda setting: setting.name)
    if inquiry.verdict(inquiry.experiments.run(changed(red, *needed), "the same again")) != "green":
        return None
    today = [current(red, each.name) for each in needed]
    for setting in today:
        if setting.value is not None and setting.is_public:
            red = written_in(red, setting.name, setting.value)
    fails, passes = (" and ".join(map(str, side)) for side in (today, needed))
    said = f"it also takes {fails} to fail: today's code passes with {passes}"
    noted = replace(proven, on=red, notes=(*proven.notes, f"I{said[1:]}."))
    return noted, Ruling("inconclusive", said)
