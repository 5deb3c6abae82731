"""Java, Kotlin and Scala."""

from redproof.ecosystems.base import Build, Ecosystem

ECOSYSTEM = Ecosystem(
    suffixes=(".java", ".kt", ".scala", ".groovy"),
    manifests=(r"pom\.xml", r"[^/]*\.gradle(\.kts)?"),
    locks=(r"gradle\.lockfile",),
    test_files=(r".*[a-z0-9](Tests?|IT)\.(java|kt|scala|groovy)",),
    outputs=("target", "build", "out", r"\.gradle", r"\.kotlin", r".*\.class"),
    variables=("MAVEN_HOME", "M2_HOME", "GRADLE_USER_HOME"),
    root_variables=("JAVA_HOME",),
    home_folders=(".sdkman", ".m2/repository"),
    not_found=('Cannot run program "NAME"',),
    logs="logs:READERS",
    builds=(
        Build(
            file=r"pom\.xml",
            folders=("target",),
            follows=(".java",),
            unless="useIncrementalCompilation",
            results=("*-reports", "*.jar", "*.war", "*.exec"),
        ),
        # Without its results, Gradle does not take a test task for done.
        Build(
            file=r".*\.gradle(\.kts)?",
            folders=("build", ".gradle"),
            results=("test-results", "reports"),
        ),
    ),
    runners=("runners.maven", "runners.gradle"),
    toolchain="packages:Gradle",
)
