"""Python orders a set of strings by a hash that it seeds anew in every process."""

import re
from dataclasses import replace

from redproof.diagnose.causes.base import Candidate
from redproof.diagnose.causes.chance.seeds import search_seeds
from redproof.diagnose.causes.environment.describe import Dependence, candidate
from redproof.diagnose.causes.environment.variables import current, written_in
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import Sources
from redproof.loop.world import World

HASH_SEED = "PYTHONHASHSEED"
_HASHES = re.compile(
    r"""\b(set|frozenset|hash)\(|(?:^|[\s(=])\{[^{}:]+(,| for )[^{}:]*\}|\.keys\(\) *[-&|^]"""
    r"|\.(union|intersection|difference)\("
)


def may_matter(inquiry: Inquiry, sources: Sources) -> bool:
    """Left random, a seed makes a failure flaky, though it can seem steady for a while."""
    if not sources.is_written_in(".py") or (inquiry.rate and inquiry.last_green):
        return False
    return bool(inquiry.rate or _is_fixed(inquiry) or sources.matching(_HASHES))


def find_seeds(inquiry: Inquiry, sources: Sources) -> Candidate | None:
    def seeded(seed: int) -> World:
        return written_in(inquiry.red, HASH_SEED, str(seed))

    fixed = _is_fixed(inquiry)
    if fixed and inquiry.rate:
        return None
    seeds = search_seeds(inquiry, seeded, "hash seed", need_red=not fixed)
    if not seeds.steady and inquiry.rate is None:
        inquiry.rerun(inquiry.red, "the red state again")
    if not seeds.steady or seeds.green is None or (seeds.red is None and not fixed):
        return None
    on = inquiry.red if fixed or seeds.red is None else seeded(seeds.red)
    dependence = Dependence(
        HASH_SEED,
        "the order of a set, or another hash",
        f"with {current(on, HASH_SEED)}",
        f"with `{HASH_SEED}={seeds.green}`",
        f"Sort the set before its order is used. Pinning `{HASH_SEED}` only hides the fault.",
        sources.matching(_HASHES),
    )
    found = candidate(inquiry, sources, seeded(seeds.green), [dependence])
    return replace(found, on=on, pinned=True)


def _is_fixed(inquiry: Inquiry) -> bool:
    return (current(inquiry.red, HASH_SEED).value or "").isdigit()
