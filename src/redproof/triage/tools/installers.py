"""Package installers and audits. All are wrappers: a compiler's error inside one says more."""

from redproof.triage.finding import Rule


def _installer(tool: str, literal: str, pattern: str, until: str = r"\S|$") -> Rule:
    return Rule(tool, "dependency", literal, pattern, until=until)


RULES = (
    _installer(
        "pip",
        "ERROR: ",
        r"\s*ERROR: (?:Could not (?:find a version|install|build wheels)|No matching distribution"
        r"|Cannot install|ResolutionImpossible|Failed (?:building wheel|to build)|Package '"
        r"|THESE PACKAGES DO NOT MATCH|Invalid requirement)",
    ),
    _installer(
        "uv", "× ", r"\s*× (?:No solution found|Failed to (?:download|build|fetch|resolve))"
    ),
    _installer("uv", "error: The lockfile", r"error: The lockfile at"),
    _installer("poetry", "solving failed", r".*version solving failed"),
    _installer("poetry", "poetry.lock", r"pyproject\.toml changed significantly"),
    _installer("conda", "Error", r"\w*(?:PackagesNotFound|Unsatisfiable|CondaHTTP)Error", r"[A-Z]"),
    Rule(
        "npm",
        "dependency",
        " code E",
        r"npm (?:ERR!|error) code E(?!LIFECYCLE|NOENT|ACCES|JSONPARSE|40[13]|NEEDAUTH|OTP)\w+",
        r"(?!npm (?:ERR!|error))|.*A complete log",
        detail=r"npm (?:ERR!|error) (?!code |errno |syscall )(\w.*)",
    ),
    _installer("pnpm", "ERR_PNPM_", r"\W*ERR_PNPM_(?!RECURSIVE|NO_SCRIPT)", "$"),
    _installer(
        "yarn",
        "error ",
        r"error (?:Couldn't find (?:package|any versions)|Your lockfile needs|\S+ The engine"
        r"|An unexpected error occurred: \"http)",
    ),
    _installer("yarn", " YN00", r"➤ YN00(?:28|35|82|18): "),
    _installer(
        "cargo",
        "error: ",
        r"error: (?:failed to (?:select a version|get `|download|load source|fetch)"
        r"|no matching package"
        r"|the lock file .* needs|package `.*` cannot be built|\d+ vulnerabilit\w+ found)",
        r"(?!\s|$|Caused by)",
    ),
    _installer(
        "go",
        "go",
        r"go: (?!downloading).*(?:unknown revision|invalid version|go\.mod file not|: 404|dial tcp)"
        r"|go: updates to go\.mod needed"
        r"|.*\.go:.*(?:missing go\.sum entry|no required module|@v\S+: )",
    ),
    _installer(
        "bundler",
        "not ",
        r"(?:Bundler could not find compatible|Could not find (?:gem '|\S+ in (?:any of|locally)))",
    ),
    _installer("composer", "could not be resolved", r"Your requirements could not be", r"\S"),
    _installer("nuget", "error NU", r".*error (?P<rule>NU\d+): (?P<message>.*)"),
    _installer(
        "apt",
        "E: ",
        r"E: (?:Unable to (?:locate|correct|fetch)|Failed to fetch|Package '|Version '|The repos)",
    ),
    _installer("audit", " vulnerabilit", r"[1-9]\d* (?:\w+ severity )?vulnerabilit\w+ found$"),
    Rule(
        "audit",
        "dependency",
        "# npm audit report",
        "# npm audit report",
        until=r"To address|##\[",
        needs="npm audit fix",
        message_at=1,
    ),
    Rule(
        "dependabot",
        "dependency",
        "Dependabot encountered '",
        r".*(?P<message>Dependabot encountered '\d+' error\(s\))",
        until=r"(?![+|])",
        detail=r"\| (.*?[a-z]_\w+) +\|",
    ),
)
