"""Remove tokens, keys and passwords from text before it is stored, shown or sent.

Code, test names and error messages must come through whole, so a value is masked only when its
shape, or its name and its shape together, give it away. No line is added or lost. Time is linear:
each pattern starts at a literal, and either consumes what it scans or scans a bounded stretch.
"""

import os
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any
from urllib.parse import quote

from redproof.text import common_start

MASK = "[redacted]"

_ISSUED = (
    r"gh[pousr]_[A-Za-z0-9]{20}[\w.-]*(?<!\.)",  # GitHub
    r"github_pat_(?![a-z_]{22})\w{22,}",
    r"gl(?:pat|ptt|rt|dt|cbt|oas|soat|ft|agent|imt)-[\w-]{16,}(?:\.\w\w\.\w+)?",  # GitLab
    r"(?:AKIA|ASIA)[A-Z0-9]{16}\b",  # AWS
    r"AIza[\w-]{30,}|ya29\.[\w-]{20,}|GOCSPX-[\w-]{20,}",  # Google
    r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",  # Slack
    r"sk-(?:(?:ant|proj|or|svcacct|admin)-[\w-]{20,}|[A-Za-z0-9]{20,})",  # model providers
    r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",  # Stripe
    r"(?:npm|hf|gsk|dop_v1|shpat|shpss|rubygems|sq[apu]|lin_api|bkua)_[A-Za-z0-9]{30,}",
    r"pypi-Ag[\w-]{30,}|dckr_pat_[\w-]{20,}|hv[sb]\.[A-Za-z0-9]{20}[\w-]*|AGE-SECRET-KEY-1\w{50,}",
    r"SG\.[\w-]{16,40}\.[\w-]{16,}",  # SendGrid
    r"eyJ[\w-]{8,1000}+\.[\w-]{8,}+(?:\.[\w-]+)*",  # JSON web tokens
)
# A token may follow a colour code or an escape, whose last character is a letter or a digit.
_START = r"(?:(?<![A-Za-z0-9])|(?<=[\d\[]m)|(?<=\\[nrt])|(?<=%[23][0-9A-F]))"
_TOKEN = re.compile(rf"(?=[AGSabdeghlnprswxy]){_START}(?:{'|'.join(_ISSUED)})", re.ASCII)

_KEY_BLOCK = re.compile(
    r"(-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----)((?:[^-]++|-(?!----[BE]))*+)"
)
_BASE64 = re.compile(r"(?:(?<=\\[nr])|(?<!\\))[A-Za-z0-9/][A-Za-z0-9+/=]*")
_LINE = re.compile(r"(\n|\\n)")

_VALUE = (
    # A quote before `)` or `, ` closes a prompt, as in `ask("Password: ")`.
    r"""(?:(?P<quote>\\?["'])(?![,)](?:[\s);]|$)| \+ )"""
    r"""(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\r\n]))*+)"""
    r"""|(?P<bare>(?:[^\s"'`\\&;,()\[\]<>\x1b]|[&;,(<>)](?![\w-]{1,40}=)(?=[\w!@#%^*]))++))"""
)
# In each of these the last group is the secret.
_PLACES = tuple(
    (hint, re.compile(pattern, re.IGNORECASE))
    for hint, pattern in (
        ("://", r"""://[^\s/:@"'<>]{0,200}+:(?!\d{1,5}[?#,])([^\s/"<>]{1,4000})(?=@)"""),
        ("://", r"://(?=[\w-]{0,200}\d)([\w-]{20,200}+)(?=@|:x-oauth-basic@)"),
        ("hooks", r"(?:hooks\.slack\.com/\w{1,20}|\.com/api/webhooks)/([\w/-]{20,})"),
        ("=", r"[?&](?:sig|(?:x-amz-|x-goog-)?signature|key)=([\w%+/=-]{20,})"),
        (
            "authorization",
            r"""authorization\\?["'\]]{0,2} ?[:=,] {0,4}\\?["']?"""
            r"(?:bearer|basic|token|bot|apikey) "
            r"(?!(?-i:[a-z]{1,14})(?:[\s.,]|$))([\w.~+/=:-]{4,})",
        ),
        ("bearer", r"\bbearer (?=[\w.~+/-]{0,40}\d)([\w.~+/=-]{16,})"),
        ("cookie", r"""\bcookie["']?: ["']?[\w.-]{1,80}=([^\r\n"']+)"""),
        ("curl", r"""\bcurl\b[^\n]{0,300}? (?:-u ?|--user[ =])["']?[^\s:]{0,100}:([^\s"']+)"""),
        ("login", r"""\b(?:docker|podman|az|oc) login\b[^\n]{0,200}? -p[ =]["']?([^\s"']+)"""),
        ("mysql", r"""\bmysql\w{0,5} (?:[^\n]{0,200}? )?(?-i:-p)["']?([^\s"'\d][^\s"']*)"""),
        ("sshpass", r"""\bsshpass -p ?["']?([^\s"']+)"""),
        ("password ", r"\blogin \S{1,100}\s{1,10}password (?=\S{0,40}\d)(\S+)"),  # .netrc
        ("</", r"<(?:password|passphrase|secret|api_?key)>([^<\r\n]{1,500})</"),
    )
)  # fmt: skip

_SURE = (
    r"pass(?:word|wd|phrase)|secret|(?:api|access|secret|private|signing|encryption|account|master)"
    r"[_-]?key(?:_base)?|(?:auth|access|api|refresh|private|session|bearer|security)[_-]?token"
)
_MAYBE = r"token|credentials?|auth(?:orization)?|[_.-](?:pwd|pass|pat)|(?-i:_KEY|Pwd)"
_NAME = rf"(?:(?P<sure>{_SURE})|{_MAYBE})"
_SECRET_NAME = re.compile(rf"{_NAME}$", re.IGNORECASE)
# Wider, for a value that the reader can do without: anywhere in the name, and whatever its shape.
_SUGGESTIVE = re.compile(
    rf"{_SURE}|token|credential|passcode|\w_key|(?-i:[a-z]Key)"
    r"|(?<![a-z])(?:pwd|pass|pin|pat|salt|cookies?|dsn|auth(?:orization)?|creds?)(?![a-z])"
    r"|(?-i:KEY|PASS|PWD|AUTH|CRED|PRIVATE|SALT|SIGN|COOKIE|DSN|PIN\b|PAT\b)",
    re.IGNORECASE,
)
_ELLIPSES = ("...", "…")
_MIN_FRAGMENT = 6
_ASSIGNMENT = re.compile(
    rf"(?=[_.acemprstb-]){_NAME}"
    r"""(?P<link>(?:\\?["']\]?)?(?:: ?\w{1,12}(?= = ))?"""
    r"""[ \t]{0,20}(?:=>|:=|=(?!=)|:(?!:))[ \t]{0,20}"""
    rf"""|["'], (?=["'])| (?!-))(?:[bfru](?=["']))?""",
    re.IGNORECASE,
)
_ASSIGNED = re.compile(_VALUE)
_NAME_BACKWARDS = re.compile(r"[\w.-]*")
_PUBLIC_NAME = re.compile(r"^(?:test_|Test[A-Z])|(?:CACHE|PUBLIC|PRIMARY|SORT|CAUSE|GPG)_KEY$")
_PLACEHOLDER = re.compile(
    r"\$[{(A-Za-z_](?:[A-Z_0-9]*|[a-z_]*|(?<=[{(]).*)|[{<].*[}>]|\{\{.*|%\(?\w*\)?[s%]|[*.…?-]*"
    r"|(?i:none|null|nil|true|false|undefined|yes|no|on|off|read|write|inherit|required|optional"
    r"|missing|invalid|unset|empty|str|string|bytes|int|any|bool|boolean|text|unknown|failed)"
    r"|(?:~|\.{1,2})?/[a-z_.-]+(?:/[\w.-]+)*|\[redacted\].*"
)
_EXPRESSION = re.compile(r"[&*@$!]?[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*+(\(.*)?")
_TOKEN_LIKE = re.compile(r"[\w.+/=~:%-]{8,}", re.ASCII)
_WORDS = re.compile(r"[_.:-]*(?:(?:[A-Z]?[a-z]{1,15}+|[A-Z]{2,15}+)\d{0,3}+(?:[_.:-]++|(?!\d)))++")


def redact(text: str) -> str:
    return _redact(_own_secrets(), text)


def redactor() -> Callable[[str], str]:
    """`redact` for very many texts: it reads the environment only once."""
    return partial(_redact, _own_secrets())


def names_a_secret(name: str) -> bool:
    """Whether a variable or a setting of this name holds a secret, as `DEPLOY_TOKEN` does."""
    return bool(_secret_name(name)) and not _PUBLIC_NAME.search(name)


def is_dotenv(path: str) -> bool:
    """Whether it is a file of variables, which is where projects keep their secrets."""
    return bool(re.fullmatch(r"\.env(\..*|rc)?|.*\.env", path.rpartition("/")[2]))


def suggests_a_secret(name: str) -> bool:
    """Whether it might, so that its value is better not shown."""
    return bool(_SUGGESTIVE.search(name)) and not _PUBLIC_NAME.search(name.upper())


def _redact(own: list[str], text: str) -> str:
    for secret in own:
        text = text.replace(secret, MASK)
    if own and any(ellipsis in text for ellipsis in _ELLIPSES):
        for secret in own:
            text = _mask_start(secret, text, MASK)
            text = _mask_start(secret[::-1], text[::-1], MASK[::-1])[::-1]  # and its end
    if "PRIVATE KEY" in text:
        text = _KEY_BLOCK.sub(_mask_key, text)
    text = _TOKEN.sub(MASK, text)
    lowered = text.lower()
    for hint, pattern in _PLACES:
        if hint in lowered:
            text = pattern.sub(_mask_last_group, text)
    return _mask_assignments(text)


def redact_fields(value: Any, name: str = "", mask: Callable[[str], str] = redact) -> Any:
    """Redact every text in a value made of JSON's types. A field's name counts as evidence."""
    if isinstance(value, str):
        named = _secret_name(name[-40:])
        return MASK if named and _is_secret(value, bool(named["sure"])) else mask(value)
    if isinstance(value, dict):
        return {mask(key): redact_fields(item, key, mask) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [redact_fields(item, name, mask) for item in value]
    return value


_secret_name = lru_cache(maxsize=4096)(_SECRET_NAME.search)


def _own_secrets() -> list[str]:
    """The values of our own secret-looking variables, which a child may print in any form."""
    found = set()
    for name in filter(names_a_secret, os.environ):
        for value in os.environ.get(name, "").splitlines():
            value = value.strip()
            # Masking a password such as "postgres" would wreck every line that names the word.
            common = len(value) < 8 or (len(value) < 13 and (value.isalpha() or value.isdigit()))
            if not (common or value.startswith("-----") or _PLACEHOLDER.fullmatch(value)):
                found |= {value, quote(value, safe="", errors="replace")}
    return sorted(found, key=len, reverse=True)


def _mask_start(secret: str, text: str, mask: str) -> str:
    """Mask the secret's start before an ellipsis, where a test runner has shortened a value."""
    kept, done = [], 0
    start = text.find(secret[:_MIN_FRAGMENT])
    while start >= 0:
        end = start + len(common_start(secret, text[start : start + len(secret)]))
        if text.startswith(_ELLIPSES, end) or text.startswith(_ELLIPSES, end - 1):
            kept += [text[done:start], mask]
            done = end
        start = text.find(secret[:_MIN_FRAGMENT], end)
    return "".join(kept) + text[done:]


def _mask_key(block: re.Match[str]) -> str:
    """Mask the body's lines, behind any prefix. The end marker may be cut off, or in other code."""
    pieces = _LINE.split(block[2])
    closed = block.string.startswith("-----END", block.end())
    begun, misses = False, 0
    for index in range(0, len(pieces), 2):
        runs = _BASE64.findall(pieces[index])
        whole = len(runs) == 1 and pieces[index].strip(" \t\r+") == runs[0]
        if any(len(run) >= 40 for run in runs) or (whole and (closed or len(runs[0]) >= 16)):
            pieces[index] = _mask_runs(pieces[index], 16 if not whole else 1, runs[-1])
            begun, misses = True, 0
        elif begun and closed and runs and index >= len(pieces) - 3 and not misses:
            pieces[index] = _mask_runs(pieces[index], 16, runs[-1])  # the short last line
            misses += 1
        elif (misses := misses + 1) > 5:  # an encrypted key opens with a few headers
            break
    return block[1] + "".join(pieces)


def _mask_runs(line: str, shortest: int, last: str) -> str:
    def mask(run: re.Match[str]) -> str:
        return MASK if len(run[0]) >= shortest or run[0] == last != "redacted" else run[0]

    return _BASE64.sub(mask, line)


def _mask_last_group(match: re.Match[str]) -> str:
    if _PLACEHOLDER.fullmatch(match[1]):
        return match[0]
    text = match.string
    return text[match.start() : match.start(1)] + MASK + text[match.end(1) : match.end()]


def _mask_assignments(text: str) -> str:
    kept, done, position = [], 0, 0
    while match := _ASSIGNMENT.search(text, position):
        position = match.end()
        before = text[max(0, match.start() - 80) : match.start()]
        prefix = _NAME_BACKWARDS.match(before[::-1])
        name = (prefix[0][::-1] if prefix else "") + text[match.start() : match.start("link")]
        if match["link"].strip("\"'") in (" ", ", ") and not name.startswith("--"):
            continue
        if value := _ASSIGNED.match(text, position):
            position = value.end()
            if _assigns_secret(name, match, value, before):
                kept += [text[done : value.start("quoted" if value["quote"] else "bare")], MASK]
                done = position
    return "".join(kept) + text[done:]


def _assigns_secret(name: str, match: re.Match[str], value: re.Match[str], before: str) -> bool:
    in_test_id = "test" in (word := before.rpartition(" ")[2]) and word.rfind("[") > word.rfind("]")
    if _PUBLIC_NAME.search(name) or in_test_id:
        return False
    link, sure = match["link"], bool(match["sure"])
    text = value["quoted"] if value["quote"] else value["bare"]
    # As a shell, a CI job's settings or a command line would set it.
    setting = name.startswith("--") or (name.isupper() and link in ("=", ": "))
    sure |= setting and len(text) >= (4 if name.endswith(("PASS", "_PWD")) else 8)
    if value["quote"]:
        return _is_secret(text, sure)
    after = value.string[value.end() : value.end() + 1]
    if code := _EXPRESSION.fullmatch(text[:200]):
        if code[1] or after in ("(", "[") or _SECRET_NAME.search(text[-40:]):
            return _is_secret(text, False) and not code[1] and after not in ("(", "[")
        if not any(map(str.isdigit, text)) or "." in text:
            # A word is a variable, a type or prose, unless it stands where only a value can.
            if link == " ":
                sure &= not text.isupper() and text not in (
                    "is",
                    "to",
                    "or",
                    "and",
                    "option",
                    "flag",
                )
            elif not setting:
                alone = after in ("", "\r", "\n") and not before.rpartition("\n")[2].strip(" \t-")
                tight = link == "=" and after not in (",", ")")
                sure &= text.isalpha() and (tight or (link == ": " and alone and text.islower()))
    return _is_secret(text, sure and (link != ":" or not text[0].isdigit()) and len(text) >= 4)


def _is_secret(value: str, sure: bool) -> bool:
    """Under a sure name any real value is secret; under a doubtful one, only a random-looking."""
    value = value[:200]
    if _PLACEHOLDER.fullmatch(value):
        return False
    if sure:
        return True
    if not _TOKEN_LIKE.fullmatch(value) or not any(map(str.isalpha, value)):
        return False
    return not _WORDS.fullmatch(value) or sum(map(str.isdigit, value)) > 3
