"""Python orders a set of strings by a hash that it seeds anew in every process."""

import re
from collections.abc import Callable
from dataclasses import replace

from redproof.diagnose.causes.base import Candidate
from redproof.diagnose.causes.chance.seeds import search_seeds
from redproof.diagnose.causes.environment.describe import Dependence, candidate
from redproof.diagnose.causes.environment.variables import current, written_in
from redproof.diagnose.experiments import Trial
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import Sources
from redproof.loop.world import World
from redproof.triage.signature import mask

HASH_SEED = "PYTHONHASHSEED"
# Where the command fixes the seed, this many others are tried whatever the error says.
FIRST_SEEDS = 4
_HASHES = re.compile(
    r"""\b(set|frozenset|hash)\(|(?:^|[\s(=])\{[^{}:]+(,| for )[^{}:]*\}|\.keys\(\) *[-&|^]"""
    r"|\.(union|intersection|difference)\("
)


def uses_hashes(sources: Sources) -> bool:
    return sources.is_written_in(".py") and bool(sources.matching(_HASHES))


def find_seeds(inquiry: Inquiry, sources: Sources) -> Candidate | dict[str, World]:
    """Failing a candidate, the seeds with which it is still red."""

    def seeded(seed: int) -> World:
        return written_in(inquiry.red, HASH_SEED, str(seed))

    fixed = _is_fixed(inquiry)
    if not _may_matter(inquiry, sources, seeded):
        return {}
    seeds = search_seeds(inquiry, seeded, "hash seed", need_red=not fixed)
    if not seeds.steady and inquiry.rate is None:
        inquiry.rerun(inquiry.red, "the red state again")
    if not seeds.steady:
        return {}
    if seeds.green is None:
        return {f"with `{HASH_SEED}={seeds.red}`": seeded(seeds.red)} if seeds.red else {}
    if seeds.red is None and not fixed and inquiry.rate:
        return {}
    on = inquiry.red if fixed or seeds.red is None else seeded(seeds.red)
    # No one seed is red where processes must agree on an order, as pytest-xdist's workers must.
    apart = " that differs between its processes" if seeds.red is None and not fixed else ""
    dependence = Dependence(
        HASH_SEED,
        f"the order of a set, or another hash{apart}",
        f"with {current(on, HASH_SEED)}",
        f"with `{HASH_SEED}={seeds.green}`",
        f"Sort the set before its order is used. Pinning `{HASH_SEED}` only hides the fault.",
        sources.matching(_HASHES),
    )
    found = candidate(inquiry, sources, seeded(seeds.green), [dependence])
    return replace(found, on=on, pinned=True)


def _may_matter(inquiry: Inquiry, sources: Sources, seeded: Callable[[int], World]) -> bool:
    if not sources.is_written_in(".py"):
        return False
    if inquiry.rate:
        return not (inquiry.last_green or _is_fixed(inquiry))
    if _is_fixed(inquiry):
        for seed in range(1, FIRST_SEEDS + 1):
            if inquiry.probe(seeded(seed), f"hash seed {seed}") != "red":
                return True
        return False
    # Each run so far drew a seed of its own. An error that reads the same is not about an order.
    worlds = (inquiry.suite, inquiry.red, replace(inquiry.red, place="tree"))
    runs = [trial for world in worlds for trial in inquiry.experiments.past(world)]
    return uses_hashes(sources) and len({_wording(inquiry, trial) for trial in runs}) > 1


def _wording(inquiry: Inquiry, trial: Trial) -> tuple[str, ...]:
    tests, outcome = inquiry.symptom.tests[:1], trial.outcome
    raised = {error.failure: error.raised for error in outcome.errors}
    ours = [failure for failure in outcome.failures if not tests or failure.test in tests]
    return tuple(mask(raised.get(failure, failure.message)) for failure in ours)


def _is_fixed(inquiry: Inquiry) -> bool:
    return (current(inquiry.red, HASH_SEED).value or "").isdigit()
