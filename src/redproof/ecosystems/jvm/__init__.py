"""Java, Kotlin and Scala."""

from redproof.ecosystems.base import Ecosystem

ECOSYSTEM = Ecosystem(
    suffixes=(".java", ".kt", ".scala", ".groovy"),
    manifests=(r"pom\.xml", r"[^/]*\.gradle(\.kts)?"),
    locks=(r"gradle\.lockfile",),
    test_files=(r".*[a-z0-9](Tests?|IT)\.(java|kt|scala|groovy)",),
    logs="logs:READERS",
    runners=("runners.maven", "runners.gradle"),
    toolchain="packages:Gradle",
)
