"""The test runners of Rust."""
