"""Where nothing pins the packages: the versions that an earlier install would have had."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from redproof.diagnose.causes.dependency.inventory import Inventory
from redproof.diagnose.causes.dependency.versions import Drift, drifts, parsed
from redproof.ecosystems.packages import any_copy, formats_of

_BEFORE_ANY_INDEX = datetime(1990, 1, 1, tzinfo=UTC)


def is_newer_than(inventory: Inventory, names: Iterable[str], when: datetime) -> bool:
    """Whether any of these may have been released since. It asks no index."""
    floating = filter(inventory.floats, inventory.with_needs(names))
    return any(inventory.installed[name].installed_at > when.timestamp() + 1 for name in floating)


def roots_of(inventory: Inventory, names: Iterable[str]) -> list[str]:
    """What to ask a resolver for, so that it chooses these packages as an install would."""
    direct = {each.name for each in inventory.declared}
    found = []
    for name in names:
        users = [user for user in inventory.users(name) if inventory.is_foreign(user)]
        tops = [user for user in users if user in direct or not inventory.users(user)]
        found += [name] if name in direct or not tops else tops
    return list(dict.fromkeys(found))


def released_since(inventory: Inventory, roots: Sequence[str], when: datetime) -> list[Drift]:
    """Of these packages and all that they bring in, those that were older then.

    Raises Unreachable.
    """
    found: list[Drift] = []
    for formats in dict.fromkeys(map(formats_of, roots)):
        own = [name for name in roots if formats_of(name) is formats]
        if not is_newer_than(inventory, own, when):
            continue
        reach = list(filter(inventory.is_foreign, inventory.with_needs(own)))
        asked = [*own, *(name for name in reach if inventory.locks.pins(name))]
        wanted = {any_copy(name): inventory.range_of(name) for name in reversed(asked)}
        then = inventory.resolve(wanted, when)
        now = {name: inventory.installed[name].version for name in reach}
        changed = (each for each in drifts(then, now) if each.green and each.red)
        found += [d for d in changed if inventory.floats(d.name) and not d.is_downgrade]
    while (fitting := _fitting(inventory, found)) != found:
        found = fitting
    return found


def _fitting(inventory: Inventory, found: list[Drift]) -> list[Drift]:
    """A package that stays as it is today may need today's version of another."""
    moving = {each.name for each in found}
    return [each for each in found if inventory.admits(each.name, each.green or "", moving)]


def has_release_times(inventory: Inventory, name: str) -> bool:
    """Without them npm ignores a date, and uv finds nothing or ignores it. Raises Unreachable."""
    wanted = {any_copy(name): ""}
    if inventory.resolve(wanted, _BEFORE_ANY_INDEX):
        return False
    return bool(inventory.resolve(wanted, datetime.now(UTC)))


def older_releases(inventory: Inventory, name: str) -> Iterator[Drift]:
    """Ever further back, among those that an install could take. Raises Unreachable."""
    drift = Drift(name, None, inventory.installed[name].version)
    allowed = [each for each in inventory.published(name) if inventory.admits(name, each)]
    return (replace(drift, green=each) for each in steps_back(allowed, drift.red or ""))


def steps_back(releases: Sequence[str], installed: str) -> list[str]:
    """The one before, and then the last releases of earlier series: a break begins a new one."""
    limit = parsed(installed)
    older = [(v, text) for text in releases if (v := parsed(text)) and limit and v < limit]
    if not (older and limit):
        return []
    minors = [
        *{v.release[:2]: text for v, text in older if v.release[:2] < limit.release[:2]}.values()
    ]
    majors = [*{v.major: text for v, text in older if v.major < limit.major}.values()]
    chosen = {older[-1][1], *minors[-2:], *minors[-4:-3], *majors[-2:], older[0][1]}
    return [text for _, text in reversed(older) if text in chosen]
