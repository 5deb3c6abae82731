"""Who may pass or fail a diff."""
