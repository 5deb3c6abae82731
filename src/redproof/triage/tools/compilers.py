"""Compilers that serve several languages, or one that has no ecosystem."""

from redproof.triage.finding import LINE, PATH, Rule

RULES = (
    Rule(
        "msbuild",
        "build",
        "error ",
        rf"\s*(?:\d+>)?{PATH}\({LINE}(?:,\d+)?\): (?:fatal )?error (?P<rule>[A-Z]+\d+): "
        r"(?P<message>.*?)(?: \[[^\]]+proj\])?$",
        limit=1,
    ),
    Rule(
        "ghc",
        "build",
        ": error:",
        rf"(?=\S+\.l?hs:){PATH}:{LINE}:[\d-]+: error:(?: \[(?P<rule>.*?)\])?",
        message_at=1,
    ),
    Rule("mix", "build", "Error) ", rf"\*\* \(\w+Error\) {PATH}:{LINE}:(?:\d+:)? (?P<message>.*)"),
    Rule(
        "latex", "build", "! ", r"! (?:\w+ (?:\w+ )?Error: |Undefined control sequence)", until="$"
    ),
)
