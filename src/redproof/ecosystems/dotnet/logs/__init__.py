"""Read what .NET's tools print."""

from redproof.triage.finding import Readers, Rule, installer

READERS = Readers(
    tests=(
        Rule(
            "dotnet",
            "test",
            "Failed ",
            r"(?: {0,4}(?=Failed [\w.+]+(?:\(.*\))? \[)|  (?=.* m?s\]$))"
            r"Failed (?P<test>.+) \[[^\]]+\]$",
            until=r" *(?:Failed|Passed|Skipped)[ !]|$",
            message_at=2,
            command="dotnet test --filter {test}",
        ),
    ),
    wrappers=(installer("nuget", "error NU", r".*error (?P<rule>NU\d+): (?P<message>.*)"),),
)
