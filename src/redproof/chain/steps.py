"""The order of the steps after a diagnosis. A chain is saved before each of them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from msgspec.structs import replace

from redproof.chain.attempts import propose_step, review_step, verify_step
from redproof.chain.case import Case, failure_of, stop
from redproof.chain.delivery import deliver_step, immunise_step
from redproof.chain.gating import classify_step
from redproof.chain.handled import Handled, hand_over
from redproof.errors import Denied, RedproofError
from redproof.memory.origins import note_origin
from redproof.memory.progress import REPEATABLE, Progress, load_progress, save_progress
from redproof.model.journal import require_person
from redproof.model.repair import RedState
from redproof.model.request import Notice

_STEPS: dict[str, Callable[[Case, Progress], Progress]] = {
    "classify": classify_step,
    "propose": propose_step,
    "review": review_step,
    "verify": verify_step,
    "deliver": deliver_step,
    "immunise": immunise_step,
}


def begin(case: Case, progress: Progress) -> None:
    save_progress(case.memory, progress)
    note_origin(case.memory, progress.incident.id)


def advance(case: Case, progress: Progress) -> Handled:
    """Carry a chain on until it ends or has to wait, and report on it. The caller holds it."""
    return hand_over(case, take_steps(case, progress))


def take_steps(case: Case, progress: Progress) -> Progress:
    with ExitStack() as held, told_if_interrupted(case, progress.incident.id):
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
    return progress


@contextmanager
def told_if_interrupted(case: Case, incident_id: str) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        if saved := load_progress(case.memory, incident_id):
            is_verified = saved.step in REPEATABLE and saved.verification
            left = "Its fix is verified" if is_verified else "Nothing was delivered"
            then = "finishes" if saved.step in REPEATABLE else "records"
            case.watcher.found(
                Notice(
                    f"Interrupted in the step `{saved.step}` of {incident_id}. {left}, and "
                    f"your files are as they were. `redproof resume` {then} it."
                )
            )
        raise


def _on(progress: Progress, red: RedState) -> Progress:
    """Only what was verified is delivered, and a file that the working tree lends may change."""
    is_sorted_out = progress.verification and progress.verification.kept is not None
    if progress.step == "deliver" and red.dirty and not (red == progress.red and is_sorted_out):
        progress = replace(progress, step="verify")
    return replace(progress, red=red)


def failed(progress: Progress, error: Exception) -> Progress:
    """Any error in a step is a stop."""
    if isinstance(error, RedproofError | OSError):
        reason = "denied" if isinstance(error, Denied) else "error"
        return stop(progress, reason, f"It could not {progress.step}. {error}")
    problem = f"{type(error).__name__}: {error}"
    return stop(progress, "crash", f"redproof itself failed in `{progress.step}` ({problem}).")
