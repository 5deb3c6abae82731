"""The incidents as data for the page's script: a row to list and search, and a story to open.

Both come in blocks. The first is plain JSON, so that the page shows at once; the rest are
compressed, and a block of stories is unpacked only when one of them is opened.
"""

import base64
import gzip
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from markupsafe import Markup

from redproof.chain.history import Item, byline_of, group_of, headline_of
from redproof.chain.waiting import Task
from redproof.dashboard.outcomes import label_of, tags_of
from redproof.dashboard.story import Storyteller
from redproof.dashboard.trends import Recurring
from redproof.model.incident import Record
from redproof.model.moment import timestamp
from redproof.redact import redact_fields

BLOCK = 250
# The rest of a record that we wrote is mostly stock sentences, which would match any search.
_SEARCHED = (
    "cause",
    "evidence",
    "commit",
    "commit_subject",
    "loop",
    "stop_reason",
    "fixed_by",
    "continues",
    "corrects",
)

Clean = Callable[[str], str]


@dataclass(frozen=True)
class Block:
    rows: Markup
    stories: Markup
    packed: bool


def blocks(
    items: Sequence[Item],
    tasks: Sequence[Task],
    recurring: Sequence[Recurring],
    teller: Storyteller,
    clean: Clean,
) -> Iterator[Block]:
    steps = {task.item.key: task.steps for task in tasks if task.item}
    causes = {item.key: cause.key for cause in recurring for item in cause.items}
    for start in range(0, len(items), BLOCK):
        rows, stories = [], []
        for item in items[start : start + BLOCK]:
            story = redact_fields(teller.story(item) | {"next": steps.get(item.key)}, mask=clean)
            stories.append(story)
            rows.append(_row(item, story["record"], item.key in steps, causes, clean))
        packed = start > 0
        yield Block(_encoded(rows, packed), _encoded(stories, packed), packed)


def _row(
    item: Item, record: Record | None, waits: bool, causes: Mapping[str, str], clean: Clean
) -> list[Any]:
    """In the order in which `store.js` reads it."""
    incident = item.incident
    searched: list[object]
    if record is None:
        searched = [clean(getattr(incident, name) or "") for name in _SEARCHED]
    elif incident.version and not item.problem:
        searched = [record.get(name) for name in (*_SEARCHED, "outcome", *incident.extra)]
    else:
        searched = list(record.values())
    return [
        clean(item.key),
        item.when and timestamp(item.when),
        group_of(item),
        clean(label_of(item)),
        clean(headline_of(item)),
        clean(byline_of(item)),
        [clean(tag) for tag in tags_of(item)],
        waits,
        causes.get(item.key, ""),
        " ".join(str(value) for value in searched if value),
    ]


def _encoded(value: object, packed: bool) -> Markup:
    data = msgspec.json.encode(value)
    if packed:
        return Markup(base64.b64encode(gzip.compress(data, 6, mtime=0)).decode())
    return Markup(data.decode().replace("<", "\\u003c"))  # so that nothing ends the <script>
