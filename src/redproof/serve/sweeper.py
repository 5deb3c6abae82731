"""Beats in this clone, one after another, for as long as the server runs."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass

from redproof.errors import BadInput, RedproofError
from redproof.git.command import Git
from redproof.memory.files import Busy
from redproof.model.sweep import Beat
from redproof.serve.pace import Pace
from redproof.sweep.beat import NothingToWatch, beat

RETRY_SECONDS = 30.0
_STAYS_UP = "The dashboard stays up, and nothing is swept."


@dataclass
class Sweeper:
    git: Git
    pace: Pace
    repository: str | None
    branch: str | None
    on_beat: Callable[[Beat], None]
    on_error: Callable[[RedproofError], None]
    _begun: bool = False

    def sweep(self) -> float | None:
        """As `Pace.keep` wants it. Only bad input at the very start ends the server."""
        first, self._begun = not self._begun, True
        try:
            done = beat(self.git, repository=self.repository, branch=self.branch)
        except NothingToWatch as error:  # the incidents are still worth showing
            if first:
                self.on_error(RedproofError(error.problem, f"{_STAYS_UP} {error.next_step}"))
            return None
        except RedproofError as error:
            if first and isinstance(error, BadInput):
                raise
            self.on_error(error)
            return RETRY_SECONDS if isinstance(error, Busy) else None
        except Exception:
            self.on_error(RedproofError(traceback.format_exc(), "The next beat tries again."))
            return None
        self.pace.repository, self.pace.branch = done.repository, done.branch
        self.on_beat(done)
        if done.retry_at:
            return done.retry_at - time.time()
        return RETRY_SECONDS if done.waiting else None
