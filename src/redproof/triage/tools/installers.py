"""Package installers and audits. All are wrappers: a compiler's error inside one says more."""

from redproof.triage.finding import Rule, installer

RULES = (
    installer(
        "apt",
        "E: ",
        r"E: (?:Unable to (?:locate|correct|fetch)|Failed to fetch|Package '|Version '|The repos)",
    ),
    installer("audit", " vulnerabilit", r"[1-9]\d* (?:\w+ severity )?vulnerabilit\w+ found$"),
    Rule(
        "dependabot",
        "dependency",
        "Dependabot encountered '",
        r".*(?P<message>Dependabot encountered '\d+' error\(s\))",
        until=r"(?![+|])",
        detail=r"\| (.*?[a-z]_\w+) +\|",
    ),
)
