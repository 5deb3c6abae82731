"""What it means that no commit was found on which the loop passes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from redproof.diagnose.causes.base import Ruling, ruled_out
from redproof.diagnose.causes.code.carry import Check, Load
from redproof.diagnose.causes.code.history import History, NoGreen
from redproof.diagnose.causes.code.timeline import Revision
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.rates import total
from redproof.text import count

MEND_THE_SOURCE = (
    "Change the source, or the check, and try that with `redproof probe --diff`. A check that has "
    "never passed has no commit to blame."
)


def ruling_on(inquiry: Inquiry, history: History, check: Check, found: NoGreen) -> Ruling:
    line = found.line
    if len(line) == 1:
        return Ruling(
            "untested",
            "there is no earlier commit to compare with",
            "Give --good an earlier commit on which the loop passes.",
        )
    if inquiry.experiments.blind:
        return Ruling(
            "inconclusive",
            f"earlier commits could not be run as they were: {inquiry.experiments.blind}",
            "Set `build` under [loop] to the command that makes it from the source.",
        )
    if found.undecided:
        return Ruling(
            "inconclusive",
            "earlier commits fail neither clearly less often, nor clearly as often",
            "Give --good a nearer commit, or a command that fails more often.",
        )
    if (edge := Edge.of(inquiry, history, found)) is None:
        return _red_from_the_start(inquiry, history, check, line, len(_red_places(history, found)))
    older = "fail the check another way" if edge.ran else "cannot run the check"
    opening = "Old commits cannot run this check, so it is not known whether it ever passed."
    return Ruling(
        "inconclusive",
        f"it is red back to {edge.oldest.name}, and older commits such as {edge.before.name} "
        f"{older} ({edge.why})",
        "Give --good a commit that can run today's check and passes it, or try a change to the "
        "source with `redproof probe --diff`.",
        answer=f"{'No commit was found that passes this check.' if edge.ran else opening} {edge}",
    )


@dataclass(frozen=True)
class Edge:
    """The oldest red commit, and an older one that could not be judged."""

    oldest: Revision
    before: Revision
    why: str
    ran: bool  # the test did, and failed another way

    @classmethod
    def of(cls, inquiry: Inquiry, history: History, found: NoGreen) -> "Edge | None":
        """None if it is red from the start."""
        oldest = min(_red_places(history, found), default=len(found.line) - 1)
        if (at := max((at for at in found.seen if at < oldest), default=None)) is None:
            return None
        before = found.line[at]
        world = history.world(before, min(history.load_of(before), Load.ONE_TEST))
        is_other = "other" in inquiry.verdicts(world)
        why = inquiry.why(world) if is_other else "it ends before its check"
        return cls(found.line[oldest], before, why, history.fails_the_test(world))

    def __str__(self) -> str:
        since = (
            ""
            if self.oldest.uncommitted
            else f"It fails this way as far back as {self.oldest.name}. "
        )
        return f"{since}At {self.before.name}, {self.why.rstrip('.')}."


def _red_places(history: History, found: NoGreen) -> list[int]:
    """An assertion that never passed alone may only lack what the others prepared for it."""
    red = (at for at, verdict in found.seen.items() if verdict == "red")
    return [at for at in red if history.load_of(found.line[at]) < Load.ONE_ASSERTION]


def _red_from_the_start(
    inquiry: Inquiry, history: History, check: Check, line: Sequence[Revision], tried: int
) -> Ruling:
    start, git = line[0], inquiry.experiments.workspace.git
    world, is_given = history.world(start), start.commit == inquiry.experiments.request.good
    is_shallow = git.text("rev-parse", "--is-shallow-repository") == "true"
    first = "oldest commit in this shallow clone" if is_shallow else "first commit"
    where = f"{start.name}, the {'commit given as green' if is_given else first}"
    # A flake there could hide a commit that made things much worse.
    if inquiry.rate is None and len(inquiry.verdicts(world)) < 2:
        inquiry.rerun(world, f"commit {start.name} again")
    if is_given:
        inquiry.doubted = world
    reason = f"it fails the same way at {where}"
    if inquiry.rate:
        then = total(inquiry.samples(world))
        reason += f" ({then.red} of {count(then.judged, 'time')})"
    ruling = ruled_out(f"A change since {start.name} broke it", reason, (world, "red"))
    if is_shallow and not is_given:
        left = f"commits before {start.name} are not in this clone"
        return Ruling("inconclusive", left, "Run `git fetch --unshallow`.", ruling.refuted)
    # A check that was committed earlier may have passed then, with the packages of its day.
    if inquiry.rate or check.is_as_today_in(line[-2].tree):
        return ruling
    return replace(
        ruling,
        open_as="inconclusive",
        would_prove=MEND_THE_SOURCE,
        answer=f"This check is new and has never passed{' since then' if is_given else ''}: "
        f"{reason}, and in all {count(tried, 'state')} tried.",
    )
