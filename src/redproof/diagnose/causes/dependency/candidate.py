"""From the packages that cure it to the suspect: first bad releases, and the constraints to add."""

from collections.abc import Sequence
from dataclasses import replace

from redproof.diagnose.causes.base import Candidate, Ruling
from redproof.diagnose.causes.code.timeline import Revision
from redproof.diagnose.causes.dependency import describe
from redproof.diagnose.causes.dependency.culprits import pinned
from redproof.diagnose.causes.dependency.inventory import Inventory
from redproof.diagnose.causes.dependency.locks import is_lock, is_manifest
from redproof.diagnose.causes.dependency.mentions import Mentions
from redproof.diagnose.causes.dependency.releases import (
    FirstBad,
    first_bad_releases,
    reinstalling_cures,
)
from redproof.diagnose.causes.dependency.versions import Drift
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.keys import cause_key
from redproof.ecosystems.packages import Constraint, Files, any_copy, formats_of
from redproof.git.patches import patch_between
from redproof.git.trees import Entry, changed_entries, edit_tree, list_tree, write_blob
from redproof.loop.world import World
from redproof.text import detect

MAX_QUOTED_PACKAGES = 3


def candidate(
    inquiry: Inquiry, found: Sequence[Drift], culprit: Revision | None
) -> Candidate | Ruling:
    inventory, mentions = Inventory.of(inquiry), Mentions(inquiry)
    names = ", ".join(drift.package for drift in found)
    inquiry.learn(f"It is green with {names} as before.")
    turned = sorted(first_bad_releases(inquiry, found), key=lambda turn: turn.is_in_the_way)
    if reinstalling_cures(inquiry, turned):
        reason = f"a fresh install of {names} is green at today's version too"
        return Ruling("inconclusive", reason, f"Reinstall {names}, and run again.")
    pins = _passing(inquiry, turned)
    off = pinned(inquiry.red, [(turn.drift.name, version) for turn, version in pins])
    constraints = [_constraint(inventory, *pin) for pin in pins if pin[1]]
    new = [each for each in constraints if _is_new(inventory, each) and _has_place(inventory, each)]
    edits = _edits(inquiry, off, new)
    git, red = inquiry.experiments.workspace.git, inquiry.red.tree
    spelt = [formats_of(each.name).spell(each) for each in constraints]
    line = inventory.index(constraints[0].name).install_line(spelt) if constraints else None
    lines = (
        line for drift in found[:MAX_QUOTED_PACKAGES] for line in mentions.evidence(drift.name)
    )
    return Candidate(
        off=off,
        off_label=", ".join(
            f"with {turn.drift.pin(version)}" if version else f"without {turn.drift.package}"
            for turn, version in pins
        ),
        on_label="as installed",
        cause=describe.cause(turned, describe.surface(inquiry.symptom)),
        key=cause_key(
            "dependency",
            sorted((t.drift.listed_as, t.fails if t.passes else "any") for t in turned),
        ),
        evidence=tuple(dict.fromkeys(lines)),
        patch=patch_between(git, red, edit_tree(git, red, edits)) if edits else None,
        commit=culprit.commit if culprit and not culprit.uncommitted else None,
        uncommitted=bool(culprit and culprit.uncommitted),
        package=turned[0].drift.package,
        first_bad=turned[0].first_bad,
        suggestion=describe.suggestion(pins, constraints, new, list(edits), line),
    )


def _passing(inquiry: Inquiry, turned: Sequence[FirstBad]) -> list[tuple[FirstBad, str | None]]:
    """Each was seen green beside the old versions of the others, which may not do for all."""
    world = pinned(inquiry.red, [(turn.drift.name, turn.passes) for turn in turned])
    do = inquiry.probe(world, "with the last releases that pass") == "green"
    return [(turn, turn.passes if do else turn.drift.green) for turn in turned]


def _constraint(inventory: Inventory, turn: FirstBad, passes: str | None) -> Constraint:
    drift = turn.drift
    is_ceiling = passes == turn.passes and not drift.is_downgrade
    return Constraint(
        drift.listed_as,
        passes or "",
        turn.first_bad if is_ceiling else None,
        drift.red,
        tuple(map(any_copy, inventory.users(drift.name))),
        is_only_copy=len(inventory.copies(drift.listed_as)) < 2,
        manager=inventory.index(drift.name).manager,
    )


def _is_new(inventory: Inventory, constraint: Constraint) -> bool:
    """Where the project already keeps the installed version out, an install is all it takes."""
    name, installed = constraint.name, constraint.installed
    asked = [each for each in inventory.declared if each.name == name]
    if installed is None:
        return not (asked or name in inventory.locks.today)
    allowing = [each for each in asked if formats_of(name).allows(each.versions, installed)]
    if asked and constraint.is_only_copy and not allowing:
        return False
    is_pinned_aside = any(each.optional and each not in allowing for each in asked)
    return is_pinned_aside or all(each.listed_as != name for each in inventory.locks.unheeded())


def _has_place(inventory: Inventory, constraint: Constraint) -> bool:
    formats = formats_of(constraint.name)
    return formats.builds_from_its_lock or bool(
        formats.constrained(inventory.locks.files, constraint)
    )


def _edits(
    inquiry: Inquiry, off: World, constraints: Sequence[Constraint]
) -> dict[str, Entry | None]:
    git, red = inquiry.experiments.workspace.git, inquiry.red.tree
    if any(formats_of(each.name).builds_from_its_lock for each in constraints):
        _, tree = inquiry.experiments.tree_after(replace(off, command="true"), "the pins, written")
        changes = {change.new_path: change.new for change in changed_entries(git, red, tree)}
        return {
            path: entry
            for path, entry in changes.items()
            if is_lock(path) or is_manifest(path) or "/vendor/" in f"/{path}"
        }
    files, edited = Inventory.of(inquiry).locks.files, dict[str, str]()
    for each in constraints:
        edited |= formats_of(each.name).constrained({**files, **edited}, each)
    return _entries(inquiry, edited)


def _entries(inquiry: Inquiry, edited: Files) -> dict[str, Entry | None]:
    """Each file keeps its mode and its encoding."""
    git, red = inquiry.experiments.workspace.git, inquiry.red.tree
    tree, entries = list_tree(git, red), dict[str, Entry | None]()
    for path, text in edited.items():
        saved = detect(git.read(red, path) or b"")
        encoding = "utf_8_sig" if saved.bom and saved.encoding == "utf_8" else saved.encoding
        mode = tree[path].mode if path in tree else "100644"
        entries[path] = Entry(mode, write_blob(git, text.encode(encoding)))
    return entries
