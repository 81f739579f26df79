"""The `voting` command."""
