"""The order of the steps after a diagnosis. A chain is saved before each of them."""

from collections.abc import Callable
from contextlib import ExitStack

from msgspec.structs import replace

from redproof.chain.attempts import propose_step, review_step, verify_step
from redproof.chain.case import Case, failure_of, stop
from redproof.chain.delivery import deliver_step, immunise_step
from redproof.chain.gating import classify_step
from redproof.chain.handled import Handled, hand_over
from redproof.errors import Denied, RedproofError
from redproof.memory.progress import Progress, save_progress
from redproof.model.journal import require_person
from redproof.model.repair import RedState

_STEPS: dict[str, Callable[[Case, Progress], Progress]] = {
    "classify": classify_step,
    "propose": propose_step,
    "review": review_step,
    "verify": verify_step,
    "deliver": deliver_step,
    "immunise": immunise_step,
}


def advance(case: Case, progress: Progress) -> Handled:
    """Carry a chain on until it ends or has to wait. The caller holds it."""
    with ExitStack() as held:
        while progress.state == "running":
            save_progress(case.memory, progress)
            if progress.step == "remember":
                break
            try:
                if progress.step == "propose":
                    require_person("start a repair")
                if progress.step != "immunise":  # which any clone can do
                    case = held.enter_context(case.holding(failure_of(progress)[1]))
                    progress = _on(progress, case.red)
                progress = _STEPS[progress.step](case, progress)
            except Exception as error:
                progress = failed(progress, error)
    return hand_over(case, progress)


def _on(progress: Progress, red: RedState) -> Progress:
    """A file that the working tree lends may have changed. Only what was verified is delivered."""
    if red == progress.red:
        return progress
    return replace(
        progress, red=red, step="verify" if progress.step == "deliver" else progress.step
    )


def failed(progress: Progress, error: Exception) -> Progress:
    """Any error in a step is a stop."""
    if isinstance(error, RedproofError | OSError):
        reason = "denied" if isinstance(error, Denied) else "error"
        return stop(progress, reason, f"It could not {progress.step}. {error}")
    problem = f"{type(error).__name__}: {error}"
    return stop(progress, "crash", f"redproof itself failed in `{progress.step}` ({problem}).")
