"""How today's variables may differ from those of a green run. Nothing is run here."""

import os
import re
import sys
import time
from dataclasses import dataclass

from redproof.diagnose.causes.code.frozen_tests import FrozenTests
from redproof.diagnose.causes.environment.variables import NAME, Setting, current, inline
from redproof.diagnose.inquiry import Inquiry
from redproof.diagnose.sources import SourceLine, Sources, is_code

INLINE, RAN, NAMED, WELL_KNOWN = 4.0, 4.0, 1.0, 0.3
MAX_OTHER_ZONES = 4
UTF8 = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
LOCALE = re.compile(r"LANG|LANGUAGE|LC_[A-Z]+")
USES_ZONE = re.compile(
    r"(?i)fromtimestamp|astimezone|localtime|mktime|tzname|\.timestamp\(|\b(now|today)\(\)|new Date"
    r"|Date\.parse|\.get(Hours|Date|Day|TimezoneOffset)\(|toLocale|time\.Local|systemDefault"
)
USES_LOCALE = re.compile(r"(?i)locale|Intl\.|\bopen\(|(read|write)_text\(|encoding")
USES_WIDTH = re.compile(r"(?i)terminal_?(size|width)|columns|argparse|format_help|\b(rich|tput)\b")

# What finds, starts or installs the loop's programs, and what is the shell's or ours.
_NEEDED = re.compile(
    r"_|PATH|HOME|USER|LOGNAME|SHELL|SHLVL|(OLD)?PWD|TE?MP(DIR)?|HOSTNAME|VIRTUAL_ENV\w*"
    r"|GO(PATH|ROOT|BIN|ENV|FLAGS|(MOD)?CACHE|SUMDB|PRIVATE|TOOLCHAIN)"
    r"|PYTHON(PATH|HOME|HASHSEED|DONTWRITEBYTECODE|USERBASE)|NODE_PATH|CLASSPATH|\w+_(HOME|ROOT)"
    r"|(LD|DYLD|XDG|SSH|SSL|GIT|PIP|UV|CONDA|PYENV|NVM|RUSTUP|CARGO|PYTEST|REDPROOF|(?i:npm))_\w+"
)
# Without one of these a test might reach, or change, something real.
_GUARD = re.compile(r"(?i)DRY_?RUN|OFFLINE|SANDBOX|READ_?ONLY|MOCK|FAKE|PROXY|NO_?NET|ENDPOINT")
# Interpreters and common libraries read these, so the checkout need not name them.
_WELL_KNOWN = re.compile(
    r"PYTHON(OPTIMIZE|WARNINGS|UTF8|IOENCODING|DEVMODE|COERCECLOCALE|INTMAXSTRDIGITS)|NODE_ENV"
    r"|CI|NO_COLOR|FORCE_COLOR|COLUMNS|SOURCE_DATE_EPOCH"
)
_NAMES_LOCALE = re.compile(r"(?i)locale|Intl\.")
_READS = re.compile(r"(?i)environ|getenv|\benv\b|\$\{?[A-Z]")
_LEAVES = re.compile(r"(?i)skip|\breturn\s*(None|nil)?\s*([;}#]|//|$)|\bexit[ (]*0|\bexit\(\)")
_ZONE = re.compile(r"\b(?:Africa|America|Asia|Australia|Europe|Pacific)/[A-Za-z_/]+")


@dataclass(frozen=True)
class Suspects:
    weights: dict[Setting, float]  # each setting is the plausibly green one
    lines: dict[
        str, list[SourceLine]
    ]  # where the checkout names each variable, the likeliest first
    gates: tuple[str, ...]  # left out: without them a test only leaves early


def suspects(inquiry: Inquiry, sources: Sources) -> Suspects:
    world, frozen = inquiry.red, FrozenTests.of(inquiry)
    written = {setting.name for _, setting in inline(world.command)}
    # The shell line itself may read a variable, and would fall apart without it.
    expanded = set(re.findall(rf"\$\{{?({NAME.pattern})", world.command))
    names = [
        name
        for name in sorted({*os.environ, *written} - expanded)
        if NAME.fullmatch(name) and not _NEEDED.fullmatch(name) and not _GUARD.search(name)
    ]
    lines = places_of(sources, names)
    gates = tuple(n for n in names if any(_is_gate(sources, frozen, line) for line in lines[n]))
    ran = set(sources.in_play)
    weights = {}
    for name in names:
        if name in gates or name == "TZ" or LOCALE.fullmatch(name):
            continue
        weight = INLINE * (name in written) + WELL_KNOWN * bool(_WELL_KNOWN.fullmatch(name))
        weight += RAN if ran.intersection(lines[name]) else NAMED * bool(lines[name])
        if weight:
            weights[Setting(name, None)] = weight
    for setting, uses in _usual_zone_and_locale(inquiry, names):
        hinted = RAN if sources.matching(uses) else WELL_KNOWN
        weights[setting] = hinted + INLINE * (setting.name in written)
    return Suspects(weights, lines, gates)


def places_of(sources: Sources, names: list[str]) -> dict[str, list[SourceLine]]:
    """Code may also build a name from a prefix, as in `"SHOP_" + option`."""
    words = {name: {name, *re.findall(r"^[A-Z]{3,}_", name)} for name in names}
    found: dict[str, list[SourceLine]] = {}
    for line in sources.naming(sorted({word for each in words.values() for word in each})):
        for word in set(NAME.findall(line.text)):
            found.setdefault(word, []).append(line)
    ran = set(sources.in_play)
    return {
        name: sorted(
            (line for word in sorted(each, reverse=True) for line in found.get(word, ())),
            key=lambda line: (line not in ran, not _READS.search(line.text)),
        )
        for name, each in words.items()
    }


def other_zones(inquiry: Inquiry, sources: Sources) -> list[Setting]:
    """A test that fails in CI's zone may have been written for its author's."""
    if not sources.matching(USES_ZONE):
        return []
    workspace = inquiry.experiments.workspace
    named = [zone for line in sources.in_play for zone in _ZONE.findall(line.text)]
    dates = workspace.git.text("log", "-50", "--no-show-signature", "--format=%ai", workspace.head)
    offsets = re.findall(r"([+-])(\d\d)(\d\d)$", dates, re.MULTILINE)
    # POSIX counts the hours westwards.
    authors = [f"UTC{'-' if s == '+' else '+'}{h}:{m}" for s, h, m in offsets if int(h + m)]
    zones = dict.fromkeys([*named, *authors, "America/Los_Angeles", "Asia/Tokyo"])
    zones.pop(current(inquiry.red, "TZ").value or "", None)
    return [Setting("TZ", zone) for zone in zones][:MAX_OTHER_ZONES]


def other_widths(inquiry: Inquiry, sources: Sources) -> list[Setting]:
    """With no terminal, programs assume 80 columns. The test's author may have had more."""
    widths = ("200", "120") if sources.matching(USES_WIDTH) else ()
    tried = [Setting("COLUMNS", width) for width in widths]
    return [setting for setting in tried if setting != current(inquiry.red, "COLUMNS")]


def deviations(inquiry: Inquiry, sources: Sources) -> list[Setting]:
    """The usual values of inherited variables that the loop probably reads."""
    found = suspects(inquiry, sources)
    written = {setting.name for _, setting in inline(inquiry.red.command)}
    ran, is_traced = set(sources.in_play), bool(inquiry.trace_of(inquiry.red))

    def is_read(name: str) -> bool:
        if name == "TZ":
            return bool(sources.matching(USES_ZONE))
        if LOCALE.fullmatch(name):
            return name in os.environ and bool(sources.matching(_NAMES_LOCALE))
        lines = found.lines[name]
        unseen = not is_traced and any(is_code(x.path) and _READS.search(x.text) for x in lines)
        is_well_known = name != "CI" and _WELL_KNOWN.fullmatch(name)
        return bool(unseen or is_well_known or ran.intersection(lines))

    return [each for each in found.weights if each.name not in written and is_read(each.name)]


def missing(inquiry: Inquiry, sources: Sources, error: str) -> list[tuple[str, SourceLine]]:
    """Variables that the error names and the checkout reads, but that are not set."""
    names = list(dict.fromkeys(re.findall(r"\b[A-Z][A-Z0-9_]{2,}\b", error)))
    unset = [name for name in names if current(inquiry.red, name).value is None]
    return [
        (name, lines[0])
        for name, every in places_of(sources, unset).items()
        if (lines := [line for line in every if _READS.search(line.text)])
    ]


def _usual_zone_and_locale(
    inquiry: Inquiry, names: list[str]
) -> list[tuple[Setting, re.Pattern[str]]]:
    found = []
    zone = current(inquiry.red, "TZ").value
    if zone not in ("UTC", "Etc/UTC", "UTC0") and (zone or time.timezone or time.daylight):
        found.append((Setting("TZ", "UTC"), USES_ZONE))
    for name in [name for name in names if LOCALE.fullmatch(name)] or ["LANG"]:
        if current(inquiry.red, name).value != UTF8:
            found.append((Setting(name, None if name == "LANGUAGE" else UTF8), USES_LOCALE))
    return found


def _is_gate(sources: Sources, frozen: FrozenTests, line: SourceLine) -> bool:
    if line.path not in frozen or not re.search(r"(?i)\bif\b|skip|unless|\|\||&&", line.text):
        return False
    return any(
        _LEAVES.search(each.text)
        for each in sources.lines(line.path)[line.number - 1 : line.number + 1]
    )
