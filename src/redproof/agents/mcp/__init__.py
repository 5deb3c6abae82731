"""The MCP server. Each tool runs the command of the same name, and gives back its JSON."""
