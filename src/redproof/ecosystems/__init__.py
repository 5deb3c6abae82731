"""All that redproof knows of each language: its files, logs, test runners and packages."""
