"""The test runners of .NET."""
