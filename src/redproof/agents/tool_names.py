"""The tools of Claude Code that the hooks follow."""

EDIT_TOOLS = ("Edit", "Write", "MultiEdit")
SHELL_TOOLS = ("Bash", "PowerShell")  # each runs a line to its end, and tells how it ended
GUARDED_TOOLS = (*EDIT_TOOLS, "NotebookEdit", *SHELL_TOOLS, "Monitor")
