"""The key by which a cause is known when it returns because its fix was undone.

A code cause's key holds both sides of the change. After a fix in the author's own words, the old
mistake comes back as a change from those words, and so under another key.
"""

from functools import partial

from redproof.chain.case import Case, failure_of
from redproof.code.paths import is_source, tests_among
from redproof.diagnose.causes.code.delta import Delta
from redproof.diagnose.causes.code.describe import describe
from redproof.diagnose.causes.code.hints import Hints
from redproof.errors import RedproofError
from redproof.git.patches import DoesNotApply, apply_diff
from redproof.git.trees import changed_entries, edit_tree
from redproof.memory.progress import Progress


def fix_key(case: Case, progress: Progress) -> str | None:
    """None where the cause's own key will do, or the fix cannot be read any more."""
    diagnosis, red = failure_of(progress)
    patch = progress.attempts[-1].patch
    if diagnosis.mechanism != "code" or patch == diagnosis.patch:
        return None
    try:
        with case.holding(red) as held:
            git, red = held.private, held.red
            is_test = tests_among(partial(git.read, red.tree), case.settings.loop.tests)
            source = {
                change.new_path: change.new
                for change in changed_entries(git, red.tree, apply_diff(git, red.tree, patch))
                if is_source(change.new_path, is_test)
            }
            if not source:
                return None
            key = describe(Delta(git, edit_tree(git, red.tree, source), red.tree), Hints()).key
    except (RedproofError, DoesNotApply):
        return None
    return None if key == diagnosis.cause_key else key
