"""Everything that the syntax trees say about a patch."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from redproof.code.callers import Place, find_callers
from redproof.code.changes import Edit, find_edit
from redproof.code.files import ProjectFiles
from redproof.code.languages import LANGUAGES, language_of
from redproof.code.layout import folders_above
from redproof.code.mentions import find_mentions
from redproof.code.patch import Applied
from redproof.code.paths import matches
from redproof.code.project import MAX_PARSED_BYTES, SourceTree, TooMuchCode
from redproof.code.reach import Reach


@dataclass
class Impact:
    modules: dict[str, list[str]] = field(default_factory=dict)  # name: its changed files
    edits: dict[str, Edit] = field(default_factory=dict)  # of the files in a supported language
    unlisted: list[str] = field(default_factory=list)  # ignored by git, or in a submodule
    reached: list[str] = field(default_factory=list)  # definitions that use the changed ones
    relied_on: list[tuple[str, str]] = field(default_factory=list)  # path and text of definitions
    callers: set[Place] = field(default_factory=set)
    tests: set[Place] = field(default_factory=set)
    exports: set[Place] = field(default_factory=set)
    doubts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Survey:
    """How to read a project."""

    groups: Mapping[str, Sequence[str]]  # a module's name: globs of its files
    is_test: Callable[[str], bool]
    runs: Callable[[str], bool]  # whether a file starts programs, as a pipeline does
    follow_uses: bool  # also gather what the changed code relies on


def find_impact(on_hand: ProjectFiles, applied: Applied, survey: Survey) -> Impact:
    project, impact = SourceTree(on_hand, applied), Impact()
    files_of: dict[str, Sequence[str]] = {}
    for change in applied.changes:
        name, files = _module_of(project, change.path, survey)
        files_of[name] = files
        impact.modules.setdefault(name, []).append(change.path)
        in_tree = change.new if applied.already else change.old
        if in_tree is not None and change.path not in on_hand.revertible:
            impact.unlisted.append(change.path)
    try:
        changes = (change for change in applied.changes if language_of(change.path))
        impact.edits = {change.path: find_edit(project, change) for change in changes}
        for files in files_of.values():
            _follow(project, files, survey, impact)
    except TooMuchCode:
        impact.doubts.append(f"the analysis stopped after {MAX_PARSED_BYTES >> 20} MiB of source")
    return impact


def _module_of(project: SourceTree, path: str, survey: Survey) -> tuple[str, Sequence[str]]:
    language = language_of(path)
    if survey.is_test(path) or not language:
        return path, [path]
    files = {path, *project.layout(language).module_of(path)}
    for name, globs in survey.groups.items():
        if matches(path, globs):
            grouped = (p for p in project.paths if matches(p, globs) and not survey.is_test(p))
            return name, sorted({*files, *grouped})
    return path if len(files) == 1 else path.rpartition("/")[0] + "/", sorted(files)


def _follow(project: SourceTree, files: Sequence[str], survey: Survey, impact: Impact) -> None:
    for language in LANGUAGES:
        own = [path for path in files if language_of(path) is language]
        edits = [
            impact.edits[p] for p in own if p in impact.edits and not impact.edits[p].is_layout_only
        ]
        if not edits:
            continue
        reach = Reach(project, language, own)
        reach.spread(edits)
        if not reach.words and not reach.loaded:
            continue  # only tests inside the file changed
        if all(map(survey.is_test, own)):
            reach.doubts.clear()  # a test's decorators hand it to the test runner
        found = find_callers(reach, survey.is_test)
        changed = {label for edit in edits for label in edit.labels}
        impact.reached += dict.fromkeys(u.label for u in reach.units if u.label not in changed)
        impact.callers |= found.callers
        impact.tests |= found.tests
        impact.exports |= {
            place for place in found.exports if all(place[0] != c[0] for c in found.callers)
        }
        if not all(map(survey.is_test, own)):
            impact.doubts += [*reach.doubts, *found.doubts]
            impact.doubts += find_mentions(reach, survey.is_test, survey.runs)
            impact.doubts += _out_of_sight(project.files, own, survey)
        if survey.follow_uses:
            impact.relied_on += reach.definitions_used(edits)


def _out_of_sight(on_hand: ProjectFiles, changed: Sequence[str], survey: Survey) -> Iterator[str]:
    for link, target in on_hand.aliases.items():
        leads_there = any(target in (path, *folders_above(path)) for path in changed)
        if leads_there and not survey.is_test(link):
            yield f"{link} is a link to the changed code, which can be called by that name too"
    yield from (f"callers may be hidden: {why}" for why in on_hand.unseen)
