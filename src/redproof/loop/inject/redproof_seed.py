"""Seed `random` with REDPROOF_SEED in the user's Python. Sources of secrets are left alone."""

from __future__ import annotations

import os
import random
import sys

from redproof_sightings import StandIn, note, path_in_checkout  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _pin(seed: str) -> None:
    random.seed(int(seed) if seed.isdigit() else seed)
    seeds, real_seed = random.Random(seed), random.Random.seed

    def seed_if_ours(self: Any, a: Any = None, *args: Any, **kwargs: Any) -> None:
        # Libraries keep their own entropy: tempfile's names, for one, must stay unique.
        caller: Any = sys._getframe(1)
        while caller.f_back and caller.f_globals.get("__name__") in (
            "random",
            "redproof_sightings",
        ):
            caller = caller.f_back
        if a is None and path_in_checkout(caller.f_code.co_filename):
            note("seed")
            a = seeds.getrandbits(64)
        real_seed(self, a, *args, **kwargs)

    setattr(random.Random, "seed", seed_if_ours)  # noqa: B010
    for name in random.__all__:
        real = getattr(random, name)
        if hasattr(real, "__self__"):
            setattr(random, name, StandIn("seed", random, name, getattr(real.__self__, name)))


if os.environ.get("REDPROOF_SEED") and "." not in __name__:
    _pin(os.environ["REDPROOF_SEED"])
