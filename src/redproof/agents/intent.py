"""What a prompt asks for, told from its English words. The prompt itself is never kept."""

import re

MAX_CHARACTERS = 4000

_GOES_ON = (
    r"\W*(?:(?:yes|yep|ok|okay|sure|please|go|ahead|on|do|it|that|so|continue|proceed|thanks"
    r"|sounds|good|try|again)\b\W*)+"
)
_POLITE = (
    r"\W*(?:(?:ok|okay|please|now|let's|(?:can|could) you|(?:i|we)(?:'d)? \w+ (?:you )?to),? )*"
)
_CHORES = (
    r"lint\w*|clippy|mypy|ruff|typos?|formatting|style|comments?|docstrings?|docs?|document\w*"
    r"|readme|type (?:hints?|annotations?)|typings?|translations?|coverage|deps|dependencies"
)
# The verb that opens a request outweighs its details, which speak of errors whatever the task.
_OPENINGS = {
    "builds": (
        r"(?:add|implement|introduce|create|write|support|expose|export|provide|extend|expand)"
        r"(?:s|ed|ing)?\b(?! (?:a |the )?(?:missing|back)\b)|feat\b"
    ),
    "tidies": (
        r"(?:refactor|renam|clean|tidy|simplif|extract|mov(?:e|ing)|split|reorgani[sz]|restructur"
        r"|deprecat|bump|upgrad|migrat|moderni[sz]|optimi[sz]|speed|inlin|beautif|format\b|shorten"
        rf"|release|prepar|clarif|up\b)|(?:\w+ ){{0,3}}(?:{_CHORES})\b"
        r"|(?:chore|perf|build|ci|test)[:(]"
    ),
    "fixes": r"(?:bug|hot)?fix(?:e[sd]|ing)?\b|(?:repair|debug|correct(?:s|ed)?) ",
}
# In the first sentence.
_WORDS = {
    "remedy": (
        r"prevent\w*|avoid\w*|handl(?:e|es|ing)|ensure\w*|make sure|preserv\w+|respect\w*"
        r"|restore\w*|honou?r\w*|guard|escap(?:e|ing)|catch|resolve|keep|stop|retain|reject|correct(?:ly)?"
        r"|proper(?:ly)?|gracefully|safely|should(?:n't)?|always|never|actually|tolerate|align"
        r"|account for|normali[sz]e|sanitize|ignore|reset|strip|trim|fall ?back|consistent"
    ),
    "edge": (
        r"when|while|before|after|if|unless|only|even|without|not|no|non|\w+n't|dont|cannot|back"
        r"|empty|missing|invalid|null|nil|none|undefined|nested|trailing|duplicate\w*|twice"
        r"|errors?|exceptions?|windows|edge|existing|compat\w*"
    ),
    "feature": r"support|feature|options?|flags?|ability|new|configurable|automatic\w*|instead",
    "upkeep": rf"{_CHORES}|refactor\w*|unused|unnecessary|dead code|readab\w+|perf\w*|faster",
}
# Anywhere.
_FAULT = (
    r"fix(?:e[sd]|ing)?|bugs?|regress\w+|work ?arounds?|crash\w*|broke\w*|fail(?:s|ed|ing|ures?)"
    r"|wrong(?:ly)?|incorrect\w*|panics?|leak\w*|hangs?|deadlocks?|race|infinite|overflow\w*"
    r"|segfault|traceback|unexpected\w*|corrupt\w*|flaky|stale|off.by.one|out of (?:bounds|range)"
    r"|mis(?:match|pars|calc)\w*|accidental\w*|\w+error:|(?:does ?n[o']t|not|stopped) work\w*"
)


def cues_in(prompt: str) -> list[str] | None:
    """The kinds of word in it. None if it only tells the agent to go on with what was asked."""
    text = prompt[:MAX_CHARACTERS].strip().lower().replace("’", "'")
    if re.fullmatch(_GOES_ON, text):
        return None
    first = re.sub(_POLITE, "", re.split(r"[.!?]\s|\n", text)[0], count=1)
    opening = next((name for name, verb in _OPENINGS.items() if re.match(verb, first)), None)
    if opening:
        return [opening]
    found = [name for name, words in _WORDS.items() if re.search(rf"\b(?:{words})\b", first)]
    return found + ["fault"] * bool(re.search(rf"\b(?:{_FAULT})(?!\w)", text))
