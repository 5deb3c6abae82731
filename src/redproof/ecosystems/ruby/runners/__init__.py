"""The test runners of Ruby."""
