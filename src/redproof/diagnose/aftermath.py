"""A cause is proven on the minimised loop. What does its cure do to the command as given?"""

from dataclasses import replace

from redproof.diagnose.experiments import OutOfBudget
from redproof.diagnose.inquiry import Inquiry
from redproof.loop.outcome import Outcome
from redproof.loop.symptom import symptoms
from redproof.text import count


def on_the_whole_command(inquiry: Inquiry) -> Outcome | None:
    """A run of it without the proven cause. None if there is none, or no time for one."""
    cured, experiments = inquiry.cured, inquiry.experiments
    if cured is None or cured.command != inquiry.red.command:
        return None
    world = replace(cured, command=inquiry.suite.command)
    try:
        past = experiments.past(world)
        return (past[-1] if past else experiments.run(world, "the whole command, cured")).outcome
    except OutOfBudget:
        return None


def aftermath(inquiry: Inquiry) -> list[str]:
    """A warning if the patch leaves a failure that the red run did not show."""
    if inquiry.cured is None or inquiry.cured.tree == inquiry.red.tree:
        return []
    outcome = on_the_whole_command(inquiry)
    if outcome is None:
        return []
    reds = [trial.outcome for trial in inquiry.experiments.past(inquiry.suite)]
    failed = {failure.test for red in reds for failure in red.failures if failure.test}
    signatures = {failure.signature for red in reds for failure in red.failures}
    new = [
        symptom
        for symptom in symptoms(outcome, None)
        if not (symptom.tests and failed.issuperset(symptom.tests))
        and not (symptom.failures and signatures.issuperset(f.signature for f in symptom.failures))
    ]
    if not new:
        return []
    more = f" (and {count(len(new) - 1, 'more failure')})" if new[1:] else ""
    return [
        f"With the patch, the whole command fails in a new way: {new[0].text}{more}. Either this "
        "failure hid that one, or the patch causes it."
    ]
