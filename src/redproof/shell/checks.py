"""Steps that only look at the code, so that no later step can need them."""

import re

from redproof.ecosystems.table import gathered
from redproof.shell.launchers import launched
from redproof.shell.steps import Step

_CHECKS = "|".join(["sleep", "shellcheck", *gathered("checks")])
_ONLY_CHECKS = re.compile(rf"(\S*/)?(?!.* --(fix|write)\b)({_CHECKS})( |$)")
_WRITES_A_FILE = re.compile(r">\s*(?!&|\s|/dev/null)")


def only_checks(step: Step) -> bool:
    if len(step.commands) != 1 or _WRITES_A_FILE.search(step.text):
        return False
    words = [word.text for word in step.commands[0]]
    return any(_ONLY_CHECKS.match(" ".join(each)) for each in (words, launched(words)))
