import pytest

from redproof.serve import pace
from redproof.serve.pace import Pace
from redproof.serve.webhooks import Event

OURS = Event("github", "Octo/Shop", "main")


def story(monkeypatch, *beats):
    """What the pace does around each of `beats`, with no time passing."""
    told, waiting, ours = [], list(beats), Pace("octo/shop", 600)
    monkeypatch.setattr(pace.time, "sleep", told.append)
    monkeypatch.setattr(
        ours._woken, "wait", lambda seconds: ours._woken.is_set() or told.append(seconds)
    )

    def sweep():
        if not waiting:
            raise KeyboardInterrupt
        events, retry = waiting.pop(0)
        told.append("beat")
        assert all(map(ours.wake, events))
        return retry

    with pytest.raises(KeyboardInterrupt):
        ours.keep(sweep)
    return told


def test_events_during_a_beat_make_one_more_and_then_the_interval_holds(monkeypatch):
    told = story(monkeypatch, ([OURS] * 50, None), ([], None))
    assert told == ["beat", 2, "beat", 2, 598]


def test_no_event_shortens_a_rate_limit(monkeypatch):
    assert story(monkeypatch, ([OURS], 900), ([], 30)) == ["beat", 900, "beat", 30]


def test_other_repositories_and_branches_wake_nothing():
    ours = Pace("octo/shop", 600, "main")
    assert not ours.wake(Event("github", "octo/other", "main"))
    assert not ours.wake(Event("github", "octo/shop", "redproof/INC-1"))
