"""The `run --suite` command."""
