"""One module a command. Each has `register(app)`."""
