"""What the user's tree has and no commit does: ignored files, and what a checkout lacks."""
