"""One self-contained page that shows where a repository stands."""
