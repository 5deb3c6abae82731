""".NET."""

from redproof.ecosystems.base import Ecosystem

ECOSYSTEM = Ecosystem(
    suffixes=(".cs", ".fs"),
    manifests=(r"[^/]*\.[cf]sproj", r"Directory\.Packages\.props"),
    locks=(r"packages\.lock\.json",),
    test_files=(r".*[a-z0-9](Tests?|IT)\.cs",),
    outputs=("obj", "TestResults"),
    variables=("DOTNET_ROOT",),
    tool_installs=("dotnet (tool|workload) install",),
    publishes=("(dotnet )?nuget push",),
    logs="logs:READERS",
    reports=("logs.trx:read", "logs.nunit:read"),
    runners=("runners.dotnet",),
)
