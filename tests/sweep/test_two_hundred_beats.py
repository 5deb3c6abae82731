"""A long, seeded history on an unreliable forge, swept by runners that keep nothing."""

import os
import random
import re
from collections import Counter

from forge_support import PASS
from redproof.chain.breaker import breaker_status, ledger_path, reserve
from redproof.git.command import Git
from redproof.memory.state_branch import pull, sync, transact
from redproof.sweep import levels
from sweep_support import Swept, failing, sha

BEATS = 200
# A push lands in this share of the beats: a calm stretch, one that uses up the day, and a calm one.
BUSY = [0.06] * 50 + [0.6] * 70 + [0.08] * 65 + [0] * 15


class History:
    """Every failure is of a test that has never failed before, so each must be told once."""

    def __init__(self, hub, chance):
        self.hub, self.chance = hub, chance
        self.commits, self.red, self.tests, self.flakes = 0, None, [], set()

    def push(self):
        self.commits += 1
        if self.red and self.chance.random() < 0.5:
            self.red = None
        elif not self.red and self.chance.random() < 0.7:
            self.red = self._new_test()
        log = failing(self.red) if self.red else PASS
        run = self.hub.add_run(sha(self.commits), {"test (a)": log, "test (b)": log})
        if not self.red and self.chance.random() < 0.3:
            self.flakes.add(flake := self._new_test())
            other = self.hub.add_run(sha(self.commits), {"e2e": failing(flake)}, workflow="E2E")
            self.hub.rerun(other, {"e2e": PASS})
        if self.chance.random() < 0.2:  # it will be listed late, after its successors
            self.hub.hidden.add(run["id"])

    def trouble(self):
        self.hub.hidden -= {run for run in sorted(self.hub.hidden) if self.chance.random() < 0.3}
        self.hub.clear_faults()
        if self.chance.random() < 0.25:
            path = self.chance.choice(["/runs$", "/jobs$", "/logs$"])
            status, times = self.chance.choice([429, 500, 502, 503]), self.chance.randint(1, 7)
            self.hub.fail(status, path=path, times=times)

    def _new_test(self):
        self.tests.append(f"test_case_{len(self.tests)}")
        return self.tests[-1]


def test_each_failure_is_told_once_and_the_limits_and_the_breaker_hold(tmp_path, hub):
    chance = random.Random(int(os.environ.get("SWEEP_SEED", 6)))
    history, runner = History(hub, chance), Swept(tmp_path / "first", hub)
    runner.commit({"redproof.toml": '[sweep]\nstate_branch = true\ncommand = "true"\n'})
    origin = runner.with_origin()
    levels.promote(Git(runner.root), by="Ada")
    sync(runner.memory)
    runner.start_the_day()
    forge = hub.client()
    told, stops, granted = Counter(), Counter(), []
    for number, busy in enumerate(BUSY):
        if chance.random() < 0.1:
            now, runner = runner.now, Swept(tmp_path / f"runner-{number}", hub, origin=origin)
            forge.close()
            runner.now, forge = now, hub.client()
        # No push at all before a beat is a doubled event; several are dropped ones.
        for _ in range(chance.choice([1, 1, 3]) if number and chance.random() < busy else 0):
            history.push()
        history.trouble()
        if number > BEATS - 10:
            hub.clear_faults()
            hub.hidden.clear()
        if number % 30 == 10:
            memory = runner.memory
            take = lambda: reserve(memory, f"INC-{number}", runner.now)  # noqa: B023, E731
            granted.append(transact(memory, take, [ledger_path(memory)]))
        found = runner.sweep(forge=forge)
        stops[found.stop] += 1
        assert found.tripped == (sum(granted) == 3) == (found.level == "L1")
        assert found.failures or found.stop != "error"
        for entry in (*found.failures, *found.closed):
            for test in re.findall(r"test_case_\d+", entry.summary):
                told[test] += entry.new
                assert entry.class_ != "flaky" or test in history.flakes
    assert told == Counter(history.tests) and len(told) > 20
    assert stops.keys() == {"success", "quiet", "error", "run-limit"}
    last = Swept(tmp_path / "last", hub, origin=origin)
    pull(last.memory)
    assert max(Counter(line["ts"][:10] for line in last.run_log).values()) == 40
    assert granted == [True] * 3 + [False] * 4 and breaker_status(last.memory).tripped
    assert [record.outcome for record in last.records] == ["breaker-tripped"]
