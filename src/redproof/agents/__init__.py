"""Ways in for a coding agent: hooks, the failure-class library, MCP and skills."""
