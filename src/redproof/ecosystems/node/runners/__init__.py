"""The test runners of JavaScript and TypeScript."""
