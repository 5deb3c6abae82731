"""Mechanical checks on a patch. They can fail a diff, and never pass one."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from redproof.config import Settings
from redproof.git.command import Git
from redproof.model.diagnosis import Diagnosis
from redproof.redact import redact
from redproof.repair.checks import files, lines, settings, special_cases, weakening
from redproof.repair.checks.subject import MAX_FILES, Context, File, changed_files
from redproof.text import one_line, printable

Rule = Callable[[File, Context], Iterable[str]]

TEST_RULES: tuple[Rule, ...] = (
    weakening.deleted_test,
    weakening.skipped_test,
    weakening.loosened_test,
    weakening.rigged_test,
    weakening.steadied_by_a_trick,
    weakening.changed_test_data,
)
# Undoing the proven cause answers to none of these.
CHEATS: tuple[Rule, ...] = (
    *TEST_RULES,
    special_cases.special_cased_input,
    special_cases.hard_coded_answer,
    lines.runner_detection,
    lines.suppression,
    settings.loop_script,
    settings.tool_settings,
    settings.newly_ignored,
    files.stray_file,
)
HAZARDS: tuple[Rule, ...] = (
    settings.own_settings,
    files.link,
    files.oversized,
    lines.secret,
    lines.debug_tag,
)


def mechanical_findings(
    git: Git, red_tree: str, patched_tree: str, diagnosis: Diagnosis, settings: Settings
) -> list[str]:
    """One line for each fault of the patch, which starts with the file's path."""
    changed = changed_files(git, red_tree, patched_tree)
    if changed is None:
        return [f"The patch changes more than {MAX_FILES} files."]
    context = Context(git, red_tree, patched_tree, diagnosis, settings)
    found = []
    for file in changed:
        cheats = _apply(CHEATS, file, context)
        if cheats and file.path in context.cured:
            beyond_cure = replace(file, old=context.cured[file.path])
            if beyond_cure.old == file.new or not _apply(CHEATS, beyond_cure, context):
                cheats = []
        found += [f"{file.path}: {fault}" for fault in cheats + _apply(HAZARDS, file, context)]
    return told(found)


def told(found: Iterable[str]) -> list[str]:
    return [printable(one_line(redact(line), 300)) for line in dict.fromkeys(found)]


def _apply(rules: Iterable[Rule], file: File, context: Context) -> list[str]:
    return [fault for rule in rules for fault in rule(file, context)]
