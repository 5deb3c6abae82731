"""Render the page: one file, with its style, script and data inside it."""

import base64
import hashlib
from datetime import datetime
from functools import cache, lru_cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from redproof.chain.history import PATIENCE
from redproof.dashboard.branch import FRESH
from redproof.dashboard.outcomes import GROUPS
from redproof.dashboard.payload import blocks
from redproof.dashboard.story import Storyteller
from redproof.dashboard.view import View, gather
from redproof.git.command import Git
from redproof.model.moment import parse_time, timestamp, utc_now
from redproof.model.sweep import MAX_RUNS, MAX_TOKENS
from redproof.redact import redactor
from redproof.report.document import safe, spans
from redproof.report.quarantine import WORDING
from redproof.report.sweep import origin_facts
from redproof.sweep.advice import PLACEHOLDER
from redproof.text import count, one_line, printable


def _joined(*names: str) -> Markup:
    assets = files("redproof.dashboard") / "assets"
    return Markup("\n".join((assets / name).read_text("utf-8") for name in names))


def _only(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


_STYLE = _joined("base.css", "overview.css", "story.css")
_SCRIPT = _joined("dom.js", "store.js", "picture.js", "story.js", "app.js")
_POLICY = (
    f"default-src 'none'; style-src {_only(_STYLE)}; script-src {_only(_SCRIPT)}; img-src data:; "
    "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)


def page(git: Git, now: datetime | None = None) -> str:
    """The dashboard of a repository, as it stands."""
    return render(gather(git, now or utc_now()))


def render(view: View) -> str:
    redact = redactor()

    @lru_cache(maxsize=16_384)  # most texts are stock sentences, or stand in a story twice
    def clean(text: str) -> str:
        return printable(redact(text))

    data = blocks(view.items, view.tasks, view.recurring, Storyteller(view.memory), clean)
    template = _templates().get_template("page.html")
    return template.render(view=view, blocks=data, style=_STYLE, script=_SCRIPT, policy=_POLICY)


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("redproof.dashboard", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_redacted,
    )
    templates.filters.update(
        brief=lambda text: one_line(safe(text), 600),  # a secret that was cut could not be found
        cleaned=safe,
        counted=count,
        moment=lambda time: parse_time(time) if isinstance(time, str) else time,
        number="{:,}".format,
        origin_facts=origin_facts,
        spans=spans,
        timestamp=timestamp,
    )
    templates.globals.update(
        fresh=FRESH,
        groups=GROUPS,
        max_runs=MAX_RUNS,
        max_tokens=MAX_TOKENS,
        patience=PATIENCE,
        placeholder=PLACEHOLDER,
        quarantine_wording=WORDING,
    )
    return templates


def _redacted(value: object) -> object:
    """Applied to all that a template prints, so that no template can forget it."""
    return safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value
