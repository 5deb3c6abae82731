"""The test runners of Java, Kotlin and Scala."""
