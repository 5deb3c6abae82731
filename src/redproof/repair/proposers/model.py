"""A model writes the fix, as edits to the files that it is shown."""

from dataclasses import dataclass

from redproof.config import Settings
from redproof.errors import RedproofError
from redproof.git.patches import diff_between
from redproof.llm import Model, delimited
from redproof.memory.store import Memory
from redproof.redact import redact
from redproof.repair.failing_tests import source_of_tests
from redproof.repair.proposers.base import Declined, Proposal, Task
from redproof.repair.proposers.briefing import GOAL, facts
from redproof.repair.proposers.edits import BadEdit, Edit, edited_tree
from redproof.text import decode, one_line, printable

MAX_SOURCE_FILES = 4
MAX_LINES = 300
MAX_FILE_CHARS = 16_000
_ANSWER_TOKENS = 8000

_TASK = (
    f"{GOAL} Answer with `approach`, one sentence, and `edits`. In each edit, `path` is relative "
    "to the top of the repository, `search` is text copied exactly from that file, where it must "
    "occur once, and `replace` takes its place. If `search` is empty, `replace` is the whole file."
)


@dataclass
class Fix:
    approach: str
    edits: list[Edit]


@dataclass(frozen=True)
class ModelProposer:
    client: Model
    settings: Settings
    kind: str = "model"

    @property
    def model(self) -> str:
        return self.client.name

    def propose(self, task: Task) -> Proposal | Declined:
        material = delimited(facts(task) | self._files(task))
        try:
            fix = self.client.ask(_TASK, material, Fix, _ANSWER_TOKENS)
            tree = edited_tree(task.git, task.red_tree, fix.edits)
        except BadEdit as problem:
            return Declined(printable(redact(f"The edit by {self.model} {problem}.")))
        except RedproofError as error:
            return Declined(str(error))
        if not (diff := diff_between(task.git, task.red_tree, tree)):
            return Declined(f"{self.model} changed nothing.")
        return Proposal(diff, printable(one_line(redact(f"{self.model}: {fix.approach}"))))

    def _files(self, task: Task) -> dict[str, str]:
        diagnosis = task.diagnosis
        places = {e.path: e.start for e in reversed(diagnosis.evidence)}
        sources = list(dict.fromkeys(e.path for e in diagnosis.evidence))[:MAX_SOURCE_FILES]
        tests = source_of_tests(task.git, task.red_tree, diagnosis, self.settings)
        shown = {"the failing tests' source": redact(tests)[:MAX_FILE_CHARS]}
        for path in sources:
            lines = redact(decode(task.git.read(task.red_tree, path) or b"")).splitlines(True)
            start = max(0, min(places[path] - MAX_LINES // 3, len(lines) - MAX_LINES))
            text = "".join(lines[start : start + MAX_LINES])[:MAX_FILE_CHARS]
            is_whole = len(text) == sum(map(len, lines))
            shown[f"{'file' if is_whole else 'part of the file'} {path}"] = text
        return shown


def from_settings(settings: Settings, memory: Memory) -> ModelProposer | None:
    repair = settings.repair
    if not repair.model:
        return None
    client = Model(repair.model, repair, repair.timeout_seconds, memory, repair.daily_tokens)
    return ModelProposer(client, settings)
