"""A package that the project declares is not installed, or not in a version that it allows."""

from contextlib import suppress

from redproof.diagnose.causes.base import Candidate, Lead, Ruling, ruled_out
from redproof.diagnose.causes.dependency import describe
from redproof.diagnose.causes.dependency.culprits import Culprits, undone
from redproof.diagnose.causes.dependency.inventory import Inventory
from redproof.diagnose.causes.dependency.locks import is_manifest
from redproof.diagnose.causes.dependency.mentions import Mentions
from redproof.diagnose.causes.dependency.versions import Drift
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.keys import cause_key
from redproof.ecosystems.packages import Requirement, bare, formats_of
from redproof.loop.packages import Unreachable
from redproof.model.diagnosis import Hypothesis

HYPOTHESIS = Hypothesis(
    "dependency",
    claim="A package that the project declares is not installed",
    prediction="today's code is green once it is installed",
)
# With more missing, the project was never installed, and we do not do that one by one.
MAX_TRIED = 5


def lead(inquiry: Inquiry) -> Lead | None:
    named, others = _unmet(inquiry)
    if named:
        return Lead(HYPOTHESIS, 0.97, f"the error asks for {bare(named[0].name)}")
    return Lead(HYPOTHESIS, 0.65) if others else None


def dismiss(inquiry: Inquiry) -> Ruling:
    return Ruling("untested", "it was not run with that package")


def investigate(inquiry: Inquiry) -> Candidate | Ruling:
    named, others = _unmet(inquiry)
    culprits, drifts = Culprits(inquiry, Mentions(inquiry).weight), list[Drift]()
    for wanted in (named, named + others) if len(named + others) <= MAX_TRIED else ():
        drifts = _newest(inquiry, wanted)
        if found := culprits.among(drifts, was_green=False):
            names = {drift.name for drift in found}
            return _candidate(inquiry, [each for each in wanted if each.name in names], found)
    if drifts and len(drifts) == len(named + others) and culprits.verdict_on(drifts) == "red":
        reason = f"it fails the same way with {describe.listed([d.package for d in drifts])}"
        return ruled_out(None, reason, (undone(inquiry.red, drifts), "red"))
    reason = _state(inquiry, named or others)
    advice = _advice(inquiry, named + others)
    # One that is asked for under a condition may not be meant for this Python at all.
    if not named or named[0].condition or named[0].name in Inventory.of(inquiry).installed:
        return Ruling("untested", reason, advice)
    answer = f"The error asks for {bare(named[0].name)}: {reason}."
    return Ruling("inconclusive", reason, advice, answer=answer, is_final=True)


def _unmet(inquiry: Inquiry) -> tuple[list[Requirement], list[Requirement]]:
    """Those that the error names; and, if it asks for any module, the others that are due."""
    inventory, mentions = Inventory.of(inquiry), Mentions(inquiry)
    named: dict[str, Requirement] = {}
    others: dict[str, Requirement] = {}
    for each in sorted(inventory.declared, key=lambda each: each.optional):
        formats, installed = formats_of(each.name), inventory.installed.get(each.name)
        modules = [module for theirs, module in mentions.absent if theirs is formats]
        if installed is None:
            if any(formats.may_provide(each.name, module) for module in modules):
                named.setdefault(each.name, each)
            elif modules and not each.optional:
                others.setdefault(each.name, each)
        elif each.name in mentions.pointed_at and not each.optional and inventory.floats(each.name):
            copies = (inventory.installed[copy].version for copy in inventory.copies(each.name))
            if not any(formats.allows(each.versions, version) for version in copies):
                named.setdefault(each.name, each)
    return [*named.values()], [*others.values()]


def _newest(inquiry: Inquiry, wanted: list[Requirement]) -> list[Drift]:
    """What an install would give, as far as the index says."""
    inventory, found = Inventory.of(inquiry), []
    with suppress(Unreachable):
        for each in wanted:
            installed = inventory.installed.get(each.name)
            for version in inventory.resolve({each.name: each.versions + each.condition}, None).get(
                each.name, ()
            )[:1]:
                found.append(Drift(each.name, version, installed.version if installed else None))
    return found


def _state(inquiry: Inquiry, wanted: list[Requirement]) -> str:
    first, installed = wanted[0], Inventory.of(inquiry).installed.get(wanted[0].name)
    if installed:
        return (
            f"{first.path} asks for {bare(first.name)} {first.versions}, and {installed.version} "
            "is installed"
        )
    names = [bare(each.name) for each in wanted if each.path == first.path]
    verb = "are" if names[1:] else "is"
    how = "the optional " * (first.optional and not first.condition and is_manifest(first.path))
    return f"{first.path} declares {how}{describe.listed(names)}, which {verb} not installed"


def _advice(inquiry: Inquiry, wanted: list[Requirement]) -> str:
    names = describe.listed([bare(each.name) for each in wanted])
    spelt = [bare(each.name) + each.versions for each in wanted]
    line = Inventory.of(inquiry).index(wanted[0].name).install_line(spelt)
    return f"Install {names}: `{line}`." if line else f"Install {names}."


def _candidate(inquiry: Inquiry, wanted: list[Requirement], found: list[Drift]) -> Candidate:
    return Candidate(
        off=undone(inquiry.red, found),
        off_label=f"with {', '.join(drift.pin(drift.green or '') for drift in found)}",
        on_label="as installed",
        cause=f"{_state(inquiry, wanted)}, so {describe.surface(inquiry.symptom)} fails.",
        key=cause_key("dependency", sorted((drift.name, "any") for drift in found)),
        evidence=tuple(Mentions(inquiry).evidence(wanted[0].name)),
        package=found[0].package,
        suggestion=_advice(inquiry, wanted),
    )
